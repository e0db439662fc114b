// Vector types, and the operations that read the same on every target.
#ifndef MS_CAST_V3_CPU_VECTOR_BASE_H
#define MS_CAST_V3_CPU_VECTOR_BASE_H

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#define MS_CAST_V3_INLINE inline __attribute__((always_inline))

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "lanes are split as little-endian");

#if defined(MS_CAST_V3_VARIANT_AVX2)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <class Lane>
struct VectorOf {
  typedef Lane Type __attribute__((vector_size(kVectorBytes)));
};

template <class Lane>
using Vec = typename VectorOf<Lane>::Type;

template <class V>
using LaneOf = std::decay_t<decltype(std::declval<V&>()[0])>;

template <class Lane>
constexpr int kLanes = kVectorBytes / sizeof(Lane);

using I8 = Vec<int8_t>;
using U8 = Vec<uint8_t>;
using I16 = Vec<int16_t>;
using U16 = Vec<uint16_t>;
using I32 = Vec<int32_t>;
using U32 = Vec<uint32_t>;
using I64 = Vec<int64_t>;
using U64 = Vec<uint64_t>;
using F32 = Vec<float>;
using F64 = Vec<double>;

// The signed integer of a given size.
template <int kBytes>
using Int = std::conditional_t<
    kBytes == 1, int8_t,
    std::conditional_t<kBytes == 2, int16_t, std::conditional_t<kBytes == 4, int32_t, int64_t>>>;

// Integer lanes as wide as V's: its bit patterns, or the all-ones-or-zero result of a comparison.
template <class V>
using BitsOf = Vec<Int<sizeof(LaneOf<V>)>>;

// Two vectors of consecutive elements.
template <class V>
struct Pair {
  V first, second;
};

// The same bits as another vector type.
template <class To, class From>
MS_CAST_V3_INLINE To As(From v) {
  return (To)v;
}

template <class V>
MS_CAST_V3_INLINE BitsOf<V> Bits(V v) {
  return As<BitsOf<V>>(v);
}

template <class V>
MS_CAST_V3_INLINE V Splat(LaneOf<V> value) {
  return value - V{};  // Unlike adding zero, this keeps a -0.
}

// Memory is addressed in bytes, as a tensor mapped from a file may have any alignment.
template <class V>
MS_CAST_V3_INLINE V Load(const char* from) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
MS_CAST_V3_INLINE void Store(V v, char* to) {
  std::memcpy(to, &v, sizeof v);
}

// Calls `body(0)` to `body(kCount - 1)` with no loop, so that arrays can live in registers.
template <int kCount, class Body>
MS_CAST_V3_INLINE void Unrolled(const Body& body) {
  if constexpr (kCount > 1) Unrolled<kCount - 1>(body);
  body(kCount - 1);
}

// Both give `v` where it is NaN.
template <class V>
MS_CAST_V3_INLINE V AtMost(V v, V limit) {
  return limit < v ? limit : v;
}

template <class V>
MS_CAST_V3_INLINE V AtLeast(V v, V limit) {
  return limit > v ? limit : v;
}

template <class V>
MS_CAST_V3_INLINE V Clamp(V v, LaneOf<V> low, LaneOf<V> high) {
  return AtMost(AtLeast(v, Splat<V>(low)), Splat<V>(high));
}

// The next three are for floats.
template <class F>
MS_CAST_V3_INLINE BitsOf<F> SignBit(F v) {
  return Bits(v) & Bits(-F{});
}

template <class F>
MS_CAST_V3_INLINE F Abs(F v) {
  return As<F>(Bits(v) & ~Bits(-F{}));
}

template <class F>
MS_CAST_V3_INLINE F WithSignOf(F magnitude, F v) {
  return As<F>(Bits(magnitude) | SignBit(v));
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_VECTOR_BASE_H
