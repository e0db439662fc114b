// NarrowOperand and WidenProduct as steps of a recipe, and arithmetic on their units.
#ifndef MS_CAST_V3_PRODUCT_NARROW_H
#define MS_CAST_V3_PRODUCT_NARROW_H

#include "../nested/pass.h"

namespace ms_cast_v3::product {

using nested::Cann;
using nested::Dims;
using nested::Pass;
using nested::View;
using Optional = std::optional<View>;

// CANN's product takes operands where they lie only if all their sides are multiples of this.
constexpr int64_t kFractal = 16;
// Narrow values stay under two to this power.
constexpr int kTop = 15;
// The unit of a line of zeros.
constexpr int32_t kLeastUnit = -1024;
// As a cubeMathType: CANN may narrow float32 operands.
constexpr int8_t kMayNarrow = 1;

constexpr int64_t RoundUp(int64_t length, int64_t to) { return (length + to - 1) / to * to; }

// The least power that two must be raised to, to reach `count`.
constexpr int BitsFor(int64_t count) { return count <= 1 ? 0 : 1 + BitsFor((count + 1) / 2); }

struct Narrow {
  View values;
  View units;
};

// `x` in a type that NarrowOperand takes.
View Wide(Pass& pass, const View& x);

// Fills `into`, whose shapes are as aclnnNarrowOperand asks.
void NarrowInto(Pass& pass, const View& x, const Optional& shifts, const Optional& least,
                bool by_columns, int64_t pad_to, const Narrow& into);

// A unit for each run of `x`: each stretch of its last axes, in the shape `grid`. The values keep
// x's shape. `least` is absent, or gives each run's unit if it is no less than the run needs.
Narrow NarrowRuns(Pass& pass, const View& x, const Dims& grid, const Optional& least = {});

// As aclnnWidenProduct, into any float type.
void Widen(Pass& pass, const View& product, const Optional& row_units, const Optional& column_units,
           const Optional& bias, const View& y);

// The reverse of NarrowRuns. A bias has a value for each run of a sample: for each channel.
void WidenRuns(Pass& pass, const Narrow& narrow, const Optional& bias, const View& y);

// For int32 units, which broadcast.
View Plus(Pass& pass, const View& a, const View& b);
View Plus(Pass& pass, const View& a, int32_t b);
View Minus(Pass& pass, const View& a, const View& b);

// The result keeps the axis.
View Largest(Pass& pass, const View& a, size_t axis);

// Fills a float tensor.
void Zero(Pass& pass, const View& y);

}  // namespace ms_cast_v3::product

#endif  // MS_CAST_V3_PRODUCT_NARROW_H
