// LocalTensor and GlobalTensor. The members `place` and `address` are the simulator's own.
#pragma once

#include "simulator/ascendc/language.h"

namespace AscendC {

template <typename T>
class LocalTensor {
 public:
  LocalTensor() {}
  explicit LocalTensor(const sim::Local& where) : place(where) { place.type = kTypeOf<T>; }

  LocalTensor operator[](const uint32_t offset) const {
    LocalTensor rest = *this;
    rest.place.address += int64_t{offset} * sizeof(T);
    return rest;
  }

  template <typename U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(place);
  }

  uint64_t GetPhyAddr() const { return place.address; }

  T GetValue(Unnarrowed<uint32_t> index) const {
    T value;
    sim::LoadLocal(place, index, &value);
    return value;
  }

  template <typename U>
  void SetValue(Unnarrowed<uint32_t> index, const U value) const {
    const T element = static_cast<T>(value);
    sim::StoreLocal(place, index, &element);
  }

  sim::Local place{kTypeOf<T>};
};

template <typename T>
class GlobalTensor {
 public:
  // The launch knows each tensor's true bounds, and checks against those.
  void SetGlobalBuffer(__gm__ T* buffer, uint64_t /*size*/ = 0) { address = buffer; }

  GlobalTensor operator[](const uint64_t offset) const {
    GlobalTensor rest;
    rest.address = address + offset;
    return rest;
  }

  T GetValue(const uint64_t offset) const {
    T value;
    sim::LoadGlobal(HostAddress(address + offset), kTypeOf<T>, &value);
    return value;
  }

  void SetValue(const uint64_t offset, T value) {
    sim::StoreGlobal(HostAddress(address + offset), kTypeOf<T>, &value);
  }

  __gm__ T* address = nullptr;
};

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };

template <typename T, CacheLine kScope>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
  sim::FlushCache(HostAddress(tensor.address), kScope == CacheLine::ENTIRE_DATA_CACHE);
}

}  // namespace AscendC
