// Shape and type inference for the operators. C++11.
#ifndef MS_CAST_V3_INFERENCE_H
#define MS_CAST_V3_INFERENCE_H

#include "register/op_def_registry.h"

namespace ms_cast_v3 {

// The output has the first input's shape, unknown dimensions and unknown rank included.
ge::graphStatus InferShapeOfFirstInput(gert::InferShapeContext* context);

// y has the type that dst_type names. Fails if CastV3 lacks the pair.
ge::graphStatus InferCastV3Type(gert::InferDataTypeContext* context);

// y has the type that dst_type names. Fails if ScaledCast lacks that combination of tensors.
ge::graphStatus InferScaledCastType(gert::InferDataTypeContext* context);

// y has x1's type. Fails if x2's differs: promotion is the caller's work.
ge::graphStatus InferModV3Type(gert::InferDataTypeContext* context);

// y has x's three axes, the last two padded, and there is a unit for each line.
ge::graphStatus InferNarrowOperandShapes(gert::InferShapeContext* context);

// y is float16 and the units are int32. Fails if NarrowOperand lacks x's type.
ge::graphStatus InferNarrowOperandTypes(gert::InferDataTypeContext* context);

// y has the product's batches, with the rows and columns that the attributes give.
ge::graphStatus InferWidenProductShape(gert::InferShapeContext* context);

// y has the type that dst_type names. Fails if WidenProduct lacks the pair.
ge::graphStatus InferWidenProductType(gert::InferDataTypeContext* context);

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_INFERENCE_H
