// Stand-in for CANN's gert::InferShapeContext.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const Shape* GetInputShape(size_t index) const {
    return Input(index) ? &Input(index)->shape.GetOriginShape() : nullptr;
  }
  Shape* GetOutputShape(size_t index) {
    return Output(index) ? &Output(index)->shape.MutableOriginShape() : nullptr;
  }
};

}  // namespace gert
