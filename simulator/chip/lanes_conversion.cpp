#include <algorithm>
#include <cmath>
#include <limits>

#include "simulator/chip/core.h"
#include "simulator/chip/lanes.h"

namespace ms_cast_v3::sim {
namespace {

constexpr uint32_t kSignBit = 0x80000000;
constexpr uint32_t kFloatInfinity = 0x7F800000;
constexpr uint32_t kFloatNan = 0x7FC00000;
constexpr uint32_t kFloatSmallestNormal = 0x00800000;
constexpr uint32_t kHalfInfinity = 0x7C00;
constexpr uint32_t kHalfSmallestNormal = 0x0400;
constexpr uint32_t kHalfRebias = 127 - 15;

// Rounds by adding to the bits about to be dropped. The mode is data, so lane loops do not branch.
template <typename Word>
class Rounder {
 public:
  explicit Rounder(Round round)
      : nearest_(round == Round::kNone || round == Round::kRint || round == Round::kAway),
        away_(round == Round::kAway),
        up_(round == Round::kCeil),
        down_(round == Round::kFloor),
        odd_(round == Round::kOdd) {}

  // `negative` is 0 or 1; `bits` is at least 1.
  Word Drop(Word magnitude, Word negative, Word bits) const {
    const Word dropped = (Word{1} << bits) - 1;
    const Word to_nearest = (dropped >> 1) + (((magnitude >> bits) & 1) | away_);
    const Word bias = (to_nearest & -nearest_) | (dropped & -Outward(negative));
    return ((magnitude + bias) >> bits) | (odd_ & ((magnitude & dropped) != 0));
  }
  Word OverflowsToInfinity(Word negative) const { return nearest_ | Outward(negative); }

 private:
  Word Outward(Word negative) const { return (down_ & negative) | (up_ & (negative ^ 1)); }

