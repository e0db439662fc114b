// Our way into MindSpore's single operators.
#ifndef MS_CAST_V3_BFLOAT16_MINDSPORE_HOOK_H
#define MS_CAST_V3_BFLOAT16_MINDSPORE_HOOK_H

namespace ms_cast_v3::bfloat16::mindspore_hook {

bool HasMindSpore();

// Notes each operator's attributes from now on, and changes nothing. MindSpore sets them once and
// keeps them, and CANN has no call that reads them. It does nothing on a release that we have not
// run, or on another chip.
void WatchAttributes();

// These throw, with the cause and the fix.

// Has MindSpore call `action` each time that it is about to set its device.
void BeforeTheDeviceStarts(void (*action)());

// From now on, the rows get the single operators that they claim.
void TakeSingleOperators();

// MindSpore must find the symbol in this library, and in no other before it.
void RequireFoundHere(const char* symbol);

}  // namespace ms_cast_v3::bfloat16::mindspore_hook

#endif  // MS_CAST_V3_BFLOAT16_MINDSPORE_HOOK_H
