// One call of an operator that CANN compiles at run time ("aclop"), as the runtime hands it to the
// stand-in operator library.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "acl/acl_base.h"

struct aclTensorDesc {
  aclDataType type;
  std::vector<int64_t> dims;
  aclFormat format;
  bool on_host = false;
};

struct aclDataBuffer {
  void* address;
  size_t bytes;
};

struct aclopAttr {
  std::map<std::string, std::vector<double>> numbers;
  std::map<std::string, std::string> texts;
};

namespace ms_cast_v3::sim {

struct SingleOperator {
  struct Tensor {
    aclTensorDesc desc;
    aclDataBuffer buffer;
  };

  std::string op_type;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  aclopAttr attributes;
  std::string precision_mode;
};

}  // namespace ms_cast_v3::sim

// Defined by libopapi.so.
extern "C" __attribute__((visibility("default"))) aclError
SimulatorRunSingleOperator(const ms_cast_v3::sim::SingleOperator& call);
