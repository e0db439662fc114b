// The right cast of any 32- or 64-bit pattern, in scalar integer arithmetic. It shares nothing with
// the kernels but the type table; tests/cpu/test_sweep.py holds it to the NumPy reference.
#ifndef MS_CAST_V3_TESTS_ORACLE_H
#define MS_CAST_V3_TESTS_ORACLE_H

#include <algorithm>
#include <cstdint>

#include "op_proto/type_queries.h"

namespace ms_cast_v3 {

class Oracle {
 public:
  Oracle(const TypeInfo& src, const TypeInfo& dst, Rounding mode, bool saturate)
      : src_(src),
        from_float_(src.kind == Kind::kFloat),
        dst_(dst),
        mode_(mode),
        saturate_(saturate) {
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

  // The results for `count` patterns of one sign, whose upper 32 bits are consecutive.
  template <class Result>
  void Fill(uint64_t first, uint32_t count, Result* results) const {
    const uint64_t last = After(first, count - 1);
    FillBetween(first, Unwrapped(first), count - 1, Unwrapped(last), results);
  }

  uint64_t After(uint64_t pattern, uint64_t steps) const {
    return pattern + (steps << (8 * src_.bytes - 32));
  }

  bool IsNan(uint64_t result) const {
    return infinity_ != 0 && (result & ((uint64_t{1} << (8 * dst_.bytes - 1)) - 1)) > infinity_;
  }

 private:
  // Within one sign the result never turns back, so equal ends settle everything between them.
  // NaNs, which come last, are the exception.
  template <class Result>
  void FillBetween(uint64_t first, uint64_t at_first, uint32_t span, uint64_t at_last,
                   Result* results) const {
    if (at_first == at_last && InputIsNan(first) == InputIsNan(After(first, span))) {
      std::fill_n(results, span + 1, static_cast<Result>(at_first));
    } else if (span < 8 || (dst_.kind != Kind::kFloat && !from_float_)) {
      for (uint32_t i = 0; i <= span; ++i) {
        results[i] = static_cast<Result>(Unwrapped(After(first, i)));
      }
    } else {
      const uint32_t half = span / 2;
      const uint64_t second = After(first, half + 1);
      FillBetween(first, at_first, half, Unwrapped(After(first, half)), results);
      FillBetween(second, Unwrapped(second), span - half - 1, at_last, results + half + 1);
    }
  }

  uint64_t InputSign() const { return uint64_t{1} << (8 * src_.bytes - 1); }
  uint64_t HiddenBit() const { return uint64_t{1} << (src_.digits - 1); }
  uint64_t InputInfinity() const { return InputSign() - HiddenBit(); }

  bool InputIsNan(uint64_t pattern) const {
    return from_float_ && (pattern & ~InputSign()) > InputInfinity();
  }

  static int Length(uint64_t number) { return number == 0 ? 0 : 64 - __builtin_clzll(number); }

  // The result before an integer target keeps only its low bits.
  uint64_t Unwrapped(uint64_t pattern) const {
    const bool negative = (pattern & InputSign()) != 0;
    const uint64_t rest = pattern & ~InputSign();
    const int field = static_cast<int>(rest >> (src_.digits - 1));
    // The magnitude is significand * 2^exponent.
    const uint64_t significand = from_float_
                                     ? (rest & (HiddenBit() - 1)) | (field != 0 ? HiddenBit() : 0)
                                     : (negative ? InputSign() - rest : rest);
    const int exponent = from_float_ ? std::max(field, 1) - src_.bias - (src_.digits - 1) : 0;

    if (dst_.kind == Kind::kBool) return significand != 0;
    if (InputIsNan(pattern)) return dst_.kind == Kind::kFloat ? infinity_ + 1 : 0;
    if (dst_.kind == Kind::kFloat) {
      const bool infinite = from_float_ && rest == InputInfinity();
      const uint64_t magnitude =
          infinite ? infinity_ - saturate_ : ToFloat(negative, significand, exponent);
      return magnitude | uint64_t{negative} << (8 * dst_.bytes - 1);
    }
    const uint64_t whole =
        exponent + Length(significand) > 64 ? UINT64_MAX : Scale(negative, significand, exponent);
    return negative ? -std::min(whole, lowest_) : std::min(whole, highest_);
  }

  uint64_t ToFloat(bool negative, uint64_t significand, int exponent) const {
    if (significand == 0) return 0;
    const int last_place = std::max(exponent + Length(significand) - dst_.digits, least_exponent_);
    const uint64_t binade = last_place - least_exponent_;
    const uint64_t units = Scale(negative, significand, exponent - last_place);
    const bool stays_finite = saturate_ || mode_ == Rounding::kTrunc || mode_ == Rounding::kOdd ||
                              mode_ == (negative ? Rounding::kCeil : Rounding::kFloor);
    return std::min((binade << (dst_.digits - 1)) + units, infinity_ - stays_finite);
  }

  // magnitude * 2^shift, rounded to an integer.
  uint64_t Scale(bool negative, uint64_t magnitude, int shift) const {
    if (shift >= 0) return magnitude << shift;
    const uint64_t unit = uint64_t{1} << std::min(-shift, 62);
    const uint64_t below = magnitude >> std::min(-shift, 62), rest = magnitude & (unit - 1);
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

  TypeInfo src_;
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
