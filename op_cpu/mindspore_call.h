// How ops.Custom(func_type="aot") passes its tensors to an entry, and learns of a failure.
#ifndef MS_CAST_V3_CPU_MINDSPORE_CALL_H
#define MS_CAST_V3_CPU_MINDSPORE_CALL_H

#include <cstdio>
#include <string>

#include "../op_kernel/op_table.h"
#include "arrays.h"

namespace ms_cast_v3 {

// MindSpore spells the table's names without their underscores.
inline bool Spells(const char* dtype, const char* name) {
  for (; *name != '\0'; ++name) {
    if (*name != '_' && *name != *dtype++) return false;
  }
  return *dtype == '\0';
}

// What an entry's name says of x: that it holds `type`, perhaps in a tensor of type `carrier`.
struct Carried {
  DType type, carrier;
};

// Inputs, then outputs.
struct Tensors {
  static constexpr int kMaxCount = 8;

  int count;
  void** data;
  const int* ranks;
  int64_t** shapes;
  const char** dtypes;
  // Read fills these in.
  Array arrays[kMaxCount];
  int types[kMaxCount];

  const char* Read(int expected, const Carried* carried = nullptr) {
    if (count != expected) {
      return Fail("expected " + std::to_string(expected) + " tensors, outputs included, not " +
                  std::to_string(count));
    }
    for (int i = 0; i < count; ++i) {
      arrays[i] = Dense(data[i], shapes[i], ranks[i]);
      types[i] = Number(dtypes[i]);
      if (types[i] < 0) return Fail(std::string("the type ") + dtypes[i] + " is not supported");
    }
    if (carried == nullptr) return nullptr;
    const int type = static_cast<int>(carried->type), carrier = static_cast<int>(carried->carrier);
    if (types[0] != type && types[0] != carrier) {
      return Fail(TypeName(type) + " is read from " + TypeName(carrier) + ", not " + dtypes[0]);
    }
    types[0] = type;
    return nullptr;
  }

  // CANN's number, or -1.
  static int Number(const char* dtype) {
#define MS_CAST_V3_ROW(type, name, kind, bytes, digits, bias, specials, c_type) \
  if (Spells(dtype, name)) return static_cast<int>(DType::type);
    MS_CAST_V3_TYPES(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
    return -1;
  }
};

// MindSpore's exception carries only the status, so the reason goes to standard error.
inline int Report(const char* entry, const char* error) {
  if (error != nullptr) std::fprintf(stderr, "ms_cast_v3: %s: %s\n", entry, error);
  return error != nullptr;
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_MINDSPORE_CALL_H
