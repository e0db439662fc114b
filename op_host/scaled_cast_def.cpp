// Registers ScaledCast with CANN.
#include "../op_proto/inference.h"
#include "def_common.h"
#include "tiling.h"

namespace ops {

class ScaledCast : public OpDef {
 public:
  explicit ScaledCast(const char* name) : OpDef(name) {
    using namespace ms_cast_v3;
#define MS_CAST_V3_SOURCE(x, scale, y) DType::x,
#define MS_CAST_V3_SCALE(x, scale, y) DType::scale,
#define MS_CAST_V3_TARGET(x, scale, y) DType::y,
    DeclareTensor(Input("x"), {MS_CAST_V3_SCALED_CAST_BINARIES(MS_CAST_V3_SOURCE)});
    DeclareTensor(Input("scale"), {MS_CAST_V3_SCALED_CAST_BINARIES(MS_CAST_V3_SCALE)});
    DeclareTensor(Output("y"), {MS_CAST_V3_SCALED_CAST_BINARIES(MS_CAST_V3_TARGET)});
#undef MS_CAST_V3_SOURCE
#undef MS_CAST_V3_SCALE
#undef MS_CAST_V3_TARGET
    Attr("dst_type").AttrType(REQUIRED).Int();
    Attr("src_type").AttrType(OPTIONAL).Int(-1);
    Attr("block_rows").AttrType(OPTIONAL).Int(1);
    Attr("block_columns").AttrType(OPTIONAL).Int(1);
    Attr("saturate").AttrType(OPTIONAL).Bool(false);
    SetInferShape(InferShapeOfFirstInput).SetInferDataType(InferScaledCastType);
    DeclareChips(AICore().SetTiling(TileScaledCast));
  }
};

OP_ADD(ScaledCast);

}  // namespace ops
