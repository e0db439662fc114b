// The vector instructions that compute: which the chips have, and what they cost.

#include "simulator/chip/vector_instruction.h"

namespace ms_cast_v3::sim {
namespace {

bool IsShift(Operation operation) {
  return operation == Operation::kShiftLeft || operation == Operation::kShiftRight;
}

TypeSet TypesOf(Operation operation, const ChipSpec& spec) {
  if (IsShift(operation)) {
    if (!spec.shifts) return {};
    return {Type::kInt16, Type::kUint16, Type::kInt32, Type::kUint32};
  }
  switch (operation) {
    case Operation::kDiv:
    case Operation::kMulAdd:
      return kFloatTypes;
    case Operation::kAnd:
    case Operation::kOr:
      return {Type::kInt16, Type::kUint16};
    default:
      return kArithmeticTypes;
  }
}

int TurnsPerRepeat(Operation operation, Type type) {
  if (operation == Operation::kDiv) return type == Type::kHalf ? 4 : 2;
  return operation == Operation::kMulAdd ? 2 : 1;
}

// One letter a mode, in the order of Round.
constexpr char kModeLetters[] = "NRFCAZO";
constexpr const char* kModeNames[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};

void RequireConversion(const ChipSpec& spec, Type source, Type target, Round round) {
  const int mode = static_cast<int>(round);
  for (const Conversion& row : spec.conversions) {
    if (row.source != source || row.target != target) continue;
    if (std::strchr(row.modes, kModeLetters[mode])) return;
  }
  Fail("%s has no such instruction for %s to %s with CAST_%s", spec.soc, NameOf(source),
       NameOf(target), kModeNames[mode]);
}

}  // namespace

void Compute(const char* call, Operation operation, const Operand& dst, const Operand& a,
             const Source& b, const Extent& extent) {
  Core& core = StartVector(call);
  const Type type = dst.tensor.type;
  const int width = BytesOf(type);
  core.RequireType(type, TypesOf(operation, core.spec));
  if (IsShift(operation)) {
    uint32_t distance = 0;
    std::memcpy(&distance, b.scalar, width);
    RequireRange("the shift", distance, 0, 8 * width - 1);
  }
  if (!core.HasWork(extent, width)) return;

  const LaneWise instruction(core, extent, width);
  const Footprint to = instruction.Claim(dst);
  const LaneArray x = instruction.Fetch(b.scalar ? "src" : "src0", {a}, to);
  const LaneArray y = instruction.Fetch("src1", b, to);
  const LaneArray previous =
      operation == Operation::kMulAdd ? instruction.Fetch("dst", {dst}, to) : LaneArray();
  instruction.Store(to, [&](const Lanes& lanes, int64_t first, uint8_t* result) {
    lanes.Compute(operation, type, result + first * width, previous.At(first), x.At(first),
                  y.At(first));
  });
  core.ChargeVector(instruction.repeats(), TurnsPerRepeat(operation, type), to,
                    {x.from(), y.from(), previous.from()});
}

void Duplicate(const Operand& dst, const void* value, const Extent& extent) {
  Core& core = StartVector("Duplicate");
  const Type type = dst.tensor.type;
  const int width = BytesOf(type);
  core.RequireType(type, kLaneTypes);
  if (!core.HasWork(extent, width)) return;

  const LaneWise instruction(core, extent, width);
  const Footprint to = instruction.Claim(dst);
  const LaneArray values = instruction.Fetch("the scalar", {dst, value}, to);
  instruction.Store(to, [&](const Lanes& lanes, int64_t first, uint8_t* result) {
    lanes.Fill(type, result + first * width, values.At(first));
  });
  core.ChargeVector(instruction.repeats(), 1, to, {});
}

void Convert(const Local& dst, const Local& src, Round round, int64_t count) {
  Core& core = StartVector("Cast");
  const int widest = std::max(BytesOf(src.type), BytesOf(dst.type));
  const Extent extent{Extent::kCount, count};
  RequireConversion(core.spec, src.type, dst.type, round);
  if (!core.HasWork(extent, widest)) return;

  const LaneWise instruction(core, extent, widest);
  const Footprint to = instruction.Claim({dst});
  const LaneArray x = instruction.Fetch("src", {{src}}, to);
  instruction.Store(to, [&](const Lanes& lanes, int64_t first, uint8_t* result) {
    lanes.Convert(dst.type, src.type, round, result + first * BytesOf(dst.type), x.At(first));
  });
  core.ChargeVector(instruction.repeats(), 1, to, {x.from()});
}

void CompareScalar(const Local& dst, const Local& src, const void* value, Comparison comparison,
                   int64_t count) {
  Core& core = StartVector("CompareScalar", Mask::kInherited);
  const int width = BytesOf(src.type);
  const Extent extent{Extent::kCount, count};
  core.RequireType(src.type, kFloatTypes);
  if (!core.HasWork(extent, width)) return;
  if (count * width % kRepeatBytes != 0) Fail("compares only whole repeats of 256 bytes");

  const LaneWise instruction(core, extent, width);
  const Footprint to = Footprint::Dense("dst", dst, count / 8, kRepeatBytes / width / 8);
  core.ub.Claim(to);
  const LaneArray x = instruction.Fetch("src", {{src}}, to);
  const LaneArray y = instruction.Fetch("the scalar", {{src}, value}, to);
  instruction.Store(to, [&](const Lanes& lanes, int64_t first, uint8_t* result) {
    lanes.Compare(comparison, src.type, result + first / 8, x.At(first), y.At(first));
  });
  core.ChargeVector(instruction.repeats(), 1, to, {x.from()});
}

}  // namespace ms_cast_v3::sim
