// The vector unit's instructions on whole tiles. Each call ends in a barrier, so a sequence of them
// is right with or without the compiler's automatic synchronisation.
//
// What the 310P leaves undefined is the caller's to avoid: integer results must not overflow, and
// floating-point operands and results must be zero or normal. A computed zero may have either sign.
#ifndef MS_CAST_V3_VECTOR_OPS_H
#define MS_CAST_V3_VECTOR_OPS_H

#include "../chip.h"
#include "../tile/plan.h"

namespace ms_cast_v3 {

// A run of lanes in the unified buffer.
template <typename T>
struct Vec {
  AscendC::LocalTensor<T> tensor;
  uint32_t lanes;
};

using Ints = Vec<int32_t>;
using Floats = Vec<float>;

// `lanes` lanes from lane `first`, which starts a block.
template <typename T>
__aicore__ inline Vec<T> Slice(const Vec<T>& v, uint32_t first, uint32_t lanes) {
  return {v.tensor[first], lanes};
}

// The same bytes as lanes of another type.
template <typename U, typename T>
__aicore__ inline Vec<U> As(const Vec<T>& v) {
  return {v.tensor.template ReinterpretCast<U>(),
          static_cast<uint32_t>(v.lanes * sizeof(T) / sizeof(U))};
}

// As many lanes of a type no wider, in the front of a vector whose contents are no longer needed.
template <typename U, typename T>
__aicore__ inline Vec<U> Reuse(const Vec<T>& v) {
  static_assert(sizeof(U) <= sizeof(T), "the lanes would not fit");
  return {v.tensor.template ReinterpretCast<U>(), v.lanes};
}

// Hands out temporary vectors. Pass it by value: what a callee takes is free again on return.
class Scratch {
 public:
  __aicore__ inline Scratch(const AscendC::LocalTensor<uint8_t>& space, uint32_t lanes)
      : space_(space), lanes_(lanes) {}

  // Over a vector whose contents are not needed.
  template <typename T>
  __aicore__ inline explicit Scratch(const Vec<T>& v) : Scratch(As<uint8_t>(v).tensor, v.lanes) {}

  template <typename T>
  __aicore__ inline Vec<T> Take() {
    const uint32_t offset = taken_;
    taken_ += lanes_ * sizeof(T);
    return {space_[offset].template ReinterpretCast<T>(), lanes_};
  }

