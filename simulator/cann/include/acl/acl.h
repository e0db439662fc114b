// Stand-in for CANN's acl/acl.h: the calls that a small host program makes.
#pragma once

#include "acl/acl_base.h"

enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST };

enum aclrtMemcpyKind {
  ACL_MEMCPY_HOST_TO_HOST,
  ACL_MEMCPY_HOST_TO_DEVICE,
  ACL_MEMCPY_DEVICE_TO_HOST,
  ACL_MEMCPY_DEVICE_TO_DEVICE,
};

#pragma GCC visibility push(default)
extern "C" {
aclError aclInit(const char* config_path);
aclError aclFinalize();
const char* aclGetRecentErrMsg();
aclError aclrtSetDevice(int32_t device);
aclError aclrtResetDevice(int32_t device);
aclError aclrtGetCurrentContext(aclrtContext* context);
aclError aclrtSetCurrentContext(aclrtContext context);
aclError aclrtCreateStream(aclrtStream* stream);
aclError aclrtSynchronizeStream(aclrtStream stream);
aclError aclrtDestroyStream(aclrtStream stream);
aclError aclrtMalloc(void** address, size_t bytes, aclrtMemMallocPolicy policy);
aclError aclrtFree(void* address);
aclError aclrtMemcpy(void* to, size_t capacity, const void* from, size_t bytes,
                     aclrtMemcpyKind kind);
}
#pragma GCC visibility pop
