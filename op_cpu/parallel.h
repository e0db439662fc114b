// Splits a range over the thread pool.
#ifndef MS_CAST_V3_CPU_PARALLEL_H
#define MS_CAST_V3_CPU_PARALLEL_H

#include <algorithm>
#include <cstddef>

namespace ms_cast_v3 {

// Bytes read plus written in a chunk: a few microseconds of work, so that threads finish together.
constexpr size_t kChunkBytes = 64 << 10;

using ChunkFunction = void (*)(const void* body, size_t begin, size_t end);

// A thread with less to do than this costs more than it saves.
constexpr size_t kMinChunksPerThread = 8;

inline size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

void RunChunks(size_t count, size_t chunk, size_t useful_threads, ChunkFunction function,
               const void* body);

template <class Body>
void CallBody(const void* body, size_t begin, size_t end) {
  (*static_cast<const Body*>(body))(begin, end);
}

// Calls `body(begin, end)` on ranges that cover [0, count) once, each starting at a multiple of
// `chunk`, in the default floating-point environment. Calls may run at the same time. Short ranges
// stay on the calling thread, as does everything while another caller has the pool.
template <class Body>
void ParallelFor(size_t count, size_t chunk, const Body& body) {
  RunChunks(count, chunk, count / chunk / kMinChunksPerThread, CallBody<Body>, &body);
}

// The same for tasks that cannot be split, each of which reads and writes about `task_bytes`.
template <class Body>
void ParallelForTasks(size_t count, size_t task_bytes, const Body& body) {
  const size_t chunk = DivideUp(kChunkBytes, std::max<size_t>(task_bytes, 1));
  const size_t useful_threads = count * task_bytes / (kMinChunksPerThread * kChunkBytes);
  RunChunks(count, chunk, std::min(useful_threads, count / chunk), CallBody<Body>, &body);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_PARALLEL_H
