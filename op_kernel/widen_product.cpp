// The entry of WidenProduct. CANN compiles it once for each pair, named by DTYPE_PRODUCT and
// DTYPE_Y.
#include "product/widen_kernel.h"

extern "C" __global__ __aicore__ void widen_product(GM_ADDR product, GM_ADDR row_units,
                                                    GM_ADDR column_units, GM_ADDR bias, GM_ADDR y,
                                                    GM_ADDR workspace, GM_ADDR tiling) {
  constexpr ms_cast_v3::DType kSrc = MS_CAST_V3_DTYPE_OF(DTYPE_PRODUCT);
  constexpr ms_cast_v3::DType kDst = MS_CAST_V3_DTYPE_OF(DTYPE_Y);
  (void)workspace;
#if MS_CAST_V3_HAS_SEPARATE_VECTOR_CORES
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
#endif
  REGISTER_TILING_DEFAULT(ms_cast_v3::WidenTiling);
  GET_TILING_DATA(data, tiling);
  ms_cast_v3::product::WidenKernel<kSrc, kDst> kernel(data);
  kernel.Run(product, row_units, column_units, bias, y);
}
