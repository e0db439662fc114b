// What the stand-in executor asks of the cache.
#pragma once

#include <mutex>

#include "opdev/op_executor.h"

// A thread's cache is its own, but another thread may run the second phase that fills an entry.
struct op::internal::CacheEntry {
  std::mutex lock;
  std::unique_ptr<const aclOpExecutor> recorded;  // null until the executor has run
};

namespace ms_cast_v3::sim {

// Whether this thread is between InitHugeMemThreadLocal and its undoing.
bool IsPooling();

// Hands a new executor what this thread knows of the call that it is for.
void Introduce(aclOpExecutor& executor);

// Files a finished plan under the key that is in force on this thread.
void AddToCache(aclOpExecutor& executor);

// Whether the storage was an argument of this thread's latest first phase.
bool IsLatestArgument(const aclStorage* storage);

}  // namespace ms_cast_v3::sim
