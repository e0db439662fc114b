// Splitting lanes into their parts and joining them again: the 310P's stand-in for shifts by 16 and
// 32 bits. Lane counts are multiples of kLaneQuantum.
#ifndef MS_CAST_V3_VECTOR_SHUFFLE_H
#define MS_CAST_V3_VECTOR_SHUFFLE_H

#include "../tile/plan.h"
#include "ops.h"

namespace ms_cast_v3 {
namespace detail {

// GatherMask's built-in patterns.
constexpr uint8_t kEvenLanes = 1;
constexpr uint8_t kOddLanes = 2;
constexpr uint8_t kFirstOfFourLanes = 3;

template <typename Part, typename Whole>
__aicore__ inline void GatherParts(const Vec<Part>& y, const Vec<Whole>& x, uint8_t pattern) {
  // The counter mode means different things on the two chips, so go by whole repeats.
  constexpr uint32_t kLanesRead = kRepeatBytes / sizeof(Part);
  constexpr uint32_t kLanesKept = kRepeatBytes / sizeof(Whole);
  const Vec<Part> parts = As<Part>(x);
  const uint32_t repeats = y.lanes / kLanesKept;
  for (uint32_t done = 0; done < repeats; done += kMostRepeats) {
    const uint32_t now = repeats - done < kMostRepeats ? repeats - done : kMostRepeats;
    const AscendC::GatherMaskParams params(1, static_cast<uint16_t>(now), kRepeatBlocks, 0);
    uint64_t kept = 0;
    AscendC::GatherMask(y.tensor[done * kLanesKept], parts.tensor[done * kLanesRead], pattern,
                        false, 0, params, kept);
  }
  AscendC::ResetMask();  // GatherMask leaves every lane off, even for the next kernel.
  VectorBarrier();
}

// TransDataTo5HD transposes a matrix of 16 rows, each a block, and takes every row's address.
constexpr uint32_t kMatrixRows = 16;

template <typename T>
__aicore__ inline uint64_t BlockAddress(const Vec<T>& v, uint32_t block) {
  return (uint64_t)v.tensor.GetPhyAddr() + block * kBlockBytes;
}

// A vector that fits the unified buffer beside one of twice its size has fewer than 255.
template <typename T>
__aicore__ inline uint8_t MatricesOf(const Vec<T>& v) {
  return static_cast<uint8_t>(v.lanes * sizeof(T) / (kMatrixRows * kBlockBytes));
}

// One repeat for each matrix of `source`.
template <typename T>
__aicore__ inline void TransposeRows(uint64_t* to, uint64_t* from, const Vec<T>& source,
                                     uint16_t to_stride, uint16_t from_stride = kMatrixRows) {
  const uint8_t repeats = MatricesOf(source);
  // A single repeat adds the strides before it starts.
  const bool single = repeats == 1;
  const AscendC::TransDataTo5HDParams params(false, false, repeats, single ? 0 : to_stride,
                                             single ? 0 : from_stride);
  AscendC::TransDataTo5HD<T>(to, from, params);
  VectorBarrier();
}

// Transposing back a matrix whose rows come in turn from `low` and `high` interleaves their lanes.
// That takes half the rows of each, so there are two passes. Of a `low` that is the same in every
// lane, only the first half of each matrix is read.
template <bool kUniformLow, typename Whole, typename Part>
__aicore__ inline void Interleave(const Vec<Whole>& y, const Vec<Part>& low,
                                  const Vec<Part>& high) {
  // A column of 16-bit lanes became one block, and a column of 32-bit lanes two.
  constexpr bool kColumnIsBlock = sizeof(Part) == 2;
  for (uint32_t pass = 0; pass < 2; ++pass) {
    uint64_t to[kMatrixRows];
    uint64_t from[kMatrixRows];
    for (uint32_t column = 0; column < kMatrixRows / 2; ++column) {
      const uint32_t block = kColumnIsBlock ? pass * kMatrixRows / 2 + column : 2 * column + pass;
      from[2 * column] = BlockAddress(low, kUniformLow ? column : block);
      from[2 * column + 1] = BlockAddress(high, block);
    }
    for (uint32_t row = 0; row < kMatrixRows; ++row) {
      to[row] = BlockAddress(y, kColumnIsBlock ? 2 * row + pass : pass * kMatrixRows + row);
    }
    TransposeRows(to, from, low, 2 * kMatrixRows);
  }
}

}  // namespace detail

// The lowest 16 or 32 bits of each lane.
template <typename Part, typename Whole>
__aicore__ inline void LowPart(const Vec<Part>& y, const Vec<Whole>& x) {
  constexpr bool kHalf = sizeof(Whole) == 2 * sizeof(Part);
  detail::GatherParts(y, x, kHalf ? detail::kEvenLanes : detail::kFirstOfFourLanes);
}

// The upper half of each lane.
template <typename Part, typename Whole>
__aicore__ inline void HighPart(const Vec<Part>& y, const Vec<Whole>& x) {
  static_assert(sizeof(Whole) == 2 * sizeof(Part), "a part is half a lane");
  detail::GatherParts(y, x, detail::kOddLanes);
}

// Puts lanes in the order that JoinTransposed takes. Lane-wise steps do not mind the order, so one
// transposition of a source serves both halves of a result.
template <typename T>
__aicore__ inline void Transpose(const Vec<T>& y, const Vec<T>& x) {
  uint64_t to[detail::kMatrixRows];
  uint64_t from[detail::kMatrixRows];
  for (uint32_t row = 0; row < detail::kMatrixRows; ++row) {
    to[row] = detail::BlockAddress(y, row);
    from[row] = detail::BlockAddress(x, row);
  }
  detail::TransposeRows(to, from, x, detail::kMatrixRows);
}

// Joins two transposed halves into each lane, in the original order. Neither may lie within y.
template <typename Whole, typename Part>
__aicore__ inline void JoinTransposed(const Vec<Whole>& y, const Vec<Part>& low,
                                      const Vec<Part>& high) {
  detail::Interleave<false>(y, low, high);
}

// Joins two halves into each lane, overwriting `low` and `spare`. Only `high` may lie within y.
template <typename Whole, typename Part>
__aicore__ inline void Join(const Vec<Whole>& y, const Vec<Part>& low, const Vec<Part>& high,
                            const Vec<Part>& spare) {
  Transpose(spare, low);
  Transpose(low, high);
  JoinTransposed(y, spare, low);
}

// Join with a low half of zero, overwriting `high` and `spare`.
template <typename Whole, typename Part>
__aicore__ inline void JoinAboveZero(const Vec<Whole>& y, const Vec<Part>& high,
                                     const Vec<Part>& spare) {
  Transpose(spare, high);
  AscendC::Duplicate(As<int16_t>(high).tensor, int16_t{0}, uint64_t{kRepeatWords},
                     detail::MatricesOf(high), 1, detail::kMatrixRows);
  VectorBarrier();
  detail::Interleave<true>(y, high, spare);
}

// Each lane of x, which is whole blocks, becomes 16 lanes of y: a matrix of equal rows, transposed.
template <typename T>
__aicore__ inline void RepeatSixteenTimes(const Vec<T>& y, const Vec<T>& x) {
  uint64_t to[detail::kMatrixRows];
  uint64_t from[detail::kMatrixRows];
  for (uint32_t row = 0; row < detail::kMatrixRows; ++row) {
    to[row] = detail::BlockAddress(y, row);
    from[row] = detail::BlockAddress(x, 0);
  }
  detail::TransposeRows(to, from, y, detail::kMatrixRows, 1);
}

// Fills a block with each lane of `a`, and another with each lane of `b`: a matrix of two kinds of
// equal rows, transposed. The blocks of successive lanes lie `pitch` blocks apart. Of `a` and `b`,
// only the first of every `stride` blocks is read.
__aicore__ inline void SpreadBoth(const Ints& from_a, const Ints& from_b, const Ints& a,
                                  const Ints& b, uint32_t pitch, uint16_t stride = 1) {
  constexpr uint32_t kColumns = kBlockBytes / sizeof(int32_t);
  uint64_t to[detail::kMatrixRows];
  uint64_t from[detail::kMatrixRows];
  for (uint32_t i = 0; i < kColumns; ++i) {
    to[2 * i] = detail::BlockAddress(from_a, i * pitch);
    to[2 * i + 1] = detail::BlockAddress(from_b, i * pitch);
    from[i] = detail::BlockAddress(a, 0);
    from[kColumns + i] = detail::BlockAddress(b, 0);
  }
  const Ints matrices{a.tensor, a.lanes / stride * detail::kMatrixRows};
  detail::TransposeRows(to, from, matrices, static_cast<uint16_t>(kColumns * stride * pitch),
                        stride);
}

// As SpreadBoth for one vector, which is pairs of blocks.
__aicore__ inline void Spread(const Ints& y, const Ints& x, uint32_t pitch) {
  constexpr uint32_t kBlockLanes = kBlockBytes / sizeof(int32_t);
  SpreadBoth(y, Slice(y, kBlockLanes * pitch * kBlockLanes, 0), x, Slice(x, kBlockLanes, 0), pitch,
             2);
}

// Lane i of y is the lane of `table` that starts at byte offsets[i] + base.
template <typename T>
__aicore__ inline void Gather(const Vec<T>& y, const Vec<T>& table, const Ints& offsets,
                              uint32_t base = 0) {
  AscendC::Gather(y.tensor, table.tensor, As<uint32_t>(offsets).tensor, base, y.lanes);
  VectorBarrier();
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_VECTOR_SHUFFLE_H
