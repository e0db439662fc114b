// Lets test_registration.py read the OpDefs and run their inference.
#include <sstream>

#include "../../op_host/tiling.h"
#include "register/op_def_registry.h"

// The OpDefs name these, and the probe never calls them.
ge::graphStatus ms_cast_v3::TileCastV3(gert::TilingContext*) { return ge::GRAPH_FAILED; }
ge::graphStatus ms_cast_v3::TileScaledCast(gert::TilingContext*) { return ge::GRAPH_FAILED; }
ge::graphStatus ms_cast_v3::TileModV3(gert::TilingContext*) { return ge::GRAPH_FAILED; }
ge::graphStatus ms_cast_v3::TileNarrowOperand(gert::TilingContext*) { return ge::GRAPH_FAILED; }
ge::graphStatus ms_cast_v3::TileWidenProduct(gert::TilingContext*) { return ge::GRAPH_FAILED; }

namespace {

std::string text;

void Print(std::ostream& out, const char* role, const std::vector<ops::OpParamDef>& tensors) {
  for (const ops::OpParamDef& tensor : tensors) {
    const std::vector<ge::Format> nd(tensor.GetDataTypes().size(), ge::FORMAT_ND);
    const bool all_nd = tensor.GetFormats() == nd && tensor.GetUnknownShapeFormats() == nd;
    out << role << ' ' << tensor.GetName() << (all_nd ? " ND" : " other");
    for (ge::DataType type : tensor.GetDataTypes()) out << ' ' << type;
    out << '\n';
  }
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" const char* Describe(const char* op_type) {
  ops::OpDef definition = ops::OpDefFactory::OpDefCreate(op_type);
  std::ostringstream out;
  Print(out, "input", definition.GetInputs());
  Print(out, "output", definition.GetOutputs());
  for (const ops::OpAttrDef& attribute : definition.GetAttrs()) {
    const gert::RuntimeAttrs value({attribute.GetDefault()});
    out << "attribute " << attribute.GetName() << (value.GetInt(0) ? " int" : " bool");
    if (!attribute.IsRequired()) {
      out << ' ' << (value.GetInt(0) ? *value.GetInt(0) : *value.GetBool(0));
    }
    out << '\n';
  }
  for (const auto& chip : definition.AICore().GetAICoreConfigs()) {
    out << "chip " << chip.first;
    for (const auto& flag : chip.second.GetCfgInfo())
      out << ' ' << flag.first << '=' << flag.second;
    out << '\n';
  }
  text = out.str();
  return text.c_str();
}

// Each output's type and dimensions, or "refused". Both inputs have the shape `dims`.
extern "C" const char* Infer(const char* op_type, int type1, int type2, const int64_t* attributes,
                             const int64_t* dims, int rank) {
  const ops::OpDef definition = ops::OpDefFactory::OpDefCreate(op_type);
  gert::Node node;
  for (int type : {type1, type2}) {
    node.inputs.emplace_back(std::vector<int64_t>(dims, dims + rank),
                             static_cast<ge::DataType>(type));
  }
  node.outputs.resize(definition.GetOutputs().size());
  std::vector<gert::Attribute> values;
  for (const ops::OpAttrDef& attribute : definition.GetAttrs()) {
    const int64_t value = attributes[values.size()];
    const bool is_int = gert::RuntimeAttrs({attribute.GetDefault()}).GetInt(0) != nullptr;
    values.push_back(is_int ? gert::Attribute(value) : gert::Attribute(value != 0));
  }
  node.attrs = gert::RuntimeAttrs(values);
  gert::InferShapeContext shapes(&node);
  gert::InferDataTypeContext types(&node);
  if (definition.GetInferShape()(&shapes) != ge::GRAPH_SUCCESS ||
      definition.GetInferDataType()(&types) != ge::GRAPH_SUCCESS) {
    return "refused";
  }
  text.clear();
  for (const gert::TensorSlot& output : node.outputs) {
    const gert::Shape& shape = output.shape.GetOriginShape();
    text += " " + std::to_string(output.desc.GetDataType());
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
      text += " " + std::to_string(shape.GetDim(axis));
    }
  }
  return text.c_str();
}

#pragma GCC visibility pop
