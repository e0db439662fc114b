// The library's C entries, which MindSpore's entries, Python and the native tests call. Types are
// CANN's numbers and modes are Rounding's; tensors may have any alignment. An entry that returns a
// pointer gives null on success, or else a message that stays valid until the same thread's next
// failure.
//
// An output is dense. It may be the very memory of a dense input of its size, and must not overlap
// an input in any other way.
#ifndef MS_CAST_V3_CPU_API_H
#define MS_CAST_V3_CPU_API_H

#include <cstddef>
#include <cstdint>

#define MS_CAST_V3_EXPORT extern "C" __attribute__((visibility("default")))

namespace ms_cast_v3 {

// The fields with which a NumPy array begins, so that Python passes one by its address alone.
struct Array {
  void* data;
  int rank;
  const int64_t* shape;
  const int64_t* strides;  // In bytes. Null if it is dense, and read only of `x`.
};

// An input: `array`, or if that is null, dense memory at `data` in the output's shape.
#define MS_CAST_V3_INPUT(name) const ms_cast_v3::Array *name, const void *name##_data

// What a cast between floats did; ms_cast_v3/_core/losses.py explains the fields.
struct Losses {
  int64_t overflowed, flushed, rounded, nan, infinite;
  double largest;
};

}  // namespace ms_cast_v3

MS_CAST_V3_EXPORT const char* ms_cast_v3_cast_array(MS_CAST_V3_INPUT(x), const ms_cast_v3::Array* y,
                                                    int src, int dst, int round_mode, int saturate);

// `scale` is dense float32. With a block of (1, 1) it broadcasts to `x`; with another, it has one
// value for each block of the last two axes, and its other axes broadcast.
MS_CAST_V3_EXPORT const char* ms_cast_v3_scaled_cast(MS_CAST_V3_INPUT(x), MS_CAST_V3_INPUT(scale),
                                                     const ms_cast_v3::Array* y, int src, int dst,
                                                     int64_t block_rows, int64_t block_columns,
                                                     int saturate);

// `other` is dense, and broadcasts to `x`.
MS_CAST_V3_EXPORT const char* ms_cast_v3_fmod_array(MS_CAST_V3_INPUT(x), MS_CAST_V3_INPUT(other),
                                                    const ms_cast_v3::Array* y, int type);

// NarrowOperand. Every array is dense, and no output overlaps an input. `x` has the shape (batches,
// rows, columns), and a line is a row or a column. The int32 `shifts` broadcast to (batches, a
// line's length), and `least` to (batches, lines), which is the shape of `units`. `y` is float16,
// with rows and columns rounded up to `pad_to`, which is 1 or 16.
MS_CAST_V3_EXPORT const char* ms_cast_v3_narrow(const ms_cast_v3::Array* x,
                                                const ms_cast_v3::Array* shifts,
                                                const ms_cast_v3::Array* least,
                                                const ms_cast_v3::Array* y,
                                                const ms_cast_v3::Array* units, int src,
                                                int by_columns, int pad_to);

// WidenProduct, with arrays as above. `y` has the shape (batches, rows, columns), and the product's
// matrices may be larger. The int32 units broadcast to (batches, rows) and (batches, columns), and
// the float32 `bias` to (rows, columns).
MS_CAST_V3_EXPORT const char* ms_cast_v3_widen(const ms_cast_v3::Array* product,
                                               const ms_cast_v3::Array* row_units,
                                               const ms_cast_v3::Array* column_units,
                                               const ms_cast_v3::Array* bias,
                                               const ms_cast_v3::Array* y, int src, int dst);

// Casts a dense `x` between floats, or if `scale` is not null its float32 products, and adds to
// `losses`. `y` lies apart from `x`. All work stays on the calling thread.
MS_CAST_V3_EXPORT const char* ms_cast_v3_cast_with_losses(const ms_cast_v3::Array* x,
                                                          const ms_cast_v3::Array* scale,
                                                          const ms_cast_v3::Array* y, int src,
                                                          int dst, int64_t block_rows,
                                                          int64_t block_columns, int round_mode,
                                                          int saturate, ms_cast_v3::Losses* losses);

// Each of `count` bytes holds two FP4 e2m1 values, which become two float8_e4m3fn, the low nibble's
// first. All work stays on the calling thread.
MS_CAST_V3_EXPORT void ms_cast_v3_unpack_float4(const void* x, void* y, size_t count);

// ---- Settings

// Fails if MS_CAST_V3_CPU_VARIANT or MS_CAST_V3_NUM_THREADS is not valid, as every operator does.
MS_CAST_V3_EXPORT const char* ms_cast_v3_check_environment();

// The variants that this processor runs, best first, separated by spaces.
MS_CAST_V3_EXPORT const char* ms_cast_v3_variants();
MS_CAST_V3_EXPORT const char* ms_cast_v3_variant();
MS_CAST_V3_EXPORT const char* ms_cast_v3_set_variant(const char* name);

// The most threads that one call uses, the caller's included. Setting 0 follows CPU affinity and
// quota.
MS_CAST_V3_EXPORT int ms_cast_v3_threads();
MS_CAST_V3_EXPORT const char* ms_cast_v3_set_threads(int count);

#endif  // MS_CAST_V3_CPU_API_H
