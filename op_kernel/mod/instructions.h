// The vector instructions that only ModV3 uses, in the manner of vector_ops.h.
#ifndef MS_CAST_V3_MOD_INSTRUCTIONS_H
#define MS_CAST_V3_MOD_INSTRUCTIONS_H

#include "../vector_ops.h"

namespace ms_cast_v3 {
namespace mod {

using Ints = Vec<int32_t>;
using Floats = Vec<float>;

// Neither chip documents the accuracy of Div, so a quotient is only ever an estimate, pushed to a
// known side by this much. Every path stays exact while Div errs by less than half of it: 32 ulp.
constexpr float kQuotientBias = 1.0f / (1 << 17);

// y = about numerator / x. y must not be x.
__aicore__ inline void EstimateReciprocal(const Floats& y, float numerator, const Floats& x) {
  Fill(y, numerator);
  AscendC::Div(y.tensor, y.tensor, x.tensor, static_cast<int32_t>(y.lanes));
  VectorBarrier();
}

// y += a * b. Whether the product is rounded first is undocumented, so it must be exact.
__aicore__ inline void AddExactProduct(const Floats& y, const Floats& a, const Floats& b) {
  AscendC::MulAddDst(y.tensor, a.tensor, b.tensor, static_cast<int32_t>(y.lanes));
  VectorBarrier();
}

// The largest lane, as a float; the scalar unit waits for it. `spare` may be x.
__aicore__ inline float Largest(const Ints& x, const Ints& spare) {
  const Floats values = As<float>(spare);
  Cast(values, x);
  AscendC::ReduceMax(values.tensor, values.tensor, values.tensor, static_cast<int32_t>(x.lanes));
  Synchronize<AscendC::HardEvent::V_S>();
  const float largest = values.tensor.GetValue(0);
  Synchronize<AscendC::HardEvent::S_V>();
  return largest;
}

// Lane i of y is the lane of `table` that starts at byte offsets[i] + base.
template <typename T>
__aicore__ inline void Gather(const Vec<T>& y, const Vec<T>& table, const Ints& offsets,
                              uint32_t base = 0) {
  AscendC::Gather(y.tensor, table.tensor, As<uint32_t>(offsets).tensor, base, y.lanes);
  VectorBarrier();
}

// `lanes` lanes from lane `first`, which starts a block.
template <typename T>
__aicore__ inline Vec<T> Slice(const Vec<T>& v, uint32_t first, uint32_t lanes) {
  return {v.tensor[first], lanes};
}

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_INSTRUCTIONS_H
