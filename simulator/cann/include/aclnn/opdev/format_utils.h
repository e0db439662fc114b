// Stand-in for CANN's opdev/format_utils.h.
#pragma once

#include "opdev/common_types.h"

namespace op {

inline bool IsPrivateFormat(Format format) {
  const int number = format;
  return number == ACL_FORMAT_NC1HWC0 || number == ACL_FORMAT_FRACTAL_Z ||
         number == ACL_FORMAT_FRACTAL_NZ;
}

}  // namespace op
