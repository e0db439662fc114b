// What ops.Custom(func_type="aot") calls. Exported MindIR files hold these names: never change one.
//
// Types come from `dtypes` and options from the entry's name, so `extra` is never read and the
// library needs no MindSpore header and links to none of its libraries.
#include <string>
#include <vector>

#include "mindspore_call.h"

namespace ms_cast_v3 {
namespace {

const char* RunCast(Tensors& tensors, Rounding mode, bool saturate,
                    const Carried* carried = nullptr) {
  if (const char* error = tensors.Read(2, carried)) return error;
  return ms_cast_v3_cast_array(&tensors.arrays[0], nullptr, &tensors.arrays[1], tensors.types[0],
                               tensors.types[1], static_cast<int>(mode), saturate);
}

// PyNative passes only tensors, so the block arrives as the shape of an empty one.
const char* RunScaledCast(Tensors& tensors, bool saturate, const Carried* carried = nullptr) {
  if (const char* error = tensors.Read(4, carried)) return error;
  const Array* const arrays = tensors.arrays;
  const Array &x = arrays[0], &scale = arrays[1], &block = arrays[2], &y = arrays[3];
  if (tensors.types[1] != static_cast<int>(DType::kFloat32)) {
    return Fail("the scale must be float32, not " + TypeName(tensors.types[1]));
  }
  if (block.rank != 3) {
    return Fail("the block's tensor must have the shape (0, rows, columns), not " +
                ShapeText(block));
  }
  return ms_cast_v3_scaled_cast(&x, nullptr, &scale, nullptr, &y, tensors.types[0],
                                tensors.types[3], block.shape[1], block.shape[2], saturate);
}

const char* RunMod(Tensors& tensors) {
  if (const char* error = tensors.Read(3)) return error;
  const int type = tensors.types[0];
  if (tensors.types[1] != type || tensors.types[2] != type) {
    return "both operands and the output must have the same type";
  }
  const Array* const arrays = tensors.arrays;
  return ms_cast_v3_fmod_array(&arrays[0], nullptr, &arrays[1], nullptr, &arrays[2], type);
}

// A graph asks before Python has checked the call, and passes nothing if no input is a tensor.
std::vector<int64_t> FirstShape(const int* ranks, int64_t** shapes) {
  if (ranks == nullptr || shapes == nullptr) return {};
  return {shapes[0], shapes[0] + ranks[0]};
}

}  // namespace

#define MS_CAST_V3_ENTRY(name, call)                                                             \
  MS_CAST_V3_EXPORT int name(int count, void** data, int* ranks, int64_t** shapes,               \
                             const char** dtypes, void* /*stream*/, void* /*extra*/) {           \
    Tensors tensors{count, data, ranks, shapes, dtypes, {}, {}};                                 \
    return Report(#name, call);                                                                  \
  }                                                                                              \
  MS_CAST_V3_EXPORT std::vector<int64_t> name##InferShape(int* ranks, int64_t** shapes, void*) { \
    return FirstShape(ranks, shapes);                                                            \
  }

#define MS_CAST_V3_CAST_ENTRIES(mode, name, token, rule)                    \
  MS_CAST_V3_ENTRY(CastV3_##token, RunCast(tensors, Rounding::mode, false)) \
  MS_CAST_V3_ENTRY(CastV3_##token##_saturate, RunCast(tensors, Rounding::mode, true))

#define MS_CAST_V3_CARRIED_ENTRIES(type, name, token, carrier)                                  \
  constexpr Carried type##Carried{DType::type, DType::carrier};                                 \
  MS_CAST_V3_ENTRY(CastV3_##token, RunCast(tensors, Rounding::kDefault, false, &type##Carried)) \
  MS_CAST_V3_ENTRY(CastV3_##token##_saturate,                                                   \
                   RunCast(tensors, Rounding::kDefault, true, &type##Carried))                  \
  MS_CAST_V3_ENTRY(ScaledCast_##token, RunScaledCast(tensors, false, &type##Carried))           \
  MS_CAST_V3_ENTRY(ScaledCast_##token##_saturate, RunScaledCast(tensors, true, &type##Carried))

// MindSpore looks the shape hook up by its C name, yet expects a std::vector from it.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif

MS_CAST_V3_ENTRY(ModV3, RunMod(tensors))
MS_CAST_V3_ENTRY(CastFloat64, RunCast(tensors, Rounding::kDefault, false))
MS_CAST_V3_ENTRY(CastV3, RunCast(tensors, Rounding::kDefault, false))
MS_CAST_V3_CAST_ENTRIES(kDefault, "default", default, kDefault)
MS_CAST_V3_ROUND_MODES(MS_CAST_V3_CAST_ENTRIES)
MS_CAST_V3_ENTRY(ScaledCast_default, RunScaledCast(tensors, false))
MS_CAST_V3_ENTRY(ScaledCast_default_saturate, RunScaledCast(tensors, true))
MS_CAST_V3_CARRIED_TYPES(MS_CAST_V3_CARRIED_ENTRIES)

}  // namespace ms_cast_v3
