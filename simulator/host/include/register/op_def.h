// Stand-in for CANN's operator definition classes. The getters that CANN keeps for its own
// generators are public here, and return std::string where CANN has ge::AscendString.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "exe_graph/runtime/infer_datatype_context.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"

namespace ops {

using TilingFunction = ge::graphStatus (*)(gert::TilingContext*);
using InferShapeFunction = ge::graphStatus (*)(gert::InferShapeContext*);
using InferDataTypeFunction = ge::graphStatus (*)(gert::InferDataTypeContext*);

enum Option { IGNORE = 0, OPTIONAL = 1, REQUIRED = 2, DYNAMIC = 3, VIRTUAL = 4 };

class OpParamDef {
 public:
  explicit OpParamDef(const char* name) : name_(name) {}

  OpParamDef& ParamType(Option option) { return Set(option_, option); }
  OpParamDef& DataType(std::vector<ge::DataType> types) { return Set(types_, types); }
  OpParamDef& Format(std::vector<ge::Format> formats) { return Set(formats_, formats); }
  OpParamDef& UnknownShapeFormat(std::vector<ge::Format> formats) {
    return Set(unknown_shape_formats_, formats);
  }
  OpParamDef& AutoContiguous() { return Set(auto_contiguous_, true); }

  const std::string& GetName() const { return name_; }
  Option GetParamType() const { return option_; }
  const std::vector<ge::DataType>& GetDataTypes() const { return types_; }
  const std::vector<ge::Format>& GetFormats() const { return formats_; }
  const std::vector<ge::Format>& GetUnknownShapeFormats() const { return unknown_shape_formats_; }
  bool GetAutoContiguous() const { return auto_contiguous_; }

 private:
  template <typename T>
  OpParamDef& Set(T& field, const T& value) {
    field = value;
    return *this;
  }

  std::string name_;
  Option option_ = REQUIRED;
  std::vector<ge::DataType> types_;
  std::vector<ge::Format> formats_;
  std::vector<ge::Format> unknown_shape_formats_;
  bool auto_contiguous_ = false;
};

class OpAttrDef {
 public:
  explicit OpAttrDef(const char* name) : name_(name) {}

  OpAttrDef& AttrType(Option option) {
    required_ = option == REQUIRED;
    return *this;
  }
  OpAttrDef& Int(int64_t value = 0) {
    default_ = gert::Attribute(value);
    return *this;
  }
  OpAttrDef& Bool(bool value = false) {
    default_ = gert::Attribute(value);
    return *this;
  }

  const std::string& GetName() const { return name_; }
  bool IsRequired() const { return required_; }
  const gert::Attribute& GetDefault() const { return default_; }

 private:
  std::string name_;
  bool required_ = true;
  gert::Attribute default_{false};
};

class OpAICoreConfig {
 public:
  OpAICoreConfig& DynamicCompileStaticFlag(bool on) { return Flag("dynamicCompileStatic", on); }
  OpAICoreConfig& DynamicFormatFlag(bool on) { return Flag("dynamicFormat", on); }
  OpAICoreConfig& DynamicRankSupportFlag(bool on) { return Flag("dynamicRankSupport", on); }
  OpAICoreConfig& DynamicShapeSupportFlag(bool on) { return Flag("dynamicShapeSupport", on); }
  OpAICoreConfig& NeedCheckSupportFlag(bool on) { return Flag("needCheckSupport", on); }
  OpAICoreConfig& PrecisionReduceFlag(bool on) { return Flag("precision_reduce", on); }
  OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value) {
    info_[key] = value;
    return *this;
  }

  const std::map<std::string, std::string>& GetCfgInfo() const { return info_; }

 private:
  OpAICoreConfig& Flag(const std::string& name, bool on) {
    return ExtendCfgInfo((name + ".flag").c_str(), on ? "true" : "false");
  }

  std::map<std::string, std::string> info_;
};

class OpAICoreDef {
 public:
  OpAICoreDef& SetTiling(TilingFunction function) {
    tiling_ = function;
    return *this;
  }
  OpAICoreDef& AddConfig(const char* soc) {
    configs_[soc] = OpAICoreConfig();
    return *this;
  }
  OpAICoreDef& AddConfig(const char* soc, OpAICoreConfig& config) {
    configs_[soc] = config;
    return *this;
  }

  TilingFunction GetTiling() const { return tiling_; }
  const std::map<std::string, OpAICoreConfig>& GetAICoreConfigs() const { return configs_; }

 private:
  TilingFunction tiling_ = nullptr;
  std::map<std::string, OpAICoreConfig> configs_;
};

class OpDef {
 public:
  explicit OpDef(const char* type) : type_(type) {}

  OpParamDef& Input(const char* name) { return FindOrAdd(inputs_, name); }
  OpParamDef& Output(const char* name) { return FindOrAdd(outputs_, name); }
  OpAttrDef& Attr(const char* name) { return FindOrAdd(attrs_, name); }
  OpAICoreDef& AICore() { return ai_core_; }
  OpDef& SetInferShape(InferShapeFunction function) {
    infer_shape_ = function;
    return *this;
  }
  OpDef& SetInferDataType(InferDataTypeFunction function) {
    infer_data_type_ = function;
    return *this;
  }

  const std::string& GetOpType() const { return type_; }
  const std::vector<OpParamDef>& GetInputs() const { return inputs_; }
  const std::vector<OpParamDef>& GetOutputs() const { return outputs_; }
  const std::vector<OpAttrDef>& GetAttrs() const { return attrs_; }
  InferShapeFunction GetInferShape() const { return infer_shape_; }
  InferDataTypeFunction GetInferDataType() const { return infer_data_type_; }

 private:
  template <typename Def>
  static Def& FindOrAdd(std::vector<Def>& defs, const char* name) {
    for (Def& def : defs) {
      if (def.GetName() == name) return def;
    }
    defs.emplace_back(name);
    return defs.back();
  }

  std::string type_;
  std::vector<OpParamDef> inputs_;
  std::vector<OpParamDef> outputs_;
  std::vector<OpAttrDef> attrs_;
  OpAICoreDef ai_core_;
  InferShapeFunction infer_shape_ = nullptr;
  InferDataTypeFunction infer_data_type_ = nullptr;
};

}  // namespace ops
