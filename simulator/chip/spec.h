// Figures and element types of the chips.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "simulator/chip/instructions.h"

namespace ms_cast_v3::sim {

constexpr int kBlockBytes = 32;
constexpr int kRepeatBytes = 256;
constexpr int kLineBytes = 64;

struct Conversion {
  Type source;
  Type target;
  const char* modes;
};

// A record of simulator/chips.yaml, which explains the fields.
struct ChipSpec {
  const char* soc;
  int aicore;
  int soc_version;
  const char* kernel_type;
  uint32_t cores;
  uint32_t reported_ub_bytes;
  uint32_t usable_ub_bytes;
  uint32_t library_workspace_bytes;
  double ddr_bytes_per_cycle;
  double l2_bytes_per_cycle;
  int gather_mask_field;

  bool bfloat16;
  bool padded_copy;
  bool shifts;
  bool empty_instructions;
  bool gather_every_lane;
  bool wrapping_integers;
  bool ieee_floats;
  bool total_integer_casts;

  std::vector<Conversion> conversions;
};

// simulator/chips.py writes its definition.
std::vector<ChipSpec> ListChips();
// Throws std::invalid_argument for an unknown name.
const ChipSpec& SpecOf(const std::string& soc);

constexpr int BytesOf(Type type) {
  constexpr int kBytes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4};
  return kBytes[static_cast<int>(type)];
}

constexpr const char* NameOf(Type type) {
  constexpr const char* kNames[] = {"bool",     "int8_t",  "uint8_t",    "int16_t",
                                    "uint16_t", "int32_t", "uint32_t",   "int64_t",
                                    "uint64_t", "half",    "bfloat16_t", "float"};
  return kNames[static_cast<int>(type)];
}

constexpr bool IsFloat(Type type) { return type >= Type::kHalf; }

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<Type> types) {
    for (Type type : types) bits_ |= 1U << static_cast<int>(type);
  }
  constexpr bool Has(Type type) const { return (bits_ >> static_cast<int>(type)) & 1; }

 private:
  uint32_t bits_ = 0;
};

constexpr TypeSet kFloatTypes{Type::kHalf, Type::kFloat};
constexpr TypeSet kArithmeticTypes{Type::kInt16, Type::kInt32, Type::kHalf, Type::kFloat};
constexpr TypeSet kLaneTypes{Type::kInt16, Type::kUint16,   Type::kInt32, Type::kUint32,
                             Type::kHalf,  Type::kBfloat16, Type::kFloat};

constexpr int64_t CeilDiv(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t RoundUp(int64_t value, int64_t unit) { return CeilDiv(value, unit) * unit; }

// Throws Violation. The core adds the call's name before the text, and its own state after.
[[noreturn]] void Fail(const char* format, ...) __attribute__((format(printf, 1, 2)));

inline void RequireRange(const char* what, int64_t value, int64_t low, int64_t high) {
  if (value < low || value > high) Fail("%s is %ld, outside %ld to %ld", what, value, low, high);
}

}  // namespace ms_cast_v3::sim
