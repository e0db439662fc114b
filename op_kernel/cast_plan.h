// What CastV3's host tiling and kernel agree on. C++11.
#ifndef MS_CAST_V3_CAST_PLAN_H
#define MS_CAST_V3_CAST_PLAN_H

#include "convert/plan.h"
#include "tile/plan.h"

// The only tiling key: CANN compiles every key for every pair. It finds keys by scanning the
// preprocessed kernel, so this has to be a macro.
#define MS_CAST_V3_KEY_CAST 1

namespace ms_cast_v3 {

struct CastTiling {
  TilePlan tiles;
  int32_t round_mode;  // These two are a CastSpec, in types that any release of CANN can copy.
  int32_t saturate;
  uint32_t scratch_bytes;  // For each lane.
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CAST_PLAN_H
