// The vector calls that compute.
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

  Unnarrowed<uint8_t> dstBlkStride = 1;
  Unnarrowed<uint8_t> src0BlkStride = 1;
  Unnarrowed<uint8_t> src1BlkStride = 1;
  Unnarrowed<uint8_t> dstRepStride = 8;
  Unnarrowed<uint8_t> src0RepStride = 8;
  Unnarrowed<uint8_t> src1RepStride = 8;
};

#define SIM_WITH_TENSOR(Name, operation)                                                       \
  template <typename T>                                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
            Unnarrowed<int32_t> count) {                                                       \
    sim::Compute(#Name, sim::Operation::operation, {dst.place}, {src0.place}, {{src1.place}},  \
                 {sim::Extent::kCount, count});                                                \
  }                                                                                            \
  template <typename T>                                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
            Unnarrowed<uint64_t> mask, Unnarrowed<uint8_t> repeats,                            \
            const BinaryRepeatParams& strides) {                                               \
    sim::Compute(#Name, sim::Operation::operation,                                             \
                 {dst.place, strides.dstBlkStride, strides.dstRepStride},                      \
                 {src0.place, strides.src0BlkStride, strides.src0RepStride},                   \
                 {{src1.place, strides.src1BlkStride, strides.src1RepStride}},                 \
                 {sim::Extent::kRepeats, mask, repeats});                                      \
  }
SIM_WITH_TENSOR(Add, kAdd)
SIM_WITH_TENSOR(Sub, kSub)
SIM_WITH_TENSOR(Mul, kMul)
SIM_WITH_TENSOR(Div, kDiv)
SIM_WITH_TENSOR(Min, kMin)
SIM_WITH_TENSOR(Max, kMax)
SIM_WITH_TENSOR(And, kAnd)
SIM_WITH_TENSOR(Or, kOr)
SIM_WITH_TENSOR(MulAddDst, kMulAdd)
#undef SIM_WITH_TENSOR

#define SIM_WITH_SCALAR(Name, operation)                                           \
  template <typename T>                                                            \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, \
            Unnarrowed<int32_t> count) {                                           \
    sim::Compute(#Name, sim::Operation::operation, {dst.place}, {src.place},       \
                 {{src.place}, &scalar}, {sim::Extent::kCount, count});            \
  }
SIM_WITH_SCALAR(Adds, kAdd)
SIM_WITH_SCALAR(Muls, kMul)
SIM_WITH_SCALAR(Mins, kMin)
SIM_WITH_SCALAR(Maxs, kMax)
SIM_WITH_SCALAR(ShiftLeft, kShiftLeft)
SIM_WITH_SCALAR(ShiftRight, kShiftRight)
#undef SIM_WITH_SCALAR

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, Unnarrowed<int32_t> count) {
  sim::Duplicate({dst.place}, &scalar, {sim::Extent::kCount, count});
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, Unnarrowed<uint64_t> mask,
               Unnarrowed<uint8_t> repeats, Unnarrowed<uint16_t> block_stride,
               Unnarrowed<uint8_t> repeat_stride) {
  sim::Duplicate({dst.place, block_stride, repeat_stride}, &scalar,
                 {sim::Extent::kRepeats, mask, repeats});
}

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& mode,
          Unnarrowed<uint32_t> count) {
  sim::Convert(dst.place, src.place, static_cast<sim::Round>(mode), count);
}

template <typename T>
void CompareScalar(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src, const T scalar,
                   CMPMODE mode, Unnarrowed<uint32_t> count) {
  sim::CompareScalar(dst.place, src.place, &scalar, static_cast<sim::Comparison>(mode), count);
}

template <typename T>
void BlockReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,
                    int32_t mask, int32_t dst_repeat_stride, int32_t src_block_stride,
                    int32_t src_repeat_stride) {
  sim::BlockMaxima(dst.place, dst_repeat_stride, {src.place, src_block_stride, src_repeat_stride},
                   {sim::Extent::kRepeats, mask, repeats});
}

}  // namespace AscendC
