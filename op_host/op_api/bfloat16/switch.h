// Whether bfloat16 is enabled in this process. Once on, it stays on.
#ifndef MS_CAST_V3_BFLOAT16_SWITCH_H
#define MS_CAST_V3_BFLOAT16_SWITCH_H

namespace ms_cast_v3::bfloat16 {

bool IsEnabled();

// Throws a Failure under `ms-cast-v3 run`, if MindSpore started its device without us.
void RequireEnabledIfAsked();

}  // namespace ms_cast_v3::bfloat16

// These are for a 310P. They return null, or why nothing has changed.

// Enables bfloat16. No other thread may be launching. In a process that has MS_CAST_V3_BFLOAT16 set
// and no MindSpore, the library does this as it loads, and ends the process if it cannot.
extern "C" __attribute__((visibility("default"))) const char* MsCastV3EnableBfloat16();

// Enables it as MindSpore starts its device. By then a program has added its own vendors.
extern "C" __attribute__((visibility("default"))) const char* MsCastV3EnableBfloat16WithTheDevice();

#endif  // MS_CAST_V3_BFLOAT16_SWITCH_H
