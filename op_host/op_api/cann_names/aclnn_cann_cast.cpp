// Turns on the cast and the copy of bfloat16/copies.cpp. The manifest looks for this name.
extern "C" __attribute__((visibility("default"))) const bool ms_cast_v3_cann_cast_names = true;
