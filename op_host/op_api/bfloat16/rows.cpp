// The rows that follow a rule. rows.inc is generated from ms_cast_v3/_bfloat16/.
#include "rules.h"

#define ROW(name, rule, ...)                    \
  using ParametersOf##name = List<__VA_ARGS__>; \
  MS_CAST_V3_DEFINE_ROW(name, kBfloat16, ByRule<Rule::rule>, ParametersOf##name, {})
#define SINGLE(type, rule, updated) \
  MS_CAST_V3_SINGLE_ROW(type, kBfloat16, SingleByRule<Rule::rule, updated>)

namespace ms_cast_v3::bfloat16 {

#include "rows.inc"

}  // namespace ms_cast_v3::bfloat16

#undef ROW
#undef SINGLE
