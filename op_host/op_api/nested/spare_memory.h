// Device memory for work that comes with no workspace.
#ifndef MS_CAST_V3_NESTED_SPARE_MEMORY_H
#define MS_CAST_V3_NESTED_SPARE_MEMORY_H

#include <cstdint>

#include "acl/acl_base.h"

namespace ms_cast_v3::nested {

// A loan for the launches that are made on one stream while it lives. It may end before they have
// run, because the block is lent again only to that stream, which runs its launches in order.
class SpareMemory {
 public:
  SpareMemory(uint64_t bytes, aclrtStream stream);  // throws a Failure if the device is full
  ~SpareMemory();
  SpareMemory(const SpareMemory&) = delete;
  SpareMemory& operator=(const SpareMemory&) = delete;

  void* address() const { return block_.address; }

  struct Block {
    aclrtContext context;  // The default stream is null in each.
    aclrtStream stream;
    void* address;
    uint64_t bytes;
  };

 private:
  Block block_;
};

}  // namespace ms_cast_v3::nested

#endif  // MS_CAST_V3_NESTED_SPARE_MEMORY_H
