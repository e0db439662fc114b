// What the operator definitions share. C++11.
#ifndef MS_CAST_V3_DEF_COMMON_H
#define MS_CAST_V3_DEF_COMMON_H

#include <vector>

#include "../op_kernel/op_table.h"
#include "register/op_def_registry.h"

namespace ms_cast_v3 {

// A required ND tensor. Position i of every tensor's `types` makes one kernel binary.
inline void DeclareTensor(ops::OpParamDef& tensor, const std::vector<DType>& types) {
  std::vector<ge::DataType> ge_types;
  for (DType type : types) ge_types.push_back(static_cast<ge::DataType>(type));
  const std::vector<ge::Format> formats(types.size(), ge::FORMAT_ND);
  tensor.ParamType(ops::REQUIRED).DataType(ge_types).Format(formats).UnknownShapeFormat(formats);
}

// Every chip of the table, with one binary for any shape and rank.
inline void DeclareChips(ops::OpAICoreDef& core) {
  ops::OpAICoreConfig config;
  config.DynamicCompileStaticFlag(true)
      .DynamicFormatFlag(false)
      .DynamicRankSupportFlag(true)
      .DynamicShapeSupportFlag(true)
      .NeedCheckSupportFlag(false)
      .PrecisionReduceFlag(false);  // or a graph compiler may run float32 as float16
#define MS_CAST_V3_ROW(name) core.AddConfig(name, config);
  MS_CAST_V3_CHIPS(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_DEF_COMMON_H
