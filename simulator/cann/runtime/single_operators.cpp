// Stand-in for CANN's operators that compile at run time ("aclop"). It has only TensorMove, which
// MindSpore puts into graphs that change a tensor in place. Unused trailing parameters are left
// out.
#include <cstring>
#include <string>

#include "acl/acl_base.h"
#include "device.h"
#include "opdev/op_log.h"

struct aclTensorDesc {
  aclDataType type;
  size_t bytes;
};

struct aclDataBuffer {
  void* address;
};

static char placeholder;

#pragma GCC visibility push(default)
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

void* aclCreateDataBuffer(void* address, size_t) { return new aclDataBuffer{address}; }

aclError aclDestroyDataBuffer(const void* buffer) {
  delete static_cast<const aclDataBuffer*>(buffer);
  return ACL_SUCCESS;
}

aclError aclopCompileAndExecute(const char* op_type, int, const aclTensorDesc* const* input_descs,
                                const aclDataBuffer* const* inputs, int,
                                const aclTensorDesc* const*, const aclDataBuffer* const* outputs) {
  using namespace ms_cast_v3::sim;
  if (std::string(op_type) != "TensorMove" || (Is310P() && input_descs[0]->type == ACL_BF16)) {
    OP_LOGE(ACL_ERROR_INVALID_PARAM, "the simulator has no %s for this type.", op_type);
    return ACL_ERROR_INVALID_PARAM;
  }
  Trace("built-in TensorMove");
  std::memmove(outputs[0]->address, inputs[0]->address, input_descs[0]->bytes);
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
