// x != 0, on the bits alone: NaN and subnormals are true, and -0 is false.
#ifndef MS_CAST_V3_CONVERT_TO_BOOL_H
#define MS_CAST_V3_CONVERT_TO_BOOL_H

#include "formats.h"

namespace ms_cast_v3 {

template <DType kSrc>
__aicore__ inline void ToBool(const Vec<int8_t>& y, const Lanes<kSrc>& x, Scratch scratch) {
  constexpr int kBytes = TypeTraits<kSrc>::kBytes;
  if constexpr (kBytes == 1) {
    const auto truth = scratch.Take<half>();
    BytesToHalf<DType::kBool>(truth, x);
    HalfToBytes<DType::kBool>(y, truth);
  } else if constexpr (TypeTraits<kSrc>::kKind == Kind::kFloat) {
    const auto magnitude = scratch.TakeOpposite<Storage<kSrc>>(x);
    Extract(magnitude, x, FloatFormat<kSrc>::kMagnitudeMask);
    const auto truth = Condense(magnitude, Reuse<int16_t>(x));
    Min(truth, truth, 1);
    HalfToBytes<DType::kBool>(y, CastInPlace<half>(truth));
  } else if constexpr (kBytes == 8) {
    // Condensing both words of a lane leaves an int32 that is zero only if they both were.
    const auto pairs = scratch.Take<int32_t>();
    Condense(As<int32_t>(x), As<int16_t>(pairs));
    ToBool<DType::kInt32>(y, pairs, Scratch(x));
  } else {
    const auto truth = Condense(x, scratch.Take<int16_t>());
    const auto square = CastInPlace<half>(truth);
    Mul(square, square, square);  // Zero, or at least 1: half saturates or becomes infinite.
    Min(truth, truth, kPowerOfTwo<Float16, 0>);
    HalfToBytes<DType::kInt8>(y, square);
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_TO_BOOL_H
