// The rules by which CANN's own operator serves bfloat16, in a type that a 310P has.
#ifndef MS_CAST_V3_BFLOAT16_RULES_H
#define MS_CAST_V3_BFLOAT16_RULES_H

#include "single_operator.h"

namespace ms_cast_v3::bfloat16 {

enum class Rule {
  // Compute in float32, and round once.
  kWiden,
  // The operator only moves elements, so it gets their bits as int16. Float16 would not do: from
  // 2^121 up, bfloat16 looks like its infinities and NaNs, which a 310P may change.
  kView,
  // The same integers in a wider type, for a kernel that lacks int16.
  kViewAsInt32,
  kViewAsFloat32,
};

// A view rule gives way to kWiden if the call mixes types, or adds.
void Apply(Rule rule, Pass& pass, const Row& row, const Arguments& arguments);

// `updated` has a bit for each input that the operator changes in place.
void Apply(Rule rule, Pass& pass, const SingleCall& call, uint32_t updated);

// The nearest bfloat16 to a float32, with ties to even.
uint16_t BitsOf(float value);

template <Rule rule>
void ByRule(Pass& pass, const Row& row, const Arguments& arguments) {
  Apply(rule, pass, row, arguments);
}

template <Rule rule, uint32_t updated>
void SingleByRule(Pass& pass, const SingleCall& call) {
  Apply(rule, pass, call, updated);
}

}  // namespace ms_cast_v3::bfloat16

#endif  // MS_CAST_V3_BFLOAT16_RULES_H
