// Stand-in for what CANN's three host contexts share. Attribute, TensorSlot and Node are the
// simulator's own: they are how a caller fills a context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "exe_graph/runtime/shape.h"
#include "graph/types.h"

namespace gert {

class Attribute {
 public:
  explicit Attribute(int64_t value) : integer_(value) {}
  explicit Attribute(bool value) : is_bool_(true), boolean_(value) {}

  // Null for the wrong type, where CANN would reinterpret the bytes.
  const int64_t* As(const int64_t*) const { return is_bool_ ? nullptr : &integer_; }
  const bool* As(const bool*) const { return is_bool_ ? &boolean_ : nullptr; }

 private:
  bool is_bool_ = false;
  bool boolean_ = false;
  int64_t integer_ = 0;
};

class RuntimeAttrs {
 public:
  RuntimeAttrs() = default;
  RuntimeAttrs(std::vector<Attribute> values) : values_(std::move(values)) {}

  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    return index < values_.size() ? values_[index].As(static_cast<const T*>(nullptr)) : nullptr;
  }
  const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
  const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
  size_t GetAttrNum() const { return values_.size(); }

 private:
  std::vector<Attribute> values_;
};

class CompileTimeTensorDesc {
 public:
  ge::DataType GetDataType() const { return type_; }
  void SetDataType(ge::DataType type) { type_ = type; }

 private:
  ge::DataType type_ = ge::DT_UNDEFINED;
};

struct TensorSlot {
  TensorSlot() = default;
  // A dense ND tensor: the origin and storage shapes are the same.
  TensorSlot(const std::vector<int64_t>& dims, ge::DataType type) {
    for (int64_t dim : dims) shape.MutableOriginShape().AppendDim(dim);
    shape.MutableStorageShape() = shape.GetOriginShape();
    desc.SetDataType(type);
  }

  StorageShape shape;
  CompileTimeTensorDesc desc;
};

struct Node {
  std::string name;
  std::vector<TensorSlot> inputs;
  std::vector<TensorSlot> outputs;
  RuntimeAttrs attrs;
};

class ExtendedKernelContext {
 public:
  explicit ExtendedKernelContext(Node* node) : node_(node) {}

  const CompileTimeTensorDesc* GetInputDesc(size_t index) const {
    return Input(index) ? &Input(index)->desc : nullptr;
  }
  const CompileTimeTensorDesc* GetOutputDesc(size_t index) const {
    return Output(index) ? &Output(index)->desc : nullptr;
  }
  const RuntimeAttrs* GetAttrs() const { return &node_->attrs; }
  const char* GetNodeName() const { return node_->name.c_str(); }

 protected:
  TensorSlot* Input(size_t index) const {
    return index < node_->inputs.size() ? &node_->inputs[index] : nullptr;
  }
  TensorSlot* Output(size_t index) const {
    return index < node_->outputs.size() ? &node_->outputs[index] : nullptr;
  }

 private:
  Node* node_;
};

}  // namespace gert
