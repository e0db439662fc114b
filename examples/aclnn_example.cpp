// Casts bfloat16 weights to float32, then takes their exact remainder, through aclnn.
// docs/aclnn.md has the commands that build and run it.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnn_cast_v3.h"
#include "aclnn_mod_v3.h"

namespace {

void Check(int status, const char* call) {
  if (status == 0) return;
  const char* reason = aclGetRecentErrMsg();
  std::fprintf(stderr, "%s failed with %d\n%s\n", call, status, reason == nullptr ? "" : reason);
  std::exit(EXIT_FAILURE);
}

#define CHECK(call) Check(call, #call)

class DeviceMemory {
 public:
  explicit DeviceMemory(size_t bytes) {
    if (bytes > 0) CHECK(aclrtMalloc(&address_, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  }
  ~DeviceMemory() {
    if (address_ != nullptr) aclrtFree(address_);
  }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  void* address() const { return address_; }

 private:
  void* address_ = nullptr;
};

// A dense tensor of rank 1 on the device.
template <typename Element>
class DeviceVector {
 public:
  DeviceVector(const std::vector<Element>& values, aclDataType type)
      : length_(values.size()), memory_(Bytes()) {
    CHECK(
        aclrtMemcpy(memory_.address(), Bytes(), values.data(), Bytes(), ACL_MEMCPY_HOST_TO_DEVICE));
    const int64_t stride = 1;
    tensor_ = aclCreateTensor(&length_, 1, type, &stride, 0, ACL_FORMAT_ND, &length_, 1,
                              memory_.address());
  }
  ~DeviceVector() { aclDestroyTensor(tensor_); }

  aclTensor* tensor() const { return tensor_; }

  void Print(const char* title) const {
    std::vector<Element> values(length_);
    CHECK(
        aclrtMemcpy(values.data(), Bytes(), memory_.address(), Bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
    std::printf("%s:", title);
    for (Element value : values) std::printf(" %.10g", static_cast<double>(value));
    std::printf("\n");
  }

 private:
  size_t Bytes() const { return length_ * sizeof(Element); }

  int64_t length_;
  DeviceMemory memory_;
  aclTensor* tensor_;
};

using SecondPhase = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

// The workspace must outlive the work, so this waits for the stream.
void Run(SecondPhase second_phase, uint64_t workspace_size, aclOpExecutor* executor,
         aclrtStream stream) {
  const DeviceMemory workspace(workspace_size);
  CHECK(second_phase(workspace.address(), workspace_size, executor, stream));
  CHECK(aclrtSynchronizeStream(stream));
}

void CastAndReduce(aclrtStream stream) {
  // 1.5, -2.5, 3.140625 and 2^30.
  const DeviceVector<uint16_t> weights({0x3FC0, 0xC020, 0x4049, 0x4E80}, ACL_BF16);
  const DeviceVector<float> floats(std::vector<float>(4), ACL_FLOAT);
  const DeviceVector<int8_t> bytes(std::vector<int8_t>(4), ACL_INT8);
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;

  CHECK(
      aclnnCastV3GetWorkspaceSize(weights.tensor(), ACL_FLOAT, floats.tensor(), &size, &executor));
  Run(aclnnCastV3, size, executor, stream);
  floats.Print("float32");

  const int64_t kFloor = 2;  // AscendC::RoundMode::CAST_FLOOR
  CHECK(aclnnCastV3WithOptionsGetWorkspaceSize(weights.tensor(), ACL_INT8, kFloor,
                                               /*saturate=*/true, bytes.tensor(), &size,
                                               &executor));
  Run(aclnnCastV3WithOptions, size, executor, stream);
  bytes.Print("int8, floor, saturated");

  float three = 3;
  const aclScalar* divisor = aclCreateScalar(&three, ACL_FLOAT);
  CHECK(aclnnInplaceModV3ScalarGetWorkspaceSize(floats.tensor(), divisor, &size, &executor));
  Run(aclnnInplaceModV3Scalar, size, executor, stream);
  aclDestroyScalar(divisor);
  floats.Print("fmod 3");
}

}  // namespace

int main() {
  aclrtStream stream = nullptr;
  CHECK(aclInit(nullptr));
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtCreateStream(&stream));
  CastAndReduce(stream);
  CHECK(aclrtDestroyStream(stream));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return EXIT_SUCCESS;
}
