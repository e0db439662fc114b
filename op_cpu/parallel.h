// Splits a range over the thread pool.
#ifndef MS_CAST_V3_CPU_PARALLEL_H
#define MS_CAST_V3_CPU_PARALLEL_H

#include <cstddef>

namespace ms_cast_v3 {

// Bytes read plus written in a chunk: a few microseconds of work, so that threads finish together.
constexpr size_t kChunkBytes = 64 << 10;

using ChunkFunction = void (*)(const void* body, size_t begin, size_t end);

void RunChunks(size_t count, size_t chunk, ChunkFunction function, const void* body);

// Calls `body(begin, end)` on ranges that cover [0, count) once, each starting at a multiple of
// `chunk`, in the default floating-point environment. Calls may run at the same time. Short ranges
// stay on the calling thread, as does everything while another caller has the pool.
template <class Body>
void ParallelFor(size_t count, size_t chunk, const Body& body) {
  const ChunkFunction function = [](const void* erased, size_t begin, size_t end) {
    (*static_cast<const Body*>(erased))(begin, end);
  };
  RunChunks(count, chunk, function, &body);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_PARALLEL_H
