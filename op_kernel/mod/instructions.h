// The vector instructions that only ModV3 uses, in the manner of vector/ops.h.
#ifndef MS_CAST_V3_MOD_INSTRUCTIONS_H
#define MS_CAST_V3_MOD_INSTRUCTIONS_H

#include "../convert/formats.h"
#include "../tile/plan.h"

namespace ms_cast_v3 {
namespace mod {

// Neither chip documents the accuracy of Div, so a quotient is only ever an estimate, pushed to a
// known side by this much. Every path stays exact while Div errs by less than half of it: 32 ulp.
constexpr float kQuotientBias = 1.0f / (1 << 17);

// y = about numerator / x. y must not be x.
__aicore__ inline void EstimateReciprocal(const Floats& y, float numerator, const Floats& x) {
  Fill(y, numerator);
  AscendC::Div(y.tensor, y.tensor, x.tensor, static_cast<int32_t>(y.lanes));
  VectorBarrier();
}

// Rounds lanes within the range of int32 to integers. The 310P cannot do that from float to float.
__aicore__ inline void RoundInPlace(const Floats& x, AscendC::RoundMode mode) {
  if constexpr (kHasWideConversions) {
    Cast(x, x, mode);
  } else {
    CastInPlace<float>(CastInPlace<int32_t>(x, mode));
  }
}

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_INSTRUCTIONS_H
