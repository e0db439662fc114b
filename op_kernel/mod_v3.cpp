// The entry of ModV3. CANN compiles it once for each type, named by DTYPE_X1.
#include "mod/kernel.h"

extern "C" __global__ __aicore__ void mod_v3(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, GM_ADDR workspace,
                                             GM_ADDR tiling) {
  namespace mod = ms_cast_v3::mod;
  constexpr ms_cast_v3::DType kType = MS_CAST_V3_DTYPE_OF(DTYPE_X1);
  (void)workspace;
#if MS_CAST_V3_HAS_SEPARATE_VECTOR_CORES
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
#endif
  REGISTER_TILING_DEFAULT(ms_cast_v3::ModTiling);
  GET_TILING_DATA(data, tiling);
  if (TILING_KEY_IS(MS_CAST_V3_KEY_SCALAR_DIVISOR)) {
    mod::RunMod<kType, ms_cast_v3::ScalarOperand>(x1, x2, y, data);
  } else if (TILING_KEY_IS(MS_CAST_V3_KEY_SAME_SHAPE_DIVISOR)) {
    mod::RunMod<kType, ms_cast_v3::SameShapeOperand>(x1, x2, y, data);
  } else if (TILING_KEY_IS(MS_CAST_V3_KEY_BROADCAST_DIVISOR)) {
    mod::RunMod<kType, ms_cast_v3::BroadcastOperand>(x1, x2, y, data);
  }
}
