#include "row.h"

#include <dlfcn.h>

#include <algorithm>

#include "../entry.h"
#include "../nested/token.h"
#include "earlier_plans.h"
#include "opdev/format_utils.h"
#include "switch.h"

namespace ms_cast_v3::bfloat16 {
namespace {

// Never destroyed: MindSpore plans operators from its own exit handlers.
std::vector<const Row*>& Rows() {
  static auto& rows = *new std::vector<const Row*>;
  return rows;
}

template <typename T>
T Unpacked(uint64_t word) {
  T value;
  std::memcpy(&value, &word, sizeof value);
  return value;
}

bool IsTensor(Kind kind) { return kind <= Kind::kSized; }
bool IsList(Kind kind) { return Kind::kIns <= kind && kind <= Kind::kOuts; }
bool IsScalar(Kind kind) { return kind == Kind::kScalar || kind == Kind::kElement; }

// What a row's claim depends on. Most calls go no further, so nothing is copied.
struct Survey {
  void Add(Kind kind, uint64_t word) {
    if (kind == Kind::kType) bfloat16 |= Unpacked<aclDataType>(word) == ACL_BF16;
    if (word == 0) {
      castable &= !IsTensor(kind);
    } else if (IsScalar(kind)) {
      bfloat16 |= Unpacked<const aclScalar*>(word)->GetDataType() == op::DataType::DT_BF16;
    } else if (IsTensor(kind)) {
      const auto* tensor = Unpacked<const aclTensor*>(word);
      bfloat16 |= tensor->GetDataType() == op::DataType::DT_BF16;
      reads_float32 |= tensor->GetDataType() == op::DataType::DT_FLOAT && kind != Kind::kOut;
      castable &= FindType(tensor->GetDataType()) != nullptr &&
                  !op::IsPrivateFormat(tensor->GetStorageFormat());
    } else if (IsList(kind)) {
      const aclTensorList& list = *Unpacked<const aclTensorList*>(word);
      for (uint64_t index = 0; index < list.Size(); ++index) Add(Kind::kIn, WordOf(list[index]));
    }
  }

