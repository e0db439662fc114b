// Stand-in for CANN's operators that compile at run time ("aclop"). It has the two that MindSpore
// itself puts into graphs: TensorMove beside a change in place, and AddN to sum gradients. Unused
// trailing parameters are left out.
#include <cstring>
#include <string>

#include "acl/acl_base.h"
#include "device.h"
#include "elements.h"
#include "opdev/op_log.h"

struct aclTensorDesc {
  aclDataType type;
  size_t bytes;
};

struct aclDataBuffer {
  char* address;
};

static char placeholder;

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

bool OperatorFactory::IsExistOp(const char* op_type) { return op_type == std::string("AddN"); }

Operator OperatorFactory::CreateOperator(const char*, const char*) { return {}; }

}  // namespace ge

extern "C" {

// Handles that only need to be other than null.
void* aclopCreateAttr() { return &placeholder; }
void* aclrtAllocatorCreateDesc() { return &placeholder; }

void* aclCreateTensorDesc(aclDataType type, int rank, const int64_t* dims, aclFormat) {
  size_t bytes = aclDataTypeSize(type);
  for (int axis = 0; axis < rank; ++axis) bytes *= dims[axis];
  return new aclTensorDesc{type, bytes};
}

void aclDestroyTensorDesc(const void* desc) { delete static_cast<const aclTensorDesc*>(desc); }

void* aclCreateDataBuffer(void* address, size_t) {
  return new aclDataBuffer{static_cast<char*>(address)};
}

aclError aclDestroyDataBuffer(const void* buffer) {
  delete static_cast<const aclDataBuffer*>(buffer);
  return ACL_SUCCESS;
}

aclError aclopCompileAndExecute(const char* op_type, int input_count,
                                const aclTensorDesc* const* input_descs,
                                const aclDataBuffer* const* inputs, int,
                                const aclTensorDesc* const*, const aclDataBuffer* const* outputs) {
  using namespace ms_cast_v3::sim;
  const std::string name = op_type;
  const auto type = static_cast<op::DataType>(input_descs[0]->type);
  if ((name != "TensorMove" && name != "AddN") || (Is310P() && type == ge::DT_BF16)) {
    OP_LOGE(ACL_ERROR_INVALID_PARAM, "the simulator has no %s for this type.", op_type);
    return ACL_ERROR_INVALID_PARAM;
  }
  Trace("built-in " + name);
  if (input_count == 1) {
    std::memmove(outputs[0]->address, inputs[0]->address, input_descs[0]->bytes);
    return ACL_SUCCESS;
  }
  for (size_t at = 0; at < input_descs[0]->bytes; at += SizeOf(type)) {
    Number sum = 0;
    for (int i = 0; i < input_count; ++i) sum += LoadElement(inputs[i]->address + at, type);
    StoreElement(sum, outputs[0]->address + at, type);
  }
  return ACL_SUCCESS;
}

aclError aclopCompileAndExecuteV2(const char* op_type, int input_count,
                                  const aclTensorDesc* const* input_descs,
                                  const aclDataBuffer* const* inputs, int output_count,
                                  const aclTensorDesc* const* output_descs,
                                  const aclDataBuffer* const* outputs) {
  return aclopCompileAndExecute(op_type, input_count, input_descs, inputs, output_count,
                                output_descs, outputs);
}
}
#pragma GCC visibility pop
