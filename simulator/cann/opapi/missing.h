// Entries that fail, and say whether the chip or only the simulator lacks the operator.
#pragma once

#include <cstdint>

namespace ms_cast_v3::sim {

int32_t Refuse(const char* name, bool lacking);

}  // namespace ms_cast_v3::sim

// Both phases. They look at no argument, so they declare none.
#define REFUSED(name, lacking, ...)                                                      \
  extern "C" __attribute__((visibility("default"), __VA_ARGS__)) int32_t                 \
  aclnn##name##GetWorkspaceSize() {                                                      \
    return ms_cast_v3::sim::Refuse("built-in " #name, lacking);                          \
  }                                                                                      \
  extern "C" __attribute__((visibility("default"), __VA_ARGS__)) int32_t aclnn##name() { \
    return aclnn##name##GetWorkspaceSize();                                              \
  }

// The build says this of every entry that MindSpore knows. A stand-in takes its place.
#define NO_STAND_IN(name) REFUSED(name, false, weak)
