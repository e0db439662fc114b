// Cuts the table down to the casts that the thread checks replay, so that they build in seconds.
#include "../../../op_kernel/op_table.h"

#undef MS_CAST_V3_CAST_COMBINATIONS
#define MS_CAST_V3_CAST_COMBINATIONS(X) X(kFloat32, kFloat16, 0x03) X(kInt64, kFloat32, 0x03)

#undef MS_CAST_V3_SCALED_CASTS
#define MS_CAST_V3_SCALED_CASTS(X) X(kFloat32, kFloat32)
