// Unpacks FP4 e2m1, which checkpoints store two to a byte, into float8_e4m3fn, which holds it all.
#include "../loops.h"
#include "output.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

void UnpackFloat4(const char* x, char* y, size_t count, bool streaming) {
  for (size_t i = 0; i < count; i += kLanes<uint16_t>) {
    const U16 packed = LoadWidened<uint16_t, uint8_t>(x + i);
    const U16 nibbles = packed | packed << 4;  // Each in the low half of its own byte.
    const I8 magnitude = As<I8>(nibbles & 0x0707);
    // Normal values, from 2 on, move up two bits and from bias 1 to bias 7. The subnormal is 0.5.
    const I8 shifted = As<I8>(As<U16>(magnitude) << 2) & (magnitude > 1);
    const I8 code = shifted + ((magnitude > 0) & Splat<I8>((7 - 1) << 3));
    Put(As<U16>(code) | (nibbles & 0x0808) << 4, y + 2 * i, streaming);
  }
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
