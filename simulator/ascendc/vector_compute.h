// The vector calls that compute. Most have a count form, and a repeat form whose mask is either a
// number of leading lanes or two words of lane bits.
#pragma once

#include "simulator/ascendc/tensor.h"

namespace AscendC {

enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD,
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

struct UnaryRepeatParams {
  UnaryRepeatParams() {}
  UnaryRepeatParams(int64_t dst_block, int64_t src_block, int64_t dst_repeat, int64_t src_repeat)
      : dstBlkStride(dst_block),
        srcBlkStride(src_block),
        dstRepStride(dst_repeat),
        srcRepStride(src_repeat) {}

  sim::Operand Dst(const sim::Local& tensor) const { return {tensor, dstBlkStride, dstRepStride}; }
  sim::Operand Src(const sim::Local& tensor) const { return {tensor, srcBlkStride, srcRepStride}; }

  Unnarrowed<uint16_t> dstBlkStride = 1;
  Unnarrowed<uint16_t> srcBlkStride = 1;
  Unnarrowed<uint8_t> dstRepStride = 8;
  Unnarrowed<uint8_t> srcRepStride = 8;
};

struct BinaryRepeatParams {
  BinaryRepeatParams() {}
  BinaryRepeatParams(int64_t dst_block, int64_t src0_block, int64_t src1_block, int64_t dst_repeat,
                     int64_t src0_repeat, int64_t src1_repeat)
      : dstBlkStride(dst_block),
        src0BlkStride(src0_block),
        src1BlkStride(src1_block),
        dstRepStride(dst_repeat),
        src0RepStride(src0_repeat),
        src1RepStride(src1_repeat) {}

  sim::Operand Dst(const sim::Local& tensor) const { return {tensor, dstBlkStride, dstRepStride}; }
  sim::Operand Src0(const sim::Local& tensor) const {
    return {tensor, src0BlkStride, src0RepStride};
  }
  sim::Operand Src1(const sim::Local& tensor) const {
    return {tensor, src1BlkStride, src1RepStride};
  }

  Unnarrowed<uint8_t> dstBlkStride = 1;
  Unnarrowed<uint8_t> src0BlkStride = 1;
  Unnarrowed<uint8_t> src1BlkStride = 1;
  Unnarrowed<uint8_t> dstRepStride = 8;
  Unnarrowed<uint8_t> src0RepStride = 8;
  Unnarrowed<uint8_t> src1RepStride = 8;
};

// Stands for the vendor's two overloads of each repeat form.
class LaneMask {
 public:
  LaneMask(uint64_t lanes) : extent_{sim::Extent::kLeadingLanes, static_cast<int64_t>(lanes)} {}
  LaneMask(uint64_t (&bits)[2]) : extent_{sim::Extent::kLaneBits, 0, 0, {bits[0], bits[1]}} {}

  sim::Extent Times(int64_t repeats) {
    extent_.repeats = repeats;
    return extent_;
  }

 private:
  sim::Extent extent_;
};

inline sim::Extent Counted(int64_t count) { return {sim::Extent::kCount, count}; }

template <typename T>
sim::Source ScalarSource(const T& value) {
  return {{{kTypeOf<T>}}, &value};
}

// In these macros `T` is the destination's type and `Source` the sources': `T` again, or `U`.
#define SIM_TENSOR_TENSOR(Name, operation, Source, ...)                                         \
  template <__VA_ARGS__>                                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0,                         \
            const LocalTensor<Source>& src1, Unnarrowed<int32_t> count) {                       \
    sim::Compute(#Name, sim::Operation::operation, {dst.place}, {{src0.place}}, {{src1.place}}, \
                 Counted(count));                                                               \
  }                                                                                             \
  template <__VA_ARGS__>                                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0,                         \
            const LocalTensor<Source>& src1, LaneMask mask, Unnarrowed<uint8_t> repeats,        \
            const BinaryRepeatParams& strides) {                                                \
    sim::Compute(#Name, sim::Operation::operation, strides.Dst(dst.place),                      \
                 {strides.Src0(src0.place)}, {strides.Src1(src1.place)}, mask.Times(repeats));  \
  }

#define SIM_TENSOR_SCALAR(Name, operation, Source, ...)                                      \
  template <__VA_ARGS__>                                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, const Source& scalar, \
            Unnarrowed<int32_t> count) {                                                     \
    sim::Compute(#Name, sim::Operation::operation, {dst.place}, {{src.place}},               \
                 ScalarSource(scalar), Counted(count));                                      \
  }                                                                                          \
  template <__VA_ARGS__>                                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, const Source& scalar, \
            LaneMask mask, Unnarrowed<uint8_t> repeats, const UnaryRepeatParams& strides) {  \
    sim::Compute(#Name, sim::Operation::operation, strides.Dst(dst.place),                   \
                 {strides.Src(src.place)}, ScalarSource(scalar), mask.Times(repeats));       \
  }

#define SIM_TENSOR(Name, operation)                                                             \
  template <typename T>                                                                         \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, Unnarrowed<int32_t> count) {  \
    sim::Compute(#Name, sim::Operation::operation, {dst.place}, {{src.place}}, Counted(count)); \
  }                                                                                             \
  template <typename T>                                                                         \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, LaneMask mask,                \
            Unnarrowed<uint8_t> repeats, const UnaryRepeatParams& strides) {                    \
    sim::Compute(#Name, sim::Operation::operation, strides.Dst(dst.place),                      \
                 {strides.Src(src.place)}, mask.Times(repeats));                                \
  }

