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

constexpr uint8_t kRepeatBlocks = kRepeatBytes / kBlockBytes;
constexpr uint32_t kRepeatWords = kRepeatBytes / sizeof(int16_t);
// A call holds at most 255 repeats. A multiple of four makes GatherMask write whole repeats too.
constexpr uint32_t kMostRepeats = 252;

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
  // `space` has `slack_bytes` more than its vectors need, which TakeOpposite may skip.
  __aicore__ inline Scratch(const AscendC::LocalTensor<uint8_t>& space, uint32_t lanes,
                            uint32_t slack_bytes = 0)
      : space_(space), lanes_(lanes), slack_bytes_(slack_bytes) {}

  // Over a vector whose contents are not needed.
  template <typename T>
  __aicore__ inline explicit Scratch(const Vec<T>& v) : Scratch(As<uint8_t>(v).tensor, v.lanes) {}

  template <typename T>
  __aicore__ inline Vec<T> Take() {
    const uint32_t offset = taken_;
    taken_ += lanes_ * sizeof(T);
    return {space_[offset].template ReinterpretCast<T>(), lanes_};
  }

  // A repeat reads half of the 16 groups of banks, and takes twice as long if both its sources lie
  // in the same half. This vector lies in the other half than v, while the slack lasts.
  template <typename T, typename U>
  __aicore__ inline Vec<T> TakeOpposite(const Vec<U>& v) {
    const uint64_t distance =
        (uint64_t)space_.GetPhyAddr() + taken_ - (uint64_t)v.tensor.GetPhyAddr();
    if (distance % (2 * kRepeatBytes) == 0 && slack_bytes_ >= kRepeatBytes) {
      taken_ += kRepeatBytes;
      slack_bytes_ -= kRepeatBytes;
    }
    return Take<T>();
  }

 private:
  AscendC::LocalTensor<uint8_t> space_;
  uint32_t lanes_;
  uint32_t slack_bytes_;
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

// The bitwise instructions take 16-bit lanes only, which serves any width. NameRepeated takes a
// mask of one block or one repeat, which it reads again and again.
#define MS_CAST_V3_BITWISE(Name)                                                                 \
  template <typename T>                                                                          \
  __aicore__ inline void Name(const Vec<T>& y, const Vec<T>& a, const Vec<T>& b) {               \
    const Vec<int16_t> words = As<int16_t>(y);                                                   \
    AscendC::Name(words.tensor, As<int16_t>(a).tensor, As<int16_t>(b).tensor,                    \
                  static_cast<int32_t>(words.lanes));                                            \
    VectorBarrier();                                                                             \
  }                                                                                              \
  template <typename T>                                                                          \
  __aicore__ inline void Name##Repeated(const Vec<T>& y, const Vec<T>& x, const Vec<T>& mask) {  \
    const uint8_t mask_step = mask.lanes * sizeof(T) == kRepeatBytes ? 1 : 0;                    \
    const AscendC::BinaryRepeatParams strides(1, 1, mask_step, kRepeatBlocks, kRepeatBlocks, 0); \
    const uint32_t repeats = y.lanes * sizeof(T) / kRepeatBytes;                                 \
    for (uint32_t done = 0; done < repeats; done += kMostRepeats) {                              \
      const uint32_t now = repeats - done < kMostRepeats ? repeats - done : kMostRepeats;        \
      AscendC::Name(As<int16_t>(y).tensor[done * kRepeatWords],                                  \
                    As<int16_t>(x).tensor[done * kRepeatWords], As<int16_t>(mask).tensor,        \
                    uint64_t{kRepeatWords}, static_cast<uint8_t>(now), strides);                 \
      VectorBarrier();                                                                           \
    }                                                                                            \
  }
MS_CAST_V3_BITWISE(And)
MS_CAST_V3_BITWISE(Or)
#undef MS_CAST_V3_BITWISE

// And and Or have no scalar form. So the mask waits in y's last repeat, which is written last.
template <typename T>
__aicore__ inline Vec<T> MaskIn(const Vec<T>& y, Scalar<T> mask) {
  constexpr uint32_t kLanes = kRepeatBytes / sizeof(T);
  const Vec<T> last = Slice(y, y.lanes - kLanes, kLanes);
  Fill(last, mask);
  return last;
}

// y = x & mask, in whole repeats. y must not be x.
template <typename T>
__aicore__ inline void Extract(const Vec<T>& y, const Vec<T>& x, Scalar<T> mask) {
  AndRepeated(y, x, MaskIn(y, mask));
}

// y = x | mask, likewise.
template <typename T>
__aicore__ inline void SetBits(const Vec<T>& y, const Vec<T>& x, Scalar<T> mask) {
  OrRepeated(y, x, MaskIn(y, mask));
}

// y += a * b. Whether the product is rounded first is undocumented, so it must be exact.
__aicore__ inline void AddExactProduct(const Floats& y, const Floats& a, const Floats& b) {
  AscendC::MulAddDst(y.tensor, a.tensor, b.tensor, static_cast<int32_t>(y.lanes));
  VectorBarrier();
}

// Rounds down. Only where kHasShifts: elsewhere the call compiles and does nothing.
template <typename T>
__aicore__ inline void ShiftRight(const Vec<T>& y, const Vec<T>& x, Scalar<T> bits) {
  static_assert(kHasShifts || sizeof(T) == 0, "this chip has no shifts");
  AscendC::ShiftRight(y.tensor, x.tensor, bits, static_cast<int32_t>(y.lanes));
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
