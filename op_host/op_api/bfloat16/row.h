// An entry of CANN's that this library exports under CANN's own name.
//
// Frameworks look in vendor libraries first, so they find these. A row passes each call on to
// whoever would have answered it, unless bfloat16 is enabled and the row claims the call. Then the
// call becomes a recipe of other calls (see nested/pass.h).
#ifndef MS_CAST_V3_BFLOAT16_ROW_H
#define MS_CAST_V3_BFLOAT16_ROW_H

#include <mutex>

#include "../nested/pass.h"
#include "parameters.h"

namespace ms_cast_v3::bfloat16 {

// Which calls a row takes.
enum class Claim {
  kBfloat16,  // those with a bfloat16 tensor, scalar or type
  kWide,      // those, and those that read a float32 tensor, which CANN would narrow to float16
  kEvery,     // all, since the chip lacks the operator
  kCastable,  // those with a bfloat16 tensor, if CastV3 takes every tensor's type and format
};

class Row {
 public:
  using Recipe = void (*)(Pass&, const Row&, const Arguments&);

  // An option of the installer, by which the row takes calls while bfloat16 is off.
  struct Option {
    const bool* chosen;  // null unless the installer was given it
    Claim claim;
  };

  template <typename... Parameters>
  Row(const char* entry, Claim calls, Recipe steps, List<Parameters...>, Option installed = {})
      : Row(entry, calls, steps, kKinds<Parameters...>, sizeof...(Parameters),
            nested::kInvoker<RawOf<Parameters>...>, installed) {}

  static const std::vector<const Row*>& All();

  // The two phases. `words` hold the bits of the arguments.
  aclnnStatus Plan(const uint64_t* words, uint64_t* workspace_size, aclOpExecutor** executor) const;
  aclnnStatus Run(void* workspace, uint64_t size, aclOpExecutor* executor,
                  aclrtStream stream) const;

  // Whoever would have answered without us.
  nested::Entry Next() const;

  const char* const name;
  const Claim claim;
  const Kind* const kinds;
  const nested::Invoker invoker;

 private:
  Row(const char* entry, Claim calls, Recipe steps, const Kind* parameters, size_t count,
      nested::Invoker caller, Option installed);

  bool Claims(Claim calls, const uint64_t* words) const;
  Arguments Read(const uint64_t* words) const;
  void Describe(Pass& pass, const Arguments& arguments) const;
  aclnnStatus PassOn(const uint64_t* words, uint64_t* size, aclOpExecutor** executor) const;

  const Recipe recipe_;
  const size_t count_;
  const Option option_;
  mutable std::once_flag looked_up_;
  mutable nested::Entry next_ = {};
};

// Throws a Failure for a blocked format.
void RequirePlain(const View& view);

template <const Row& row, typename Parameters>
struct Phases;

template <const Row& row, typename... Parameters>
struct Phases<row, List<Parameters...>> {
  static aclnnStatus First(RawOf<Parameters>... values, uint64_t* size, aclOpExecutor** executor) {
    const uint64_t words[] = {WordOf(values)...};
    return row.Plan(words, size, executor);
  }
  static aclnnStatus Second(void* workspace, uint64_t size, aclOpExecutor* executor,
                            aclrtStream stream) {
    return row.Run(workspace, size, executor, stream);
  }
};

// Adapts a function whose parameters are the entry's to a Row::Recipe.
template <auto function>
struct Typed;

template <typename... Declared, void (*function)(Pass&, Declared...)>
struct Typed<function> {
  using Parameters = List<std::decay_t<Declared>...>;

  static void Recipe(Pass& pass, const Row&, const Arguments& arguments) {
    Spread(pass, arguments, std::index_sequence_for<Declared...>());
  }

 private:
  template <size_t... index>
  static void Spread(Pass& pass, const Arguments& arguments, std::index_sequence<index...>) {
    function(pass, Take<std::decay_t<Declared>>(arguments[index])...);
  }
};

}  // namespace ms_cast_v3::bfloat16

// An indirect function lets a template's instance bear a C name, so a row need not name its
// parameters.
#define MS_CAST_V3_EXPORT(symbol, ...)                                              \
  extern "C" __attribute__((visibility("hidden"))) void (*Resolve_##symbol())() {   \
    return reinterpret_cast<void (*)()>(&__VA_ARGS__);                              \
  }                                                                                 \
  extern "C" __attribute__((visibility("default"), ifunc("Resolve_" #symbol))) void \
  Exported_##symbol() __asm__(#symbol);

// Rows come into being before anything else in the library, so that it can list them as it loads.
#define MS_CAST_V3_DEFINE_ROW(name, claim, recipe, Parameters, ...)                            \
  static const ::ms_cast_v3::bfloat16::Row kRow##name __attribute__((init_priority(1000))) = { \
      "aclnn" #name, ::ms_cast_v3::bfloat16::Claim::claim, recipe, Parameters(), __VA_ARGS__}; \
  MS_CAST_V3_EXPORT(aclnn##name##GetWorkspaceSize,                                             \
                    ::ms_cast_v3::bfloat16::Phases<kRow##name, Parameters>::First)             \
  MS_CAST_V3_EXPORT(aclnn##name, ::ms_cast_v3::bfloat16::Phases<kRow##name, Parameters>::Second)

// Exports aclnn<name>, outside any unnamed namespace. `function` takes a Pass&, and then all of the
// first phase's parameters but the last two, in the types that parameters.h gives for a recipe.
#define MS_CAST_V3_RECIPE_ROW(name, claim, function) \
  MS_CAST_V3_OPTION_ROW(name, claim, function, {})

// The same, followed by a Row::Option.
#define MS_CAST_V3_OPTION_ROW(name, claim, function, ...)                             \
  MS_CAST_V3_DEFINE_ROW(name, claim, ::ms_cast_v3::bfloat16::Typed<function>::Recipe, \
                        ::ms_cast_v3::bfloat16::Typed<function>::Parameters, __VA_ARGS__)

#endif  // MS_CAST_V3_BFLOAT16_ROW_H
