// What the drivers ask of their arguments.
#ifndef MS_CAST_V3_CPU_ARRAYS_H
#define MS_CAST_V3_CPU_ARRAYS_H

#include <string>

#include "../op_proto/shapes.h"
#include "api.h"
#include "error.h"

namespace ms_cast_v3 {

inline Array Dense(const void* data, const int64_t* shape, int rank) {
  return {const_cast<void*>(data), rank, shape, nullptr};
}

// The two arguments of MS_CAST_V3_INPUT as one.
inline Array Input(const Array* array, const void* data, const Array& y) {
  return array != nullptr ? *array : Dense(data, y.shape, y.rank);
}

inline ShapeView ShapeOf(const Array& array) {
  return {array.shape, static_cast<size_t>(array.rank)};
}

inline size_t CountOf(const Array& array) {
  size_t count = 1;
  for (int i = 0; i < array.rank; ++i) count *= array.shape[i];
  return count;
}

inline std::string ShapeText(const Array& array) {
  std::string text;
  for (int i = 0; i < array.rank; ++i) {
    text += (i == 0 ? "" : ", ") + std::to_string(array.shape[i]);
  }
  return "(" + text + (array.rank == 1 ? ",)" : ")");
}

inline const char* CheckSizes(const Array& x, const Array& y) {
  for (int i = 0; i < x.rank; ++i) {
    if (x.shape[i] < 0) return Fail("the shape " + ShapeText(x) + " has a negative length");
  }
  return CountOf(x) == CountOf(y) ? nullptr : "the output's size is not the input's";
}

inline const char* CheckRank(const char* op_type, const Array& x) {
  if (x.rank <= static_cast<int>(kMaxRank)) return nullptr;
  return Fail(std::string(op_type) + " takes at most " + std::to_string(kMaxRank) + " axes, not " +
              std::to_string(x.rank));
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_ARRAYS_H
