// CANN's entries that a 310P runs in float16 whatever their type, and two that it lacks.
// Each ignores cubeMathType, since no setting of it gives this chip more range.
#include "../bfloat16/row.h"
#include "attention.h"
#include "convolutions.h"
#include "matrices.h"
#include "pooling.h"

namespace ms_cast_v3::product {
namespace {

using bfloat16::Result;
using nested::Scalar;
using Maybe = std::optional<Result>;

// ---- Matrix products

void Product(Pass& pass, const View& left, const View& right, const Result& y, int8_t) {
  Matmul(pass, left, right, y);
}

void ProductAndSum(Pass& pass, const View& term, const View& left, const View& right,
                   const Scalar& beta, const Scalar& alpha, const Result& y, int8_t) {
  MultiplyAndAdd(pass, left, right, term, alpha.value, beta.value, y);
}

// This entry alone takes alpha first.
void VectorProductAndSum(Pass& pass, const View& term, const View& left, const View& right,
                         const Scalar& alpha, const Scalar& beta, const Result& y, int8_t) {
  MultiplyAndAdd(pass, left, right, term, alpha.value, beta.value, y);
}

void ProductInPlace(Pass& pass, const View& self, const View& left, const View& right,
                    const Scalar& beta, const Scalar& alpha, int8_t) {
  MultiplyAndAdd(pass, left, right, self, alpha.value, beta.value, self);
}

// CANN's entry knows these two equations. Frameworks make products of the others.
void Einsum(Pass& pass, const nested::Views& operands, const std::string& equation,
            const Result& y) {
  const auto is = [&](const char* known, size_t first, size_t second) {
    return equation == known && operands.size() == 2 && operands[0].Rank() == first &&
           operands[1].Rank() == second;
  };
  if (is("a,b->ab", 1, 1)) return Matmul(pass, operands[0].WithAxis(1), operands[1].WithAxis(0), y);
  if (!is("abcd,abced->abce", 4, 5) || y.Rank() != 4) {
    Refuse("the equation must be a,b->ab or abcd,abced->abce, and the operands must fit it");
  }
  Multiply(pass, {operands[0].WithAxis(3), false}, {operands[1], true}, {}, y.WithAxis(3));
}

// ---- Convolutions. A transposed one is an ordinary one's gradient for its input.

// One value may stand for every axis.
Dims ForEachAxis(Dims given, size_t axes) {
  if (given.size() == 1) given.resize(axes, given[0]);
  return given;
}

Geometry GeometryOf(const View& x, const Dims& strides, const Dims& pads, const Dims& dilations) {
  const size_t axes = std::max<size_t>(x.Rank(), 2) - 2;
  return {ForEachAxis(strides, axes), ForEachAxis(pads, axes), ForEachAxis(dilations, axes)};
}

void Convolution(Pass& pass, const View& x, const View& w, const Optional& bias,
                 const Dims& strides, const Dims& pads, const Dims& dilations, bool transposed,
                 const Dims&, int64_t, const Result& y, int8_t) {
  Convolve(pass, GeometryOf(x, strides, pads, dilations), transposed ? kInput : kOutput,
           transposed ? Tensors{y, w, x} : Tensors{x, w, y}, bias);
}

void ConvolutionBackward(Pass& pass, const View& dy, const View& x, const View& w, const Dims&,
                         const Dims& strides, const Dims& pads, const Dims& dilations,
                         bool transposed, const Dims&, int, const nested::Flags& wanted, int8_t,
                         const Maybe& dx, const Maybe& dw, const Maybe& db) {
  if (wanted.size() != 3 || (wanted[0] && !dx) || (wanted[1] && !dw) || (wanted[2] && !db)) {
    Refuse("outputMask must hold three flags, and each gradient that it asks for a tensor");
  }
  const Geometry geometry = GeometryOf(x, strides, pads, dilations);
  const auto tensors = [&](const View& input, const View& weight) {
    return transposed ? Tensors{dy, weight, input} : Tensors{input, weight, dy};
  };
  if (wanted[0]) Convolve(pass, geometry, transposed ? kOutput : kInput, tensors(*dx, w));
  if (wanted[1]) Convolve(pass, geometry, kWeight, tensors(x, *dw));
  if (!wanted[2]) return;
  Dims summed = {0};
  for (size_t axis = 2; axis < dy.Rank(); ++axis) summed.push_back(axis);
  const View sums = pass.Temporary(db->dims, ACL_FLOAT);
  pass.Call(Cann("aclnnReduceSum"), pass.Converted(dy, ACL_FLOAT), summed, false, ACL_FLOAT, sums);
  pass.Cast(sums, *db);
}

// Its tensors have the axes [time, batch, channel], and its weight [tap, input, output].
void TimeFirstConvolution(Pass& pass, const View& x, const View& w, const View& bias, int64_t pad,
                          const Result& y, int8_t) {
  if (x.Rank() != 3 || w.Rank() != 3 || y.Rank() != 3) Refuse("each tensor must have three axes");
  Convolve(pass, {{1}, {pad}, {1}}, kOutput,
           {x.Permuted({1, 2, 0}), w.Permuted({2, 1, 0}), y.Permuted({1, 2, 0})}, bias);
}

// ---- Pooling

int64_t WindowOf(const Dims& sizes, size_t axes) {
  return nested::CountOf(ForEachAxis(sizes, axes));
}

// No strides means the sizes.
int64_t OverlapOf(const Dims& sizes, const Dims& strides, size_t axes) {
  return Overlap(ForEachAxis(sizes, axes), ForEachAxis(strides, axes));
}

void AvgPool2d(Pass& pass, const View& x, const Dims& sizes, const Dims& strides, const Dims& pads,
               bool ceil, bool counts_pads, int64_t divisor, int8_t, const Result& y) {
  PoolSums(pass, x, y, 2, WindowOf(sizes, 2), [&](const View& from, const View& to) {
    pass.Call(Cann("aclnnAvgPool2d"), from, sizes, strides, pads, ceil, counts_pads, divisor,
              kMayNarrow, to);
  });
}

void AvgPool3d(Pass& pass, const View& x, const Dims& sizes, const Dims& strides, const Dims& pads,
               bool ceil, bool counts_pads, int64_t divisor, const Result& y) {
  PoolSums(pass, x, y, 3, WindowOf(sizes, 3), [&](const View& from, const View& to) {
    pass.Call(Cann("aclnnAvgPool3d"), from, sizes, strides, pads, ceil, counts_pads, divisor, to);
  });
}

// The forward pass's input only gives a shape, so the result stands in for it.
void AvgPool2dBackward(Pass& pass, const View& dy, const View&, const Dims& sizes,
                       const Dims& strides, const Dims& pads, bool ceil, bool counts_pads,
                       int64_t divisor, int8_t, const Result& dx) {
  PoolSums(pass, dy, dx, 2, OverlapOf(sizes, strides, 2), [&](const View& from, const View& to) {
    pass.Call(Cann("aclnnAvgPool2dBackward"), from, to, sizes, strides, pads, ceil, counts_pads,
              divisor, kMayNarrow, to);
  });
}

template <size_t axes>
void AdaptiveAvgPoolBackward(Pass& pass, const View& dy, const View&, const Result& dx) {
  int64_t windows = 1;
  for (size_t axis = 1; axis <= axes && axis <= std::min(dy.Rank(), dx.Rank()); ++axis) {
    const int64_t outputs = dy.dims.end()[-axis],
                  inputs = std::max<int64_t>(dx.dims.end()[-axis], 1);
    windows *= std::min(outputs, outputs / inputs + 2);
  }
  PoolSums(pass, dy, dx, axes, windows, [&](const View& from, const View& to) {
    pass.Call(Cann("aclnnAdaptiveAvgPool" + std::to_string(axes) + "dBackward"), from, to, to);
  });
}

// On a 310P this entry takes only float32, which it narrows.
void MaxPool2dWithMask(Pass& pass, const View& x, const Dims& sizes, const Dims& strides,
                       const Dims& pads, const Dims& dilations, bool ceil, const Result& y,
                       const Result& mask) {
  PoolMaxima(pass, x, y, [&](const View& from, const View& to) {
    const View wide = pass.Temporary(to.dims, ACL_FLOAT, to.format);
    pass.Call(Cann("aclnnMaxPool2dWithMask"), pass.Converted(from, ACL_FLOAT), sizes, strides, pads,
              dilations, ceil, wide, mask);
    pass.Cast(wide, to);
  });
}

// Only CANN knows the layout of the mask, so the winners are found again.
void MaxPool2dWithMaskBackward(Pass& pass, const View& dy, const View& x, const View&,
                               const Dims& sizes, const Dims& strides, const Dims& pads,
                               const Dims& dilations, bool, const Result& dx) {
  const Geometry at{ForEachAxis(strides.empty() ? sizes : strides, 2), ForEachAxis(pads, 2),
                    ForEachAxis(dilations, 2)};
  GradientOfMaxima(pass, at, ForEachAxis(sizes, 2), x, dy, dx);
}

// ---- Attention

void FlashAttentionScore(Pass& pass, const View& query, const View& key, const View& value,
                         const Optional& shift, const Optional&, const Optional& padding,
                         const Optional& mask, const Dims&, double scale, double keep,
                         int64_t before, int64_t after, int64_t heads, const std::string& layout,
                         int64_t, int64_t sparse_mode, const Result& softmax_max,
                         const Result& softmax_sum, const Maybe&, const Result& y) {
  const auto given = [](const Optional& tensor) { return tensor && tensor->Count() != 0; };
  const auto lacks = [](const std::string& what) {
    Refuse("a 310P has no FlashAttentionScore, and ours takes no " + what +
           "; use the model's plain attention, such as attn_implementation=\"eager\"");
  };
  if (keep != 1) lacks("dropout");
  if (given(shift) || given(padding)) lacks("real_shift or padding_mask");
  if (sparse_mode != 0 && sparse_mode != 1) lacks("sparse_mode but 0 and 1");
  // CANN heeds the band only with a mask, and then skips whole blocks outside it.
  if (given(mask) && sparse_mode == 0 && mask->Rank() >= 2 &&
      (before < mask->dims.end()[-2] - 1 || after < mask->dims.back() - 1)) {
    lacks("pre_tokens or next_tokens");
  }
  Attend(pass, {query, key, value, given(mask) ? mask : Optional(), scale, heads, layout,
                softmax_max, softmax_sum, y});
}

}  // namespace

MS_CAST_V3_RECIPE_ROW(Matmul, kWide, Product)
MS_CAST_V3_RECIPE_ROW(Mm, kWide, Product)
MS_CAST_V3_RECIPE_ROW(Mv, kWide, Product)
MS_CAST_V3_RECIPE_ROW(BatchMatMul, kWide, Product)
MS_CAST_V3_RECIPE_ROW(Addmm, kWide, ProductAndSum)
MS_CAST_V3_RECIPE_ROW(Addbmm, kWide, ProductAndSum)
MS_CAST_V3_RECIPE_ROW(Baddbmm, kWide, ProductAndSum)
MS_CAST_V3_RECIPE_ROW(Addmv, kWide, VectorProductAndSum)
MS_CAST_V3_RECIPE_ROW(InplaceAddmm, kWide, ProductInPlace)
MS_CAST_V3_RECIPE_ROW(InplaceAddbmm, kWide, ProductInPlace)
MS_CAST_V3_RECIPE_ROW(InplaceBaddbmm, kWide, ProductInPlace)
MS_CAST_V3_RECIPE_ROW(Einsum, kWide, Einsum)
MS_CAST_V3_RECIPE_ROW(Convolution, kWide, Convolution)
MS_CAST_V3_RECIPE_ROW(ConvolutionBackward, kWide, ConvolutionBackward)
MS_CAST_V3_RECIPE_ROW(ConvTbc, kWide, TimeFirstConvolution)
MS_CAST_V3_RECIPE_ROW(AvgPool2d, kWide, AvgPool2d)
MS_CAST_V3_RECIPE_ROW(AvgPool3d, kWide, AvgPool3d)
MS_CAST_V3_RECIPE_ROW(AvgPool2dBackward, kWide, AvgPool2dBackward)
MS_CAST_V3_RECIPE_ROW(AdaptiveAvgPool2dBackward, kWide, AdaptiveAvgPoolBackward<2>)
MS_CAST_V3_RECIPE_ROW(AdaptiveAvgPool3dBackward, kWide, AdaptiveAvgPoolBackward<3>)
MS_CAST_V3_RECIPE_ROW(MaxPool2dWithMask, kWide, MaxPool2dWithMask)
MS_CAST_V3_RECIPE_ROW(MaxPool2dWithMaskBackward, kEvery, MaxPool2dWithMaskBackward)
MS_CAST_V3_RECIPE_ROW(FlashAttentionScore, kEvery, FlashAttentionScore)

}  // namespace ms_cast_v3::product
