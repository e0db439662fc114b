// What vector instructions compute, on dense arrays of at most Noise::kWords lanes.
//
// Floating-point lanes are widened to float, computed, and narrowed again. In between, NaN also
// stands for "unspecified": without ieee_floats, Widen turns every operand that no source covers
// into NaN, and Narrow turns every such result into garbage.
#pragma once

#include <cstring>

#include "simulator/chip/noise.h"
#include "simulator/chip/spec.h"

namespace ms_cast_v3::sim {

constexpr int kChunkLanes = Noise::kWords;

template <typename To, typename From>
inline To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// Calls visit(T()) with the unsigned type of that many bytes: 2 or 4.
template <typename Visit>
inline void WithWidth(int bytes, Visit visit) {
  if (bytes == 2) return visit(uint16_t());
  visit(uint32_t());
}

class Lanes {
 public:
  Lanes(const ChipSpec& spec, Noise& noise, int count)
      : spec_(spec), noise_(noise), count_(count) {}

  // kMulAdd also reads `previous`, the lanes that dst held.
  void Compute(Operation operation, Type type, void* dst, const void* previous, const void* a,
               const void* b) const;
  void Convert(Type target, Type source, Round round, void* dst, const void* src) const;
  void Compare(Comparison comparison, Type type, uint8_t* bits, const void* a, const void* b) const;
  // Without ieee_floats, a float that is not zero or normal may not arrive unchanged.
  void Fill(Type type, void* dst, const void* values) const;

 private:
  // From a float type, or an integer type of at most 16 bits.
  void Widen(Type type, const void* src, float* values) const;
  // To a float type. Without ieee_floats a zero gets either sign, unless `signed_zero`.
  void Narrow(Type type, Round round, const float* values, void* dst,
              bool signed_zero = false) const;
  void ComputeFloats(Operation operation, Type type, float* x, const float* y,
                     const float* addend) const;
  void PerturbLastBit(Type type, void* lanes) const;
  template <typename T>
  void ComputeIntegers(Operation operation, T* dst, const T* a, const T* b) const;
  template <typename T>
  void RoundToInteger(Round round, float* values, T* dst) const;

  const ChipSpec& spec_;
  Noise& noise_;
  const int count_;
};

}  // namespace ms_cast_v3::sim
