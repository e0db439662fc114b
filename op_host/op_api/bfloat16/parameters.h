// The types in which a row declares the parameters of its entry.
#ifndef MS_CAST_V3_BFLOAT16_PARAMETERS_H
#define MS_CAST_V3_BFLOAT16_PARAMETERS_H

#include "../checks.h"
#include "../nested/pass.h"

namespace ms_cast_v3::bfloat16 {

using nested::Argument;
using nested::Arguments;
using nested::Dims;
using nested::Pass;
using nested::Scalar;
using nested::View;
using nested::Views;

// A recipe takes a View for a tensor that it reads, a Result for one that it only writes, Views,
// Scalar, Dims, Flags, Floats, std::string, or a number of the very type that CANN declares. A
// View, a Result or a Scalar that may be null is a std::optional. A null list or text is empty.
struct Result : View {};

enum class Kind : uint8_t {
  kIn,       // a tensor that is read
  kIndex,    // one that says where, and keeps its type
  kOut,      // one that is written
  kInOut,    // one that is updated
  kFloored,  // an output that rounds down, so that it stays under a bound
  kSized,    // an output whose shape depends on the data
  kIns,      // lists of the first three
  kIndices,
  kOuts,
  kScalar,   // a factor or a term, which keeps float32's precision
  kElement,  // a scalar that is compared with elements, so it rounds as they did
  kType,     // an aclDataType
  kAdds,     // a number that is not zero if the operator computes, rather than moves
  kInteger,
  kFloat,
  kDouble,
  kText,
  kIntegers,
  kFlags,
  kFloats,
};

// A parameter that the entry declares as `Declared`.
template <Kind role, typename Declared>
struct Parameter {
  static constexpr Kind kKind = role;
  using Raw = Declared;
};

// The roles in rows.inc.
using In = Parameter<Kind::kIn, const aclTensor*>;
using Index = Parameter<Kind::kIndex, const aclTensor*>;
using Out = Parameter<Kind::kOut, const aclTensor*>;
using InOut = Parameter<Kind::kInOut, const aclTensor*>;
using Floored = Parameter<Kind::kFloored, const aclTensor*>;
using Sized = Parameter<Kind::kSized, const aclTensor*>;
using Ins = Parameter<Kind::kIns, const aclTensorList*>;
using Indices = Parameter<Kind::kIndices, const aclTensorList*>;
using Outs = Parameter<Kind::kOuts, const aclTensorList*>;
using Element = Parameter<Kind::kElement, const aclScalar*>;
template <typename Integer>
using Adds = Parameter<Kind::kAdds, Integer>;

// clang-format off
template <typename T> struct Traits : Parameter<Kind::kInteger, T> { static_assert(std::is_integral_v<T>); };
template <Kind role, typename T> struct Traits<Parameter<role, T>> : Parameter<role, T> {};
template <typename T> struct Traits<std::optional<T>> : Traits<T> {};
template <> struct Traits<View> : In {};
template <> struct Traits<Result> : Out {};
template <> struct Traits<Views> : Ins {};
template <> struct Traits<Scalar> : Parameter<Kind::kScalar, const aclScalar*> {};
template <> struct Traits<aclDataType> : Parameter<Kind::kType, aclDataType> {};
template <> struct Traits<float> : Parameter<Kind::kFloat, float> {};
template <> struct Traits<double> : Parameter<Kind::kDouble, double> {};
template <> struct Traits<std::string> : Parameter<Kind::kText, const char*> {};
template <> struct Traits<Dims> : Parameter<Kind::kIntegers, const aclIntArray*> {};
template <> struct Traits<nested::Flags> : Parameter<Kind::kFlags, const aclBoolArray*> {};
template <> struct Traits<nested::Floats> : Parameter<Kind::kFloats, const aclFloatArray*> {};
// clang-format on

template <typename... Parameters>
struct List {};

template <typename T>
using RawOf = typename Traits<T>::Raw;

template <typename... Parameters>
constexpr Kind kKinds[] = {Traits<Parameters>::kKind...};

// An argument as nested::Invoker takes it.
template <typename T>
uint64_t WordOf(T value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) return static_cast<int64_t>(value);
  uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

template <typename T>
constexpr bool kIsOptional = false;
template <typename T>
constexpr bool kIsOptional<std::optional<T>> = true;

// An argument in the type that a recipe takes.
template <typename T>
T Take(const Argument& argument) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return static_cast<T>(std::get<int64_t>(argument));
  } else if constexpr (kIsOptional<T>) {
    if (std::holds_alternative<int64_t>(argument)) return std::nullopt;
    return Take<typename T::value_type>(argument);
  } else if constexpr (std::is_same_v<T, Result>) {
    return {Take<View>(argument)};
  } else {
    const T* value = std::get_if<T>(&argument);
    if constexpr (std::is_same_v<T, View> || std::is_same_v<T, Scalar>) {
      RequireNotNull(value, "a tensor or a scalar");
      return *value;
    } else {
      return value ? *value : T();
    }
  }
}

}  // namespace ms_cast_v3::bfloat16

#endif  // MS_CAST_V3_BFLOAT16_PARAMETERS_H
