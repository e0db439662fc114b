// The right cast of any 32-bit pattern, in scalar integer arithmetic. It shares nothing with the
// kernels but the type table; tests/cpu/test_sweep.py holds it to the NumPy reference.
#ifndef MS_CAST_V3_TESTS_ORACLE_H
#define MS_CAST_V3_TESTS_ORACLE_H

#include <algorithm>
#include <cstdint>

#include "op_proto/type_queries.h"

namespace ms_cast_v3 {

class Oracle {
 public:
  Oracle(const TypeInfo& src, const TypeInfo& dst, Rounding mode, bool saturate)
      : from_float_(src.kind == Kind::kFloat), dst_(dst), mode_(mode), saturate_(saturate) {
    if (mode == Rounding::kDefault) {
      mode_ = dst.kind == Kind::kFloat ? Rounding::kRint : Rounding::kTrunc;
    }
    const int clamp_digits = saturate ? dst.digits : std::max(dst.digits, 31);
    highest_ = (uint64_t{1} << clamp_digits) - 1;
    lowest_ = saturate && dst.kind == Kind::kUnsigned ? 0 : highest_ + 1;
    if (dst.kind == Kind::kFloat) {
      const int exponent_bits = 8 * dst.bytes - dst.digits;
      infinity_ = ((uint64_t{1} << exponent_bits) - 1) << (dst.digits - 1);
      least_exponent_ = 3 - (1 << (exponent_bits - 1)) - dst.digits;
    }
  }

  // The results for `count` consecutive patterns, all of one sign.
  template <class Result>
  void Fill(uint32_t first, uint32_t count, Result* results) const {
    FillBetween(first, Unwrapped(first), first + (count - 1), Unwrapped(first + (count - 1)),
                results);
  }

  bool IsNan(uint64_t result) const {
    return infinity_ != 0 && (result & ((uint64_t{1} << (8 * dst_.bytes - 1)) - 1)) > infinity_;
  }

 private:
  // Within one sign the result never turns back, so equal ends settle everything between them.
  // NaNs, which come last, are the exception.
  template <class Result>
  void FillBetween(uint32_t first, uint64_t at_first, uint32_t last, uint64_t at_last,
                   Result* results) const {
    const uint32_t span = last - first;
    if (at_first == at_last && InputIsNan(first) == InputIsNan(last)) {
      std::fill_n(results, span + 1, static_cast<Result>(at_first));
    } else if (span < 8 || (dst_.kind != Kind::kFloat && !from_float_)) {
      for (uint32_t i = 0; i <= span; ++i) results[i] = static_cast<Result>(Unwrapped(first + i));
    } else {
      const uint32_t middle = first + span / 2;
      FillBetween(first, at_first, middle, Unwrapped(middle), results);
      FillBetween(middle + 1, Unwrapped(middle + 1), last, at_last, results + (middle + 1 - first));
    }
  }

  bool InputIsNan(uint32_t pattern) const {
    return from_float_ && (pattern & 0x7FFFFFFF) > 0x7F800000;
  }

  // The result before an integer target keeps only its low bits.
  uint64_t Unwrapped(uint32_t pattern) const {
    const bool negative = pattern >> 31;
    const int field = pattern >> 23 & 0xFF;
    // The magnitude is significand * 2^exponent.
    const uint64_t significand =
        !from_float_ ? (negative ? -pattern : pattern) : (pattern & 0x7FFFFF) | (field != 0) << 23;
    const int exponent = from_float_ ? std::max(field, 1) - 150 : 0;

    if (dst_.kind == Kind::kBool) return significand != 0;
    if (InputIsNan(pattern)) return dst_.kind == Kind::kFloat ? infinity_ + 1 : 0;
    if (dst_.kind == Kind::kFloat) {
      const bool infinite = from_float_ && field == 0xFF;
      const uint64_t magnitude =
          infinite ? infinity_ - saturate_ : ToFloat(negative, significand, exponent);
      return magnitude | uint64_t{negative} << (8 * dst_.bytes - 1);
    }
    const uint64_t whole = exponent > 40 ? UINT64_MAX : Scale(negative, significand, exponent);
    return negative ? -std::min(whole, lowest_) : std::min(whole, highest_);
  }

  uint64_t ToFloat(bool negative, uint64_t significand, int exponent) const {
    if (significand == 0) return 0;
    const int length = 64 - __builtin_clzll(significand);
    const int last_place = std::max(exponent + length - dst_.digits, least_exponent_);
    const uint64_t binade = last_place - least_exponent_;
    const uint64_t units = Scale(negative, significand, exponent - last_place);
    const bool stays_finite = saturate_ || mode_ == Rounding::kTrunc || mode_ == Rounding::kOdd ||
                              mode_ == (negative ? Rounding::kCeil : Rounding::kFloor);
    return std::min((binade << (dst_.digits - 1)) + units, infinity_ - stays_finite);
  }

  // magnitude * 2^shift, rounded to an integer.
  uint64_t Scale(bool negative, uint64_t magnitude, int shift) const {
    if (shift >= 0) return magnitude << shift;
    const uint64_t unit = uint64_t{1} << std::min(-shift, 40);
    const uint64_t below = magnitude >> std::min(-shift, 40), rest = magnitude & (unit - 1);
    if (rest == 0) return below;
    switch (mode_) {
      case Rounding::kTrunc:
        return below;
      case Rounding::kFloor:
        return below + negative;
      case Rounding::kCeil:
        return below + !negative;
      case Rounding::kRound:
        return below + (2 * rest >= unit);
      case Rounding::kOdd:
        return below | 1;
      default:
        return below + (2 * rest > unit || (2 * rest == unit && below % 2 == 1));
    }
  }

  bool from_float_;
  TypeInfo dst_;
  Rounding mode_;
  bool saturate_;
  uint64_t highest_, lowest_;  // An integer target's limits, as magnitudes.
  uint64_t infinity_ = 0;
  int least_exponent_ = 0;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TESTS_ORACLE_H
