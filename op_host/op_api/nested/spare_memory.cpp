#include "spare_memory.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "../entry.h"
#include "acl/acl.h"

namespace ms_cast_v3::nested {
namespace {

struct Shelf {
  std::mutex lock;
  std::vector<SpareMemory::Block> idle;
};

Shelf& TheShelf() {
  static Shelf& shelf = *new Shelf;
  return shelf;
}

}  // namespace

SpareMemory::SpareMemory(uint64_t bytes, aclrtStream stream) : block_{nullptr, stream, nullptr, 0} {
  if (bytes == 0) return;
  aclrtGetCurrentContext(&block_.context);
  {
    auto& [lock, idle] = TheShelf();
    const std::lock_guard<std::mutex> guard(lock);
    const auto found = std::find_if(idle.rbegin(), idle.rend(), [this](const Block& block) {
      return block.context == block_.context && block.stream == block_.stream;
    });
    if (found != idle.rend()) {
      block_ = *found;
      idle.erase(std::next(found).base());
    }
  }
  if (block_.bytes >= bytes) return;
  if (block_.address != nullptr) {
    aclrtSynchronizeStream(stream);
    aclrtFree(block_.address);
  }
  block_.bytes = bytes + bytes / 4;  // so that a growing sequence seldom waits for the stream
  if (aclrtMalloc(&block_.address, block_.bytes, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS) return;
  throw Failure(ACLNN_ERR_RUNTIME_ERROR,
                "the device has no room for " + std::to_string(block_.bytes) +
                    " bytes of temporaries beside the framework's pool; leave some free, as with "
                    "mindspore.runtime.set_memory(max_size=...)");
}

SpareMemory::~SpareMemory() {
  if (block_.address == nullptr) return;
  auto& [lock, idle] = TheShelf();
  const std::lock_guard<std::mutex> guard(lock);
  idle.push_back(block_);
}

}  // namespace ms_cast_v3::nested
