// Stand-in for libascendcl.so: one device whose memory is the host's, and streams that finish each
// task before the call returns.
#include <sys/mman.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include "acl/acl.h"
#include "counting.h"
#include "device.h"
#include "opdev/op_log.h"

namespace ms_cast_v3::sim {
namespace {

constexpr aclError kQueueEmpty = 207013;
constexpr size_t kDeviceBytes = size_t{16} << 30;
// MindSpore takes nearly all of the device in one block, and filling that would commit it.
constexpr size_t kLargestPoisonedBlock = size_t{1} << 20;

// Never destroyed: MindSpore frees device memory from its own exit handlers.
struct Blocks {
  std::mutex lock;
  std::map<const char*, size_t> sizes;
}& blocks = *new Blocks;

thread_local std::string pending_errors;

constexpr CannChip kChips[] = {
    {"ascend310p", "Ascend310P3", /*bfloat16=*/false, /*every_cast=*/false,
     /*saturates=*/true, /*float32_products=*/false, /*every_kernel=*/false},
    {"ascend910b", "Ascend910B1", /*bfloat16=*/true, /*every_cast=*/true,
     /*saturates=*/false, /*float32_products=*/true, /*every_kernel=*/true},
};

const CannChip& FindChip(const char* soc) {
  std::string known;
  for (const CannChip& chip : kChips) {
    if (soc == nullptr || std::strcmp(soc, chip.soc) == 0) return chip;
    known += std::string(known.empty() ? "" : ", ") + chip.soc;
  }
  std::fprintf(stderr, "MS_CAST_V3_SIMULATED_SOC is '%s'; the simulator has %s\n", soc,
               known.c_str());
  std::_Exit(EXIT_FAILURE);
}

void AppendLine(const char* variable, const std::string& line) {
  const char* path = std::getenv(variable);
  if (FILE* file = path == nullptr ? nullptr : std::fopen(path, "a")) {
    std::fprintf(file, "%s\n", line.c_str());
    std::fclose(file);
  }
}

aclError NewHandle(void** handle) {
  *handle = std::malloc(1);
  return ACL_SUCCESS;
}

aclError FreeHandle(void* handle) {
  std::free(handle);
  return ACL_SUCCESS;
}

aclError WaitInVain(aclError status) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return status;
}

template <typename T>
aclError Answer(T* place, T value) {
  *place = value;
  return ACL_SUCCESS;
}

}  // namespace

const CannChip& ThisChip() {
  static const CannChip& chip = FindChip(std::getenv("MS_CAST_V3_SIMULATED_SOC"));
  return chip;
}

bool IsDeviceMemory(const void* address, size_t bytes) {
  const std::lock_guard<std::mutex> guard(blocks.lock);
  const char* first = static_cast<const char*>(address);
  auto block = blocks.sizes.upper_bound(first);
  if (block == blocks.sizes.begin()) return false;
  --block;
  return first + bytes <= block->first + block->second;
}

void Poison(void* address, size_t bytes) { std::memset(address, 0xA5, bytes); }

void RecordViolation(const std::string& message) {
  AppendLine("MS_CAST_V3_SIMULATOR_VIOLATIONS", message);
  pending_errors += "simulator violation: " + message + "\n";
}

void Trace(const std::string& step) { AppendLine("MS_CAST_V3_SIMULATOR_TRACE", step); }

}  // namespace ms_cast_v3::sim

using namespace ms_cast_v3::sim;

#pragma GCC visibility push(default)

namespace ge {

// MindSpore's inline code fills this table of error texts as its plugin loads.
struct StatusFactory {
  static StatusFactory* Instance();
  std::map<uint32_t, std::string> texts;
};

StatusFactory* StatusFactory::Instance() {
  static auto* const instance = new StatusFactory;
  return instance;
}

}  // namespace ge

extern "C" {

void SimulatorReportError(int status, const char* format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  pending_errors += "[" + std::to_string(status) + "] " + text + "\n";
}

// Like CANN's, it hands each message out once.
const char* aclGetRecentErrMsg() {
  thread_local std::string handed_out;
  handed_out.clear();
  handed_out.swap(pending_errors);
  return handed_out.empty() ? nullptr : handed_out.c_str();
}

const char* aclrtGetSocName() {
  const char* model = std::getenv("MS_CAST_V3_SIMULATED_MODEL");  // Such as Ascend310P1.
  return model != nullptr ? model : ThisChip().reported_name;
}

size_t aclDataTypeSize(aclDataType type) {
  switch (type) {
    case ACL_BOOL:
    case ACL_INT8:
    case ACL_UINT8:
    case ACL_FLOAT8_E5M2:
    case ACL_FLOAT8_E4M3FN:
      return 1;
    case ACL_INT16:
    case ACL_UINT16:
    case ACL_FLOAT16:
    case ACL_BF16:
      return 2;
    case ACL_INT32:
    case ACL_UINT32:
    case ACL_FLOAT:
      return 4;
    case ACL_INT64:
    case ACL_UINT64:
    case ACL_DOUBLE:
    case ACL_COMPLEX64:
      return 8;
    case ACL_COMPLEX128:
      return 16;
    default:
      return 0;
  }
}

aclError aclInit(const char*) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }
aclError aclrtSetDevice(int32_t device) { return device ? ACL_ERROR_INVALID_PARAM : ACL_SUCCESS; }
aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
aclError aclrtGetDevice(int32_t* device) { return Answer(device, 0); }
aclError aclrtGetDeviceCount(uint32_t* count) { return Answer(count, 1U); }
aclError aclrtGetRunMode(int* mode) { return Answer(mode, 1); }  // on the host

