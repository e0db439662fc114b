#include "casts.h"

#include "../../op_proto/shapes.h"
#include "checks.h"

namespace ms_cast_v3 {
namespace {

// Returns the type in which x is to be read.
const TypeInfo& CheckTensors(const aclTensor* x, int64_t src_type, int64_t dst_type,
                             const aclTensor* y) {
  RequireNotNull(x, "x");
  RequireNotNull(y, "y");
  RequireReadable(x, "x");
  RequireWritable(y, "y", x, "x");
  if (dst_type != y->GetDataType()) {
    Refuse("dstType is " + DescribeType(dst_type) + ", but y is " + DescribeType(y->GetDataType()));
  }
  if (src_type == kOwnType) return TypeOf(x);
  const TypeInfo* source = FindType(src_type);
  if (source == nullptr || !IsCarried(source->type)) {
#define MS_CAST_V3_ROW(type, name, token, carrier) \
  +", " + DescribeType(static_cast<int64_t>(DType::type))
    Refuse("srcType is " + DescribeType(src_type) +
           "; it takes -1" MS_CAST_V3_CARRIED_TYPES(MS_CAST_V3_ROW));
#undef MS_CAST_V3_ROW
  }
  const TypeInfo& carrier = InfoOf(CarrierOf(source->type));
  if (TypeOf(x).type != source->type && TypeOf(x).type != carrier.type) {
    Refuse(std::string("x is ") + TypeOf(x).name + ", but only " + carrier.name +
           " can be read as " + source->name);
  }
  return *source;
}

std::string DescribePair(const TypeInfo& source, const aclTensor* y) {
  return std::string("cast from ") + source.name + " to " + TypeOf(y).name;
}

bool CanScale(DType source, DType target) {
#define MS_CAST_V3_ROW(from, to) || (source == DType::from && target == DType::to)
  return false MS_CAST_V3_SCALED_CASTS(MS_CAST_V3_ROW);
#undef MS_CAST_V3_ROW
}

void CheckScale(const aclTensor* scale, const aclTensor* x, BlockShape block) {
  RequireReadable(scale, "scale");
  if (TypeOf(scale).kind != Kind::kFloat) {
    Refuse(std::string("scale is ") + TypeOf(scale).name + ", but must have a float type");
  }
  if (!block.IsUsed()) return RequireBroadcast(scale, "scale", x, "x");
  if (block.rows < 1 || block.columns < 1) Refuse("blockRows and blockColumns must be positive");
  if (ScaleFits(scale->GetViewShape(), x->GetViewShape(), block)) return;
  Refuse("scale has shape " + Describe(scale->GetViewShape()) + " and x " +
         Describe(x->GetViewShape()) + ", but scale's last two axes must count the blocks of " +
         std::to_string(block.rows) + " by " + std::to_string(block.columns) +
         " in x's last two, and its others must broadcast");
}

}  // namespace

void PlanCast(Plan& plan, const aclTensor* x, int64_t dst_type, const CastAttributes& options,
              const aclTensor* y) {
  const TypeInfo& source = CheckTensors(x, options.src_type, dst_type, y);
  const CastCombination* cast = FindCast(static_cast<int64_t>(source.type), dst_type);
  if (cast == nullptr) Refuse("the " + DescribePair(source, y) + " is not supported");
  if (!cast->Takes(options.round_mode)) {
    Refuse("the " + DescribePair(source, y) + " does not take roundMode " +
           std::to_string(options.round_mode) + "; it takes the default (-1), " +
           cast->ListModes());
  }
  if (x->IsEmpty()) return;
  const aclTensor* input = plan.Read(x);
  plan.Write(y, [&](const aclTensor* output) { plan.Cast(input, output, options); });
}

void PlanScaledCast(Plan& plan, const aclTensor* x, const aclTensor* scale, int64_t dst_type,
                    const ScaleAttributes& options, const aclTensor* y) {
  RequireNotNull(scale, "scale");
  const TypeInfo& source = CheckTensors(x, options.src_type, dst_type, y);
  if (!CanScale(source.type, TypeOf(y).type)) {
    Refuse("the scaled " + DescribePair(source, y) +
           " is not supported; x may be float16, bfloat16, float32, int8 or FP8, and y one of the "
           "first three");
  }
  CheckScale(scale, x, {options.block_rows, options.block_columns});
  if (x->IsEmpty()) return;
  const aclTensor* input = plan.Read(x);
  const aclTensor* factors = plan.Converted(plan.Read(scale), DType::kFloat32);
  plan.Write(y, [&](const aclTensor* output) { plan.Scale(input, factors, output, options); });
}

}  // namespace ms_cast_v3
