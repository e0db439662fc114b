// The forward pass of FlashAttentionScore, which a 310P lacks, from protected products.
#ifndef MS_CAST_V3_PRODUCT_ATTENTION_H
#define MS_CAST_V3_PRODUCT_ATTENTION_H

#include "narrow.h"

namespace ms_cast_v3::product {

// As aclnnFlashAttentionScore names them.
struct Attention {
  View query, key, value;
  Optional mask;  // True leaves a key out.
  double scale;
  int64_t heads;
  std::string layout;
  View softmax_max, softmax_sum, result;
};

// The scores are computed in parts, each of at most 2^24 elements or 16 queries of one head.
void Attend(Pass& pass, Attention attention);

}  // namespace ms_cast_v3::product

#endif  // MS_CAST_V3_PRODUCT_ATTENTION_H
