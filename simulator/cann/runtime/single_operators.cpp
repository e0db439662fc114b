// Stand-in for the calls that describe and run a single operator. Unused trailing parameters are
// left out.
#include "single_operators.h"

#include <dlfcn.h>

#include <memory>
#include <mutex>

#include "opdev/op_log.h"

namespace {

constexpr int kPrecisionModeOption = 0;  // ACL_PRECISION_MODE
constexpr int kDeviceMemory = 0;         // ACL_MEMTYPE_DEVICE

std::mutex precision_lock;
std::string& precision_mode = *new std::string("allow_fp32_to_fp16");

template <typename T>
aclError SetNumbers(aclopAttr* attributes, const char* name, int count, const T* values) {
  attributes->numbers[name].assign(values, values + count);
  return ACL_SUCCESS;
}

}  // namespace

#pragma GCC visibility push(default)

namespace ge {

// MindSpore asks for the operator's prototype first, and only copies it.
struct Operator {
  virtual ~Operator() = default;
  std::shared_ptr<void> implementation;
};

struct OperatorFactory {
  static bool IsExistOp(const char* op_type);
  static Operator CreateOperator(const char* name, const char* op_type);
};

// Prototypes are the same for every chip. An operator without a kernel fails when it is run.
bool OperatorFactory::IsExistOp(const char*) { return true; }

Operator OperatorFactory::CreateOperator(const char*, const char*) { return {}; }

}  // namespace ge

extern "C" {

// A handle that only needs to be other than null.
void* aclrtAllocatorCreateDesc() { return &precision_lock; }

aclError aclSetCompileopt(int option, const char* value) {
  const std::lock_guard<std::mutex> guard(precision_lock);
  if (option == kPrecisionModeOption) precision_mode = value;
  return ACL_SUCCESS;
}

aclopAttr* aclopCreateAttr() { return new aclopAttr; }
void aclopDestroyAttr(const aclopAttr* attributes) { delete attributes; }

aclError aclopSetAttrBool(aclopAttr* to, const char* name, uint8_t value) {
  return SetNumbers(to, name, 1, &value);
}
aclError aclopSetAttrInt(aclopAttr* to, const char* name, int64_t value) {
  return SetNumbers(to, name, 1, &value);
}
aclError aclopSetAttrFloat(aclopAttr* to, const char* name, float value) {
  return SetNumbers(to, name, 1, &value);
}
aclError aclopSetAttrListInt(aclopAttr* to, const char* name, int count, const int64_t* values) {
  return SetNumbers(to, name, count, values);
}
aclError aclopSetAttrListFloat(aclopAttr* to, const char* name, int count, const float* values) {
  return SetNumbers(to, name, count, values);
}
aclError aclopSetAttrString(aclopAttr* to, const char* name, const char* value) {
  to->texts[name] = value;
  return ACL_SUCCESS;
}

aclTensorDesc* aclCreateTensorDesc(aclDataType type, int rank, const int64_t* dims,
                                   aclFormat format) {
  return new aclTensorDesc{type, {dims, dims + rank}, format};
}
void aclDestroyTensorDesc(const aclTensorDesc* desc) { delete desc; }

aclError aclSetTensorPlaceMent(aclTensorDesc* desc, int memory) {
  desc->on_host = memory != kDeviceMemory;
  return ACL_SUCCESS;
}

aclDataBuffer* aclCreateDataBuffer(void* address, size_t bytes) {
  return new aclDataBuffer{address, bytes};
}
void* aclGetDataBufferAddr(const aclDataBuffer* buffer) { return buffer->address; }
aclError aclDestroyDataBuffer(const aclDataBuffer* buffer) {
  delete buffer;
  return ACL_SUCCESS;
}

aclError aclopCompileAndExecute(const char* op_type, int input_count,
                                const aclTensorDesc* const* input_descs,
                                const aclDataBuffer* const* inputs, int output_count,
                                const aclTensorDesc* const* output_descs,
                                const aclDataBuffer* const* outputs, const aclopAttr* attributes) {
  static void* const library = dlopen("libopapi.so", RTLD_NOW);
  if (library == nullptr) {
    OP_LOGE(ACL_ERROR_INVALID_PARAM, "%s needs CANN's operator library.", op_type);
    return ACL_ERROR_INVALID_PARAM;
  }
  ms_cast_v3::sim::SingleOperator call{op_type, {}, {}, attributes ? *attributes : aclopAttr{}, {}};
  for (int i = 0; i < input_count; ++i) call.inputs.push_back({*input_descs[i], *inputs[i]});
  for (int i = 0; i < output_count; ++i) call.outputs.push_back({*output_descs[i], *outputs[i]});
  {
    const std::lock_guard<std::mutex> guard(precision_lock);
    call.precision_mode = precision_mode;
  }
  void* const run = dlsym(library, "SimulatorRunSingleOperator");
  return reinterpret_cast<decltype(&SimulatorRunSingleOperator)>(run)(call);
}

aclError aclopCompileAndExecuteV2(const char* op_type, int input_count,
                                  const aclTensorDesc* const* input_descs,
                                  const aclDataBuffer* const* inputs, int output_count,
                                  const aclTensorDesc* const* output_descs,
                                  const aclDataBuffer* const* outputs,
                                  const aclopAttr* attributes) {
  return aclopCompileAndExecute(op_type, input_count, input_descs, inputs, output_count,
                                output_descs, outputs, attributes);
}
}
#pragma GCC visibility pop
