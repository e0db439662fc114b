// Operators that CANN has only for other chips: no list of a 310P's kernels in CANN 8.1 has them.
// Those that have a stand-in for the 910B say NotOn310P beside it.
#include "missing.h"

#include "call.h"

using namespace ms_cast_v3::sim;

aclnnStatus ms_cast_v3::sim::Refuse(const char* name, bool lacking) {
  const auto fail = [&]() -> Work {
    if (lacking) RequireEveryKernel();
    NoStandIn();
  };
  return PlanBuiltIn(name, fail, nullptr, nullptr);
}

#define LACKING(name) REFUSED(name, true, )

LACKING(CrossEntropyLoss)
LACKING(CrossEntropyLossGrad)
LACKING(FlashAttentionScore)
LACKING(FlashAttentionScoreGrad)
LACKING(FlashAttentionScoreV2)
LACKING(FlashAttentionScoreGradV2)
LACKING(FlashAttentionVarLenScore)
LACKING(FlashAttentionVarLenScoreV2)
LACKING(FusedInferAttentionScoreV2)
LACKING(HardshrinkBackward)
LACKING(HardswishBackward)
LACKING(NanToNum)
LACKING(ReduceNansum)
LACKING(RepeatInterleaveGrad)
LACKING(RotaryPositionEmbedding)
LACKING(RotaryPositionEmbeddingGrad)
LACKING(SoftMarginLossBackward)
