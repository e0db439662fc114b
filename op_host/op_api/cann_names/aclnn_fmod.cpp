// Gives every call of bfloat16/remainders.cpp's rows to ModV3. The manifest looks for this name.
extern "C" __attribute__((visibility("default"))) const bool ms_cast_v3_cann_fmod_names = true;
