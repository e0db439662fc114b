// The rows of CANN's fmod, which ModV3 computes exactly.
#include "../aclnn_mod_v3.h"
#include "row.h"

// cann_names/ defines this if the installer was given the option.
extern "C" __attribute__((weak, visibility("default"))) const bool ms_cast_v3_cann_fmod_names;

namespace ms_cast_v3::bfloat16 {
namespace {

void ByTensor(Pass& pass, const View& x, const View& divisor, const Result& y) {
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnModV3Tensor), x, divisor, View(y));
}

void ByScalar(Pass& pass, const View& x, const Scalar& divisor, const Result& y) {
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnModV3Scalar), x, divisor, View(y));
}

void InPlaceByTensor(Pass& pass, const View& x, const View& divisor) {
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnInplaceModV3Tensor), x, divisor);
}

void InPlaceByScalar(Pass& pass, const View& x, const Scalar& divisor) {
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnInplaceModV3Scalar), x, divisor);
}

}  // namespace

#define MS_CAST_V3_FMOD_ROW(name, function) \
  MS_CAST_V3_OPTION_ROW(name, kBfloat16, function, {&ms_cast_v3_cann_fmod_names, Claim::kEvery})

MS_CAST_V3_FMOD_ROW(FmodTensor, ByTensor)
MS_CAST_V3_FMOD_ROW(FmodScalar, ByScalar)
MS_CAST_V3_FMOD_ROW(InplaceFmodTensor, InPlaceByTensor)
MS_CAST_V3_FMOD_ROW(InplaceFmodScalar, InPlaceByScalar)

}  // namespace ms_cast_v3::bfloat16
