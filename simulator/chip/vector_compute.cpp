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

// The one documented way in which a repeat may read what an earlier one wrote: dst is src1, and
// stays in place.
bool Accumulates(Operation operation, const Operand& dst, const Source& b, const Extent& extent) {
  const bool listed = operation == Operation::kAdd || operation == Operation::kSub ||
                      operation == Operation::kMul || operation == Operation::kMin ||
                      operation == Operation::kMax;
  return listed && TypeSet{Type::kHalf, Type::kInt32, Type::kFloat}.Has(dst.tensor.type) &&
         extent.form == Extent::kRepeats && b.scalar == nullptr &&
         b.operand.tensor.address == dst.tensor.address &&
         b.operand.block_stride == dst.block_stride && b.operand.repeat_stride == 0 &&
         dst.repeat_stride == 0;
}

void Accumulate(Core& core, Operation operation, const Operand& dst, const Operand& a,
                const Extent& extent) {
  const int width = BytesOf(dst.tensor.type);
  const LaneWise all(core, extent, width), one(core, {extent.form, extent.lanes, 1}, width);
  const Footprint to = one.Claim(dst), from = all.Place("src0", a);
  if (extent.repeats == 1) {
    to.RequireSafeSource(from);
  } else {
    to.RequireApart(from);
  }
  const uint8_t* x = core.ub.Read(from);
  const LaneArray first = one.Fetch("src1", {dst}, to);
  one.Store(to, [&](const Lanes& lanes, int64_t, uint8_t* result) {
    for (int64_t repeat = 0; repeat < extent.repeats; ++repeat) {
      lanes.Compute(operation, dst.tensor.type, result, nullptr, x + repeat * kRepeatBytes,
                    repeat == 0 ? first.data : result);
    }
  });
  const Footprint each_time = all.Place("dst", dst);
  core.ChargeVector(extent.repeats, 1, each_time, {&from, &each_time});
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
  if (Accumulates(operation, dst, b, extent)) return Accumulate(core, operation, dst, a, extent);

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

void BlockMaxima(const Local& dst, int64_t dst_stride, const Operand& src, const Extent& extent) {
  Core& core = StartVector("BlockReduceMax");
  const int width = BytesOf(dst.type), block_lanes = kBlockBytes / width;
  core.RequireType(dst.type, kFloatTypes);
  if (!core.HasWork(extent, width)) return;
  if (extent.lanes * width != kRepeatBytes) {
    Fail("what a block without lanes gives differs between the chips, so no mask is simulated");
  }
  if (dst_stride != 1) Fail("only a dstRepStride of 1 is simulated");

  const int results = kRepeatBytes / kBlockBytes;  // Of one repeat.
  const Footprint to =
      Footprint::Dense("dst", dst, extent.repeats * results * width, results * width);
  const Footprint from = LaneWise(core, extent, width).Place("src", src);
  to.RequireApart(from);
  core.ub.Claim(to);
  const uint8_t* source = core.ub.Read(from);
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  uint8_t* column = core.ub.Temporary(kChunkLanes * width);
  for (int64_t first = 0; first < extent.repeats * results; first += kChunkLanes) {
    const int count = std::min<int64_t>(kChunkLanes, extent.repeats * results - first);
    uint8_t* most = result + first * width;
    for (int lane = 0; lane < block_lanes; ++lane) {
      for (int i = 0; i < count; ++i) {
        std::memcpy(column + i * width, source + (first + i) * kBlockBytes + lane * width, width);
      }
      Lanes(core.spec, core.noise, count)
          .Compute(Operation::kMax, dst.type, most, nullptr, column, lane == 0 ? column : most);
    }
  }
  core.ub.Write(to, result);
  core.ChargeVector(extent.repeats, dst.type == Type::kHalf ? 7 : 1, to, {&from});
}

}  // namespace ms_cast_v3::sim
