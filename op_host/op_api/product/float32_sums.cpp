#include "float32_sums.h"

#include <algorithm>
#include <future>
#include <memory>

#include "../entry.h"
#include "acl/acl.h"
#include "convolutions.h"

namespace ms_cast_v3::product {
namespace {

// Every operand is 127 * 2^8, and every result the sum of 16 such squares. So few digits keep the
// sum exact in float32, in whatever order it is taken.
constexpr uint16_t kOperandBits = 0x77F0;
constexpr float kTrialSum = 16 * 32512.0f * 32512.0f;
constexpr size_t kTrialElements = 4096;

// Describes a call on views of two buffers, and returns the view of its result.
using Trial = std::function<View(Pass&, const nested::Base& operands, const nested::Base& results)>;

void RequireRuntime(aclError status) {
  if (status == ACL_SUCCESS) return;
  throw Failure(ACLNN_ERR_RUNTIME_ERROR, "a trial product failed with status " +
                                             std::to_string(status) + "; run `ms-cast-v3 doctor`");
}

std::shared_ptr<void> OnDevice(size_t bytes) {
  void* address = nullptr;
  RequireRuntime(aclrtMalloc(&address, std::max<size_t>(bytes, 1), ACL_MEM_MALLOC_HUGE_FIRST));
  return {address, aclrtFree};
}

bool RunTrial(aclrtContext context, const Trial& trial) {
  RequireRuntime(aclrtSetCurrentContext(context));
  const std::vector<uint16_t> bits(kTrialElements, kOperandBits);
  std::vector<float> sums(kTrialElements);
  const size_t in_bytes = kTrialElements * sizeof bits[0],
               out_bytes = kTrialElements * sizeof sums[0];
  const auto operands = OnDevice(in_bytes), results = OnDevice(out_bytes);
  RequireRuntime(
      aclrtMemcpy(operands.get(), in_bytes, bits.data(), in_bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  Pass pass;
  const int64_t count = trial(pass, {nullptr, operands.get()}, {nullptr, results.get()}).Count();
  const auto workspace = OnDevice(pass.Finish());
  aclrtStream stream = nullptr;
  RequireRuntime(aclrtCreateStream(&stream));
  const std::shared_ptr<void> destroyer(stream, aclrtDestroyStream);
  pass.Launch(workspace.get(), stream);
  RequireRuntime(aclrtSynchronizeStream(stream));
  RequireRuntime(
      aclrtMemcpy(sums.data(), out_bytes, results.get(), out_bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  return std::count(sums.begin(), sums.begin() + count, kTrialSum) == count;
}

// The trial has a thread of its own, because CANN keeps the caller's pools and cache key by thread.
bool Passes(const Trial& trial) {
  aclrtContext context = nullptr;
  RequireRuntime(aclrtGetCurrentContext(&context));
  return std::async(std::launch::async, RunTrial, context, trial).get();
}

Trial OfMatrices(const Dims& dims) {
  return [dims](Pass& pass, const nested::Base& operands, const nested::Base& results) {
    const View operand = View::Dense(dims, ACL_FLOAT16, ACL_FORMAT_ND, operands);
    const View sums = View::Dense(dims, ACL_FLOAT, ACL_FORMAT_ND, results);
    pass.Call(Cann("aclnnMatmul"), operand, operand.Transposed(), sums, kMayNarrow);
    return sums;
  };
}

View OfFilters(Pass& pass, const nested::Base& operands, const nested::Base& results) {
  const View dw = View::Dense({16, 16, 3, 3}, ACL_FLOAT, ACL_FORMAT_NCHW, results);
  const View x = View::Dense({1, 16, 6, 6}, ACL_FLOAT16, ACL_FORMAT_NCHW, operands);
  const View dy = View::Dense({1, 16, 4, 4}, ACL_FLOAT16, ACL_FORMAT_NCHW, operands);
  ConvolveInCann(pass, {{1, 1}, {0, 0}, {1, 1}}, kWeight, {x, dw, dy});
  return dw;
}

}  // namespace

void RequireFloat32Sums() {
  // CANN has one kernel for a matrix, and another for a batch.
  static const bool gives = Passes(OfMatrices({16, 16})) && Passes(OfMatrices({2, 16, 16}));
  if (gives) return;
  throw Failure(ACLNN_ERR_INNER,
                "this CANN's aclnnMatmul does not give a float32 result from float16 operands, so "
                "products cannot have bfloat16's range; install CANN 8.5 or later, or use float16 "
                "weights from `ms-cast-v3 convert`, and send us the output of `ms-cast-v3 report`");
}

bool GivesFloat32WeightGradient() {
  static const bool gives = Passes(OfFilters);
  return gives;
}

}  // namespace ms_cast_v3::product
