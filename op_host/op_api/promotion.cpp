#include "promotion.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "checks.h"
#include "plan.h"

namespace ms_cast_v3 {
namespace {

// Holds every scalar exactly, so a divisor is rounded once.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64, "long double cannot hold an int64");

// Ordered so that an operand of a higher family decides the result's type.
enum class Family { kBool, kInteger, kFloat };

Family FamilyOf(const TypeInfo& type) {
  switch (type.kind) {
    case Kind::kBool:
      return Family::kBool;
    case Kind::kSigned:
    case Kind::kUnsigned:
      return Family::kInteger;
    case Kind::kFloat:
      return Family::kFloat;
  }
  Refuse(std::string(type.name) + " has no rule of promotion");
}

struct Number {
  Family family;
  Exact value;
};

Number ReadScalar(const aclScalar* scalar) {
  const op::DataType cann_type = scalar->GetDataType();
  if (cann_type == op::DataType::DT_UINT16 || cann_type == op::DataType::DT_UINT32 ||
      cann_type == op::DataType::DT_UINT64) {
    return {Family::kInteger, static_cast<Exact>(scalar->ToUint64())};
  }
  const TypeInfo* type = FindType(cann_type);
  if (type == nullptr || IsCarried(type->type))
    Refuse("other has the unsupported " + DescribeType(cann_type));
  if (type->kind == Kind::kFloat) return {Family::kFloat, static_cast<Exact>(scalar->ToDouble())};
  return {FamilyOf(*type), static_cast<Exact>(scalar->ToInt64())};
}

template <typename Bits, typename Float>
Bits BitsOf(Float value) {
  Bits bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

Divisor FloatDivisor(Exact value, DType type) {
  if (type == DType::kFloat32) return {type, BitsOf<uint32_t>(static_cast<float>(value)), type};
  const double nearest = static_cast<double>(value);
  uint64_t bits = BitsOf<uint64_t>(nearest);
  // A long integer is rounded to odd, so that the kernel's rounding is the only one that shows.
  if (type != DType::kFloat64 && std::isfinite(nearest) && nearest != value) {
    bits = (bits - (std::fabs(nearest) > std::fabs(value))) | 1;
  }
  return {type, bits, DType::kFloat64};
}

// A divisor that the type holds and that gives the same remainders. One that exceeds every element
// leaves each unchanged, as 0 does; 2^digits has the bits of a signed type's minimum.
uint64_t IntegerDivisor(Exact value, const TypeInfo& type) {
  const uint64_t magnitude = static_cast<uint64_t>(std::fabs(value));
  const uint64_t largest = (uint64_t{1} << type.digits) - (type.kind == Kind::kSigned ? 0 : 1);
  return magnitude <= largest ? magnitude : 0;
}

}  // namespace

DType Promote(const TypeInfo& a, const TypeInfo& b) {
  if (a.type == b.type) return a.type;
  if (FamilyOf(a) != FamilyOf(b)) return FamilyOf(a) > FamilyOf(b) ? a.type : b.type;
  if (a.bytes != b.bytes) return a.bytes > b.bytes ? a.type : b.type;
  // float16 with bfloat16, or int8 with uint8: neither holds the other.
  return a.kind == Kind::kFloat ? DType::kFloat32 : DType::kInt16;
}

bool CanStore(const TypeInfo& result, const TypeInfo& out) {
  return FamilyOf(out) >= FamilyOf(result);
}

Divisor PromoteScalar(const TypeInfo& tensor, const aclScalar* scalar) {
  const Number number = ReadScalar(scalar);
  const DType widened = number.family == Family::kFloat ? DType::kFloat32 : DType::kInt64;
  const TypeInfo& type = number.family > FamilyOf(tensor) ? InfoOf(widened) : tensor;
  if (type.kind == Kind::kFloat) return FloatDivisor(number.value, type.type);
  return {type.type, IntegerDivisor(number.value, type), type.type};
}

}  // namespace ms_cast_v3
