#include "arguments.h"

#include <algorithm>
#include <memory>

namespace ms_cast_v3::nested {
namespace {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

template <typename Values, typename Array>
Argument ValuesOf(const Array* array) {
  if (array == nullptr) return ArgumentOf(nullptr);
  return Values(array->GetData(), array->GetData() + array->Size());
}

template <typename T>
uint64_t WordOf(T value) {
  uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

// CANN's convolutions take a dense tensor's shape from its storage. An axis of length 1 may have
// any stride, but CANN would take 0 for a broadcast.
aclTensor* Create(const View& view, const Locate& locate) {
  const bool plain = view.IsDense() && !view.IsBlocked();
  const Dims strides = plain ? view.Reshaped(view.dims).strides : view.strides;
  const Dims& storage = plain && view.offset == 0 ? view.dims : view.storage;
  return aclCreateTensor(view.dims.data(), view.Rank(), view.type, strides.data(), view.offset,
                         view.format, storage.data(), storage.size(), locate(view.base));
}

uint64_t Lower(const Argument& argument, const Locate& locate) {
  const Overloaded cases{
      [](auto number) { return WordOf(number); },
      [](const std::string& text) { return WordOf(text.c_str()); },
      [](Scalar scalar) { return WordOf(aclCreateScalar(scalar.bits.data(), scalar.type)); },
      [](const Dims& dims) { return WordOf(aclCreateIntArray(dims.data(), dims.size())); },
      [](const Floats& all) { return WordOf(aclCreateFloatArray(all.data(), all.size())); },
      [](const Flags& flags) {
        const auto unpacked = std::make_unique<bool[]>(flags.size());
        std::copy(flags.begin(), flags.end(), unpacked.get());
        return WordOf(aclCreateBoolArray(unpacked.get(), flags.size()));
      },
      [&](const View& view) { return WordOf(Create(view, locate)); },
      [&](const Views& views) {
        std::vector<const aclTensor*> tensors;
        for (const View& view : views) tensors.push_back(Create(view, locate));
        return WordOf(aclCreateTensorList(tensors.data(), tensors.size()));
      }};
  return std::visit(cases, argument);
}

void Destroy(const Argument& argument, uint64_t word) {
  const auto destroy = [word](auto* function) {
    reinterpret_cast<aclnnStatus (*)(const void*)>(function)(reinterpret_cast<const void*>(word));
  };
  if (std::holds_alternative<Scalar>(argument)) destroy(aclDestroyScalar);
  if (std::holds_alternative<Dims>(argument)) destroy(aclDestroyIntArray);
  if (std::holds_alternative<Floats>(argument)) destroy(aclDestroyFloatArray);
  if (std::holds_alternative<Flags>(argument)) destroy(aclDestroyBoolArray);
  if (std::holds_alternative<View>(argument)) destroy(aclDestroyTensor);
  if (std::holds_alternative<Views>(argument)) destroy(aclDestroyTensorList);  // and its tensors
}

struct KeyWriter {
  template <typename T>
  void operator()(const T& number) {
    key.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  template <typename T>
  void operator()(const std::vector<T>& items) {
    (*this)(items.size());
    for (const T& item : items) (*this)(item);
  }
  void operator()(const std::string& text) { key.append(text.c_str(), text.size() + 1); }
  void operator()(const Scalar& scalar) { Write(scalar.type, scalar.bits); }
  void operator()(const View& view) {
    Write(view.dims, view.strides, view.offset, view.type, view.format, view.storage);
  }
  template <typename... Parts>
  void Write(const Parts&... parts) {
    ((*this)(parts), ...);
  }

  std::string key;
};

}  // namespace

Scalar Scalar::Of(const aclScalar* scalar) {
  Scalar copy(scalar->ToDouble(), static_cast<aclDataType>(scalar->GetDataType()));
  copy.bits = {};
  std::memcpy(copy.bits.data(), scalar->GetData(), aclDataTypeSize(copy.type));
  return copy;
}

Argument ArgumentOf(const aclTensor* tensor) {
  return tensor ? Argument(View::Of(tensor)) : ArgumentOf(nullptr);
}
Argument ArgumentOf(const aclTensorList* list) {
  return list ? Argument(ViewsOf(list)) : ArgumentOf(nullptr);
}
Argument ArgumentOf(const aclScalar* scalar) {
  return scalar ? Argument(Scalar::Of(scalar)) : ArgumentOf(nullptr);
}
Argument ArgumentOf(const aclIntArray* array) { return ValuesOf<Dims>(array); }
Argument ArgumentOf(const aclBoolArray* array) { return ValuesOf<Flags>(array); }
Argument ArgumentOf(const aclFloatArray* array) { return ValuesOf<Floats>(array); }
Argument ArgumentOf(const char* text) {
  return text ? Argument(std::string(text)) : ArgumentOf(nullptr);
}

void ForEachView(const Argument& argument, const std::function<void(const View&)>& visit) {
  if (const View* view = std::get_if<View>(&argument)) visit(*view);
  if (const Views* views = std::get_if<Views>(&argument)) {
    for (const View& view : *views) visit(view);
  }
}

std::string KeyOf(const Arguments& arguments) {
  KeyWriter writer;
  for (const Argument& argument : arguments) {
    writer(argument.index());
    std::visit(writer, argument);
  }
  return writer.key;
}

Lowered::Lowered(const Arguments& arguments, const Locate& locate) : arguments_(arguments) {
  for (const Argument& argument : arguments) words_.push_back(Lower(argument, locate));
}

Lowered::~Lowered() {
  for (size_t index = 0; index < words_.size(); ++index) Destroy(arguments_[index], words_[index]);
}

}  // namespace ms_cast_v3::nested
