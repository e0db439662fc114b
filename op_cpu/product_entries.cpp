// The CPU's entries for a protected product, which take the same tensors as those in
// op_host/op_api/product/. Exported MindIR files hold these names: never change one.
//
// ms_cast_v3/_ops/product.py checks the shapes, but a graph may learn them only as it runs.
#include <memory>
#include <stdexcept>
#include <vector>

#include "../op_proto/product_call.h"
#include "mindspore_call.h"
#include "parallel.h"
#include "product_loops.h"

namespace ms_cast_v3 {
namespace {

constexpr int kFloat32 = static_cast<int>(DType::kFloat32);
constexpr int kFloat16 = static_cast<int>(DType::kFloat16);
constexpr int kInt32 = static_cast<int>(DType::kInt32);
constexpr int64_t kPadTo = 16;
constexpr int32_t kZero = 0, kLeastUnit = -1024;
// A task's rows of the right operand stay in the second-level cache for all its rows of the left.
constexpr int64_t kStripBytes = 128 << 10, kBandRows = 96;

using Shape = std::vector<int64_t>;

int64_t Padded(int64_t length) { return (length + kPadTo - 1) / kPadTo * kPadTo; }

void Require(const char* error) {
  if (error != nullptr) throw std::invalid_argument(error);
}

// A tensor with its leading axes merged into one, or a temporary.
struct Block {
  Block(const Shape& sides, int of_type) : shape(sides), type(of_type) {
    owned.reset(new char[CountOf(array()) * FindType(type)->bytes], std::default_delete<char[]>());
    data = owned.get();
  }

  Block(const Tensors& tensors, int index, int kept_axes) : type(tensors.types[index]) {
    const Array& given = tensors.arrays[index];
    if (given.rank < kept_axes) Require("a tensor has too few axes");
    shape.assign(given.shape + given.rank - kept_axes, given.shape + given.rank);
    shape.insert(shape.begin(), CountOf(Dense(nullptr, given.shape, given.rank - kept_axes)));
    data = static_cast<char*>(given.data);
  }

  Array array() const { return Dense(data, shape.data(), shape.size()); }

