// What the user chose, through the environment or the setters in api.h.
#ifndef MS_CAST_V3_CPU_SETTINGS_H
#define MS_CAST_V3_CPU_SETTINGS_H

namespace ms_cast_v3 {

constexpr int kMaxThreads = 256;

// 0 if the choice is left to the pool.
int RequestedThreads();

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_SETTINGS_H
