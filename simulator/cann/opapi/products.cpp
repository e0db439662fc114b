// Stand-ins for CANN's built-in matrix products. Types and copies follow ops-nn's matmul_util.cpp.
#include <algorithm>

#include "cube.h"
#include "simulator/cann/runtime/counting.h"
#include "simulator/cann/runtime/device.h"
#include "simulator/chip/violation.h"

using namespace ms_cast_v3::sim;

namespace {

constexpr int64_t kFractal = 16;

__attribute__((optimize("O3"))) void AddMultiple(float* totals, float factor, const float* row,
                                                 int64_t count) {
  for (int64_t i = 0; i < count; ++i) totals[i] += factor * row[i];
}

__attribute__((optimize("O3"))) void LookUp(float* values, const float* table, const uint16_t* bits,
                                            int64_t stride, int64_t count) {
  for (int64_t i = 0; i < count; ++i) values[i] = table[bits[i * stride]];
}

// CubeOperand's values. A model's weights are float16 and many, so those go through a table.
std::vector<float> ValuesOf(In tensor, bool narrows) {
  Dims dims = DimsOf(tensor);
  if (tensor->GetDataType() != ge::DT_FLOAT16 || dims.empty() || CountOf(dims) == 0) {
    const Array values = CubeOperand(tensor, narrows);
    return {values.values.begin(), values.values.end()};
  }
  static const std::vector<float> table = [] {
    Array all(Dims{1 << 16});
    for (uint32_t i = 0; i < 1 << 16; ++i) all.values[i] = LoadElement(&i, ge::DT_FLOAT16);
    all = CubeOperand(all, false);
    return std::vector<float>(all.values.begin(), all.values.end());
  }();
  const auto& strides = tensor->GetViewStrides();
  std::vector<float> values(CountOf(dims));
  for (size_t first = 0; first < values.size(); first += dims.back()) {
    const auto* bits = static_cast<const uint16_t*>(tensor->GetData());
    for (size_t axis = dims.size(), rest = first; axis-- > 0; rest /= dims[axis]) {
      bits += rest % dims[axis] * strides[axis];
    }
    LookUp(&values[first], table.data(), bits, strides[dims.size() - 1], dims.back());
  }
  return values;
}

// As NumPy's matmul, with float32 sums.
Array MatrixProduct(In left, In right, bool narrows) {
  Dims a = DimsOf(left), b = DimsOf(right);
  if (a.size() == 1) a.insert(a.begin(), 1);
  if (b.size() == 1) b.push_back(1);
  if (a.empty() || b.empty() || a.back() != b.end()[-2]) throw Violation("the matrices do not fit");
  const int64_t rows = a.end()[-2], depth = a.back(), columns = b.back();
  const Dims batch_a(a.begin(), a.end() - 2), batch_b(b.begin(), b.end() - 2);
  Dims dims = Broadcast(batch_a, batch_b);
  const auto lefts = Sources(batch_a, dims), rights = Sources(batch_b, dims);
  dims.insert(dims.end(), {rows, columns});
  Array product(dims);
  const std::vector<float> factors = ValuesOf(left, narrows), matrices = ValuesOf(right, narrows);
  std::vector<float> totals(product.values.size());
  for (int64_t row = 0; row < static_cast<int64_t>(lefts.size()) * rows; ++row) {
    const float* factor = factors.data() + (lefts[row / rows] * rows + row % rows) * depth;
    const float* matrix = matrices.data() + rights[row / rows] * depth * columns;
    for (int64_t k = 0; k < depth; ++k) {
      AddMultiple(totals.data() + row * columns, factor[k], matrix + k * columns, columns);
    }
  }
  product.values.assign(totals.begin(), totals.end());
  return product;
}

// The kernel takes a matrix that is dense either way round.
bool NeedsNoCopy(In matrix) {
  Dims dims = DimsOf(matrix),
       strides(matrix->GetViewStrides().begin(), matrix->GetViewStrides().end());
  if (dims.size() > 1 && strides.end()[-2] == 1 && strides.back() != 1) {
    std::swap(dims.end()[-2], dims.back());
    std::swap(strides.end()[-2], strides.back());
  }
  int64_t elements = 1;
  for (size_t axis = dims.size(); axis-- > 0; elements *= dims[axis]) {
    if (dims[axis] != 1 && strides[axis] != elements) return false;
  }
  return true;
}

struct Product {
  In left, right, out;
  int8_t math;
  // out = alpha * left @ right + beta * term
  In term = nullptr;
  double beta = 0, alpha = 1;
  bool sums_batches = false;