 private:
  AscendC::LocalTensor<uint8_t> space_;
  uint32_t lanes_;
  uint32_t taken_ = 0;
};

// A scalar operand for lanes of T. The scalar unit cannot compute in half, so those come as float.
template <typename T>
struct ScalarOf {
  using Type = T;
};
template <>
struct ScalarOf<half> {
  using Type = float;
};
template <typename T>
using Scalar = typename ScalarOf<T>::Type;

__aicore__ inline void VectorBarrier() { AscendC::PipeBarrier<PIPE_V>(); }

// Makes the second pipe of kEvent wait for everything issued so far on the first.
template <AscendC::HardEvent kEvent>
__aicore__ inline void Synchronize() {
  const auto id = static_cast<event_t>(GetTPipePtr()->FetchEventID(kEvent));
  AscendC::SetFlag<kEvent>(id);
  AscendC::WaitFlag<kEvent>(id);
}

template <typename T>
__aicore__ inline void Fill(const Vec<T>& y, Scalar<T> value) {
  AscendC::Duplicate(y.tensor, static_cast<T>(value), static_cast<int32_t>(y.lanes));
  VectorBarrier();
}

// y = Name(a, b), for int16_t, int32_t, half and float. y may be a or b.
#define MS_CAST_V3_BINARY(Name)                                                    \
  template <typename T>                                                            \
  __aicore__ inline void Name(const Vec<T>& y, const Vec<T>& a, const Vec<T>& b) { \
    AscendC::Name(y.tensor, a.tensor, b.tensor, static_cast<int32_t>(y.lanes));    \
    VectorBarrier();                                                               \
  }
#define MS_CAST_V3_BINARY_AND_SCALAR(Name)                                                  \
  MS_CAST_V3_BINARY(Name)                                                                   \
  template <typename T>                                                                     \
  __aicore__ inline void Name(const Vec<T>& y, const Vec<T>& a, Scalar<T> b) {              \
    AscendC::Name##s(y.tensor, a.tensor, static_cast<T>(b), static_cast<int32_t>(y.lanes)); \
    VectorBarrier();                                                                        \
  }
MS_CAST_V3_BINARY(Sub)
MS_CAST_V3_BINARY_AND_SCALAR(Add)
MS_CAST_V3_BINARY_AND_SCALAR(Mul)
MS_CAST_V3_BINARY_AND_SCALAR(Min)
MS_CAST_V3_BINARY_AND_SCALAR(Max)
#undef MS_CAST_V3_BINARY_AND_SCALAR
#undef MS_CAST_V3_BINARY

// The bitwise instructions take 16-bit lanes only, which serves any width.
#define MS_CAST_V3_BITWISE(Name)                                                   \
  template <typename T>                                                            \
  __aicore__ inline void Name(const Vec<T>& y, const Vec<T>& a, const Vec<T>& b) { \
    const Vec<int16_t> words = As<int16_t>(y);                                     \
    AscendC::Name(words.tensor, As<int16_t>(a).tensor, As<int16_t>(b).tensor,      \
                  static_cast<int32_t>(words.lanes));                              \
    VectorBarrier();                                                               \
  }
MS_CAST_V3_BITWISE(And)
MS_CAST_V3_BITWISE(Or)
#undef MS_CAST_V3_BITWISE

// y = x & mask. And has no scalar form, so y holds the mask first and must not be x.
template <typename T>
__aicore__ inline void Extract(const Vec<T>& y, const Vec<T>& x, Scalar<T> mask) {
  Fill(y, mask);
  And(y, y, x);
}

// y = x & mask, for a mask of one block that is read again and again. A call less than Extract.
template <typename T>
__aicore__ inline void AndRepeated(const Vec<T>& y, const Vec<T>& x, const Vec<T>& mask) {
  constexpr uint8_t kBlocks = kRepeatBytes / kBlockBytes;
  constexpr uint64_t kWords = kRepeatBytes / sizeof(int16_t);
  const auto repeats =
      static_cast<uint8_t>(y.lanes * sizeof(T) / kRepeatBytes);  // No tile has 256.
  AscendC::And(As<int16_t>(y).tensor, As<int16_t>(x).tensor, As<int16_t>(mask).tensor, kWords,
               repeats, AscendC::BinaryRepeatParams(1, 1, 0, kBlocks, kBlocks, 0));
  VectorBarrier();
}

// y += a * b. Whether the product is rounded first is undocumented, so it must be exact.
__aicore__ inline void AddExactProduct(const Floats& y, const Floats& a, const Floats& b) {
  AscendC::MulAddDst(y.tensor, a.tensor, b.tensor, static_cast<int32_t>(y.lanes));
  VectorBarrier();
}

// Copies bits; a floating-point instruction would not keep NaN or infinity.
template <typename T>
__aicore__ inline void Move(const Vec<T>& y, const Vec<T>& x) {
  Or(y, x, x);
}

template <typename T>
__aicore__ inline void Clamp(const Vec<T>& y, const Vec<T>& x, Scalar<T> low, Scalar<T> high) {
  Max(y, x, low);
  Min(y, y, high);
}

// All ones where the integer x is negative, else zero.
template <typename T>
__aicore__ inline void SignMask(const Vec<T>& y, const Vec<T>& x) {
  Clamp(y, x, -1, 0);
}

// The chip's own conversion; to an integer it saturates. In place only between equal widths.
template <typename To, typename From>
__aicore__ inline void Cast(const Vec<To>& y, const Vec<From>& x,
                            AscendC::RoundMode mode = AscendC::RoundMode::CAST_NONE) {
  AscendC::Cast(y.tensor, x.tensor, mode, y.lanes);
  VectorBarrier();
}

template <typename To, typename From>
__aicore__ inline Vec<To> CastInPlace(const Vec<From>& x,
                                      AscendC::RoundMode mode = AscendC::RoundMode::CAST_NONE) {
  static_assert(sizeof(To) == sizeof(From), "the operands would overlap in part");
  const Vec<To> y = As<To>(x);
  Cast(y, x, mode);
  return y;
}

// Whether any lane reaches `limit`, which is not zero. The scalar unit waits for the answer.
__aicore__ inline bool AnyAtLeast(const Floats& x, float limit, const Ints& spare) {
  AscendC::CompareScalar(As<uint8_t>(spare).tensor, x.tensor, limit, AscendC::CMPMODE::GE, x.lanes);
  VectorBarrier();
  Synchronize<AscendC::HardEvent::V_S>();
  const AscendC::LocalTensor<uint64_t> lane_bits = As<uint64_t>(spare).tensor;
  bool any = false;
  for (uint32_t word = 0; word < x.lanes / 64 && !any; ++word) any = lane_bits.GetValue(word) != 0;
  Synchronize<AscendC::HardEvent::S_V>();
  return any;
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_VECTOR_OPS_H
