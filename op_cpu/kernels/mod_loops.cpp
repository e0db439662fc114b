// One remainder loop for each type, and the look-up that finds it.
#include "../loops.h"
#include "remainder.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

template <DType kType>
__attribute__((flatten)) void Loop(const char* x, const char* other, char* y, size_t count) {
  static_assert(kBlock * kBytes<kType> % kRemainderStride<kType> == 0);
  for (size_t at = 0; at < count * kBytes<kType>; at += kRemainderStride<kType>) {
    Remainders<kType>(x + at, other + at, y + at);
  }
}

}  // namespace

ModLoop FindModLoop(DType type) {
#define MS_CAST_V3_ROW(name) \
  if (type == DType::name) return Loop<DType::name>;
  MS_CAST_V3_MOD_TYPES(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
  return nullptr;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
