// What ops.Custom(func_type="aot") calls. Exported MindIR files hold these names: never change one.
//
// Types come from `dtypes` and options from the entry's name, so `extra` is never read and the
// library needs no MindSpore header and links to none of its libraries.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "../op_kernel/op_table.h"
#include "api.h"
#include "error.h"

namespace ms_cast_v3 {
namespace {

// Inputs, then the output.
struct Tensors {
  int count;
  void** data;
  const int* ranks;
  int64_t** shapes;
  const char** dtypes;

  int64_t Elements(int i) const {
    return std::accumulate(shapes[i], shapes[i] + ranks[i], int64_t{1}, std::multiplies<>());
  }

  // CANN's number, or -1.
  int Type(int i) const {
#define MS_CAST_V3_ROW(type, name, kind, bytes, digits, bias, specials, c_type) \
  if (std::strcmp(dtypes[i], name) == 0) return static_cast<int>(DType::type);
    MS_CAST_V3_TYPES(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
    return -1;
  }

  const char* Check(int inputs) const {
    if (count != inputs + 1) {
      return Fail("expected " + std::to_string(inputs + 1) + " tensors, the output included, not " +
                  std::to_string(count));
    }
    for (int i = 0; i < count; ++i) {
      if (Type(i) < 0) return Fail(std::string("the type ") + dtypes[i] + " is not supported");
    }
    return Elements(inputs) == Elements(0) ? nullptr : "the output's size is not the input's";
  }
};

const char* RunCast(const Tensors& tensors, Rounding mode, bool saturate) {
  if (const char* error = tensors.Check(1)) return error;
  return ms_cast_v3_cast(tensors.data[0], tensors.data[1], tensors.Elements(0), tensors.Type(0),
                         tensors.Type(1), static_cast<int>(mode), saturate);
}

const char* RunCastFloat64(const Tensors& tensors) {
  if (const char* error = tensors.Check(1)) return error;
  return ms_cast_v3_cast_float64(tensors.data[0], tensors.data[1], tensors.Elements(0),
                                 tensors.Type(0), tensors.Type(1));
}

const char* RunMod(const Tensors& tensors) {
  if (const char* error = tensors.Check(2)) return error;
  const int type = tensors.Type(0);
  if (tensors.Type(1) != type || tensors.Type(2) != type) {
    return "both operands and the output must have the same type";
  }
  return ms_cast_v3_fmod(tensors.data[0], tensors.shapes[0], tensors.ranks[0], tensors.data[1],
                         tensors.shapes[1], tensors.ranks[1], tensors.data[2], type);
}

// A graph asks before Python has checked the call, and passes nothing if no input is a tensor.
std::vector<int64_t> FirstShape(const int* ranks, int64_t** shapes) {
  if (ranks == nullptr || shapes == nullptr) return {};
  return {shapes[0], shapes[0] + ranks[0]};
}

// MindSpore's exception carries only the status, so the reason goes to standard error.
int Report(const char* entry, const char* error) {
  if (error != nullptr) std::fprintf(stderr, "ms_cast_v3: %s: %s\n", entry, error);
  return error != nullptr;
}

}  // namespace

#define MS_CAST_V3_ENTRY(name, call)                                                             \
  MS_CAST_V3_EXPORT int name(int count, void** data, int* ranks, int64_t** shapes,               \
                             const char** dtypes, void* /*stream*/, void* /*extra*/) {           \
    const Tensors tensors{count, data, ranks, shapes, dtypes};                                   \
    return Report(#name, call);                                                                  \
  }                                                                                              \
  MS_CAST_V3_EXPORT std::vector<int64_t> name##InferShape(int* ranks, int64_t** shapes, void*) { \
    return FirstShape(ranks, shapes);                                                            \
  }

#define MS_CAST_V3_CAST_ENTRIES(mode, name, token, rule)                    \
  MS_CAST_V3_ENTRY(CastV3_##token, RunCast(tensors, Rounding::mode, false)) \
  MS_CAST_V3_ENTRY(CastV3_##token##_saturate, RunCast(tensors, Rounding::mode, true))

// MindSpore looks the shape hook up by its C name, yet expects a std::vector from it.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif

MS_CAST_V3_ENTRY(ModV3, RunMod(tensors))
MS_CAST_V3_ENTRY(CastFloat64, RunCastFloat64(tensors))
MS_CAST_V3_ENTRY(CastV3, RunCast(tensors, Rounding::kDefault, false))
MS_CAST_V3_CAST_ENTRIES(kDefault, "default", default, kDefault)
MS_CAST_V3_ROUND_MODES(MS_CAST_V3_CAST_ENTRIES)

}  // namespace ms_cast_v3
