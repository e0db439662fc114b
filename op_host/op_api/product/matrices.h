// The protected matrix product: narrow both operands, take CANN's float32 sums, and widen.
//
// The right operand has a unit for each row as it is stored, whichever way it is used, so one
// narrow copy serves a layer's result and its input's gradient. Where those rows are summed over,
// their units move onto the left operand as that is narrowed.
#ifndef MS_CAST_V3_PRODUCT_MATRICES_H
#define MS_CAST_V3_PRODUCT_MATRICES_H

#include "narrow.h"

namespace ms_cast_v3::product {

struct Operand {
  // The matrices of any view, read in the direction that needs no copy.
  static Operand Of(const View& matrices);

  View stored;
  bool transposed;                  // The product takes `stored` with its last two axes swapped.
  Optional units = {};              // For a right operand that is narrow already.
  std::optional<Narrow> keep = {};  // Where the caller wants the narrow copy of a single matrix.
};

// A right operand for several products.
Operand Narrowed(Pass& pass, Operand right);

// y = left @ right + bias. Batch axes broadcast to y's. `bias` has a value for each column.
void Multiply(Pass& pass, Operand left, Operand right, const Optional& bias, const View& y);

// As NumPy's matmul: either operand may be a vector.
void Matmul(Pass& pass, View left, View right, View y);

// y = alpha * left @ right + beta * term, where `term` broadcasts. If y has fewer axes than the
// product, the batches are summed.
void MultiplyAndAdd(Pass& pass, const View& left, const View& right, const View& term, double alpha,
                    double beta, const View& y);

}  // namespace ms_cast_v3::product

#endif  // MS_CAST_V3_PRODUCT_MATRICES_H
