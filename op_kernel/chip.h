// What the chip being compiled for can do; op_proto/operators.yaml says what each capability means.
// No other file reads the compiler's chip macro.
#ifndef MS_CAST_V3_CHIP_H
#define MS_CAST_V3_CHIP_H

#include "kernel_operator.h"
#include "op_table.h"

#if !defined(__CCE_AICORE__) || !MS_CAST_V3_KERNELS_ON(__CCE_AICORE__)
#error "ms_cast_v3 has no record of this chip: see `chips` in op_proto/operators.yaml"
#endif

// Macros, where a chip without the capability lacks the very names that use it.
#define MS_CAST_V3_HAS_PADDED_COPY MS_CAST_V3_PADDED_COPY_ON(__CCE_AICORE__)
#define MS_CAST_V3_HAS_SEPARATE_VECTOR_CORES MS_CAST_V3_SEPARATE_VECTOR_CORES_ON(__CCE_AICORE__)

namespace ms_cast_v3 {

constexpr bool kHasPaddedCopy = MS_CAST_V3_HAS_PADDED_COPY;
constexpr bool kHasWideConversions = MS_CAST_V3_WIDE_CONVERSIONS_ON(__CCE_AICORE__);
constexpr bool kHasShifts = MS_CAST_V3_SHIFTS_ON(__CCE_AICORE__);
constexpr bool kHasExactCancellation = MS_CAST_V3_EXACT_CANCELLATION_ON(__CCE_AICORE__);

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CHIP_H