  int64_t Depth() const { return DimsOf(left).back(); }
  bool IsDot() const { return DimsOf(left).size() == 1 && DimsOf(right).size() == 1; }

  // An outer product is a Mul of the narrowed operands, and only the plain entries ask the type of
  // `out` when the operands are float16.
  bool HasFloat16Result(bool narrows) const {
    if (ThisChip().float32_products) return narrows;
    return Depth() == 1 || !GivesFloat32Sums() || ((IsDot() || term != nullptr) && !narrows);
  }

  // On a 310P both operands are copied to NZ unless M, K and N are multiples of 16, and the result
  // is copied back unless N is. One matrix on the right makes the left one's batches into rows.
  void CountLaunches(const char* name, bool narrows) const {
    const Dims a = DimsOf(left), b = DimsOf(right);
    const int64_t elements = left->GetViewShape().GetShapeSize();
    const int64_t rows = b.size() <= 2  ? elements / std::max<int64_t>(Depth(), 1)
                         : a.size() > 1 ? a.end()[-2]
                                        : 1;
    const int64_t columns = b.size() > 1 ? b.back() : 1;
    const bool is_cube = !ThisChip().float32_products && Depth() != 1 && !IsDot();
    const bool blocked = is_cube && (narrows || (rows | Depth() | columns) % kFractal != 0);
    Launch launch{name, {}};
    for (In each : {left, right}) {
      launch.bytes.push_back(CountCopies(each, NeedsNoCopy(each), narrows, blocked));
    }
    if (term != nullptr) launch.bytes.push_back(BytesOf(term));
    launch.bytes.push_back(BytesOf(out));
    Count(launch);
    CountCopies(out, true, false, is_cube && (narrows || columns % kFractal != 0));
  }
};

Work Multiply(const char* name, const Product& product) {
  const bool narrows = NarrowsToFloat16({product.left, product.right}, product.math);
  Work work{{product.left, product.right, product.out}, [=] {
              Array y = MatrixProduct(product.left, product.right, narrows);
              if (product.HasFloat16Result(narrows)) y = AsFloat16(y);
              if (product.sums_batches) y = Sum(y, {0});
              if (product.term != nullptr) {
                if (DimsOf(product.right).size() == 1) y.dims.pop_back();
                y = y * product.alpha;
                if (product.beta != 0) y = y + Array(product.term) * product.beta;
              }
              y.StoreIn(product.out);
            }};
  if (product.term != nullptr) work.tensors.push_back(product.term);
  work.count = [=] { product.CountLaunches(name, narrows); };
  return work;
}

}  // namespace

#define PRODUCT(name)                                                                            \
  OPERATOR(name, kFloats, Multiply(#name, {left, right, out, math}), In left, In right, Out out, \
           int8_t math)

#define PRODUCT_AND_SUM(name, sums_batches, ...)                                            \
  OPERATOR(name, kFloats,                                                                   \
           Multiply(#name, {left, right, out, math, term, static_cast<double>(beta->value), \
                            static_cast<double>(alpha->value), sums_batches}),              \
           In term, In left, In right, __VA_ARGS__, Out out, int8_t math)

// Its kernel is on the vector unit, which has float32.
OPERATOR(Dot, kFloats, Computed({left, right}, {out}, OF_ARRAYS(Sum(x[0] * x[1], {0}))), In left,
         In right, Out out)

PRODUCT(Matmul)
PRODUCT(Mm)
PRODUCT(Mv)
PRODUCT(BatchMatMul)
PRODUCT_AND_SUM(Addmm, false, Scalar beta, Scalar alpha)
PRODUCT_AND_SUM(Addmv, false, Scalar alpha, Scalar beta)
PRODUCT_AND_SUM(Baddbmm, false, Scalar beta, Scalar alpha)
PRODUCT_AND_SUM(Addbmm, true, Scalar beta, Scalar alpha)

#define PRODUCT_IN_PLACE(name)                                                               \
  OPERATOR(name, kFloats,                                                                    \
           Multiply(#name, {left, right, self, math, self, static_cast<double>(beta->value), \
                            static_cast<double>(alpha->value)}),                             \
           Out self, In left, In right, Scalar beta, Scalar alpha, int8_t math)

PRODUCT_IN_PLACE(InplaceAddmm)
PRODUCT_IN_PLACE(InplaceBaddbmm)