SIM_TENSOR_TENSOR(Add, kAdd, T, typename T)
SIM_TENSOR_TENSOR(Sub, kSub, T, typename T)
SIM_TENSOR_TENSOR(Mul, kMul, T, typename T)
SIM_TENSOR_TENSOR(Div, kDiv, T, typename T)
SIM_TENSOR_TENSOR(Min, kMin, T, typename T)
SIM_TENSOR_TENSOR(Max, kMax, T, typename T)
SIM_TENSOR_TENSOR(And, kAnd, T, typename T)
SIM_TENSOR_TENSOR(Or, kOr, T, typename T)
SIM_TENSOR_TENSOR(MulAddDst, kMulAdd, U, typename T, typename U)
SIM_TENSOR_SCALAR(Adds, kAdd, T, typename T)
SIM_TENSOR_SCALAR(Muls, kMul, T, typename T)
SIM_TENSOR_SCALAR(Mins, kMin, T, typename T)
SIM_TENSOR_SCALAR(Maxs, kMax, T, typename T)
SIM_TENSOR_SCALAR(ShiftLeft, kShiftLeft, T, typename T)
SIM_TENSOR_SCALAR(ShiftRight, kShiftRight, T, typename T)
SIM_TENSOR_SCALAR(Axpy, kMulAdd, U, typename T, typename U)
SIM_TENSOR(Abs, kAbs)
SIM_TENSOR(Not, kNot)

#undef SIM_TENSOR_TENSOR
#undef SIM_TENSOR_SCALAR
#undef SIM_TENSOR

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, Unnarrowed<int32_t> count) {
  sim::Compute("Duplicate", sim::Operation::kFill, {dst.place}, ScalarSource(scalar),
               Counted(count));
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, LaneMask mask,
               Unnarrowed<uint8_t> repeats, Unnarrowed<uint16_t> block_stride,
               Unnarrowed<uint8_t> repeat_stride) {
  sim::Compute("Duplicate", sim::Operation::kFill, {dst.place, block_stride, repeat_stride},
               ScalarSource(scalar), mask.Times(repeats));
}

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& mode,
          Unnarrowed<uint32_t> count) {
  sim::Convert({dst.place}, {src.place}, static_cast<sim::Round>(mode), Counted(count));
}

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& mode,
          LaneMask mask, Unnarrowed<uint8_t> repeats, const UnaryRepeatParams& strides) {
  sim::Convert(strides.Dst(dst.place), strides.Src(src.place), static_cast<sim::Round>(mode),
               mask.Times(repeats));
}

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, Unnarrowed<uint32_t> count) {
  sim::Compare("Compare", dst.place, {src0.place}, {{src1.place}},
               static_cast<sim::Comparison>(mode), Counted(count));
}

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, LaneMask mask, Unnarrowed<uint8_t> repeats,
             const BinaryRepeatParams& strides) {
  sim::Compare("Compare", dst.place, strides.Src0(src0.place), {strides.Src1(src1.place)},
               static_cast<sim::Comparison>(mode), mask.Times(repeats));
}

template <typename T, typename U>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& src, const T scalar,
                   CMPMODE mode, Unnarrowed<uint32_t> count) {
  sim::Compare("CompareScalar", dst.place, {src.place}, ScalarSource(scalar),
               static_cast<sim::Comparison>(mode), Counted(count));
}

template <typename T, typename U>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& src, const T scalar,
                   CMPMODE mode, LaneMask mask, Unnarrowed<uint8_t> repeats,
                   const UnaryRepeatParams& strides) {
  sim::Compare("CompareScalar", dst.place, strides.Src(src.place), ScalarSource(scalar),
               static_cast<sim::Comparison>(mode), mask.Times(repeats));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, Unnarrowed<uint32_t> count) {
  sim::Select({dst.place}, bits.place, {src0.place}, {{src1.place}}, static_cast<int>(mode),
              Counted(count));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, LaneMask mask, Unnarrowed<uint8_t> repeats,
            const BinaryRepeatParams& strides) {
  sim::Select(strides.Dst(dst.place), bits.place, strides.Src0(src0.place),
              {strides.Src1(src1.place)}, static_cast<int>(mode), mask.Times(repeats));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            T scalar, SELMODE mode, Unnarrowed<uint32_t> count) {
  sim::Select({dst.place}, bits.place, {src0.place}, ScalarSource(scalar), static_cast<int>(mode),
              Counted(count));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            T scalar, SELMODE mode, LaneMask mask, Unnarrowed<uint8_t> repeats,
            const BinaryRepeatParams& strides) {
  sim::Select(strides.Dst(dst.place), bits.place, strides.Src0(src0.place), ScalarSource(scalar),
              static_cast<int>(mode), mask.Times(repeats));
}

// The index is not simulated: dst[1] is always garbage.
template <typename T>
void ReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
               Unnarrowed<int32_t> count, bool /*with_index*/ = false) {
  sim::ReduceMax(dst.place, src.place, work.place, count);
}

template <typename T>
void CreateVecIndex(LocalTensor<T> dst, const T& first, Unnarrowed<uint32_t> count) {
  sim::CreateVecIndex(dst.place, &first, count);
}

}  // namespace AscendC
