// Registers NarrowOperand with CANN.
#include "../op_proto/inference.h"
#include "def_common.h"
#include "tiling.h"

namespace ops {

class NarrowOperand : public OpDef {
 public:
  explicit NarrowOperand(const char* name) : OpDef(name) {
    using namespace ms_cast_v3;
#define MS_CAST_V3_SOURCE(x) DType::x,
    const std::vector<DType> sources = {MS_CAST_V3_NARROWED_TYPES(MS_CAST_V3_SOURCE)};
#undef MS_CAST_V3_SOURCE
    const std::vector<DType> exponents(sources.size(), DType::kInt32);
    DeclareTensor(Input("x"), sources);
    DeclareTensor(Input("shifts"), exponents);
    DeclareTensor(Input("least"), exponents);
    DeclareTensor(Output("y"), std::vector<DType>(sources.size(), DType::kFloat16));
    DeclareTensor(Output("units"), exponents);
    Attr("by_columns").AttrType(OPTIONAL).Bool(false);
    Attr("pad_to").AttrType(OPTIONAL).Int(1);
    SetInferShape(InferNarrowOperandShapes).SetInferDataType(InferNarrowOperandTypes);
    DeclareChips(AICore().SetTiling(TileNarrowOperand));
  }
};

OP_ADD(NarrowOperand);

}  // namespace ops
