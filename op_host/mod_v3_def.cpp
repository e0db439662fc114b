// Registers ModV3 with CANN.
#include "../op_proto/inference.h"
#include "def_common.h"
#include "tiling.h"

namespace ops {

class ModV3 : public OpDef {
 public:
  explicit ModV3(const char* name) : OpDef(name) {
    using namespace ms_cast_v3;
#define MS_CAST_V3_ROW(type) DType::type,
    const std::vector<DType> types = {MS_CAST_V3_MOD_TYPES(MS_CAST_V3_ROW)};
#undef MS_CAST_V3_ROW
    DeclareTensor(Input("x1"), types);
    DeclareTensor(Input("x2"), types);
    DeclareTensor(Output("y"), types);
    SetInferShape(InferShapeOfFirstInput).SetInferDataType(InferModV3Type);
    DeclareChips(AICore().SetTiling(TileModV3));
  }
};

OP_ADD(ModV3);

}  // namespace ops