  Shape shape;
  int type;
  char* data = nullptr;
  std::shared_ptr<char> owned;
};

struct Narrow {
  Block values, units;
};

// Temporaries for the narrow copy of `x`.
Narrow Spare(const Block& x, bool by_columns) {
  return {{{x.shape[0], Padded(x.shape[1]), Padded(x.shape[2])}, kFloat16},
          {{x.shape[0], x.shape[by_columns ? 2 : 1]}, kInt32}};
}

// Values and then units, as two tensors of the call.
Narrow NarrowAt(const Tensors& tensors, int index) {
  const Narrow narrow{{tensors, index, 2}, {tensors, index + 1, 1}};
  if (narrow.values.type != kFloat16 || narrow.units.type != kInt32) {
    Require("a narrow operand is float16 values and int32 units");
  }
  return narrow;
}

Array OrZero(const Block* block) { return block ? block->array() : Dense(&kZero, nullptr, 0); }

const Narrow& Fill(const Narrow& into, const Block& x, const Block* shifts, bool by_columns) {
  const Array all[] = {x.array(), OrZero(shifts), Dense(&kLeastUnit, nullptr, 0),
                       into.values.array(), into.units.array()};
  Require(ms_cast_v3_narrow(all, all + 1, all + 2, all + 3, all + 4, x.type, by_columns, kPadTo));
  return into;
}

void Widen(const Block& x, const Block& rows, const Block* columns, const Block* bias,
           const Block& y) {
  const Array all[] = {x.array(), rows.array(), OrZero(columns), OrZero(bias), y.array()};
  Require(ms_cast_v3_widen(all, all + 1, all + 2, all + 3, all + 4, x.type, y.type));
}

// The first `count` rows of each matrix, or its first columns as rows.
Block Lines(const Block& x, bool by_columns, int64_t count, int type) {
  const Block y({x.shape[0], count, x.shape[by_columns ? 1 : 2]}, type);
  const int64_t bytes = FindType(x.type)->bytes, pitch = x.shape[2] * bytes;
  const int64_t strides[] = {x.shape[1] * pitch, by_columns ? bytes : pitch,
                             by_columns ? pitch : bytes};
  const Array from{x.data, 3, y.shape.data(), strides}, to = y.array();
  Require(ms_cast_v3_cast_array(&from, nullptr, &to, x.type, type,
                                static_cast<int>(Rounding::kDefault), 0));
  return y;
}

// The sums of each row of `left`, which is float32, times each row of `right`.
Block SumsOf(const Block& left, const Block& right) {
  const int64_t rows = left.shape[1], columns = right.shape[1], depth = left.shape[2];
  const Block y({left.shape[0], rows, columns}, kFloat32);
  const int64_t strip = Padded(1 + std::min(columns, kStripBytes / (2 * depth + 1)));
  const size_t strips = DivideUp(columns, strip), bands = DivideUp(rows, kBandRows);
  const size_t traffic = DivideUp(std::min(rows, kBandRows), 3) * strip * depth * 2;
  ParallelForTasks(y.shape[0] * bands * strips, traffic, [&](size_t begin, size_t end) {
    for (size_t task = begin; task < end; ++task) {
      const int64_t batch = task / strips / bands;
      const int64_t row = task / strips % bands * kBandRows, column = task % strips * strip;
      MS_CAST_V3_DISPATCH(Sum)(
          {reinterpret_cast<float*>(left.data) + (batch * rows + row) * depth,
           right.data + (batch * columns + column) * depth * 2,
           reinterpret_cast<float*>(y.data) + (batch * rows + row) * columns + column,
           size_t(std::min(rows - row, kBandRows)), size_t(std::min(columns - column, strip)),
           size_t(depth), size_t(columns)});
    }
  });
  return y;
}

// The units of the right operand's rows move onto the left one where those rows are summed over.
void Multiply(const Block& a, const Narrow& left, bool transpose_a, const Narrow& right,
              bool transpose_b, const Block& bias, const Block& y) {
  const Shape& sides = right.values.shape;
  const int64_t depth = a.shape[transpose_a ? 1 : 2], columns = sides[transpose_b ? 1 : 2];
  if (sides[0] != a.shape[0] || sides[transpose_b ? 2 : 1] != Padded(depth) ||
      columns != Padded(y.shape[2]) || right.units.shape[1] != (transpose_b ? y.shape[2] : depth) ||
      y.shape[1] != a.shape[transpose_a ? 2 : 1]) {
    Require("the shapes of the operands and the result do not make a matrix product");
  }
  const bool has_bias = CountOf(bias.array()) != 0;
  if (has_bias && bias.type != kFloat32) Require("the bias must be float32");
  Fill(left, a, transpose_b ? nullptr : &right.units, transpose_a);
  const Block sums =
      SumsOf(Lines(left.values, transpose_a, y.shape[1], kFloat32),
             transpose_b ? right.values : Lines(right.values, true, columns, kFloat16));
  Widen(sums, left.units, transpose_b ? &right.units : nullptr, has_bias ? &bias : nullptr, y);
}

// (a, b, b_units, bias, options, y)
void RunProduct(Tensors& tensors) {
  Require(tensors.Read(6));
  if (tensors.arrays[4].rank != ProductOptions::kRank) Require("the options lack an axis");
  const ProductOptions how(tensors.arrays[4].shape);
  const Block a(tensors, 0, 2), b(tensors, 1, 2);
  const Narrow right =
      how.is_narrow ? NarrowAt(tensors, 1) : Fill(Spare(b, false), b, nullptr, false);
  Multiply(a, Spare(a, how.transpose_a), how.transpose_a, right, how.transpose_b, {tensors, 3, 1},
           {tensors, 5, 2});
}

// (x, w, bias, y, x_values, x_units, w_values, w_units)
void RunKeeping(Tensors& tensors) {
  Require(tensors.Read(8));
  Multiply({tensors, 0, 2}, NarrowAt(tensors, 4), false,
           Fill(NarrowAt(tensors, 6), {tensors, 1, 2}, nullptr, false), true, {tensors, 2, 1},
           {tensors, 3, 2});
}

// (x, values, units)
void RunNarrow(Tensors& tensors) {
  Require(tensors.Read(3));
  Fill(NarrowAt(tensors, 1), {tensors, 0, 2}, nullptr, false);
}

// (values, units, options, y)
void RunWiden(Tensors& tensors) {
  Require(tensors.Read(4));
  const Narrow x = NarrowAt(tensors, 0);
  Widen(x.values, x.units, nullptr, nullptr, {tensors, 3, 2});
}

int Run(const char* entry, void (*run)(Tensors&), Tensors tensors) {
  try {
    run(tensors);
    return 0;
  } catch (const std::exception& error) {
    return Report(entry, error.what());
  }
}

}  // namespace

#define MS_CAST_V3_ENTRY(name, run)                                                    \
  MS_CAST_V3_EXPORT int name(int count, void** data, int* ranks, int64_t** shapes,     \
                             const char** dtypes, void* /*stream*/, void* /*extra*/) { \
    return Run(#name, run, {count, data, ranks, shapes, dtypes, {}, {}});              \
  }

MS_CAST_V3_ENTRY(ProtectedProduct_default, RunProduct)
MS_CAST_V3_ENTRY(ProtectedProduct_keeping, RunKeeping)
MS_CAST_V3_ENTRY(NarrowOperand_default, RunNarrow)
MS_CAST_V3_ENTRY(WidenProduct_default, RunWiden)

// MindSpore looks a shape hook up by its C name, yet expects a std::vector from it.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif

MS_CAST_V3_EXPORT Shape ProtectedProduct_defaultInferShape(int* ranks, int64_t** shapes, void*) {
  return ProductShape(ranks, shapes);
}

MS_CAST_V3_EXPORT Shape WidenProduct_defaultInferShape(int* ranks, int64_t** shapes, void*) {
  return WidenedShape(ranks, shapes);
}

}  // namespace ms_cast_v3
