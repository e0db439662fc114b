// Registers CastV3 with CANN.
#include "../op_proto/inference.h"
#include "def_common.h"
#include "tiling.h"

namespace ops {

class CastV3 : public OpDef {
 public:
  explicit CastV3(const char* name) : OpDef(name) {
    using namespace ms_cast_v3;
#define MS_CAST_V3_SOURCE(from, to, modes) DType::from,
#define MS_CAST_V3_TARGET(from, to, modes) DType::to,
    DeclareTensor(Input("x"), {MS_CAST_V3_CAST_BINARIES(MS_CAST_V3_SOURCE)});
    DeclareTensor(Output("y"), {MS_CAST_V3_CAST_BINARIES(MS_CAST_V3_TARGET)});
#undef MS_CAST_V3_SOURCE
#undef MS_CAST_V3_TARGET
    Attr("dst_type").AttrType(REQUIRED).Int();
    Attr("round_mode").AttrType(OPTIONAL).Int(static_cast<int64_t>(Rounding::kDefault));
    Attr("saturate").AttrType(OPTIONAL).Bool(false);
    SetInferShape(InferShapeOfFirstInput).SetInferDataType(InferCastV3Type);
    DeclareChips(AICore().SetTiling(TileCastV3));
  }
};

OP_ADD(CastV3);

}  // namespace ops
