#include "gather.h"

#include <algorithm>
#include <cstring>

namespace ms_cast_v3 {
namespace {

template <class Element>
void CopyRow(const char* row, const WalkAxis axis, size_t column, size_t length, char* to) {
  const char* const from = row + static_cast<ptrdiff_t>(column) * axis.stride;
  if (axis.stride == sizeof(Element) && length > 4) {
    std::memcpy(to, from, length * sizeof(Element));
    return;
  }
#pragma GCC unroll 4
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(length); ++i) {
    std::memcpy(to + i * sizeof(Element), from + i * axis.stride, sizeof(Element));
  }
}

template <class Element>
void RepeatAlongRow(const char* row, const WalkAxis axis, size_t column, size_t length, char* to) {
  using Piece = typename PieceOf<Element>::Type;
  static_assert(sizeof(Piece) == kGatherOverrun);
  ptrdiff_t offset = static_cast<ptrdiff_t>(column / axis.block) * axis.stride;
  for (size_t repeats = axis.block - column % axis.block; length > 0; repeats = axis.block) {
    Element element;
    std::memcpy(&element, row + offset, sizeof element);
    const Piece piece = Piece{} + element;
    repeats = std::min(repeats, length);
    char* const end = to + repeats * sizeof element;
#pragma GCC unroll 4
    for (; to < end; to += sizeof piece) std::memcpy(to, &piece, sizeof piece);
    to = end;
    length -= repeats;
    offset += axis.stride;
  }
}

}  // namespace

void Gather(const char* operand, const WalkAxes& axes, size_t element_bytes, size_t begin,
            size_t count, char* to) {
  // Where all rows are the same, one row's worth is gathered and then doubled.
  const bool periodic = axes.rank == 2 && axes[1].stride == 0;
  const size_t gathered = periodic ? std::min(count, axes[0].size) : count;
  WithElementOf(element_bytes, [&](auto zero) {
    using Element = decltype(zero);
    const WalkAxis inner = axes[0];
    char* at = to;
    axes.ForEachRow(begin, gathered, [&](ptrdiff_t offset, size_t column, size_t length) {
      inner.block == 1 ? CopyRow<Element>(operand + offset, inner, column, length, at)
                       : RepeatAlongRow<Element>(operand + offset, inner, column, length, at);
      at += length * sizeof(Element);
    });
  });
  for (size_t done = gathered; done < count; done *= 2) {
    std::memcpy(to + done * element_bytes, to, std::min(done, count - done) * element_bytes);
  }
}

}  // namespace ms_cast_v3