aclError aclrtGetMemInfo(int, size_t* free_bytes, size_t* total_bytes) {
  *free_bytes = *total_bytes = kDeviceBytes;
  return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext* context) { return Answer<void*>(context, &blocks); }
aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
aclError aclrtCreateContext(aclrtContext* context, int32_t) {
  return aclrtGetCurrentContext(context);
}

aclError aclrtCreateStream(aclrtStream* stream) { return NewHandle(stream); }
aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t, uint32_t) {
  return NewHandle(stream);
}
aclError aclrtDestroyStream(aclrtStream stream) { return FreeHandle(stream); }
aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }
aclError aclrtStreamQuery(aclrtStream, int* status) { return Answer(status, 0); }  // complete

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t) { return NewHandle(event); }
aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t) { return NewHandle(event); }
aclError aclrtDestroyEvent(aclrtEvent event) { return FreeHandle(event); }
aclError aclrtQueryEventStatus(aclrtEvent, int* status) { return Answer(status, 1); }  // reached

aclError aclrtLaunchCallback(void (*callback)(void*), void* argument, int, aclrtStream) {
  callback(argument);
  return ACL_SUCCESS;
}

// MindSpore's service threads call these in a loop, and nothing ever arrives.
aclError aclrtProcessReport(int32_t) { return WaitInVain(ACL_SUCCESS); }
aclError acltdtReceiveTensor(const void*, void*, int32_t) { return WaitInVain(kQueueEmpty); }
void* acltdtCreateChannelWithCapacity(uint32_t, const char*, size_t) { return &blocks; }
void* acltdtCreateDataset() { return &blocks; }

aclError aclrtMalloc(void** address, size_t bytes, aclrtMemMallocPolicy) {
  if (bytes == 0) return ACL_ERROR_INVALID_PARAM;
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (block == MAP_FAILED) return ACL_ERROR_BAD_ALLOC;
  if (bytes <= kLargestPoisonedBlock) Poison(block, bytes);
  const std::lock_guard<std::mutex> guard(blocks.lock);
  blocks.sizes[static_cast<char*>(block)] = bytes;
  return Answer(address, block);
}

aclError aclrtMallocAlign32(void** address, size_t bytes, aclrtMemMallocPolicy policy) {
  return aclrtMalloc(address, bytes, policy);
}

aclError aclrtFree(void* address) {
  const std::lock_guard<std::mutex> guard(blocks.lock);
  const auto block = blocks.sizes.find(static_cast<char*>(address));
  if (block == blocks.sizes.end()) return ACL_ERROR_INVALID_PARAM;
  munmap(address, block->second);
  blocks.sizes.erase(block);
  return ACL_SUCCESS;
}

aclError aclrtMallocHost(void** address, size_t bytes) { return Answer(address, malloc(bytes)); }
aclError aclrtFreeHost(void* address) { return FreeHandle(address); }

aclError aclrtMemcpy(void* to, size_t capacity, const void* from, size_t bytes,
                     aclrtMemcpyKind kind) {
  if (bytes > capacity) return ACL_ERROR_INVALID_PARAM;
  if (kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_HOST) {
    Count({kind == ACL_MEMCPY_HOST_TO_DEVICE ? "copy to the device" : "copy to the host", {bytes}});
  } else if (kind != ACL_MEMCPY_HOST_TO_HOST) {
    Count({"copy on the device", {bytes, bytes}});
  }
  std::memmove(to, from, bytes);
  return ACL_SUCCESS;
}

aclError aclrtMemcpyAsync(void* to, size_t capacity, const void* from, size_t bytes,
                          aclrtMemcpyKind kind, aclrtStream) {
  return aclrtMemcpy(to, capacity, from, bytes, kind);
}

aclError aclrtMemset(void* to, size_t capacity, int32_t value, size_t bytes) {
  if (bytes > capacity) return ACL_ERROR_INVALID_PARAM;
  std::memset(to, value, bytes);
  return ACL_SUCCESS;
}

aclError aclrtMemsetAsync(void* to, size_t capacity, int32_t value, size_t bytes, aclrtStream) {
  return aclrtMemset(to, capacity, value, bytes);
}
}
#pragma GCC visibility pop
