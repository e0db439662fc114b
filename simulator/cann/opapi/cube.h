// What the stand-ins for CANN's products, convolutions and pooling share.
#pragma once

#include "arrays.h"

namespace ms_cast_v3::sim {

enum CubeMathType : int8_t { kKeepType, kAllowLowerPrecision, kUseFloat16, kUseHf32 };

// Whether an entry must narrow these operands to float16. Throws if the caller forbids that.
bool NarrowsToFloat16(const Tensors& operands, int8_t math);

// Rounded as a float16 kernel stores them.
Array AsFloat16(Array values);

// An operand of a matrix product or a convolution.
Array CubeOperand(In tensor, bool in_float16 = false);
Array CubeOperand(const Array& values, bool in_float16 = false);

// The source of CANN's entries gives a float32 result from float16 operands, but no page promises
// it. MS_CAST_V3_SIMULATOR_FLOAT16_SUMS makes a card that does not.
bool GivesFloat32Sums();

// Counts the copies by which an entry makes a tensor dense, float16 and, if `blocked`, blocked.
// Returns the bytes that its kernel then reads or writes.
uint64_t CountCopies(In tensor, bool is_dense, bool to_float16, bool blocked);

}  // namespace ms_cast_v3::sim
