// NarrowOperand's loops. One pass finds each line's unit, and a second narrows from the cache.
#include "lines.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

// A line's largest value lands just under 2^15.
constexpr int kTopExponent = 15;
constexpr float kLeastNormalHalf = 0x1p-14f;
// A strip's rows lie too far apart for the processor to fetch ahead by itself.
constexpr size_t kRowsAhead = 8;

// As integers, magnitudes keep their order, and infinity and NaN come last.
MS_CAST_V3_INLINE I32 Magnitude(F32 v) { return Bits(Abs(v)); }

// The least unit that each magnitude needs once it is shifted. A zero needs less than kLeastUnit,
// and what is not finite needs more than kPoisoned.
MS_CAST_V3_INLINE I32 UnitFor(I32 magnitude, I32 shifts) {
  // A subnormal is its pattern times 2^-149, and converting that pattern normalises it.
  const I32 subnormal =
      Bits(ToFloat(magnitude)) + kLowestBit<DType::kFloat32> * (1 << kFractionBits);
  const I32 exponent = (magnitude < 1 << kFractionBits ? subnormal : magnitude) >> kFractionBits;
  const I32 not_finite = (magnitude >= 0x7F800000) | (shifts >= kPoisoned);
  return exponent + (WithinReach(shifts) + (1 - kFloatBias - kTopExponent)) +
         ((magnitude == 0) & (-2 * kReach)) + (not_finite & kNotFinite);
}

// What the first pass keeps the maximum of. Where a line has one shift, only its largest magnitude
// need be turned into a unit.
template <bool kShiftsVary>
struct Key {
  static MS_CAST_V3_INLINE I32 Least() { return Splat<I32>(kShiftsVary ? kLeastUnit : 0); }

  static MS_CAST_V3_INLINE I32 Of(F32 v, [[maybe_unused]] I32 shifts) {
    return kShiftsVary ? UnitFor(Magnitude(v), shifts) : Magnitude(v);
  }

  static MS_CAST_V3_INLINE I32 Unit(I32 largest, [[maybe_unused]] Words shifts, I32 least) {
    const I32 needed = kShiftsVary ? largest : UnitFor(largest, Repeated(shifts, 0));
    const I32 unit = AtLeast(needed, Clamp(least, kLeastUnit, kReach));
    return AtLeast(needed, least) >= kPoisoned ? Splat<I32>(kNotFinite) : unit;
  }
};

// 2^(shift - unit) as two factors, since float32 may not hold it. Multiplying by them is exact
// wherever the result is not flushed. A unit of kNotFinite makes them zero.
struct Scaling {
  F32 first, second;

  static MS_CAST_V3_INLINE Scaling For(I32 shifts, I32 units) {
    const I32 exponents = Clamp(WithinReach(shifts) - units, -2 * kFloatBias, 2 * kFloatBias);
    return {TwoToThe(exponents >> 1), TwoToThe(exponents - (exponents >> 1))};
  }

  // A NaN fails the comparison, and so is flushed too.
  MS_CAST_V3_INLINE F32 Flushed(F32 v) const {
    const F32 scaled = v * first * second;
    return As<F32>(Bits(scaled) & (Abs(scaled) >= kLeastNormalHalf));
  }
};

MS_CAST_V3_INLINE I16 Halves(Pair<F32> v, Pair<Scaling> by) {
  return NarrowToHalf(by.first.Flushed(v.first), by.second.Flushed(v.second));
}

MS_CAST_V3_INLINE I32 LargestInEveryLane(I32 v) {
  int32_t largest = v[0];
  Unrolled<kLanes<int32_t>>([&](int lane) { largest = AtLeast(largest, v[lane]); });
  return Splat<I32>(largest);
}

template <DType kSrc, bool kShiftsVary>
__attribute__((flatten)) void NarrowRows(Tile tile, Words shifts, Words least, char* units) {
  using Keys = Key<kShiftsVary>;
  const bool streaming = Streams(tile);
  for (size_t row = 0; row < tile.rows; ++row) {
    const char* const x = tile.x + row * tile.x_pitch;
    char* const y = tile.y + row * tile.y_pitch;
    I32 largest = Keys::Least();
    ForEachStep(tile.columns, [&](auto step) {
      const Pair<F32> v = step.template Read<kSrc>(x);
      const Pair<I32> by = kShiftsVary ? ReadWords(step, shifts) : Pair<I32>{};
      const I32 keys = AtLeast(Keys::Of(v.first, by.first), Keys::Of(v.second, by.second));
      largest = AtLeast(largest, keys);
    });
    const I32 unit = Keys::Unit(LargestInEveryLane(largest), shifts, Repeated(least, row));
    Store(int32_t{unit[0]}, units + row * sizeof(int32_t));

    const Scaling shared = kShiftsVary ? Scaling{} : Scaling::For(Repeated(shifts, 0), unit);
    ForEachStep(tile.columns, [&](auto step) {
      __builtin_prefetch(x + tile.x_pitch + step.column * kBytes<kSrc>);
      Pair<Scaling> scalings{shared, shared};
      if constexpr (kShiftsVary) {
        const Pair<I32> by = ReadWords(step, shifts);
        scalings = {Scaling::For(by.first, unit), Scaling::For(by.second, unit)};
      }
      step.Write(Halves(step.template Read<kSrc>(x), scalings), y, streaming);
    });
  }
}

