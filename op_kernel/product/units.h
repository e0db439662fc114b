// Units and shifts: exponents of two, as int32.
#ifndef MS_CAST_V3_PRODUCT_UNITS_H
#define MS_CAST_V3_PRODUCT_UNITS_H

#include "../vector/ops.h"

namespace ms_cast_v3 {
namespace product {

constexpr int32_t kLeastUnit = -1024;
// The unit of a line with a NaN or an infinity. Anything from kPoisoned up is read as that, so that
// it survives the addition of other units. Other exponents are clamped to kReach as they are read.
constexpr int32_t kNotFinite = 1 << 24;
constexpr int32_t kPoisoned = 1 << 20;
constexpr int32_t kReach = 4096;

// An exponent as it is read, with `poison` for one that is not finite.
__aicore__ inline int32_t ReadExponent(int32_t given, int32_t poison) {
  if (given >= kPoisoned) return poison;
  return given < -kReach ? -kReach : given > kReach ? kReach : given;
}

// The same for each lane. y may be `given`.
__aicore__ inline void ReadExponents(const Ints& y, const Ints& given, int32_t poison,
                                     const Ints& spare) {
  Clamp(spare, given, kPoisoned - 1, kPoisoned);
  Add(spare, spare, 1 - kPoisoned);
  Mul(spare, spare, poison - kReach);
  Clamp(y, given, -kReach, kReach);
  Add(y, y, spare);
}

}  // namespace product
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PRODUCT_UNITS_H
