// Hands a tensor of any strides to the loops, which read only dense runs.
#ifndef MS_CAST_V3_CPU_SOURCE_H
#define MS_CAST_V3_CPU_SOURCE_H

#include <cstddef>

#include "api.h"
#include "gather.h"

namespace ms_cast_v3 {

// Long rows are read in place, and anything else through a tile that stays in the cache.
class Source {
 public:
  // `x` must not be empty.
  Source(const Array& x, size_t element_bytes);

  bool dense() const { return axes_.rank == 1 && rows_dense_; }
  bool transposed() const { return across_ != 0; }

  void Gather(size_t begin, size_t count, char* to) const {
    ms_cast_v3::Gather(data_, axes_, bytes_, begin, count, to);
  }

  // Calls `body(elements, begin, count)` on runs that cover the tensor once, as ParallelFor does.
  // `y` is where the output of `y_bytes` an element begins; runs tend to start on its cache lines.
  template <class Body>
  void ForEachRun(const char* y, size_t y_bytes, const Body& body) const {
    const auto function = [](const void* erased, const char* elements, size_t begin, size_t count) {
      (*static_cast<const Body*>(erased))(elements, begin, count);
    };
    Distribute(y, y_bytes, {function, &body});
  }

 private:
  struct Consumer {
    void (*function)(const void* body, const char* elements, size_t begin, size_t count);
    const void* body;

    void operator()(const char* elements, size_t begin, size_t count) const {
      function(body, elements, begin, count);
    }
  };

  void Distribute(const char* y, size_t y_bytes, Consumer consume) const;
  void ReadRows(size_t begin, size_t count, Consumer consume) const;
  void ReadTransposed(size_t head, size_t traffic, Consumer consume) const;

  const char* data_;
  size_t bytes_;
  size_t count_;
  WalkAxes axes_;
  bool rows_dense_;
  int across_ = 0;  // An outer axis along which elements lie closer than along a row, or 0.
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_SOURCE_H
