#include "inference.h"

#include <algorithm>
#include <iterator>

#include "shapes.h"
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

template <typename T, typename Context>
T AttributeOf(Context* context, size_t index, T fallback) {
  const gert::RuntimeAttrs* attributes = context->GetAttrs();
  const T* value = attributes == nullptr ? nullptr : attributes->GetAttrPointer<T>(index);
  return value == nullptr ? fallback : *value;
}

// The first attribute, where there is a dst_type; -1, which is no type, if it is missing.
int64_t DstType(gert::InferDataTypeContext* context) {
  return AttributeOf(context, 0, int64_t{-1});
}

// The first input as three axes. Returns false if it has another rank; an unknown one will be 3.
bool ReadMatrices(gert::InferShapeContext* context, gert::Shape* matrices) {
  constexpr int64_t kUnknownLength = -1, kUnknownRank = -2;
  const gert::Shape* input = context->GetInputShape(0);
  if (input == nullptr) return false;
  const bool is_unknown = input->GetDimNum() == 1 && input->GetDim(0) == kUnknownRank;
  *matrices = is_unknown ? gert::Shape({kUnknownLength, kUnknownLength, kUnknownLength}) : *input;
  return matrices->GetDimNum() == 3;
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

ge::graphStatus InferNarrowOperandShapes(gert::InferShapeContext* context) {
  gert::Shape x;
  gert::Shape *y = context->GetOutputShape(0), *units = context->GetOutputShape(1);
  const int64_t pad_to = AttributeOf(context, 1, int64_t{1});
  if (!ReadMatrices(context, &x) || y == nullptr || units == nullptr || pad_to < 1) {
    return ge::GRAPH_FAILED;
  }
  *y = PaddedMatrices(x, pad_to);
  *units = LinesOfMatrices(x, AttributeOf(context, 0, false));
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferNarrowOperandTypes(gert::InferDataTypeContext* context) {
  if (!IsNarrowed(context->GetInputDataType(0)) ||
      context->SetOutputDataType(0, ge::DT_FLOAT16) != ge::GRAPH_SUCCESS) {
    return ge::GRAPH_FAILED;
  }
  return context->SetOutputDataType(1, ge::DT_INT32);
}

ge::graphStatus InferWidenProductShape(gert::InferShapeContext* context) {
  gert::Shape product;
  gert::Shape* y = context->GetOutputShape(0);
  const int64_t rows = AttributeOf(context, 1, int64_t{-1});
  const int64_t columns = AttributeOf(context, 2, int64_t{-1});
  if (!ReadMatrices(context, &product) || y == nullptr || rows < 0 || columns < 0) {
    return ge::GRAPH_FAILED;
  }
  *y = gert::Shape({product.GetDim(0), rows, columns});
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferWidenProductType(gert::InferDataTypeContext* context) {
  const int64_t dst_type = DstType(context);
  if (!IsWidened(context->GetInputDataType(0), dst_type)) return ge::GRAPH_FAILED;
  return context->SetOutputDataType(0, static_cast<ge::DataType>(dst_type));
}

}  // namespace ms_cast_v3
