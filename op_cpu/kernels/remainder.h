// Exact remainders, a few vectors at a time. Each function reads all it needs before it writes.
#ifndef MS_CAST_V3_CPU_KERNELS_REMAINDER_H
#define MS_CAST_V3_CPU_KERNELS_REMAINDER_H

#include "formats.h"
#include "output.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

// ---- Floats

// One step takes a quotient below this: 2^23 or 2^52.
template <class F>
constexpr LaneOf<F> kQuotientLimit = sizeof(LaneOf<F>) == 4 ? 0x1p23f : 0x1p52f;

// a mod b for magnitudes, given their rounded quotient. Its integer part is the true one or one
// more, so the difference lies within b of zero, where it is representable.
template <class F>
MS_CAST_V3_INLINE F Reduce(F a, F b, F quotient) {
  const F rest = SubtractProduct(a, Trunc(quotient), b);
  return rest + As<F>(Bits(b) & Bits(rest < 0));
}

// A step waits some thirty cycles for its own results; this many vectors keep the core busy.
constexpr int kBatch = 4;

template <DType kType>
struct FloatBatch {
  using F = std::conditional_t<kIsDouble<kType>, F64, F32>;
  static constexpr int kStride = kLanes<LaneOf<F>> * kBytes<kType>;

  static MS_CAST_V3_INLINE F Get(const char* from, int i) {
    return Format<kType>::Decode(from + i * kStride);
  }

  // A remainder is representable in its operands' type.
  static MS_CAST_V3_INLINE void Put(const F (&rest)[kBatch], char* to) {
    Unrolled<kBatch / 2>([&](int i) {
      const Pair<F> two{rest[2 * i], rest[2 * i + 1]};
      MS_CAST_V3_VARIANT::Put(
          Format<kType>::template Encode<Rounding::kRint, Values::kRepresentable>(two),
          to + 2 * i * kStride, false);
    });
  }
};

// Long division of any two magnitudes: each step reduces by a multiple b * 2^k that is close enough
// to the remainder so far for one quotient.
template <class F>
class LongDivision {
 public:
  MS_CAST_V3_INLINE void Start(F a, F b) {
    const F one = Splat<F>(1);
    const BitsOf<F> valid = Bits(a < Infinity()) & Bits(b > 0);
    const BitsOf<F> active = valid & Bits(a >= b);
    settled_ = active ? F{} : valid ? a : Splat<F>(__builtin_nanf(""));
    rest_ = active ? a : F{};
    divisor_ = active ? b : one;
    const F normal = divisor_ < one ? divisor_ * kQuotientLimit<F> : divisor_;
    const F significand = As<F>((Bits(normal) & ~Bits(Infinity())) | Bits(one));
    scale_ = significand * (2 / kQuotientLimit<F>);
  }

  // Gives the lanes that are finished; further steps leave them alone.
  MS_CAST_V3_INLINE BitsOf<F> Step() {
    // The product can round only if it is below the divisor, and is then not used.
    const F multiple = AtLeast(As<F>(Bits(rest_) & Bits(Infinity())) * scale_, divisor_);
    rest_ = Reduce(rest_, multiple, rest_ / multiple);
    return Bits(rest_ < divisor_);
  }

  MS_CAST_V3_INLINE F Result() const { return As<F>(Bits(rest_) | Bits(settled_)); }

 private:
  static MS_CAST_V3_INLINE F Infinity() { return Splat<F>(__builtin_inff()); }

  F settled_;  // The result in lanes that need no division, and zero in the others.
  F rest_, divisor_, scale_;
};

template <DType kType>
__attribute__((noinline, flatten)) void FloatRemaindersInSteps(const char* x, const char* y,
                                                               char* to) {
  using Batch = FloatBatch<kType>;
  using F = typename Batch::F;
  LongDivision<F> divisions[kBatch];
  for (int i = 0; i < kBatch; ++i) divisions[i].Start(Abs(Batch::Get(x, i)), Abs(Batch::Get(y, i)));
  BitsOf<F> done;
  do {
    done = ~BitsOf<F>{};
    for (LongDivision<F>& division : divisions) done &= division.Step();
  } while (!All(done));
  F rest[kBatch];
  for (int i = 0; i < kBatch; ++i) rest[i] = WithSignOf(divisions[i].Result(), Batch::Get(x, i));
  Batch::Put(rest, to);
}

template <DType kType>
MS_CAST_V3_INLINE void FloatRemainders(const char* x, const char* y, char* to) {
  using Batch = FloatBatch<kType>;
  using F = typename Batch::F;
  F rest[kBatch];
  BitsOf<F> done = ~BitsOf<F>{};
  Unrolled<kBatch>([&](int i) {
    const F dividend = Batch::Get(x, i), a = Abs(dividend), b = Abs(Batch::Get(y, i));
    const F quotient = a / b, magnitude = Reduce(a, b, quotient);
    // Zero, infinite and NaN operands fail one of these too.
    done &= Bits(quotient < kQuotientLimit<F>) & Bits(magnitude < b);
    rest[i] = WithSignOf(magnitude, dividend);
  });
  __builtin_expect(All(done), 1) ? Batch::Put(rest, to) : FloatRemaindersInSteps<kType>(x, y, to);
}

