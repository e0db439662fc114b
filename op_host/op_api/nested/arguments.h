// The arguments of an entry's first phase, as values that outlive the objects that a caller made.
#ifndef MS_CAST_V3_NESTED_ARGUMENTS_H
#define MS_CAST_V3_NESTED_ARGUMENTS_H

#include <array>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>

#include "view.h"

namespace ms_cast_v3::nested {

// An aclScalar.
struct Scalar {
  template <typename T>
  Scalar(T number, aclDataType number_type) : type(number_type), value(number) {
    std::memcpy(bits.data(), &number, sizeof number);
  }
  static Scalar Of(const aclScalar* scalar);

  aclDataType type;
  double value;
  std::array<uint64_t, 2> bits = {};
};

inline Scalar Float(float value) { return {value, ACL_FLOAT}; }

// An aclBoolArray and an aclFloatArray. Dims is an aclIntArray, and Views an aclTensorList.
using Flags = std::vector<bool>;
using Floats = std::vector<float>;

// An int64_t stands for every integer, bool and enumeration, and 0 for a null pointer: x86-64 and
// AArch64 pass each of them in a 64-bit word, of which the callee reads as much as it declared.
using Argument =
    std::variant<int64_t, float, double, std::string, Scalar, Dims, Flags, Floats, View, Views>;
using Arguments = std::vector<Argument>;

Argument ArgumentOf(const aclTensor* tensor);
Argument ArgumentOf(const aclTensorList* list);
Argument ArgumentOf(const aclScalar* scalar);
Argument ArgumentOf(const aclIntArray* array);
Argument ArgumentOf(const aclBoolArray* array);
Argument ArgumentOf(const aclFloatArray* array);
Argument ArgumentOf(const char* text);
inline Argument ArgumentOf(std::nullptr_t) { return int64_t{0}; }
inline Argument ArgumentOf(const std::optional<View>& view) {
  return view ? Argument(*view) : ArgumentOf(nullptr);
}

template <typename T, typename = std::enable_if_t<!std::is_pointer_v<T>>>
Argument ArgumentOf(const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return static_cast<int64_t>(value);
  } else {
    return value;
  }
}

// Calls `visit` with each tensor of an argument.
void ForEachView(const Argument& argument, const std::function<void(const View&)>& visit);

// Everything about the arguments but their addresses.
std::string KeyOf(const Arguments& arguments);

// The address of a base's first byte.
using Locate = std::function<void*(const Base&)>;

// CANN's objects for some arguments, which live as long as this does.
class Lowered {
 public:
  Lowered(const Arguments& arguments, const Locate& locate);
  ~Lowered();
  Lowered(const Lowered&) = delete;
  Lowered& operator=(const Lowered&) = delete;

  // The bits of each argument, from the lowest byte of a word.
  const uint64_t* words() const { return words_.data(); }

 private:
  const Arguments& arguments_;
  std::vector<uint64_t> words_;
};

// Calls a first phase with Lowered's words.
using Invoker = aclnnStatus (*)(void* first, const uint64_t* words, uint64_t* workspace_size,
                                aclOpExecutor** executor);

template <typename... Words>
struct Signature {
  static aclnnStatus Invoke(void* first, const uint64_t* words, uint64_t* workspace_size,
                            aclOpExecutor** executor) {
    const auto call =
        reinterpret_cast<aclnnStatus (*)(Words..., uint64_t*, aclOpExecutor**)>(first);
    return Spread(call, words, std::index_sequence_for<Words...>(), workspace_size, executor);
  }

 private:
  template <typename Word>
  static Word Read(const uint64_t& word) {
    Word value;
    std::memcpy(&value, &word, sizeof value);
    return value;
  }

  template <typename Call, size_t... index, typename... Rest>
  static aclnnStatus Spread(Call call, const uint64_t* words, std::index_sequence<index...>,
                            Rest... rest) {
    return call(Read<Words>(words[index])..., rest...);
  }
};

// For an entry with parameters of these types. Only floats travel apart from words.
template <typename... Types>
constexpr Invoker kInvoker =
    &Signature<std::conditional_t<std::is_floating_point_v<Types>, Types, uint64_t>...>::Invoke;

}  // namespace ms_cast_v3::nested

#endif  // MS_CAST_V3_NESTED_ARGUMENTS_H