  Word nearest_, away_, up_, down_, odd_;
};

inline uint32_t FloatBitsOfHalf(uint32_t half) {
  const uint32_t magnitude = half & 0x7FFF;
  const uint32_t normal = (magnitude << 13) + (kHalfRebias << 23);
  const uint32_t subnormal = BitCast<uint32_t>(static_cast<int32_t>(magnitude) * 0x1p-24f);
  const uint32_t finite = magnitude < kHalfSmallestNormal ? subnormal : normal;
  return (half & 0x8000) << 16 | finite | (magnitude >= kHalfInfinity ? kFloatInfinity : 0);
}

// Of a finite float. kHalfInfinity or more means overflow.
inline uint32_t HalfMagnitudeOf(uint32_t bits, const Rounder<uint32_t>& rounder) {
  const uint32_t magnitude = bits & ~kSignBit;
  const int32_t exponent = static_cast<int32_t>(magnitude >> 23);
  const int32_t steps_below_normal = static_cast<int32_t>(kHalfRebias) + 1 - exponent;
  const uint32_t significand = (magnitude & 0x7FFFFF) | (exponent != 0 ? kFloatSmallestNormal : 0);
  const uint32_t aligned = steps_below_normal > 0 ? significand : magnitude - (kHalfRebias << 23);
  return rounder.Drop(aligned, bits >> 31, 13 + std::clamp(steps_below_normal, 0, 13));
}

float RoundIntegerToFloat(int64_t value, Round round) {
  const uint64_t magnitude = value < 0 ? -static_cast<uint64_t>(value) : value;
  const int excess = 64 - __builtin_clzll(magnitude | 1) - 24;
  if (excess <= 0) return static_cast<float>(value);
  const uint64_t kept = Rounder<uint64_t>(round).Drop(magnitude, value < 0, excess);
  return std::ldexp(value < 0 ? -static_cast<float>(kept) : static_cast<float>(kept), excess);
}

void RoundToIntegral(Round round, int count, float* values) {
  const auto apply = [=](auto rule) {
    for (int i = 0; i < count; ++i) values[i] = rule(values[i]);
  };
  if (round == Round::kFloor) return apply([](float x) { return std::floor(x); });
  if (round == Round::kCeil) return apply([](float x) { return std::ceil(x); });
  if (round == Round::kTrunc) return apply([](float x) { return std::trunc(x); });
  if (round == Round::kAway) return apply([](float x) { return std::round(x); });
  apply([](float x) { return std::nearbyint(x); });
}

template <typename To, typename From>
void ConvertSaturating(int count, void* dst, const void* src) {
  for (int i = 0; i < count; ++i) {
    static_cast<To*>(dst)[i] = static_cast<To>(std::clamp<int64_t>(static_cast<const From*>(src)[i],
                                                                   std::numeric_limits<To>::min(),
                                                                   std::numeric_limits<To>::max()));
  }
}

}  // namespace

void Lanes::Widen(Type type, const void* src, float* values) const {
  const int count = count_;
  const bool strict = !spec_.ieee_floats;
  const auto integers = [=](auto word) {
    std::copy_n(static_cast<const decltype(word)*>(src), count, values);
  };
  const auto floats = [=](auto word, float smallest_normal, auto float_bits_of) {
    const uint32_t smallest = BitCast<uint32_t>(smallest_normal);
    for (int i = 0; i < count; ++i) {
      const uint32_t bits = float_bits_of(static_cast<const decltype(word)*>(src)[i]);
      const uint32_t magnitude = bits & ~kSignBit;
      const bool special = (magnitude != 0) & (magnitude - smallest >= kFloatInfinity - smallest);
      values[i] = BitCast<float>(strict & special ? kFloatNan : bits);
    }
  };
  if (type == Type::kInt8) return integers(int8_t());
  if (type == Type::kUint8) return integers(uint8_t());
  if (type == Type::kInt16) return integers(int16_t());
  if (type == Type::kFloat) return floats(uint32_t(), 0x1p-126f, [](uint32_t x) { return x; });
  if (type == Type::kBfloat16) {
    return floats(uint16_t(), 0x1p-126f, [](uint32_t x) { return x << 16; });
  }
  floats(uint16_t(), 0x1p-14f, [](uint32_t x) { return FloatBitsOfHalf(x); });
}

void Lanes::Narrow(Type type, Round round, const float* values, void* dst, bool signed_zero) const {
  const int count = count_;
  const bool strict = !spec_.ieee_floats;
  const uint32_t zero_sign_noise = strict && !signed_zero ? kSignBit : 0;
  const uint32_t* garbage = noise_.Draw();
  const Rounder<uint32_t> rounder(round);
  // `magnitude_of` rounds a float that is not NaN.
  const auto store = [=](auto word, uint32_t quiet_nan, float smallest_normal, auto magnitude_of) {
    using T = decltype(word);
    const uint32_t smallest = BitCast<uint32_t>(smallest_normal);
    const uint32_t forced = strict ? 0 : quiet_nan;  // Some NaN.
    for (int i = 0; i < count; ++i) {
      const uint32_t bits = BitCast<uint32_t>(values[i]);
      const uint32_t magnitude = bits & ~kSignBit;
      const uint32_t noise = garbage[i];
      const bool special = (magnitude != 0) & (magnitude - smallest >= kFloatInfinity - smallest);
      const uint32_t sign = (bits ^ (magnitude == 0 ? noise & zero_sign_noise : 0)) & kSignBit;
      const uint32_t known = sign >> (32 - 8 * sizeof(T)) | magnitude_of(bits);
      const bool unspecified = (strict & special) | (magnitude > kFloatInfinity);
      static_cast<T*>(dst)[i] = static_cast<T>(unspecified ? noise | forced : known);
    }
  };
  if (type == Type::kFloat) {
    return store(uint32_t(), kFloatNan, 0x1p-126f, [](uint32_t bits) { return bits & ~kSignBit; });
  }
  if (type == Type::kBfloat16) {
    return store(uint16_t(), kFloatNan >> 16, 0x1p-126f,
                 [=](uint32_t bits) { return rounder.Drop(bits & ~kSignBit, bits >> 31, 16); });
  }
  const uint32_t has_infinity = !strict;
  store(uint16_t(), 0x7E00, 0x1p-14f, [=](uint32_t bits) {
    const uint32_t infinite = (bits & ~kSignBit) == kFloatInfinity;
    const uint32_t to_infinity = rounder.OverflowsToInfinity(bits >> 31) | infinite;
    return std::min(HalfMagnitudeOf(bits, rounder),
                    kHalfInfinity - 1 + (has_infinity & to_infinity));
  });
}

template <typename T>
void Lanes::RoundToInteger(Round round, float* values, T* dst) const {
  using Limits = std::numeric_limits<T>;
  constexpr float kLowest = static_cast<float>(Limits::min());
  constexpr float kBeyond = 2.0f * static_cast<float>(Limits::max() / 2 + 1);
  const int count = count_;
  if (!spec_.total_integer_casts && !Limits::is_signed) {
    for (int i = 0; i < count; ++i) values[i] = values[i] < 0 ? NAN : values[i];
  }
  RoundToIntegral(round, count, values);
  const uint32_t* garbage = noise_.Draw();
  const uint32_t garbage_bits = spec_.total_integer_casts ? 0 : ~0U;
  for (int i = 0; i < count; ++i) {
    const float value = values[i];
    const float floored = value > kLowest ? value : kLowest;
    const T in_range = static_cast<T>(floored < kBeyond ? floored : 0);
    const T saturated = floored < kBeyond ? in_range : Limits::max();
    const T unspecified = static_cast<T>(garbage[i] & garbage_bits);
    dst[i] = value != value ? unspecified : saturated;
  }
}

void Lanes::Convert(Type target, Type source, Round round, void* dst, const void* src) const {
  const int count = count_;
  if (source == Type::kInt32 || source == Type::kInt64) {
    if (target == Type::kInt16) return ConvertSaturating<int16_t, int32_t>(count, dst, src);
    if (target == Type::kInt32) return ConvertSaturating<int32_t, int64_t>(count, dst, src);
    if (target == Type::kInt64) return ConvertSaturating<int64_t, int32_t>(count, dst, src);
    auto* floats = static_cast<float*>(dst);
    const auto* narrow = static_cast<const int32_t*>(src);
    const auto* wide = static_cast<const int64_t*>(src);
    if (source == Type::kInt32 && round <= Round::kRint) {
      std::copy_n(narrow, count, floats);
      return;
    }
    for (int i = 0; i < count; ++i) {
      floats[i] = RoundIntegerToFloat(source == Type::kInt32 ? narrow[i] : wide[i], round);
    }
    return;
  }
  float values[kChunkLanes];
  Widen(source, src, values);
  if (target == source) {  // Float to float rounds to an integral value, and loses a zero's sign.
    RoundToIntegral(round, count, values);
    for (int i = 0; i < count; ++i) values[i] += 0.0f;
  }
  if (IsFloat(target)) return Narrow(target, round, values, dst, !IsFloat(source));
  if (target == Type::kInt8) return RoundToInteger(round, values, static_cast<int8_t*>(dst));
  if (target == Type::kUint8) return RoundToInteger(round, values, static_cast<uint8_t*>(dst));
  if (target == Type::kInt16) return RoundToInteger(round, values, static_cast<int16_t*>(dst));
  if (target == Type::kInt32) return RoundToInteger(round, values, static_cast<int32_t*>(dst));
  RoundToInteger(round, values, static_cast<int64_t*>(dst));
}

uint16_t HalfFromScalar(float value) {
  Core::During("half");
  const uint32_t bits = BitCast<uint32_t>(value);
  const uint32_t magnitude = HalfMagnitudeOf(bits, Rounder<uint32_t>(Round::kRint));
  const uint32_t half = (bits & kSignBit) >> 16 | magnitude;
  if (magnitude >= kHalfInfinity || FloatBitsOfHalf(half) != bits) {
    Fail("%.9g is not a finite half, and scalar rounding is unspecified", value);
  }
  return static_cast<uint16_t>(half);
}

float ScalarFromHalf(uint16_t bits) {
  Core::During("half");
  if ((bits & kHalfInfinity) == kHalfInfinity) {
    Fail("the scalar conversion of infinity or NaN is unspecified");
  }
  return BitCast<float>(FloatBitsOfHalf(bits));
}

}  // namespace ms_cast_v3::sim
