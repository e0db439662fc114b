// A call of an operator that CANN compiles at run time ("aclop"), as MindSpore makes for most of
// `mindspore.nn`. No vendor library is asked about these, so mindspore_hook.cpp brings them here.
#ifndef MS_CAST_V3_BFLOAT16_SINGLE_OPERATOR_H
#define MS_CAST_V3_BFLOAT16_SINGLE_OPERATOR_H

#include <map>

#include "row.h"

namespace ms_cast_v3::bfloat16 {

struct Attribute {
  std::vector<double> numbers;
  std::string text;
};
using Attributes = std::map<std::string, Attribute>;

struct SingleCall {
  // Launches the operator on tensors that stand for the inputs and then the outputs.
  using Launcher = std::function<void(const Views& tensors, const std::vector<void*>& addresses,
                                      aclrtStream stream)>;

  // Attributes, under CANN's names. One that is not set gives `otherwise`, or an empty list.
  double Number(const char* name, double otherwise) const;
  Dims Integers(const char* name) const;
  std::string Text(const char* name, const char* otherwise) const;

  // An input that a kernel can read: one in the host's memory is copied, which waits for the
  // stream.
  View OnDevice(Pass& pass, size_t input) const;

  // The elements of an input that is in the host's memory.
  std::vector<double> OnHost(size_t input) const;

  // Adds a step: the same operator, with the same attributes, on other dense tensors.
  void Run(Pass& pass, const Views& changed_inputs, const Views& changed_outputs) const;

  std::string type;
  Views inputs;  // Dense. One that is left out has the type ACL_DT_UNDEFINED.
  Views outputs;
  std::vector<bool> is_on_host;  // for each input
  const Attributes* attributes;  // null if they were set before the library was loaded
  Launcher launch;
};

class SingleRow {
 public:
  using Recipe = void (*)(Pass&, const SingleCall&);

  SingleRow(const char* type, Claim calls, Recipe steps);

  // Null if the operator has no row.
  static const SingleRow* Find(const char* type);

  const Claim claim;
  const Recipe recipe;
};

// Whether the call holds bfloat16, or its row claims it. `row` may be null.
bool IsOurs(const SingleCall& call, const SingleRow* row);

// Runs such a call, or throws a Failure.
void RunSingle(const SingleCall& call, const SingleRow* row, aclrtStream stream);

constexpr const char* kNoRowAdvice =
    "ms_cast_v3 has no bfloat16 form of this operator, and a 310P has none of its own; cast its "
    "inputs to float32, as in x.float(), and cast the result back";

}  // namespace ms_cast_v3::bfloat16

// The function is void(Pass&, const SingleCall&).
#define MS_CAST_V3_SINGLE_ROW(type, claim, ...)                       \
  static const ::ms_cast_v3::bfloat16::SingleRow kSingleRow##type = { \
      #type, ::ms_cast_v3::bfloat16::Claim::claim, __VA_ARGS__};

#endif  // MS_CAST_V3_BFLOAT16_SINGLE_OPERATOR_H
