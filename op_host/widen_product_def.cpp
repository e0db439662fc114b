// Registers WidenProduct with CANN.
#include "../op_proto/inference.h"
#include "def_common.h"
#include "tiling.h"

namespace ops {

class WidenProduct : public OpDef {
 public:
  explicit WidenProduct(const char* name) : OpDef(name) {
    using namespace ms_cast_v3;
#define MS_CAST_V3_SOURCE(product, y) DType::product,
#define MS_CAST_V3_TARGET(product, y) DType::y,
    const std::vector<DType> sources = {MS_CAST_V3_WIDENED_PRODUCTS(MS_CAST_V3_SOURCE)};
    const std::vector<DType> exponents(sources.size(), DType::kInt32);
    DeclareTensor(Input("product"), sources);
    DeclareTensor(Input("row_units"), exponents);
    DeclareTensor(Input("column_units"), exponents);
    DeclareTensor(Input("bias"), std::vector<DType>(sources.size(), DType::kFloat32));
    DeclareTensor(Output("y"), {MS_CAST_V3_WIDENED_PRODUCTS(MS_CAST_V3_TARGET)});
#undef MS_CAST_V3_SOURCE
#undef MS_CAST_V3_TARGET
    Attr("dst_type").AttrType(REQUIRED).Int();
    Attr("rows").AttrType(REQUIRED).Int();
    Attr("columns").AttrType(REQUIRED).Int();
    SetInferShape(InferWidenProductShape).SetInferDataType(InferWidenProductType);
    DeclareChips(AICore().SetTiling(TileWidenProduct));
  }
};

OP_ADD(WidenProduct);

}  // namespace ops
