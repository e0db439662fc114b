#include "single_operator.h"

#include <algorithm>

#include "../entry.h"
#include "acl/acl.h"

namespace ms_cast_v3::bfloat16 {
namespace {

std::map<std::string, const SingleRow*, std::less<>>& SingleRows() {
  static auto& rows = *new std::map<std::string, const SingleRow*, std::less<>>;
  return rows;
}

bool Holds(const Views& views, aclDataType type) {
  return std::any_of(views.begin(), views.end(), [type](const View& x) { return x.type == type; });
}

const Attribute* FindAttribute(const SingleCall& call, const char* name) {
  if (call.attributes == nullptr) {
    Refuse("its attributes were set before ms_cast_v3 was loaded; import ms_cast_v3 earlier");
  }
  const auto found = call.attributes->find(name);
  return found == call.attributes->end() ? nullptr : &found->second;
}

template <typename T>
std::vector<double> Elements(const View& view) {
  const T* const first = static_cast<const T*>(view.base.address);
  return {first, first + view.Count()};
}

}  // namespace

double SingleCall::Number(const char* name, double otherwise) const {
  const Attribute* const found = FindAttribute(*this, name);
  return found == nullptr || found->numbers.empty() ? otherwise : found->numbers[0];
}

Dims SingleCall::Integers(const char* name) const {
  const Attribute* const found = FindAttribute(*this, name);
  return found == nullptr ? Dims() : Dims(found->numbers.begin(), found->numbers.end());
}

std::string SingleCall::Text(const char* name, const char* otherwise) const {
  const Attribute* const found = FindAttribute(*this, name);
  return found == nullptr ? otherwise : found->text;
}

View SingleCall::OnDevice(Pass& pass, size_t input) const {
  const View& given = inputs.at(input);
  if (!is_on_host[input]) return given;
  const View copy = pass.Temporary(given.dims, given.type, given.format);
  const size_t bytes = given.Count() * aclDataTypeSize(given.type);
  if (bytes == 0) return copy;
  pass.Do({copy}, [from = given.base.address, bytes](const auto& to, aclrtStream stream) {
    // The copy is not queued, and earlier launches may still be using this memory.
    if (aclrtSynchronizeStream(stream) != ACL_SUCCESS ||
        aclrtMemcpy(to[0], bytes, from, bytes, ACL_MEMCPY_HOST_TO_DEVICE) != ACL_SUCCESS) {
      throw Failure(ACLNN_ERR_RUNTIME_ERROR, "an input cannot be copied to the device");
    }
  });
  return copy;
}

std::vector<double> SingleCall::OnHost(size_t input) const {
  const View& view = inputs.at(input);
  if (!is_on_host[input]) Refuse("input " + std::to_string(input) + " must be a constant");
  switch (view.type) {
    case ACL_INT32:
      return Elements<int32_t>(view);
    case ACL_INT64:
      return Elements<int64_t>(view);
    case ACL_FLOAT:
      return Elements<float>(view);
    case ACL_DOUBLE:
      return Elements<double>(view);
    default:
      Refuse("input " + std::to_string(input) + " cannot be a constant of " +
             DescribeType(view.type));
  }
}

void SingleCall::Run(Pass& pass, const Views& changed_inputs, const Views& changed_outputs) const {
  Views all = changed_inputs;
  all.insert(all.end(), changed_outputs.begin(), changed_outputs.end());
  const bool fits =
      changed_inputs.size() == inputs.size() && changed_outputs.size() == outputs.size();
  if (!fits || !std::all_of(all.begin(), all.end(), std::mem_fn(&View::IsDense))) {
    throw Failure(ACLNN_ERR_INNER, "its recipe must give a dense tensor for each of its own");
  }
  pass.Do(all, [all, launch = launch](const std::vector<void*>& addresses, aclrtStream stream) {
    launch(all, addresses, stream);
  });
}

SingleRow::SingleRow(const char* type, Claim calls, Recipe steps) : claim(calls), recipe(steps) {
  SingleRows().emplace(type, this);
}

const SingleRow* SingleRow::Find(const char* type) {
  const auto found = SingleRows().find(type);
  return found == SingleRows().end() ? nullptr : found->second;
}

bool IsOurs(const SingleCall& call, const SingleRow* row) {
  if (Holds(call.inputs, ACL_BF16) || Holds(call.outputs, ACL_BF16)) return true;
  if (row == nullptr) return false;
  return row->claim == Claim::kEvery ||
         (row->claim == Claim::kWide && Holds(call.inputs, ACL_FLOAT));
}

void RunSingle(const SingleCall& call, const SingleRow* row, aclrtStream stream) {
  if (row == nullptr) Refuse(kNoRowAdvice);
  std::for_each(call.inputs.begin(), call.inputs.end(), RequirePlain);
  std::for_each(call.outputs.begin(), call.outputs.end(), RequirePlain);
  nested::RunNow([&](Pass& pass) { row->recipe(pass, call); }, stream);
}

}  // namespace ms_cast_v3::bfloat16
