// The entry of CastV3. CANN compiles it once for each pair, named by DTYPE_X and DTYPE_Y.
#include "cast_kernel.h"

extern "C" __global__ __aicore__ void cast_v3(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                              GM_ADDR tiling) {
  constexpr ms_cast_v3::DType kSrc = MS_CAST_V3_DTYPE_OF(DTYPE_X);
  constexpr ms_cast_v3::DType kDst = MS_CAST_V3_DTYPE_OF(DTYPE_Y);
  (void)workspace;
#if MS_CAST_V3_HAS_SEPARATE_VECTOR_CORES
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
#endif
  REGISTER_TILING_DEFAULT(ms_cast_v3::CastTiling);
  GET_TILING_DATA(data, tiling);
  if (TILING_KEY_IS(MS_CAST_V3_KEY_CAST)) {
    ms_cast_v3::RunCast<kSrc, kDst>(x, y, data);
  }
}