// ---- Integers
//
// The quotient of two integers that a float type holds never rounds across an integer, so its
// truncation is exact. Products wrap, which makes any quotient do for a zero divisor.

template <DType kType>
struct ShortRemainders {
  static constexpr int kStride = kFloatStride<kType>;
  static MS_CAST_V3_INLINE I32 Get(const char* x_at, const char* y_at) {
    const I32 x = LoadInteger<kType, 4>(x_at), y = LoadInteger<kType, 4>(y_at);
    return x - ToInt32InRange(ToFloat(x) / ToFloat(y)) * y;
  }
};

// Adding this to a double within 2^51 of zero rounds it to an integer, which stands in the low
// bits.
constexpr double kIntegerAnchor = 0x1.8p52;

MS_CAST_V3_INLINE F64 ShortToDouble(I64 v) {
  return As<F64>(v + Bits(Splat<F64>(kIntegerAnchor))) - kIntegerAnchor;
}

// In the low half of each lane.
MS_CAST_V3_INLINE I64 Int32Quotients(const char* x, const char* y) {
  const F64 quotient = ShortToDouble(LoadInteger<DType::kInt32, 8>(x)) /
                       ShortToDouble(LoadInteger<DType::kInt32, 8>(y));
  return Bits(Trunc(quotient) + kIntegerAnchor);
}

MS_CAST_V3_INLINE U32 Int32Remainder(const char* x, const char* y) {
  constexpr int kHalf = kVectorBytes / 2;
  const I32 quotient = NarrowWrapping(Int32Quotients(x, y), Int32Quotients(x + kHalf, y + kHalf));
  return Load<U32>(x) - As<U32>(quotient) * Load<U32>(y);
}

MS_CAST_V3_INLINE I64 ShortFromDouble(F64 v) {
  return As<I64>(As<U64>(v + kIntegerAnchor) - As<U64>(Splat<F64>(kIntegerAnchor)));
}

// For a quotient below 2^50. Three roundings leave the estimate within 3/8 of it, so the nearest
// integer is within 1, and what that leaves over is smaller than the divisor, though maybe of the
// wrong sign.
MS_CAST_V3_INLINE U64 RemainderFromEstimate(I64 x, I64 y, F64 estimate) {
  const I64 rest = As<I64>(As<U64>(x) - As<U64>(ShortFromDouble(estimate)) * As<U64>(y));
  const U64 overshot = As<U64>((rest ^ x) < 0) & ~As<U64>(rest == 0);
  const U64 opposite = As<U64>((x ^ y) < 0);
  const U64 y_with_sign_of_x = (As<U64>(y) ^ opposite) - opposite;
  return As<U64>(rest) + (y_with_sign_of_x & overshot);
}

MS_CAST_V3_INLINE void Int64Remainders(const char* x_at, const char* y_at, char* to) {
  const I64 x = Load<I64>(x_at), y = Load<I64>(y_at);
  if (__builtin_expect(FitIn<51>(x, y), 1)) {
    const F64 a = ShortToDouble(x), b = ShortToDouble(y);
    return Store(b == 0 ? x : ShortFromDouble(SubtractProduct(a, Trunc(a / b), b)), to);
  }
  const F64 estimate = ToDouble(x) / ToDouble(y);
  if (All(Abs(estimate) < 0x1p50)) return Store(RemainderFromEstimate(x, y, estimate), to);
  for (int at = 0; at < kVectorBytes; at += sizeof(int64_t)) {
    const int64_t a = Load<int64_t>(x_at + at), b = Load<int64_t>(y_at + at);
    Store(b == 0 ? a : b == -1 ? 0 : a % b, to + at);  // The minimum over -1 would trap.
  }
}

// The bytes of each operand that one call of Remainders covers.
template <DType kType>
constexpr int kRemainderStride =
    kIsFloat<kType> ? kBatch * FloatBatch<kType>::kStride : kVectorBytes;

template <DType kType>
MS_CAST_V3_INLINE void Remainders(const char* x, const char* y, char* to) {
  if constexpr (kIsFloat<kType>) {
    FloatRemainders<kType>(x, y, to);
  } else if constexpr (kType == DType::kInt64) {
    Int64Remainders(x, y, to);
  } else if constexpr (kType == DType::kInt32) {
    Store(Int32Remainder(x, y), to);
  } else {
    static_assert(kIsInteger<kType> && kBytes<kType> <= 2);
    // Nothing overflows; saturating narrows are merely the cheaper ones.
    constexpr Overflow kNarrow =
        kIsSigned<kType> ? Overflow::kSaturate : Overflow::kSaturateUnsigned;
    Store(Narrowed<kBytes<kType>, kNarrow, ShortRemainders<kType>>(x, y), to);
  }
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_REMAINDER_H
