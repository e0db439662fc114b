// How MindSpore calls a protected product, on the CPU and on Ascend: with nothing but tensors.
// It asks a hook for the shape of a single result, in which -1 is a length that is not yet known.
#ifndef MS_CAST_V3_OP_PROTO_PRODUCT_CALL_H
#define MS_CAST_V3_OP_PROTO_PRODUCT_CALL_H

#include <cstdint>
#include <vector>

namespace ms_cast_v3 {

// Options travel as the shape of an empty tensor, after its first axis.
struct ProductOptions {
  static constexpr int kRank = 5;

  explicit ProductOptions(const int64_t* shape)
      : transpose_a(shape[1]), transpose_b(shape[2]), is_narrow(shape[3]), columns(shape[4]) {}

  bool transpose_a, transpose_b, is_narrow;
  int64_t columns;  // of a narrow b, without its padding
};

constexpr int64_t kRankNotKnown = -2;

// For the inputs (a, b, b_units, bias, options).
inline std::vector<int64_t> ProductShape(const int* ranks, int64_t* const* shapes) {
  if (ranks[0] < 2 || ranks[1] < 2 || ranks[2] < 1) return {kRankNotKnown};
  const ProductOptions how(shapes[4]);
  std::vector<int64_t> y(shapes[0], shapes[0] + ranks[0]);
  y.end()[-2] = y.end()[how.transpose_a ? -1 : -2];
  const int64_t narrow = how.transpose_b ? shapes[2][ranks[2] - 1] : how.columns;
  y.back() = how.is_narrow ? narrow : shapes[1][ranks[1] - (how.transpose_b ? 2 : 1)];
  return y;
}

// For the inputs (values, units, options), of which the last has the shape [0, columns].
inline std::vector<int64_t> WidenedShape(const int* ranks, int64_t* const* shapes) {
  std::vector<int64_t> y(shapes[1], shapes[1] + ranks[1]);
  if (y.empty() || y[0] != kRankNotKnown) y.push_back(shapes[2][1]);
  return y;
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_OP_PROTO_PRODUCT_CALL_H
