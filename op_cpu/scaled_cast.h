// One scaled cast's loop and scales, made to take any run of the tensor.
#ifndef MS_CAST_V3_CPU_SCALED_CAST_H
#define MS_CAST_V3_CPU_SCALED_CAST_H

#include <cstddef>

#include "../op_proto/shapes.h"
#include "api.h"
#include "loops.h"
#include "rows.h"

namespace ms_cast_v3 {

class ScaledCast {
 public:
  // Fills this in, or says what is wrong with the arguments. Only the shape of `x` is read.
  const char* Find(const Array& x, const Array& scale, BlockShape block, int src, int dst,
                   bool saturate);

  // Casts the `count` elements from `begin`, which lie at `x`, to `y`. On this thread, in its
  // floating-point environment. `streaming` is a wish.
  void Run(const char* x, size_t begin, size_t count, char* y, bool streaming = false) const;

  size_t x_bytes() const { return x_bytes_; }
  size_t y_bytes() const { return y_bytes_; }

 private:
  void Align(const Array& x, const Array& scale, BlockShape block);
  void RunRows(const char* x, size_t begin, size_t count, char* y, bool streaming) const;
  void RunGathered(const char* x, size_t begin, size_t count, char* y, bool streaming) const;

  ScaledLoop loop_;
  size_t x_bytes_, y_bytes_;
  const char* scales_;
  WalkAxes axes_;
  bool whole_steps_;  // Whether no step of the loop straddles two rows or two blocks.
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_SCALED_CAST_H
