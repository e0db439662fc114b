// WidenProduct's arithmetic on ordinary lanes, and the search for the others.
//
// A lane is ordinary if its product is zero or normal, and if the scaled value and the bias are
// each zero or far enough from float32's ends that their sum is zero or normal too. Scaling is then
// an addition to the bits. Any other lane gets garbage here, which the scalar unit replaces.
#ifndef MS_CAST_V3_PRODUCT_WIDEN_LANES_H
#define MS_CAST_V3_PRODUCT_WIDEN_LANES_H

#include "../convert/rounding.h"
#include "../matrix/arena.h"
#include "plan.h"
#include "units.h"

namespace ms_cast_v3 {
namespace product {

constexpr int32_t kLeastAlone = kPowerOfTwo<Float32, -125>;
constexpr int32_t kLeastInSum = kPowerOfTwo<Float32, -101>;
constexpr int32_t kBeyondOrdinary = kPowerOfTwo<Float32, 126>;

// A step is what a unit adds to a float32's bits. As a float it cannot overflow.
constexpr int32_t kPoisonedUnit = 4 * kReach;  // With any other, it leaves no lane ordinary.

__aicore__ inline float StepOfUnit(int32_t unit) {
  return static_cast<float>(ReadExponent(unit, kPoisonedUnit)) * Float32::kBinade;
}

__aicore__ inline void StepsOfUnits(const Floats& steps, const Ints& units, const Ints& spare) {
  ReadExponents(As<int32_t>(steps), units, kPoisonedUnit, spare);
  CastInPlace<float>(As<int32_t>(steps));
  Mul(steps, steps, static_cast<float>(Float32::kBinade));
}

// Where the bias is not ordinary, makes the step so great that no lane is.
__aicore__ inline void PoisonByBias(const Floats& steps, const Ints& bias, const Ints& magnitude,
                                    const Ints& excess) {
  Fill(magnitude, Float32::kMagnitudeMask);
  And(magnitude, bias, magnitude);
  Clamp(excess, magnitude, kLeastInSum, kBeyondOrdinary);
  Sub(excess, excess, magnitude);
  Min(magnitude, magnitude, 1);
  Mul(excess, excess, magnitude);
  const Floats rise = CastInPlace<float>(excess);
  Mul(rise, rise, rise);
  Mul(rise, rise, static_cast<float>(kPoisonedUnit) * Float32::kBinade);
  Add(steps, steps, rise);
}

template <DType kType>
struct ChipFloat {
  using Type = float;
};
template <>
struct ChipFloat<DType::kFloat16> {
  using Type = half;
};

template <DType kSrc>
class Widener {
 public:
  __aicore__ inline void Init(Arena& arena, uint32_t lanes) {
    values_ = arena.TakeInHalf<int32_t>(1, lanes);
    spare_ = arena.TakeInHalf<int32_t>(0, lanes);
    for (Vec<int16_t>& mask : masks_) mask = arena.Take<int16_t>(lanes / kWordLanes);
    magnitude_mask_ = arena.TakeMask<int32_t>(Float32::kMagnitudeMask);
    if constexpr (kSrc == DType::kFloat16) half_mask_ = arena.TakeMask<int16_t>(kInt16Max);
  }

  // The caller puts each lane's step here, and finds its result here. Before that, both are free.
  __aicore__ inline Ints Values(uint32_t lanes) const { return Front(values_, lanes); }
  __aicore__ inline Ints Spare(uint32_t lanes) const { return Front(spare_, lanes); }

  // Returns a bit for each lane, which is set unless it is ordinary.
  __aicore__ inline Vec<int16_t> FindOthers(const Lanes<kSrc>& product, bool has_bias) const {
    using Format = FloatFormat<kSrc>;
    using Float = typename ChipFloat<kSrc>::Type;
    const uint32_t words = product.lanes / kWordLanes;
    const Vec<int16_t> other = Front(masks_[0], words), low = Front(masks_[1], words);
    const Vec<int16_t> nonzero = Front(masks_[2], words), found = Front(masks_[3], words);
    // Only floats can be compared. Converting the bits rounds them, but never across a limit to
    // the ordinary side.
    const Ints spare = Spare(product.lanes);
    const Lanes<kSrc> magnitude = Reuse<Storage<kSrc>>(spare);
    if constexpr (kSrc == DType::kFloat16) {
      AndRepeated(magnitude, product, half_mask_);
    } else {
      AndRepeated(magnitude, product, magnitude_mask_);
    }
    const Vec<Float> own_bits = CastInPlace<Float>(magnitude);
    Compare(nonzero, own_bits, AscendC::CMPMODE::GE, 1);
    Compare(low, own_bits, AscendC::CMPMODE::LT, Format::kBinade);
    Compare(other, own_bits, AscendC::CMPMODE::GE, Format::kInfinity);
    if constexpr (kSrc == DType::kFloat16) {
      AndRepeated(spare, Wide(product), magnitude_mask_);
      CastInPlace<float>(spare);
    }

    const Floats scaled_bits = As<float>(spare);
    Add(scaled_bits, scaled_bits, As<float>(Values(product.lanes)));
    Compare(found, scaled_bits, AscendC::CMPMODE::GE, kBeyondOrdinary);
    Or(other, other, found);
    Compare(found, scaled_bits, AscendC::CMPMODE::LT, has_bias ? kLeastInSum : kLeastAlone);
    Or(low, low, found);
    And(low, low, nonzero);
    Or(other, other, low);
    return other;
  }

  // Turns the steps into the scaled values.
  __aicore__ inline void Scale(const Lanes<kSrc>& product) const {
    const Ints wide = Wide(product), values = Values(product.lanes);
    CastInPlace<int32_t>(As<float>(values), AscendC::RoundMode::CAST_RINT);
    Add(values, values, wide);
    ClearWhereZero(values, wide);
  }

  // y becomes +0 where x is a zero of either sign.
  __aicore__ inline void ClearWhereZero(const Ints& y, const Ints& x) const {
    const Ints nonzero = Spare(y.lanes);
    AndRepeated(nonzero, x, magnitude_mask_);
    Min(nonzero, nonzero, 1);
    Mul(y, y, nonzero);
  }

 private:
  static constexpr uint32_t kWordLanes = 16;  // A mask's lanes in each of its words.

  template <typename Float>
  __aicore__ static inline void Compare(const Vec<int16_t>& mask, const Vec<Float>& x,
                                        AscendC::CMPMODE mode, int32_t limit) {
    AscendC::CompareScalar(As<uint8_t>(mask).tensor, x.tensor,
                           static_cast<Float>(static_cast<float>(limit)), mode, x.lanes);
    VectorBarrier();
  }

  // The product as float32, in the spare vector unless it is that already.
  __aicore__ inline Ints Wide(const Lanes<kSrc>& product) const {
    if constexpr (kSrc == DType::kFloat32) {
      return product;
    } else {
      Cast(As<float>(Spare(product.lanes)), As<half>(product));
      return Spare(product.lanes);
    }
  }

  Ints values_, spare_;
  Vec<int16_t> masks_[kWidenMasks];
  Ints magnitude_mask_;
  Vec<int16_t> half_mask_;
};

}  // namespace product
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PRODUCT_WIDEN_LANES_H
