// The entry of NarrowOperand. CANN compiles it once for each type, named by DTYPE_X.
#include "product/narrow_kernel.h"

extern "C" __global__ __aicore__ void narrow_operand(GM_ADDR x, GM_ADDR shifts, GM_ADDR least,
                                                     GM_ADDR y, GM_ADDR units, GM_ADDR workspace,
                                                     GM_ADDR tiling) {
  constexpr ms_cast_v3::DType kSrc = MS_CAST_V3_DTYPE_OF(DTYPE_X);
  (void)workspace;
#if MS_CAST_V3_HAS_SEPARATE_VECTOR_CORES
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
#endif
  REGISTER_TILING_DEFAULT(ms_cast_v3::NarrowTiling);
  GET_TILING_DATA(data, tiling);
  if (TILING_KEY_IS(MS_CAST_V3_KEY_BY_ROWS)) {
    ms_cast_v3::product::RunNarrowOperand<kSrc, false>(x, shifts, least, y, units, data);
  } else if (TILING_KEY_IS(MS_CAST_V3_KEY_BY_COLUMNS)) {
    ms_cast_v3::product::RunNarrowOperand<kSrc, true>(x, shifts, least, y, units, data);
  }
}
