// Lays an operand's elements out side by side, one for each of a tensor's.
#ifndef MS_CAST_V3_CPU_GATHER_H
#define MS_CAST_V3_CPU_GATHER_H

#include <cstddef>
#include <cstdint>

#include "rows.h"

namespace ms_cast_v3 {

// Gather may write this much past its last element.
constexpr size_t kGatherOverrun = 16;

// Writes the operand's element for each of the tensor's `count` elements from `begin`.
void Gather(const char* operand, const WalkAxes& axes, size_t element_bytes, size_t begin,
            size_t count, char* to);

// Calls `body` with a zero of the unsigned type of that size: 1, 2, 4 or 8 bytes.
template <class Body>
void WithElementOf(size_t bytes, const Body& body) {
  if (bytes == 1) body(uint8_t{});
  if (bytes == 2) body(uint16_t{});
  if (bytes == 4) body(uint32_t{});
  if (bytes == 8) body(uint64_t{});
}

// 16 bytes of elements, which every processor holds in one register. Not a typedef inside a
// function: g++ 7 would silently drop its attribute there.
template <class Element>
struct PieceOf {
  typedef Element Type __attribute__((vector_size(16)));
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_GATHER_H
