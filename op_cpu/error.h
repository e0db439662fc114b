// How the C entries report a failure.
#ifndef MS_CAST_V3_CPU_ERROR_H
#define MS_CAST_V3_CPU_ERROR_H

#include <cstdio>
#include <string>

#include "../op_proto/type_queries.h"

namespace ms_cast_v3 {

// Keeps the message for this thread and returns it.
inline const char* Fail(const std::string& message) {
  static thread_local char kept[512];
  std::snprintf(kept, sizeof kept, "%s", message.c_str());
  return kept;
}

inline std::string TypeName(int number) {
  const TypeInfo* info = FindType(number);
  return info != nullptr ? info->name : "type number " + std::to_string(number);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_ERROR_H
