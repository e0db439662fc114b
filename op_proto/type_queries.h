// Run-time questions to the table, for host and CPU code. C++11.
#ifndef MS_CAST_V3_TYPE_QUERIES_H
#define MS_CAST_V3_TYPE_QUERIES_H

#include <cstdint>
#include <string>

#include "../op_kernel/op_types.h"

namespace ms_cast_v3 {

struct TypeInfo {
  DType type;
  const char* name;
  Kind kind;
  int bytes;
  int digits;
  int bias;
  Specials specials;
};

// The row with this CANN type number, or null.
inline const TypeInfo* FindType(int64_t number) {
#define MS_CAST_V3_ROW(type, name, kind, bytes, digits, bias, specials, c_type) \
  {DType::type, name, Kind::kind, bytes, digits, bias, Specials::specials},
  static const TypeInfo kRows[] = {MS_CAST_V3_TYPES(MS_CAST_V3_ROW)};
#undef MS_CAST_V3_ROW
  for (const TypeInfo& row : kRows) {
    if (static_cast<int64_t>(row.type) == number) return &row;
  }
  return nullptr;
}

inline const TypeInfo& InfoOf(DType type) { return *FindType(static_cast<int64_t>(type)); }

// The rule that a mode means for a kind of target. The mode is kDefault or one of the table's.
constexpr Rounding RuleOf(Rounding mode, Kind target) {
#define MS_CAST_V3_ROW(row, name, token, rule) mode == Rounding::row ? Rounding::rule:
  return MS_CAST_V3_ROUND_MODES(MS_CAST_V3_ROW) target == Kind::kFloat ? kDefaultToFloat
                                                                       : kDefaultToInteger;
#undef MS_CAST_V3_ROW
}

struct CastCombination {
  DType src;
  DType dst;
  unsigned modes;

  bool Is(int64_t from, int64_t to) const {
    return static_cast<int64_t>(src) == from && static_cast<int64_t>(dst) == to;
  }

  bool Takes(int64_t round_mode) const {
    if (round_mode == static_cast<int64_t>(Rounding::kDefault)) return true;
    return round_mode >= 0 && round_mode < 32 && ((modes >> round_mode) & 1U) != 0;
  }

  // For a mode that the pair takes.
  CastSpec Resolve(int64_t round_mode, bool saturate) const {
    return {RuleOf(static_cast<Rounding>(round_mode), InfoOf(dst).kind), saturate};
  }

  // For error messages: "none (0), rint (1)".
  std::string ListModes() const {
    std::string list;
#define MS_CAST_V3_ROW(mode, name, token, rule)                     \
  if (Takes(static_cast<int64_t>(Rounding::mode))) {                \
    list += std::string(list.empty() ? "" : ", ") + name + " (" +   \
            std::to_string(static_cast<int>(Rounding::mode)) + ")"; \
  }
    MS_CAST_V3_ROUND_MODES(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
    return list;
  }
};

// The row with these CANN type numbers, or null if CastV3 does not take them.
inline const CastCombination* FindCast(int64_t src, int64_t dst) {
#define MS_CAST_V3_ROW(from, to, modes) {DType::from, DType::to, modes},
  static const CastCombination kRows[] = {MS_CAST_V3_CAST_COMBINATIONS(MS_CAST_V3_ROW)};
#undef MS_CAST_V3_ROW
  for (const CastCombination& row : kRows) {
    if (row.Is(src, dst)) return &row;
  }
  return nullptr;
}

// Whether NarrowOperand takes x of this CANN type number.
inline bool IsNarrowed(int64_t x) {
#define MS_CAST_V3_ROW(type) x == static_cast<int64_t>(DType::type) ||
  return MS_CAST_V3_NARROWED_TYPES(MS_CAST_V3_ROW) false;
#undef MS_CAST_V3_ROW
}

// Whether WidenProduct takes these CANN type numbers.
inline bool IsWidened(int64_t product, int64_t y) {
#define MS_CAST_V3_ROW(from, to) \
  (product == static_cast<int64_t>(DType::from) && y == static_cast<int64_t>(DType::to)) ||
  return MS_CAST_V3_WIDENED_PRODUCTS(MS_CAST_V3_ROW) false;
#undef MS_CAST_V3_ROW
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TYPE_QUERIES_H
