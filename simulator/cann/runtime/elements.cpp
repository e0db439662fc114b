#include "elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ms_cast_v3::sim {
namespace {

template <typename T>
T Read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
void Write(T value, void* address) {
  std::memcpy(address, &value, sizeof value);
}

// A 16-bit float, by the width of its fraction: 10 bits for float16 and 7 for bfloat16.
struct ShortFloat {
  int fraction_bits;

  int Bias() const { return (1 << (14 - fraction_bits)) - 1; }
  int Infinity() const { return (2 * Bias() + 1) << fraction_bits; }

  Number Decode(uint16_t bits) const {
    const int magnitude = bits & 0x7FFF;
    const int exponent = std::max(magnitude >> fraction_bits, 1);
    const Number significand = magnitude - ((exponent - 1) << fraction_bits);
    Number value = std::ldexp(significand, exponent - Bias() - fraction_bits);
    if (magnitude >= Infinity()) value = magnitude == Infinity() ? INFINITY : NAN;
    return bits & 0x8000 ? -value : value;
  }

  uint16_t Encode(Number value) const {
    if (std::isnan(value)) return 0x7FFF;
    const int exponent = std::clamp(std::ilogb(value), 1 - Bias(), Bias() + 1);
    const Number magnitude = ((exponent + Bias() - 1) << fraction_bits) +
                             std::rint(std::ldexp(std::fabs(value), fraction_bits - exponent));
    return (std::signbit(value) ? 0x8000 : 0) |
           static_cast<int>(std::min<Number>(magnitude, Infinity()));
  }
};

constexpr ShortFloat kFloat16{10};
constexpr ShortFloat kBfloat16{7};

}  // namespace

size_t SizeOf(op::DataType type) { return aclDataTypeSize(static_cast<aclDataType>(type)); }

std::vector<int64_t> DimsOf(const op::Shape& shape) {
  std::vector<int64_t> dims;
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) dims.push_back(shape.GetDim(axis));
  return dims;
}

Number LoadElement(const void* address, op::DataType type) {
  switch (type) {
    case ge::DT_BOOL:
      return Read<uint8_t>(address) != 0;
    case ge::DT_INT8:
      return Read<int8_t>(address);
    case ge::DT_UINT8:
      return Read<uint8_t>(address);
    case ge::DT_INT16:
      return Read<int16_t>(address);
    case ge::DT_UINT16:
      return Read<uint16_t>(address);
    case ge::DT_INT32:
      return Read<int32_t>(address);
    case ge::DT_UINT32:
      return Read<uint32_t>(address);
    case ge::DT_INT64:
      return Read<int64_t>(address);
    case ge::DT_UINT64:
      return Read<uint64_t>(address);
    case ge::DT_FLOAT16:
      return kFloat16.Decode(Read<uint16_t>(address));
    case ge::DT_BF16:
      return kBfloat16.Decode(Read<uint16_t>(address));
    case ge::DT_FLOAT:
      return Read<float>(address);
    case ge::DT_DOUBLE:
      return Read<double>(address);
    default:
      return NAN;
  }
}

void StoreElement(Number value, void* address, op::DataType type) {
  switch (type) {
    case ge::DT_BOOL:
      return Write<uint8_t>(value != 0, address);
    case ge::DT_FLOAT16:
      return Write(kFloat16.Encode(value), address);
    case ge::DT_BF16:
      return Write(kBfloat16.Encode(value), address);
    case ge::DT_FLOAT:
      return Write(static_cast<float>(value), address);
    case ge::DT_DOUBLE:
      return Write(static_cast<double>(value), address);
    default:
      const int64_t whole = std::isnan(value) ? 0 : std::clamp<Number>(value, INT64_MIN, INT64_MAX);
      std::memcpy(address, &whole, std::min(SizeOf(type), sizeof whole));
  }
}

}  // namespace ms_cast_v3::sim
