// Pooling with bfloat16's range, which a 310P runs in float16. Tensors have their channels first.
#ifndef MS_CAST_V3_PRODUCT_POOLING_H
#define MS_CAST_V3_PRODUCT_POOLING_H

#include "windows.h"

namespace ms_cast_v3::product {

// Runs CANN's operator on float16 tensors.
using Pooler = std::function<void(const View& from, const View& to)>;

// For an average, or any gradient: each result is a sum of at most `terms` elements of one plane,
// which is the last `axes` axes. Each plane gets a unit that leaves room for that sum.
void PoolSums(Pass& pass, const View& from, const View& to, size_t axes, int64_t terms,
              const Pooler& pooler);

// The most windows of these sizes and strides that hold one element.
int64_t Overlap(const Dims& sizes, const Dims& strides);

// A maximum needs only the order of its inputs, and a unit would lose small ones beside a mask. So
// it runs on float16 patterns that are in the order of the inputs, rounded to bfloat16. Magnitudes
// under 2^-111 may count as zero.
View InOrder(Pass& pass, const View& x);
void PoolMaxima(Pass& pass, const View& from, const View& to, const Pooler& pooler);

// The gradient of a maximum over two axes, in float32, for the entry that a 310P lacks. Each
// window's goes to its first largest input.
void GradientOfMaxima(Pass& pass, const Geometry& at, const Dims& sizes, const View& x,
                      const View& dy, const View& dx);

}  // namespace ms_cast_v3::product

#endif  // MS_CAST_V3_PRODUCT_POOLING_H
