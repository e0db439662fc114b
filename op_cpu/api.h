// The library's C entries, as ms_cast_v3/_core/cpu.py and the native tests call them. They are
// internal to the package. Types are CANN's numbers and modes are Rounding's; tensors are dense, at
// any alignment. An entry that returns a pointer gives null on success, or else a message that
// stays valid until the same thread's next failure.
#ifndef MS_CAST_V3_CPU_API_H
#define MS_CAST_V3_CPU_API_H

#include <cstdint>

#define MS_CAST_V3_EXPORT extern "C" __attribute__((visibility("default")))

// `y` may be `x` if both types have the same size; otherwise they must not overlap.
MS_CAST_V3_EXPORT const char* ms_cast_v3_cast(const void* x, void* y, int64_t count, int src,
                                              int dst, int round_mode, int saturate);

// What fmod's type promotion needs beyond CastV3: int64 and float32 to float64, and float64 to the
// narrower floats. Rounds once, to nearest even.
MS_CAST_V3_EXPORT const char* ms_cast_v3_cast_float64(const void* x, void* y, int64_t count,
                                                      int src, int dst);

namespace ms_cast_v3 {
struct Thresholds;
struct Losses;
}  // namespace ms_cast_v3

// As ms_cast_v3_cast, but `y` must not overlap `x`, and all work stays on the calling thread.
// `thresholds` are the magnitudes that overflow, negative then positive. Adds to `losses`.
MS_CAST_V3_EXPORT const char* ms_cast_v3_cast_counting(const char* x, char* y, size_t count,
                                                       int src, int dst, int round_mode,
                                                       int saturate,
                                                       const ms_cast_v3::Thresholds* thresholds,
                                                       ms_cast_v3::Losses* losses);

// `other` broadcasts to `x`. `y` may be `x`, and so may `other`.
MS_CAST_V3_EXPORT const char* ms_cast_v3_fmod(const void* x, const int64_t* shape, int rank,
                                              const void* other, const int64_t* other_shape,
                                              int other_rank, void* y, int type);

// Fails if MS_CAST_V3_CPU_VARIANT or MS_CAST_V3_NUM_THREADS is not valid, as every operator does.
MS_CAST_V3_EXPORT const char* ms_cast_v3_check_environment();

// The variants that this processor runs, best first, separated by spaces.
MS_CAST_V3_EXPORT const char* ms_cast_v3_variants();
MS_CAST_V3_EXPORT const char* ms_cast_v3_variant();
MS_CAST_V3_EXPORT const char* ms_cast_v3_set_variant(const char* name);

// The most threads that one call uses, the caller's included. Setting 0 follows CPU affinity.
MS_CAST_V3_EXPORT int ms_cast_v3_threads();
MS_CAST_V3_EXPORT const char* ms_cast_v3_set_threads(int count);

#endif  // MS_CAST_V3_CPU_API_H
