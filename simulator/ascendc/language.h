// What the device compiler adds to C++: qualifiers, scalar types and the tiling macros.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "simulator/chip/instructions.h"

// In its HIP mode, clang enforces the qualifiers as the device compiler, its descendant, does.
#ifdef __HIP__
#define __aicore__ __attribute__((device))
#define __gm__ __attribute__((address_space(1)))
#define __ubuf__ __attribute__((address_space(3)))
#else
#define __aicore__
#define __gm__
#define __ubuf__
#endif
#define __global__
#define GM_ADDR __gm__ uint8_t*

// Storage and conversions only: the device compiler refuses scalar arithmetic and comparison.
class half {
 public:
  half() = default;
  half(float value) : bits_(ms_cast_v3::sim::HalfFromScalar(value)) {}
  half(int32_t value) : half(static_cast<float>(value)) {}
  explicit operator float() const { return ms_cast_v3::sim::ScalarFromHalf(bits_); }

 private:
  uint16_t bits_;
};

#if SIM_HAS_BFLOAT16  // From simulator/chips.py.
// Only vector instructions convert it.
struct bfloat16_t {
  uint16_t bits;
};
#endif

namespace AscendC {

namespace sim = ::ms_cast_v3::sim;

// A parameter that the vendor declares as `Declared`. It is kept wide here, so that a value that
// the device would silently cut short is reported.
template <typename Declared>
using Unnarrowed = int64_t;

template <typename T>
constexpr sim::Type TypeOf() {
  using sim::Type;
  if (std::is_same_v<T, bool>) return Type::kBool;
  if (std::is_same_v<T, half>) return Type::kHalf;
  if (std::is_same_v<T, float>) return Type::kFloat;
  static_assert(!std::is_same_v<T, double>, "the device has no double");
  if (!std::is_integral_v<T>) return Type::kBfloat16;
  constexpr bool kSigned = std::is_signed_v<T>;
  if (sizeof(T) == 1) return kSigned ? Type::kInt8 : Type::kUint8;
  if (sizeof(T) == 2) return kSigned ? Type::kInt16 : Type::kUint16;
  if (sizeof(T) == 4) return kSigned ? Type::kInt32 : Type::kUint32;
  return kSigned ? Type::kInt64 : Type::kUint64;
}

template <typename T>
constexpr sim::Type kTypeOf = TypeOf<T>();

inline void* HostAddress(__gm__ const void* address) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address));
}

inline int64_t GetBlockIdx() { return sim::BlockIndex(); }

}  // namespace AscendC

#define REGISTER_TILING_DEFAULT(type) using RegisteredTiling [[maybe_unused]] = type

#define GET_TILING_DATA(name, address)                                                      \
  static_assert(std::is_trivially_copyable_v<RegisteredTiling>, "tiling data must be POD"); \
  RegisteredTiling name##_storage;                                                          \
  ::ms_cast_v3::sim::ReadTiling(AscendC::HostAddress(address), &name##_storage,             \
                                sizeof name##_storage);                                     \
  const RegisteredTiling& name = name##_storage

// CANN finds keys by scanning the preprocessed text, so only a literal will do. Pasting a suffix
// onto the key refuses anything else.
#define TILING_KEY_IS_LITERAL(key) ::ms_cast_v3::sim::TilingKeyIs(key##ULL)
#define TILING_KEY_IS(key) TILING_KEY_IS_LITERAL(key)

#define KERNEL_TASK_TYPE_NAMED(type) ::ms_cast_v3::sim::DeclareKernelType(#type)
#define KERNEL_TASK_TYPE_DEFAULT(type) KERNEL_TASK_TYPE_NAMED(type)
