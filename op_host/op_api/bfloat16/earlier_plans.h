// The calls that CANN planned while bfloat16 was off, and that a row would have claimed.
//
// MindSpore keeps such an executor and runs it again with no first phase, so a float32 product
// would stay unprotected. Its arguments live as long as it does, and get each run's addresses. The
// second phase can therefore run the row's recipe on them in its place.
#ifndef MS_CAST_V3_BFLOAT16_EARLIER_PLANS_H
#define MS_CAST_V3_BFLOAT16_EARLIER_PLANS_H

#include <memory>

#include "row.h"

namespace ms_cast_v3::bfloat16::earlier_plans {

// CANN does not say when an executor ends, so a record lasts until its address is used again. Past
// this many, all are dropped.
constexpr size_t kLimit = 16384;

void Remember(const aclOpExecutor* executor, const Row& row, Arguments arguments);
void Forget(const aclOpExecutor* executor);

// Null unless the executor is such a plan.
std::shared_ptr<const Arguments> Find(const aclOpExecutor* executor, const Row& row);

// Whether a graph asked for this call's workspace. It may plan the call again for each run, but it
// will not ask again.
bool WasSized(const Row& row, const Arguments& arguments);

bool WereMade();

// False once records have been dropped.
bool AreAllKnown();

}  // namespace ms_cast_v3::bfloat16::earlier_plans

#endif  // MS_CAST_V3_BFLOAT16_EARLIER_PLANS_H
