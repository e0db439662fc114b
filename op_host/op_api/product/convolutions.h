// Protected convolutions and their gradients, on tensors with channels first.
//
// A convolution relates three tensors, and any two of them give the third. Windows overlap, so a
// whole plane of a sample shares a unit, as do the taps that join two channels. As in a matrix
// product, the units along the axis that is summed over move from one operand onto the other. Each
// group has its own.
#ifndef MS_CAST_V3_PRODUCT_CONVOLUTIONS_H
#define MS_CAST_V3_PRODUCT_CONVOLUTIONS_H

#include "windows.h"

namespace ms_cast_v3::product {

enum Role : size_t { kInput, kWeight, kOutput };

// A tensor for each role.
using Tensors = std::array<View, 3>;

// Computes the wanted tensor from the other two, which are float16.
using Contract = std::function<void(const Tensors&)>;

// Fills the wanted tensor, with a bias for each channel. `contract` gives a float16 result, but a
// float32 one for a weight without groups if `float32_weight` says that it can.
void Convolve(Pass& pass, Role wanted, const Tensors& tensors, const Optional& bias,
              bool float32_weight, const Contract& contract);

// The same through CANN's aclnn entries.
void Convolve(Pass& pass, const Geometry& geometry, Role wanted, const Tensors& tensors,
              const Optional& bias = {});

// One call of those entries, unprotected.
void ConvolveInCann(Pass& pass, const Geometry& geometry, Role wanted, Tensors tensors);

}  // namespace ms_cast_v3::product

#endif  // MS_CAST_V3_PRODUCT_CONVOLUTIONS_H
