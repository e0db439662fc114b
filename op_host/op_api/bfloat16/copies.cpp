// The rows that cast, copy and fill. They need no help from CANN's operator of the same name.
#include "rules.h"

// cann_names/ defines this if the installer was given the option.
extern "C" __attribute__((weak, visibility("default"))) const bool ms_cast_v3_cann_cast_names;

namespace ms_cast_v3::bfloat16 {
namespace {

constexpr uint16_t kOneBits = 0x3F80;

// Whether this could be x[1:] = x[:-1], where the kernel would overwrite elements before reading
// them. A graph plans without addresses, so the layouts must settle it.
bool MayShiftInPlace(const View& from, const View& to) {
  return from.type == to.type && from.offset != to.offset &&
         nested::CountOf(from.storage) == nested::CountOf(to.storage);
}

void Copy(Pass& pass, const Result& to, const View& from) {
  const View source = from.BroadcastTo(to.dims).Labelled(ACL_FORMAT_ND);
  if (to.Count() == 0) return;
  if (to.Compact().dims != to.dims)
    Refuse("the elements of a tensor that is written must not overlap");
  const bool is_strided = !source.IsDense() || !to.IsDense();
  if (is_strided && source.type == to.type && source.Compact().dims == source.dims) {
    // One launch, where CastV3 would add its own to CANN's.
    return pass.Call(nested::Cann("aclnnInplaceCopy"), to.As(ACL_INT16).Labelled(ACL_FORMAT_ND),
                     source.As(ACL_INT16));
  }
  if (!MayShiftInPlace(source, to)) return pass.Cast(source, to);
  const View saved = pass.TemporaryLike(source, source.type);
  pass.Cast(source, saved);
  pass.Cast(saved, to);
}

void Cast(Pass& pass, const View& x, aclDataType type, const Result& y) {
  if (type != y.type) {
    Refuse("dtype is " + DescribeType(type) + ", but out is " + DescribeType(y.type));
  }
  if (x.dims != y.dims) Refuse("out must have the shape of self");
  Copy(pass, y, x);
}

void Expand(Pass& pass, const View& x, const Dims&, const Result& y) { Copy(pass, y, x); }

// A 310P fills no 16-bit integers, so this fills int32 with two elements in each.
void FillBits(Pass& pass, const View& y, uint16_t bits) {
  if (y.Count() == 0) return;
  const bool is_pairs = y.IsDense() && y.Count() % 2 == 0 && y.offset % 2 == 0;
  View pairs = is_pairs ? View::Dense({y.Count() / 2}, ACL_INT32, ACL_FORMAT_ND, y.base)
                        : pass.Temporary({1}, ACL_INT32);
  if (is_pairs) pairs.storage[0] += pairs.offset = y.offset / 2;
  const auto pair = static_cast<int32_t>(uint32_t{bits} << 16 | bits);
  pass.Call(nested::Cann("aclnnInplaceFillScalar"), pairs, Scalar(pair, ACL_INT32));
  if (!is_pairs) pass.Cast(View::Dense({}, ACL_BF16, ACL_FORMAT_ND, pairs.base), y);
}

void Zeros(Pass& pass, const Result& y) { FillBits(pass, y, 0); }

void Ones(Pass& pass, const Result& y) { FillBits(pass, y, kOneBits); }

void FillWithScalar(Pass& pass, const Result& y, const Scalar& value) {
  if (y.type == ACL_BF16) return FillBits(pass, y, BitsOf(value.value));
  pass.Call(nested::Cann("aclnnInplaceFillScalar"), View(y), nested::Float(value.value));
}

void FillWithTensor(Pass& pass, const Result& y, const View& value) {
  if (value.Count() != 1) Refuse("the value must have one element");
  pass.Cast(value.Reshaped({}), y);
}

void SingleCast(Pass& pass, const SingleCall& call) {
  const View& y = call.outputs.at(0);
  pass.Cast(call.OnDevice(pass, 0).Reshaped(y.dims), y);
}

void SingleFill(Pass& pass, const SingleCall& call) {
  const View& value = call.inputs.at(1);
  if (call.is_on_host[1] && value.type == ACL_BF16) {
    return FillBits(pass, call.outputs.at(0), *static_cast<const uint16_t*>(value.base.address));
  }
  FillWithTensor(pass, {call.outputs.at(0)}, call.OnDevice(pass, 1));
}

void SingleZeros(Pass& pass, const SingleCall& call) { Zeros(pass, {call.outputs.at(0)}); }

void SingleOnes(Pass& pass, const SingleCall& call) { Ones(pass, {call.outputs.at(0)}); }

}  // namespace

MS_CAST_V3_OPTION_ROW(Cast, kBfloat16, Cast, {&ms_cast_v3_cann_cast_names, Claim::kCastable})
MS_CAST_V3_OPTION_ROW(InplaceCopy, kBfloat16, Copy, {&ms_cast_v3_cann_cast_names, Claim::kCastable})
MS_CAST_V3_RECIPE_ROW(Expand, kBfloat16, Expand)
MS_CAST_V3_RECIPE_ROW(InplaceZero, kBfloat16, Zeros)
MS_CAST_V3_RECIPE_ROW(InplaceOne, kBfloat16, Ones)
MS_CAST_V3_RECIPE_ROW(InplaceFillScalar, kBfloat16, FillWithScalar)
MS_CAST_V3_RECIPE_ROW(InplaceFillTensor, kBfloat16, FillWithTensor)
MS_CAST_V3_SINGLE_ROW(Cast, kBfloat16, SingleCast)
MS_CAST_V3_SINGLE_ROW(Fill, kBfloat16, SingleFill)
MS_CAST_V3_SINGLE_ROW(ZerosLike, kBfloat16, SingleZeros)
MS_CAST_V3_SINGLE_ROW(OnesLike, kBfloat16, SingleOnes)

}  // namespace ms_cast_v3::bfloat16
