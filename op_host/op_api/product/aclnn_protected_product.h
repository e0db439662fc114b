// A matrix product with bfloat16's range on a chip that multiplies float16, and its two halves.
//
// A narrow operand is float16 values and an int32 unit for each line: the line is about its values
// times 2^unit. The two calls and their statuses are as in aclnn_cast_v3.h, and any tensor may be
// strided.
#ifndef MS_CAST_V3_ACLNN_PROTECTED_PRODUCT_H
#define MS_CAST_V3_ACLNN_PROTECTED_PRODUCT_H

#include "aclnn/acl_meta.h"

#pragma GCC visibility push(default)
extern "C" {

// y = a @ b + bias, with either operand's last two axes swapped first if asked. Batch axes
// broadcast. a, b and y are float32 or bfloat16. bias is null, or holds a value for each column.
//
// If bUnits is not null, b is narrow already: by rows, and padded to 16.
aclnnStatus aclnnProtectedProductGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                                  const aclTensor* bUnits, const aclTensor* bias,
                                                  bool transposeA, bool transposeB,
                                                  const aclTensor* y, uint64_t* workspaceSize,
                                                  aclOpExecutor** executor);
aclnnStatus aclnnProtectedProduct(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                  aclrtStream stream);

// Scales each line of x, a row or a column, so that its largest magnitude is just under 2^15.
//
// x is float32 or bfloat16. y is float16, with x's last two axes rounded up to padTo, which is 1 or
// 16; it may merge x's last batch axes into its rows. units has y's batch axes and one for lines.
// shifts is null, or exponents to add along each line first. least is null, or a floor for units.
aclnnStatus aclnnNarrowOperandGetWorkspaceSize(const aclTensor* x, const aclTensor* shifts,
                                               const aclTensor* least, bool byColumns,
                                               int64_t padTo, const aclTensor* y,
                                               const aclTensor* units, uint64_t* workspaceSize,
                                               aclOpExecutor** executor);
aclnnStatus aclnnNarrowOperand(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                               aclrtStream stream);

// y = product * 2^(a row's unit + a column's) + bias. The units and the bias may be null.
//
// product is float32 or float16, and may be padded. y is float32 or bfloat16, and may split the
// rows into more batch axes. bias is [columns], [rows, 1] or one value.
aclnnStatus aclnnWidenProductGetWorkspaceSize(const aclTensor* product, const aclTensor* rowUnits,
                                              const aclTensor* columnUnits, const aclTensor* bias,
                                              const aclTensor* y, uint64_t* workspaceSize,
                                              aclOpExecutor** executor);
aclnnStatus aclnnWidenProduct(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                              aclrtStream stream);
}
#pragma GCC visibility pop

#endif  // MS_CAST_V3_ACLNN_PROTECTED_PRODUCT_H
