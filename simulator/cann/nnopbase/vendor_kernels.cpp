// Launches a vendor package's operator: its OpDef, inference and tiling in the first phase, and its
// kernel on the simulated chip in the second.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "opdev/make_op_executor.h"
#include "opdev/op_log.h"
#include "opdev/tensor_view_utils.h"
#include "simulator/cann/runtime/device.h"
#include "simulator/cann/runtime/elements.h"
#include "simulator/host/launcher.h"

namespace ms_cast_v3::sim {
namespace {

struct VendorOperator {
  ops::OpDef definition;
  Kernel kernel;
};

struct Refusal {
  aclnnStatus status;
  std::string reason;
};

std::string Setting(const std::string& folder, const std::string& key) {
  std::ifstream file(folder + "/version.info");
  for (std::string line; std::getline(file, line);) {
    if (line.rfind(key + "=", 0) == 0) return line.substr(key.size() + 1);
  }
  return "";
}

// CANN takes a path that holds "built-in" for one of its own, and passes over a package whose
// compiler lies outside the runtime's range (metadef: opp_so_manager.cc, plugin_manager.cc).
bool IsPassedOver(const std::string& package) {
  if (package.find("built-in") != std::string::npos) return true;
  const char* home = std::getenv("ASCEND_HOME_PATH");
  const std::string range =
      Setting(std::string(home == nullptr ? "" : home) + "/compiler", "required_opp_abi_version");
  const std::string built = Setting(package, "custom_opp_compiler_version");
  double oldest = 0, newest = 0;
  if (built.empty() || std::sscanf(range.c_str(), "\">=%lf, <=%lf", &oldest, &newest) != 2) {
    return false;
  }
  return std::atof(built.c_str()) < oldest || std::atof(built.c_str()) > newest;
}

// Like CANN, reads the search path once, and lets the first package with an op type keep it.
std::map<std::string, VendorOperator> LoadOperators() {
  std::map<std::string, VendorOperator> operators;
  const char* variable = std::getenv("ASCEND_CUSTOM_OPP_PATH");
  std::istringstream search_path(variable == nullptr ? "" : variable);
  for (std::string package; std::getline(search_path, package, ':');) {
    if (IsPassedOver(package)) continue;
    const std::string root = package + "/op_impl/ai_core/tbe/";
    // Named apart from liboptiling.so, so that packages built for the real CANN are passed over.
    void* library = dlopen((root + "op_tiling/libsimulated_host.so").c_str(), RTLD_NOW);
    if (library == nullptr) continue;
    std::vector<ops::OpDef> definitions;
    reinterpret_cast<void (*)(decltype(&definitions))>(dlsym(library, "ListOperators"))(
        &definitions);
    for (const ops::OpDef& definition : definitions) {
      const std::string path =
          root + "kernel/" + ThisChip().soc + "/" + definition.GetOpType() + ".so";
      if (dlopen(path.c_str(), RTLD_NOW) == nullptr) continue;
      operators.emplace(definition.GetOpType(), VendorOperator{definition, Kernel(path)});
    }
  }
  return operators;
}

VendorOperator& Find(const std::string& op_type) {
  static auto& operators = *new auto(LoadOperators());
  const auto found = operators.find(op_type);
  if (found == operators.end() ||
      found->second.definition.AICore().GetAICoreConfigs().count(ThisChip().soc) == 0) {
    throw Refusal{ACLNN_ERR_INNER_FIND_KERNEL_ERROR,
                  "no package has binaries for " + std::string(ThisChip().soc)};
  }
  return found->second;
}

// A kernel gets an address and the storage shape. CANN would launch any other tensor all the same.
std::vector<Tensor> Describe(const std::vector<const aclTensor*>& tensors) {
  std::vector<Tensor> described;
  for (const aclTensor* tensor : tensors) {
    const op::Shape& shape = tensor->GetViewShape();
    if (!op::IsContiguous(tensor) || tensor->GetStorageShape() != shape ||
        tensor->GetOriginalShape() != shape || tensor->GetStorageFormat() != ge::FORMAT_ND) {
      throw Violation("a tensor is not dense and in ND format");
    }
    if (tensor->IsEmpty()) throw Violation("a kernel was launched for an empty tensor");
    described.push_back({tensor->GetData(), DimsOf(shape), tensor->GetDataType()});
  }
  return described;
}

bool HasType(const std::vector<ops::OpParamDef>& declared, const std::vector<Tensor>& tensors,
             size_t combination) {
  return std::equal(declared.begin(), declared.end(), tensors.begin(), tensors.end(),
                    [combination](const ops::OpParamDef& param, const Tensor& tensor) {
                      return param.GetDataTypes().at(combination) == tensor.dtype;
                    });
}

void CheckRegistration(const ops::OpDef& definition, const Call& call) {
  if (definition.GetAttrs().size() != call.attributes.size()) {
    throw Violation("the attributes are not those of the OpDef");
  }
  for (size_t i = 0; i < definition.GetInputs().at(0).GetDataTypes().size(); ++i) {
    if (HasType(definition.GetInputs(), call.inputs, i) &&
        HasType(definition.GetOutputs(), call.outputs, i)) {
      return;
    }
  }
  throw Refusal{ACLNN_ERR_INNER_FIND_KERNEL_ERROR, "the OpDef does not list these types"};
}

// Only CANN's graph compiler runs inference. Running it here proves that it agrees with each call.
void CheckInference(const ops::OpDef& definition, const Call& call) {
  gert::Node node{definition.GetOpType(), {}, {}, call.attributes};
  for (const Tensor& input : call.inputs) node.inputs.emplace_back(input.shape, input.dtype);
  node.outputs.resize(call.outputs.size());
  gert::InferShapeContext shapes(&node);
  gert::InferDataTypeContext types(&node);
  if (definition.GetInferShape()(&shapes) != ge::GRAPH_SUCCESS ||
      definition.GetInferDataType()(&types) != ge::GRAPH_SUCCESS ||
      !std::equal(node.outputs.begin(), node.outputs.end(), call.outputs.begin(),
                  [](const gert::TensorSlot& inferred, const Tensor& given) {
                    return DimsOf(inferred.shape.GetOriginShape()) == given.shape &&
                           inferred.desc.GetDataType() == given.dtype;
                  })) {
    throw Violation("inference disagrees with the outputs");
  }
}

void AddLaunch(aclOpExecutor* executor, const std::string& op_type,
               const std::vector<const aclTensor*>& inputs,
               const std::vector<const aclTensor*>& outputs,
               const std::vector<gert::Attribute>& attributes) {
  VendorOperator& found = Find(op_type);
  const auto call = [=] { return Call{Describe(inputs), Describe(outputs), attributes}; };
  CheckRegistration(found.definition, call());
  CheckInference(found.definition, call());
  const Tiling tiling =
      Tile(PlatformOf(ThisChip().soc), found.definition.AICore().GetTiling(), call());
  executor->Reserve(tiling.workspace_bytes);
  std::vector<const aclTensor*> tensors = inputs;
  tensors.insert(tensors.end(), outputs.begin(), outputs.end());
  static std::atomic<uint64_t> seed;
  executor->steps.push_back(
      {op_type, tensors, [&found, call, tiling] { found.kernel.Run(call(), tiling, seed++); }});
}

}  // namespace
}  // namespace ms_cast_v3::sim

aclnnStatus op::internal::AddKernel(aclOpExecutor* executor, const char* op_type,
                                    const std::vector<const aclTensor*>& inputs,
                                    const std::vector<const aclTensor*>& outputs,
                                    const std::vector<gert::Attribute>& attributes) {
  using namespace ms_cast_v3::sim;
  try {
    AddLaunch(executor, op_type, inputs, outputs, attributes);
    return ACLNN_SUCCESS;
  } catch (const Refusal& refusal) {
    OP_LOGE(refusal.status, "%s: %s.", op_type, refusal.reason.c_str());
    return refusal.status;
  } catch (const TilingError& error) {
    OP_LOGE(ACLNN_ERR_INNER_TILING_ERROR, "%s: %s.", op_type, error.what());
    return ACLNN_ERR_INNER_TILING_ERROR;
  } catch (const Violation& violation) {
    RecordViolation(std::string(op_type) + ": " + violation.what());
    return ACLNN_ERR_INNER;
  }
}
