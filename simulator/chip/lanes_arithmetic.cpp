#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <type_traits>

#include "simulator/chip/lanes.h"

namespace ms_cast_v3::sim {
namespace {

constexpr float kUnspecified = std::numeric_limits<float>::quiet_NaN();

template <typename T>
constexpr T kInfinityBits = static_cast<T>(sizeof(T) == 2 ? 0x7C00 : 0x7F800000);
template <typename T>
constexpr T kMagnitudeBits = std::numeric_limits<T>::max() >> 1;

template <typename T, typename Rule>
void EachLane(int count, T* dst, Rule rule) {
  for (int i = 0; i < count; ++i) dst[i] = static_cast<T>(rule(i));
}

}  // namespace

template <typename T>
void Lanes::ComputeIntegers(Operation operation, T* dst, const T* a, const T* b) const {
  using Wide = std::conditional_t<sizeof(T) == 2, int32_t, int64_t>;
  const uint32_t* garbage = noise_.Draw();
  const bool wraps = spec_.wrapping_integers;
  const auto arithmetic = [&](auto rule) {
    EachLane(count_, dst, [=](int i) {
      const Wide exact = rule(Wide{a[i]}, Wide{b[i]});
      const T wrapped = static_cast<T>(exact);
      const T unspecified = static_cast<T>(garbage[i]);
      return wraps | (wrapped == exact) ? wrapped : unspecified;
    });
  };
  switch (operation) {
    case Operation::kAdd:
      return arithmetic([](Wide x, Wide y) { return x + y; });
    case Operation::kSub:
      return arithmetic([](Wide x, Wide y) { return x - y; });
    case Operation::kMul:
      return arithmetic([](Wide x, Wide y) { return x * y; });
    case Operation::kMin:
      return EachLane(count_, dst, [=](int i) { return std::min<Wide>(a[i], b[i]); });
    case Operation::kMax:
      return EachLane(count_, dst, [=](int i) { return std::max<Wide>(a[i], b[i]); });
    case Operation::kAnd:
      return EachLane(count_, dst, [=](int i) { return a[i] & b[i]; });
    case Operation::kOr:
      return EachLane(count_, dst, [=](int i) { return a[i] | b[i]; });
    case Operation::kShiftLeft:  // The sign bit stays.
      return EachLane(count_, dst, [=](int i) {
        const T sign = a[i] & std::numeric_limits<T>::min();
        return sign | ((static_cast<uint64_t>(a[i]) << b[i]) & std::numeric_limits<T>::max());
      });
    default:
      return EachLane(count_, dst, [=](int i) { return Wide{a[i]} >> b[i]; });
  }
}

void Lanes::ComputeFloats(Operation operation, Type type, float* x, const float* y,
                          const float* addend) const {
  const uint32_t* coin = noise_.Draw();
  const bool strict = !spec_.ieee_floats;
  // A result that underflows to zero is as unspecified as a subnormal one.
  const auto unless_lost = [strict](float result, bool exact_is_zero) {
    return strict & !exact_is_zero & (std::fabs(result) < FLT_MIN) ? kUnspecified : result;
  };
  const auto product = [=](int i) { return unless_lost(x[i] * y[i], (x[i] == 0) | (y[i] == 0)); };
  // Which of two zeros is the smaller is unspecified on both chips.
  const auto pick = [=](int i, bool first) {
    const float chosen = first | ((x[i] == y[i]) & (coin[i] & 1)) ? x[i] : y[i];
    return x[i] != x[i] ? x[i] : chosen;
  };
  switch (operation) {
    case Operation::kAdd:
      return EachLane(count_, x, [=](int i) { return x[i] + y[i]; });
    case Operation::kSub:
      return EachLane(count_, x, [=](int i) { return x[i] - y[i]; });
    case Operation::kMul:
      return EachLane(count_, x, product);
    case Operation::kDiv:
      return EachLane(count_, x, [=](int i) { return unless_lost(x[i] / y[i], x[i] == 0); });
    case Operation::kMin:
      return EachLane(count_, x, [=](int i) { return pick(i, x[i] < y[i]); });
    case Operation::kMax:
      return EachLane(count_, x, [=](int i) { return pick(i, x[i] > y[i]); });
    default: {  // kMulAdd: each lane rounds once or twice, at random.
      float rounded[kChunkLanes];
      uint32_t narrowed[kChunkLanes];
      EachLane(count_, rounded, product);
      Narrow(type, Round::kRint, rounded, narrowed);
      Widen(type, narrowed, rounded);
      return EachLane(count_, x, [&](int i) {
        const float once = std::fma(x[i], y[i], addend[i]);
        const float twice = rounded[i] + addend[i];
        return coin[i] & 1 ? once : twice;
      });
    }
  }
}

// Moves each finite, non-zero lane to either neighbour, or leaves it.
void Lanes::PerturbLastBit(Type type, void* lanes) const {
  const uint32_t* dice = noise_.Draw();
  WithWidth(BytesOf(type), [&](auto word) {
    using T = decltype(word);
    T* bits = static_cast<T*>(lanes);
    EachLane(count_, bits, [=](int i) {
      const T magnitude = bits[i] & kMagnitudeBits<T>;
      const bool movable = (magnitude > 1) & (magnitude < kInfinityBits<T> - 1);
      const uint32_t step = (dice[i] & 1) - ((dice[i] >> 1) & 1);
      return bits[i] + (movable ? step : 0);
    });
  });
}

void Lanes::Fill(Type type, void* dst, const void* lanes) const {
  std::memcpy(dst, lanes, count_ * BytesOf(type));
  if (spec_.ieee_floats || !IsFloat(type)) return;
  float values[kChunkLanes];
  Widen(type, lanes, values);
  const uint32_t* garbage = noise_.Draw();
  WithWidth(BytesOf(type), [&](auto word) {
    auto* bits = static_cast<decltype(word)*>(dst);
    EachLane(count_, bits, [&](int i) {
      const uint32_t kept = bits[i], unspecified = garbage[i];
      return values[i] != values[i] ? unspecified : kept;
    });
  });
}

void Lanes::Compute(Operation operation, Type type, void* dst, const void* previous, const void* a,
                    const void* b) const {
  const auto as = [&](auto word) {
    using T = decltype(word);
    ComputeIntegers(operation, static_cast<T*>(dst), static_cast<const T*>(a),
                    static_cast<const T*>(b));
  };
  if (type == Type::kInt16) return as(int16_t());
  if (type == Type::kUint16) return as(uint16_t());
  if (type == Type::kInt32) return as(int32_t());
  if (type == Type::kUint32) return as(uint32_t());

  float x[kChunkLanes], y[kChunkLanes], addend[kChunkLanes];
  Widen(type, a, x);
  Widen(type, b, y);
  if (previous != nullptr) Widen(type, previous, addend);
  ComputeFloats(operation, type, x, y, previous ? addend : nullptr);
  Narrow(type, Round::kRint, x, dst);
  if (operation == Operation::kDiv) PerturbLastBit(type, dst);
}

void Lanes::Compare(Comparison comparison, Type type, uint8_t* bits, const void* a,
                    const void* b) const {
  const auto is = [comparison](auto... modes) { return ((comparison == modes) || ...); };
  const bool if_less = is(Comparison::kLess, Comparison::kAtMost, Comparison::kUnequal);
  const bool if_more = is(Comparison::kGreater, Comparison::kAtLeast, Comparison::kUnequal);
  const bool if_equal = is(Comparison::kEqual, Comparison::kAtMost, Comparison::kAtLeast);
  const bool strict = !spec_.ieee_floats;
  float x[kChunkLanes], y[kChunkLanes];
  Widen(type, a, x);
  Widen(type, b, y);
  const uint32_t* coin = noise_.Draw();
  uint8_t truths[kChunkLanes];
  EachLane(count_, truths, [&](int i) {
    // On the 910B a NaN gives false in every mode, "unequal" included.
    const uint32_t known =
        (if_less & (x[i] < y[i])) | (if_more & (x[i] > y[i])) | (if_equal & (x[i] == y[i]));
    const uint32_t unspecified = coin[i] & 1;
    const bool negative_zero = (BitCast<uint32_t>(x[i]) | BitCast<uint32_t>(y[i])) == 1U << 31;
    return strict & ((x[i] != x[i]) | (y[i] != y[i]) | negative_zero) ? unspecified : known;
  });
  EachLane(count_ / 8, bits, [&](int i) {
    uint8_t byte = 0;
    for (int bit = 0; bit < 8; ++bit) byte |= truths[8 * i + bit] << bit;
    return byte;
  });
}

}  // namespace ms_cast_v3::sim
