// Whether bfloat16 is enabled in this process. Once on, it stays on.
#ifndef MS_CAST_V3_BFLOAT16_SWITCH_H
#define MS_CAST_V3_BFLOAT16_SWITCH_H

namespace ms_cast_v3::bfloat16 {

bool IsEnabled();

}  // namespace ms_cast_v3::bfloat16

// For a 310P, while no other thread is launching. Returns null, or why nothing has changed. With
// MS_CAST_V3_BFLOAT16=1, the library does the same as it loads, and ends the process if it cannot.
extern "C" __attribute__((visibility("default"))) const char* MsCastV3EnableBfloat16();

#endif  // MS_CAST_V3_BFLOAT16_SWITCH_H
