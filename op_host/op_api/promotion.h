// The type in which a remainder is computed, and a scalar divisor's bits.
#ifndef MS_CAST_V3_PROMOTION_H
#define MS_CAST_V3_PROMOTION_H

#include <cstdint>

#include "../../op_proto/type_queries.h"
#include "opdev/common_types.h"

namespace ms_cast_v3 {

// CANN's rule for two tensors.
DType Promote(const TypeInfo& a, const TypeInfo& b);

// CANN's rule for an output: floats only to floats, and nothing else to bool.
bool CanStore(const TypeInfo& result, const TypeInfo& out);

struct Divisor {
  DType type;
  uint64_t bits;
  DType written_as;  // `type`, or float64 where CastV3 is to round the bits to it.
};

// A scalar takes the tensor's type, unless it is of a higher kind: then a float gives float32, and
// an integer with a bool tensor gives int64. Throws a Failure for a complex scalar.
Divisor PromoteScalar(const TypeInfo& tensor, const aclScalar* scalar);

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PROMOTION_H
