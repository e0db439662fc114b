// The float32 sums of a product of narrow operands.
//
// Two float16 values have an exact product in float32, and every variant adds the products in the
// same order, so the sums have the same bits on any machine.
#include "../product_loops.h"
#include "../vector/vector.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

// Each sum is kept as eight partial ones, which fill this many vectors.
constexpr int kPartials = 8, kParts = kPartials / kLanes<float>;
// A block's partial sums and its operands fill AVX2's 16 registers.
constexpr int kMostRows = 3, kColumns = 4;

typedef float Quad __attribute__((vector_size(16)));

// The totals of four columns, whose partial sums are negated.
MS_CAST_V3_INLINE Quad Totals(const F32 (&partials)[kColumns][kParts]) {
  Quad q[kColumns];
  Unrolled<kColumns>([&](int column) {
    const char* const bytes = reinterpret_cast<const char*>(partials[column]);
    q[column] = Load<Quad>(bytes) + Load<Quad>(bytes + sizeof(Quad));
  });
  const auto lane = [&](int i) { return Quad{q[0][i], q[1][i], q[2][i], q[3][i]}; };
  return -((lane(0) + lane(1)) + (lane(2) + lane(3)));
}

template <int kRows>
__attribute__((flatten)) void SumRows(const Sums& of, size_t first_row) {
  const size_t depth = of.depth;
  const char* const left = reinterpret_cast<const char*>(of.left + first_row * depth);
  for (size_t first = 0; first < of.columns; first += kColumns) {
    const char* const right = of.right + first * depth * sizeof(uint16_t);
    F32 partials[kRows][kColumns][kParts] = {};
    for (size_t step = 0; step < depth; step += kPartials) {
      Unrolled<kParts>([&](int part) {
        const size_t k = step + part * kLanes<float>;
        F32 a[kRows];
        Unrolled<kRows>(
            [&](int row) { a[row] = Load<F32>(left + (row * depth + k) * sizeof(float)); });
        Unrolled<kColumns>([&](int column) {
          const F32 b = LoadHalf(right + (column * depth + k) * sizeof(uint16_t));
          Unrolled<kRows>([&](int row) {
            F32& partial = partials[row][column][part];
            partial = SubtractProduct(partial, a[row], b);
          });
        });
      });
    }
    Unrolled<kRows>([&](int row) {
      Store(Totals(partials[row]),
            reinterpret_cast<char*>(of.y + (first_row + row) * of.y_pitch + first));
    });
  }
}

}  // namespace

void Sum(const Sums& of) {
  size_t row = 0;
  for (; row + kMostRows <= of.rows; row += kMostRows) SumRows<kMostRows>(of, row);
  for (; row < of.rows; ++row) SumRows<1>(of, row);
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