template <DType kSrc, bool kShiftsVary>
__attribute__((flatten)) void NarrowColumns(Tile tile, Words shifts, Words least, char* units) {
  using Keys = Key<kShiftsVary>;
  const bool streaming = Streams(tile);
  // What is kept for each step. One that overlaps its neighbour has a place of its own.
  struct {
    Pair<I32> largest, units;
    Pair<Scaling> scalings;
  } kept[kStripColumns / kStep];
  const auto kept_for = [&](auto step) -> auto& { return kept[(step.column + kStep - 1) / kStep]; };

  ForEachStep(tile.columns,
              [&](auto step) { kept_for(step).largest = {Keys::Least(), Keys::Least()}; });
  for (size_t row = 0; row < tile.rows; ++row) {
    const char* const x = tile.x + row * tile.x_pitch;
    const I32 shift = Repeated(shifts, row);
    ForEachStep(tile.columns, [&](auto step) {
      __builtin_prefetch(x + kRowsAhead * tile.x_pitch + step.column * kBytes<kSrc>);
      const Pair<F32> v = step.template Read<kSrc>(x);
      Pair<I32>& largest = kept_for(step).largest;
      largest = {AtLeast(largest.first, Keys::Of(v.first, shift)),
                 AtLeast(largest.second, Keys::Of(v.second, shift))};
    });
  }
  ForEachStep(tile.columns, [&](auto step) {
    auto& own = kept_for(step);
    const Pair<I32> floors = ReadWords(step, least);
    own.units = {Keys::Unit(own.largest.first, shifts, floors.first),
                 Keys::Unit(own.largest.second, shifts, floors.second)};
    step.Write(own.units, units);
  });

  const auto scalings_for = [&](auto step, I32 shift) {
    const Pair<I32>& own = kept_for(step).units;
    return Pair<Scaling>{Scaling::For(shift, own.first), Scaling::For(shift, own.second)};
  };
  if constexpr (!kShiftsVary) {
    ForEachStep(tile.columns, [&](auto step) {
      kept_for(step).scalings = scalings_for(step, Repeated(shifts, 0));
    });
  }
  for (size_t row = 0; row < tile.rows; ++row) {
    const char* const x = tile.x + row * tile.x_pitch;
    char* const y = tile.y + row * tile.y_pitch;
    const I32 shift = Repeated(shifts, row);
    ForEachStep(tile.columns, [&](auto step) {
      __builtin_prefetch(x + kRowsAhead * tile.x_pitch + step.column * kBytes<kSrc>);
      if (!streaming) __builtin_prefetch(y + kRowsAhead * tile.y_pitch + step.column * 2, 1);
      const Pair<Scaling> by = kShiftsVary ? scalings_for(step, shift) : kept_for(step).scalings;
      step.Write(Halves(step.template Read<kSrc>(x), by), y, streaming);
    });
  }
}

template <DType kSrc, bool kByColumns>
void Loop(Tile tile, Words shifts, Words least, char* units) {
  const NarrowLoop varying = kByColumns ? NarrowColumns<kSrc, true> : NarrowRows<kSrc, true>;
  const NarrowLoop uniform = kByColumns ? NarrowColumns<kSrc, false> : NarrowRows<kSrc, false>;
  (shifts.stride != 0 ? varying : uniform)(tile, shifts, least, units);
}

template <DType kSrc>
NarrowLoop FindForType(bool by_columns) {
  return by_columns ? Loop<kSrc, true> : Loop<kSrc, false>;
}

}  // namespace

NarrowLoop FindNarrowLoop(DType src, bool by_columns) {
  if (src == DType::kFloat32) return FindForType<DType::kFloat32>(by_columns);
  if (src == DType::kBfloat16) return FindForType<DType::kBfloat16>(by_columns);
  return nullptr;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
