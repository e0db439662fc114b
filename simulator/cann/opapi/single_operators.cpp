// Stand-ins for CANN's operators that compile at run time ("aclop"). MindSpore runs most of
// `mindspore.nn` on these. Each file lists its own, with the types that a 310P has.
#include <algorithm>
#include <list>

#include "call.h"
#include "simulator/cann/runtime/counting.h"
#include "simulator/cann/runtime/device.h"
#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {
namespace {

std::map<std::string, Kernel>& Kernels() {
  static auto& kernels = *new std::map<std::string, Kernel>;
  return kernels;
}

// The tensors live in `keep`.
Tensors TensorsOf(const std::vector<SingleOperator::Tensor>& given, std::list<aclTensor>& keep) {
  Tensors tensors;
  for (const auto& [desc, buffer] : given) {
    op::Shape shape;
    for (int64_t length : desc.dims) shape.AppendDim(length);
    const size_t bytes = shape.GetShapeSize() * aclDataTypeSize(desc.type);
    if (bytes > buffer.bytes) throw Violation("a tensor reaches outside its buffer");
    if (bytes > 0 && !desc.on_host && !IsDeviceMemory(buffer.address, bytes)) {
      throw Violation("a tensor is not in device memory");
    }
    const aclStorage storage{aclStorage::Owner::kCaller, buffer.address, bytes};
    tensors.push_back(&keep.emplace_back(std::make_shared<aclStorage>(storage), shape,
                                         static_cast<op::DataType>(desc.type)));
  }
  return tensors;
}

void RunKernel(const SingleOperator& given) {
  const auto found = Kernels().find(given.op_type);
  if (found == Kernels().end()) NoStandIn();
  const Kernel& kernel = found->second;
  std::list<aclTensor> keep;
  const Call call{TensorsOf(given.inputs, keep), TensorsOf(given.outputs, keep), given.attributes};
  if (kernel.in_float16 && !ThisChip().float32_products &&
      call.out.at(0)->GetDataType() == ge::DT_FLOAT &&
      given.precision_mode == "must_keep_origin_dtype") {
    throw Unsupported{"this chip has no float32 kernel; change the precision mode or the types"};
  }
  Tensors tensors = call.out;
  tensors.insert(tensors.end(), call.in.begin(), call.in.end());
  const Work work = Taking(kernel.types, {tensors, [&] { kernel.run(call); }});
  Trace(TraceLine("built-in " + given.op_type, work));
  std::rotate(tensors.begin(), tensors.begin() + call.out.size(), tensors.end());
  Count(LaunchOf(given.op_type, tensors));
  if (!OnlyCounts()) work.run();
}

}  // namespace

bool AddKernels(std::initializer_list<NamedKernel> kernels) {
  for (const auto& [name, kernel] : kernels) Kernels().emplace(name, kernel);
  return true;
}

}  // namespace ms_cast_v3::sim

aclError SimulatorRunSingleOperator(const ms_cast_v3::sim::SingleOperator& call) {
  const std::string name = "built-in " + call.op_type;
  try {
    ms_cast_v3::sim::RunKernel(call);
    return ACL_SUCCESS;
  } catch (const ms_cast_v3::sim::Unsupported& unsupported) {
    OP_LOGE(ACL_ERROR_INVALID_PARAM, "%s: %s.", name.c_str(), unsupported.reason.c_str());
  } catch (const std::exception& error) {
    ms_cast_v3::sim::RecordViolation(name + ": " + error.what());
  }
  return ACL_ERROR_INVALID_PARAM;
}
