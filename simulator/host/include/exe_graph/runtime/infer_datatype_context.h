// Stand-in for CANN's gert::InferDataTypeContext.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferDataTypeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  ge::DataType GetInputDataType(size_t index) const {
    return Input(index) ? Input(index)->desc.GetDataType() : ge::DT_UNDEFINED;
  }
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType type) {
    if (!Output(index)) return ge::GRAPH_FAILED;
    Output(index)->desc.SetDataType(type);
    return ge::GRAPH_SUCCESS;
  }
};

}  // namespace gert
