// The exact remainder of 64-bit lanes, on the scalar unit. It has no double arithmetic, so float64
// is computed on its bits.
#ifndef MS_CAST_V3_MOD_SCALAR_REMAINDER_H
#define MS_CAST_V3_MOD_SCALAR_REMAINDER_H

#include "../op_types.h"
#include "../vector/ops.h"

namespace ms_cast_v3 {
namespace mod {

__aicore__ inline int64_t Int64Remainder(int64_t x, int64_t divisor) {
  if (divisor == 0) return x;
  return divisor == -1 ? 0 : x % divisor;  // The minimum over -1 would overflow.
}

// A finite float64 magnitude: significand * 2^(exponent - 1075), where a subnormal's exponent is 1.
struct Float64Parts {
  static constexpr int kFractionBits = 52;
  static constexpr uint64_t kHiddenBit = uint64_t{1} << kFractionBits;

  __aicore__ inline explicit Float64Parts(uint64_t bits)
      : exponent(bits < kHiddenBit ? 1 : bits >> kFractionBits),
        significand(bits - (exponent - 1) * kHiddenBit) {}

  __aicore__ inline uint64_t Bits() {
    if (significand == 0) return 0;
    for (; significand < kHiddenBit && exponent > 1; --exponent) significand <<= 1;
    return (exponent - 1) * kHiddenBit + significand;
  }

  uint64_t exponent;
  uint64_t significand;
};

__aicore__ inline int64_t Float64Remainder(int64_t x, int64_t divisor) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  constexpr uint64_t kInfinity = 0x7FF * Float64Parts::kHiddenBit;
  constexpr int64_t kQuietNan = kInfinity + Float64Parts::kHiddenBit / 2;
  // Stays below 2^63, where signed and unsigned division agree.
  constexpr uint64_t kSpareBits = 62 - Float64Parts::kFractionBits;

  const uint64_t magnitude = static_cast<uint64_t>(x) & ~kSign;
  const uint64_t divisor_magnitude = static_cast<uint64_t>(divisor) & ~kSign;
  if (magnitude >= kInfinity || divisor_magnitude == 0 || divisor_magnitude > kInfinity) {
    return kQuietNan;
  }
  if (magnitude < divisor_magnitude) return x;

  const Float64Parts modulus(divisor_magnitude);
  Float64Parts rest(magnitude);
  do {
    const uint64_t gap = rest.exponent - modulus.exponent;
    const uint64_t shift = gap < kSpareBits ? gap : kSpareBits;
    rest.significand = (rest.significand << shift) % modulus.significand;
    rest.exponent -= shift;
  } while (rest.exponent > modulus.exponent);
  return static_cast<int64_t>(rest.Bits() | (static_cast<uint64_t>(x) & kSign));
}

// x = fmod(x, divisor) in the first `lanes` lanes. The copies synchronise with the vector unit
// only, so the scalar unit takes its turn between two waits on that.
template <DType kType>
__aicore__ inline void ScalarRemainders(const Vec<int64_t>& x, const Vec<int64_t>& divisor,
                                        uint32_t lanes) {
  Synchronize<AscendC::HardEvent::V_S>();
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    const int64_t a = x.tensor.GetValue(lane);
    const int64_t b = divisor.tensor.GetValue(lane);
    x.tensor.SetValue(lane,
                      kType == DType::kFloat64 ? Float64Remainder(a, b) : Int64Remainder(a, b));
  }
  Synchronize<AscendC::HardEvent::S_V>();
}

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_SCALAR_REMAINDER_H
