// Stand-ins for CANN's built-in matrix products.
#include <cmath>

#include "operators.h"
#include "simulator/cann/runtime/device.h"
#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {

Array AsFloat16(In tensor) {
  Array array(tensor);
  for (double& value : array.values) {
    uint16_t bits;
    StoreResult(value, &bits, ge::DT_FLOAT16);
    value = LoadElement(&bits, ge::DT_FLOAT16);
  }
  return array;
}

Array CubeOperand(In tensor, bool in_float16) {
  if (ThisChip().float32_products) return in_float16 ? AsFloat16(tensor) : Array(tensor);
  // Whether a 310P multiplies subnormals is not documented, so this one does not.
  return Map(AsFloat16(tensor), [](double x) { return std::fabs(x) < 0x1p-14 ? 0 : x; });
}

}  // namespace ms_cast_v3::sim

using namespace ms_cast_v3::sim;

namespace {

enum CubeMathType : int8_t { kKeepType, kAllowLowerPrecision, kUseFloat16, kUseHf32 };

// As NumPy's matmul, with float32 sums.
Array MatrixProduct(Array a, Array b) {
  if (a.dims.size() == 1) a.dims.insert(a.dims.begin(), 1);
  if (b.dims.size() == 1) b.dims.push_back(1);
  if (a.dims.empty() || b.dims.empty() || a.dims.back() != b.dims.end()[-2]) {
    throw Violation("the matrices do not fit");
  }
  const int64_t rows = a.dims.end()[-2], depth = a.dims.back(), columns = b.dims.back();
  const Dims batch_a(a.dims.begin(), a.dims.end() - 2), batch_b(b.dims.begin(), b.dims.end() - 2);
  Dims dims = Broadcast(batch_a, batch_b);
  const auto lefts = Sources(batch_a, dims), rights = Sources(batch_b, dims);
  dims.insert(dims.end(), {rows, columns});
  Array product(dims);
  double* result = product.values.data();
  for (size_t matrix = 0; matrix < lefts.size(); ++matrix) {
    const double* left = a.values.data() + lefts[matrix] * rows * depth;
    const double* right = b.values.data() + rights[matrix] * depth * columns;
    for (int64_t row = 0; row < rows; ++row, left += depth) {
      for (int64_t column = 0; column < columns; ++column) {
        float total = 0;
        for (int64_t k = 0; k < depth; ++k) total += left[k] * right[k * columns + column];
        *result++ = total;
      }
    }
  }
  return product;
}

// out = alpha * left @ right + beta * term. Without float32 products CANN narrows the operands, if
// the caller allows it; the result keeps the output's type.
Work Multiply(In left, In right, In out, int8_t math, In term = nullptr, double beta = 0,
              double alpha = 1) {
  if (math < kKeepType || math > kUseHf32) throw Unsupported{"cubeMathType must be 0 to 3"};
  const bool float32 = left->GetDataType() == ge::DT_FLOAT || right->GetDataType() == ge::DT_FLOAT;
  if (float32 && !ThisChip().float32_products && (math == kKeepType || math == kUseHf32)) {
    throw Unsupported{"this chip has no float32 product; change cubeMathType or the types"};
  }
  const bool in_float16 = float32 && math == kUseFloat16;
  return {{left, right, out, term ? term : out}, [=] {
            Array y = MatrixProduct(CubeOperand(left, in_float16), CubeOperand(right, in_float16));
            if (term != nullptr) y = y * alpha + Array(term) * beta;
            y.StoreIn(out);
            if (in_float16 && ThisChip().float32_products) AsFloat16(out).StoreIn(out);
          }};
}

}  // namespace

#define PRODUCT(name) \
  OPERATOR(name, kFloats, Multiply(left, right, out, math), In left, In right, Out out, int8_t math)

#define PRODUCT_AND_SUM(name)                                                                \
  OPERATOR(name, kFloats, Multiply(left, right, out, math, term, beta->value, alpha->value), \
           In term, In left, In right, Scalar beta, Scalar alpha, Out out, int8_t math)

PRODUCT(Matmul)
PRODUCT(Mm)
PRODUCT(BatchMatMul)
PRODUCT_AND_SUM(Addmm)
PRODUCT_AND_SUM(Baddbmm)
