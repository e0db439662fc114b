// One cast's loop, made to take any length.
#ifndef MS_CAST_V3_CPU_CAST_H
#define MS_CAST_V3_CPU_CAST_H

#include <cstddef>

#include "loops.h"

namespace ms_cast_v3 {

struct Cast {
  CastLoop loop;
  size_t x_bytes, y_bytes;

  // Fills this in, or says why the library has no such cast.
  const char* Find(int src, int dst, int round_mode, bool saturate);

  // On this thread, in its floating-point environment. `streaming` is a wish.
  void Run(const char* x, char* y, size_t count, bool streaming = false) const;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_CAST_H