  bool bfloat16 = false;
  bool reads_float32 = false;
  bool castable = true;
};

Argument ArgumentFrom(Kind kind, uint64_t word) {
  using nested::ArgumentOf;
  if (IsTensor(kind)) return ArgumentOf(Unpacked<const aclTensor*>(word));
  if (IsList(kind)) return ArgumentOf(Unpacked<const aclTensorList*>(word));
  if (IsScalar(kind)) return ArgumentOf(Unpacked<const aclScalar*>(word));
  switch (kind) {
    case Kind::kFloat:
      return Unpacked<float>(word);
    case Kind::kDouble:
      return Unpacked<double>(word);
    case Kind::kText:
      return ArgumentOf(Unpacked<const char*>(word));
    case Kind::kIntegers:
      return ArgumentOf(Unpacked<const aclIntArray*>(word));
    case Kind::kFlags:
      return ArgumentOf(Unpacked<const aclBoolArray*>(word));
    case Kind::kFloats:
      return ArgumentOf(Unpacked<const aclFloatArray*>(word));
    default:
      return Unpacked<int64_t>(word);
  }
}

aclnnStatus ReportAbsence(const char* name) {
  return Guarded(name, [name] {
    throw Failure(ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND, nested::DescribeAbsence(name));
  });
}

}  // namespace

void RequirePlain(const View& view) {
  if (!view.IsBlocked()) return;
  Refuse("a tensor has the blocked format " + std::to_string(view.format) +
         ", which ms_cast_v3 cannot widen or scale; keep the tensor in ND format, or in float16");
}

Row::Row(const char* entry, Claim calls, Recipe steps, const Kind* parameters, size_t count,
         nested::Invoker caller, Option installed)
    : name(entry),
      claim(calls),
      kinds(parameters),
      invoker(caller),
      recipe_(steps),
      count_(count),
      option_(installed) {
  Rows().push_back(this);
}

const std::vector<const Row*>& Row::All() { return Rows(); }

nested::Entry Row::Next() const {
  std::call_once(looked_up_, [this] { next_ = nested::Next(name); });
  return next_;
}

bool Row::Claims(Claim calls, const uint64_t* words) const {
  if (calls == Claim::kEvery) return true;
  Survey survey;
  for (size_t index = 0; index < count_; ++index) survey.Add(kinds[index], words[index]);
  if (calls == Claim::kCastable) return survey.bfloat16 && survey.castable;
  return survey.bfloat16 || (calls == Claim::kWide && survey.reads_float32);
}

Arguments Row::Read(const uint64_t* words) const {
  Arguments arguments;
  for (size_t index = 0; index < count_; ++index) {
    arguments.push_back(ArgumentFrom(kinds[index], words[index]));
  }
  return arguments;
}

void Row::Describe(Pass& pass, const Arguments& arguments) const {
  for (const Argument& argument : arguments) nested::ForEachView(argument, RequirePlain);
  recipe_(pass, *this, arguments);
}

aclnnStatus Row::Plan(const uint64_t* words, uint64_t* size, aclOpExecutor** executor) const {
  if (const aclnnStatus status = IsEnabled() ? 0 : Guarded(name, RequireEnabledIfAsked)) {
    return status;
  }
  const bool is_ours =
      (IsEnabled() && Claims(claim, words)) || (option_.chosen && Claims(option_.claim, words));
  if (!is_ours) return PassOn(words, size, executor);
  Arguments arguments;
  if (const aclnnStatus status = Guarded(name, [&] { arguments = Read(words); })) return status;
  const bool is_sized = claim != Claim::kBfloat16 && earlier_plans::WasSized(*this, arguments);
  return nested::PlanRecipe(
      name, size, executor, [&](Pass& pass) { Describe(pass, arguments); },
      is_sized ? nested::Memory::kSpare : nested::Memory::kWorkspace);
}

aclnnStatus Row::PassOn(const uint64_t* words, uint64_t* size, aclOpExecutor** executor) const {
  const nested::Entry next = Next();
  if (!next) return ReportAbsence(name);
  const aclnnStatus status = invoker(next.first, words, size, executor);
  // What CANN does with bfloat16, if it does anything, is as good as a recipe.
  if (status != ACLNN_SUCCESS || claim == Claim::kBfloat16) return status;
  return Guarded(name, [&] {
    earlier_plans::Forget(*executor);
    if (Claims(claim, words)) earlier_plans::Remember(*executor, *this, Read(words));
  });
}

aclnnStatus Row::Run(void* workspace, uint64_t size, aclOpExecutor* executor,
                     aclrtStream stream) const {
  if (claim != Claim::kBfloat16 && IsEnabled() && !nested::IsToken(executor)) {
    if (const auto arguments = earlier_plans::Find(executor, *this)) {
      const nested::Recipe recipe = [&](Pass& pass) { Describe(pass, *arguments); };
      return Guarded(name, [&] { nested::RunNow(recipe, stream); });
    }
  }
  return nested::RunRecipe(workspace, size, executor, stream, Next().second);
}

}  // namespace ms_cast_v3::bfloat16

// A framework asks this before it looks in CANN's cache, where a hit would skip the first phase.
// The cache may hold a float32 product from before bfloat16 was enabled.
extern "C" __attribute__((visibility("default"))) bool CanUsePTACache(const char* entry) {
  using namespace ms_cast_v3::bfloat16;
  static const auto cann = reinterpret_cast<bool (*)(const char*)>(dlsym(RTLD_NEXT, __func__));
  const auto may_be_stale = [entry](const Row* row) {
    return row->claim != Claim::kBfloat16 && std::strcmp(row->name, entry) == 0;
  };
  if (IsEnabled() && std::any_of(Row::All().begin(), Row::All().end(), may_be_stale)) return false;
  return cann != nullptr && cann(entry);
}
