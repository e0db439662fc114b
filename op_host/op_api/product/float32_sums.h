// Whether CANN gives float32 sums of float16 operands. Its source says so, but no page promises it,
// and a card that disagreed would saturate in silence. So each is tried once in a process.
#ifndef MS_CAST_V3_PRODUCT_FLOAT32_SUMS_H
#define MS_CAST_V3_PRODUCT_FLOAT32_SUMS_H

namespace ms_cast_v3::product {

// Throws a Failure unless aclnnMatmul gives them.
void RequireFloat32Sums();

// Whether aclnnConvolutionBackward gives them for a weight without groups.
bool GivesFloat32WeightGradient();

}  // namespace ms_cast_v3::product

#endif  // MS_CAST_V3_PRODUCT_FLOAT32_SUMS_H
