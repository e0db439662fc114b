// WidenProduct's loops.
#include "lines.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

constexpr int kLeastExponent = 1 - kFloatBias, kMostExponent = kFloatBias;

// Right for any units. The last factor is the most extreme, so a value that an earlier one had to
// round ends as zero anyway.
MS_CAST_V3_INLINE F32 ScaledByAny(F32 v, I32 row_units, I32 column_units) {
  const I32 exponents = WithinReach(row_units) + WithinReach(column_units);
  const I32 last = Clamp(exponents, kLeastExponent, kMostExponent);
  const I32 second = Clamp(exponents - last, kLeastExponent, kMostExponent);
  const I32 first = Clamp(exponents - last - second, kLeastExponent, kMostExponent);
  const F32 scaled = v * TwoToThe(first) * TwoToThe(second) * TwoToThe(last);
  return As<F32>(Bits(scaled) | (AtLeast(row_units, column_units) >= kPoisoned));  // A NaN.
}

// `row_is_near` says that the row's unit is so far within reach that a column's must be too, if
// their sum is an exponent of float32. One multiplication then does it.
MS_CAST_V3_INLINE Pair<F32> Scaled(Pair<F32> v, I32 row_units, bool row_is_near,
                                   Pair<I32> column_units) {
  const U32 offset = As<U32>(row_units) - kLeastExponent;
  const U32 first = As<U32>(column_units.first) + offset;
  const U32 second = As<U32>(column_units.second) + offset;
  constexpr uint32_t kSpan = kMostExponent - kLeastExponent;
  if (__builtin_expect(row_is_near && All(AtLeast(first, second) <= kSpan), 1)) {
    return {v.first * TwoToThe(column_units.first + row_units),
            v.second * TwoToThe(column_units.second + row_units)};
  }
  return {ScaledByAny(v.first, row_units, column_units.first),
          ScaledByAny(v.second, row_units, column_units.second)};
}

// `product - product` is NaN where the product is not finite. Elsewhere it is +0, and turns a -0
// into that.
MS_CAST_V3_INLINE F32 Biased(F32 scaled, I32 bias, F32 product) {
  return scaled + As<F32>(bias) + (product - product);
}

template <DType kSrc, DType kDst>
__attribute__((flatten)) void Loop(Tile tile, Words row_units, Words column_units, Words bias,
                                   size_t bias_pitch) {
  const bool streaming = Streams(tile);
  for (size_t row = 0; row < tile.rows; ++row, bias.data += bias_pitch) {
    const char* const x = tile.x + row * tile.x_pitch;
    char* const y = tile.y + row * tile.y_pitch;
    const I32 unit = Repeated(row_units, row);
    const bool is_near = -kReach / 2 < unit[0] && unit[0] < kReach / 2;
    ForEachStep(tile.columns, [&](auto step) {
      const Pair<F32> product = step.template Read<kSrc>(x);
      const Pair<F32> scaled = Scaled(product, unit, is_near, ReadWords(step, column_units));
      const Pair<I32> added = ReadWords(step, bias);
      const Pair<F32> sums{Biased(scaled.first, added.first, product.first),
                           Biased(scaled.second, added.second, product.second)};
      step.Write(Format<kDst>::template Encode<Rounding::kRint, Values::kAny>(sums), y, streaming);
    });
  }
}

template <DType kSrc>
WidenLoop FindForSource(DType dst) {
  if (dst == DType::kFloat32) return Loop<kSrc, DType::kFloat32>;
  if (dst == DType::kBfloat16) return Loop<kSrc, DType::kBfloat16>;
  return nullptr;
}

}  // namespace

WidenLoop FindWidenLoop(DType src, DType dst) {
  if (src == DType::kFloat32) return FindForSource<DType::kFloat32>(dst);
  if (src == DType::kFloat16) return FindForSource<DType::kFloat16>(dst);
  return nullptr;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
