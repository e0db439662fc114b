// The entry of ScaledCast. CANN compiles it once for each pair, named by DTYPE_X and DTYPE_Y.
#include "scaled_cast/kernel.h"

extern "C" __global__ __aicore__ void scaled_cast(GM_ADDR x, GM_ADDR scale, GM_ADDR y,
                                                  GM_ADDR workspace, GM_ADDR tiling) {
  namespace scaled = ms_cast_v3::scaled;
  using SameShape = scaled::LaneScales<ms_cast_v3::SameShapeOperand>;
  using Broadcast = scaled::LaneScales<ms_cast_v3::BroadcastOperand>;
  constexpr ms_cast_v3::DType kStored = MS_CAST_V3_DTYPE_OF(DTYPE_X);
  constexpr ms_cast_v3::DType kDst = MS_CAST_V3_DTYPE_OF(DTYPE_Y);
  (void)workspace;
#if MS_CAST_V3_HAS_SEPARATE_VECTOR_CORES
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
#endif
  REGISTER_TILING_DEFAULT(ms_cast_v3::ScaledCastTiling);
  GET_TILING_DATA(data, tiling);
  if (TILING_KEY_IS(MS_CAST_V3_KEY_SCALE_IN_RUNS)) {
    scaled::RunScaledCast<kStored, kDst, scaled::RunScales>(x, scale, y, data);
  } else if (TILING_KEY_IS(MS_CAST_V3_KEY_SAME_SHAPE_SCALE)) {
    scaled::RunScaledCast<kStored, kDst, SameShape>(x, scale, y, data);
  } else if (TILING_KEY_IS(MS_CAST_V3_KEY_BROADCAST_SCALE)) {
    scaled::RunScaledCast<kStored, kDst, Broadcast>(x, scale, y, data);
  }
}
