// The vector instructions that only ModV3 uses, in the manner of vector_ops.h.
#ifndef MS_CAST_V3_MOD_INSTRUCTIONS_H
#define MS_CAST_V3_MOD_INSTRUCTIONS_H

#include "../convert/formats.h"
#include "../tile_plan.h"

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

// y = x & mask, for a mask of one repeat that is read again and again. A call less than Extract.
__aicore__ inline void AndRepeated(const Ints& y, const Ints& x, const Ints& mask) {
  constexpr uint8_t kBlocks = kRepeatBytes / kBlockBytes;
  constexpr uint64_t kWords = kRepeatBytes / sizeof(int16_t);
  const auto repeats = static_cast<uint8_t>(y.lanes / mask.lanes);  // No tile has 256.
  AscendC::And(As<int16_t>(y).tensor, As<int16_t>(x).tensor, As<int16_t>(mask).tensor, kWords,
               repeats, AscendC::BinaryRepeatParams(1, 1, 1, kBlocks, kBlocks, 0));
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

// Whether any lane reaches `limit`, which is not zero. The scalar unit waits for the answer.
__aicore__ inline bool AnyAtLeast(const Floats& x, float limit, const Ints& spare) {
  AscendC::CompareScalar(As<uint8_t>(spare).tensor, x.tensor, limit, AscendC::CMPMODE::GE, x.lanes);
  VectorBarrier();
  Synchronize<AscendC::HardEvent::V_S>();
  const AscendC::LocalTensor<uint64_t> lane_bits = As<uint64_t>(spare).tensor;
  bool any = false;
  for (uint32_t word = 0; word < x.lanes / 64 && !any; ++word) any = lane_bits.GetValue(word) != 0;
  Synchronize<AscendC::HardEvent::S_V>();
  return any;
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
