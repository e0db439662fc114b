// The operators' tiling functions, which their OpDefs register.
#ifndef MS_CAST_V3_TILING_H
#define MS_CAST_V3_TILING_H

#include "register/op_def_registry.h"

namespace ms_cast_v3 {

ge::graphStatus TileCastV3(gert::TilingContext* context);
ge::graphStatus TileScaledCast(gert::TilingContext* context);
ge::graphStatus TileModV3(gert::TilingContext* context);
ge::graphStatus TileNarrowOperand(gert::TilingContext* context);
ge::graphStatus TileWidenProduct(gert::TilingContext* context);

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILING_H
