#include "inference.h"

#include <algorithm>
#include <iterator>

#include "type_queries.h"

namespace ms_cast_v3 {
namespace {

bool HasCastBinary(int64_t src, int64_t dst) {
#define MS_CAST_V3_ROW(from, to, modes) {DType::from, DType::to, modes},
  static const CastCombination kRows[] = {MS_CAST_V3_CAST_BINARIES(MS_CAST_V3_ROW)};
#undef MS_CAST_V3_ROW
  return std::any_of(std::begin(kRows), std::end(kRows),
                     [=](const CastCombination& row) { return row.Is(src, dst); });
}

bool HasScaledCastBinary(int64_t x, int64_t scale, int64_t y) {
#define MS_CAST_V3_ROW(a, b, c)                                                         \
  if (x == static_cast<int64_t>(DType::a) && scale == static_cast<int64_t>(DType::b) && \
      y == static_cast<int64_t>(DType::c)) {                                            \
    return true;                                                                        \
  }
  MS_CAST_V3_SCALED_CAST_BINARIES(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
  return false;
}

// The first attribute of both casts; -1, which is no type, if it is missing.
int64_t DstType(gert::InferDataTypeContext* context) {
  const gert::RuntimeAttrs* attributes = context->GetAttrs();
  const int64_t* dst_type = attributes == nullptr ? nullptr : attributes->GetInt(0);
  return dst_type == nullptr ? -1 : *dst_type;
}

}  // namespace

ge::graphStatus InferShapeOfFirstInput(gert::InferShapeContext* context) {
  const gert::Shape* input = context->GetInputShape(0);
  gert::Shape* output = context->GetOutputShape(0);
  if (input == nullptr || output == nullptr) return ge::GRAPH_FAILED;
  *output = *input;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferCastV3Type(gert::InferDataTypeContext* context) {
  const int64_t dst_type = DstType(context);
  if (!HasCastBinary(context->GetInputDataType(0), dst_type)) return ge::GRAPH_FAILED;
  return context->SetOutputDataType(0, static_cast<ge::DataType>(dst_type));
}

ge::graphStatus InferScaledCastType(gert::InferDataTypeContext* context) {
  const int64_t dst_type = DstType(context);
  if (!HasScaledCastBinary(context->GetInputDataType(0), context->GetInputDataType(1), dst_type)) {
    return ge::GRAPH_FAILED;
  }
  return context->SetOutputDataType(0, static_cast<ge::DataType>(dst_type));
}

ge::graphStatus InferModV3Type(gert::InferDataTypeContext* context) {
  const ge::DataType type = context->GetInputDataType(0);
  if (type != context->GetInputDataType(1)) return ge::GRAPH_FAILED;
  return context->SetOutputDataType(0, type);
}

}  // namespace ms_cast_v3
