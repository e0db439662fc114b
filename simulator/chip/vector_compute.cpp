// Arithmetic, Cast, Compare, Select and ReduceMax: which the chips have, and what they cost.
#include <cmath>

#include "simulator/chip/vector_instruction.h"

namespace ms_cast_v3::sim {
namespace {

bool IsShift(Operation operation) {
  return operation == Operation::kShiftLeft || operation == Operation::kShiftRight;
}

TypeSet TypesOf(Operation operation, const ChipSpec& spec) {
  if (IsShift(operation)) {
    if (spec.is_310p) return {};
    return {Type::kInt16, Type::kUint16, Type::kInt32, Type::kUint32};
  }
  switch (operation) {
    case Operation::kDiv:
    case Operation::kMulAdd:
    case Operation::kAbs:
      return kFloatTypes;
    case Operation::kAnd:
    case Operation::kOr:
    case Operation::kNot:
      return {Type::kInt16, Type::kUint16};
    case Operation::kFill:
      return kLaneTypes;
    default:
      return kArithmeticTypes;
  }
}

int CyclesPerRepeat(Operation operation, Type type, bool with_scalar) {
  if (operation == Operation::kDiv) return type == Type::kHalf ? 4 : 2;
  return operation == Operation::kMulAdd && !with_scalar ? 2 : 1;
}

// One letter a mode, in the order of Round.
constexpr char kModeLetters[] = "NRFCAZO";
constexpr const char* kModeNames[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};

struct Conversion {
  Type source;
  Type target;
  const char* modes_310p;
  const char* modes_910b;
};

// int32 to half is left out: it is scaled by a register, with an unspecified inner precision.
constexpr Conversion kConversions[] = {
    {Type::kInt8, Type::kHalf, "N", "N"},           {Type::kUint8, Type::kHalf, "N", "N"},
    {Type::kInt16, Type::kHalf, "N", "NRFCAZ"},     {Type::kInt16, Type::kFloat, "", "N"},
    {Type::kInt32, Type::kInt16, "N", "N"},         {Type::kInt32, Type::kInt64, "", "N"},
    {Type::kInt32, Type::kFloat, "N", "NRFCAZ"},    {Type::kInt64, Type::kInt32, "", "N"},
    {Type::kInt64, Type::kFloat, "", "RFCAZ"},      {Type::kHalf, Type::kInt8, "NFCAZ", "NRFCAZ"},
    {Type::kHalf, Type::kUint8, "NFCAZ", "NRFCAZ"}, {Type::kHalf, Type::kInt16, "R", "RFCAZ"},
    {Type::kHalf, Type::kInt32, "RFCAZ", "RFCAZ"},  {Type::kHalf, Type::kFloat, "N", "N"},
    {Type::kBfloat16, Type::kInt32, "", "RFCAZ"},   {Type::kBfloat16, Type::kFloat, "", "N"},
    {Type::kFloat, Type::kInt16, "", "RFCAZ"},      {Type::kFloat, Type::kInt32, "RFCAZ", "RFCAZ"},
    {Type::kFloat, Type::kInt64, "", "RFCAZ"},      {Type::kFloat, Type::kHalf, "NO", "NRFCAZO"},
    {Type::kFloat, Type::kBfloat16, "", "RFCAZ"},   {Type::kFloat, Type::kFloat, "", "RFCAZ"},
};

void RequireConversion(const ChipSpec& spec, Type source, Type target, Round round) {
  const int mode = static_cast<int>(round);
  for (const Conversion& row : kConversions) {
    if (row.source != source || row.target != target) continue;
    if (std::strchr(spec.is_310p ? row.modes_310p : row.modes_910b, kModeLetters[mode])) return;
  }
  Fail("%s has no such instruction for %s to %s with CAST_%s", spec.soc, NameOf(source),
       NameOf(target), kModeNames[mode]);
}

// `b` is null for an operation with one source.
void RunOperation(const char* call, Operation operation, const Operand& dst, const Source& a,
                  const Source* b, const Extent& extent) {
  Core& core = StartVector(call);
  const Type target = dst.tensor.type;
  const Type source = a.operand.tensor.type;
  const int width = BytesOf(target);
  core.RequireType(target, TypesOf(operation, core.spec));
  if (source != target) core.RequireType(source, {Type::kHalf});
  if (IsShift(operation)) {
    uint32_t distance = 0;
    std::memcpy(&distance, b->scalar, width);
    RequireRange("the shift", distance, 0, 8 * width - 1);
  }
  if (!core.HasWork(extent, width)) return;

  const bool two_tensors = b != nullptr && b->scalar == nullptr;
  const LaneWise instruction(core, extent, width, two_tensors ? UINT8_MAX : UINT16_MAX);
  const Footprint to = instruction.Claim(dst);
  const LaneArray x = instruction.Fetch(two_tensors ? "src0" : "src", a, to);
  const LaneArray y = b ? instruction.Fetch("src1", *b, to) : LaneArray();
  const LaneArray previous =
      operation == Operation::kMulAdd ? instruction.Fetch("dst", {dst}, to) : LaneArray();
  instruction.Store(to, [&](const Lanes& lanes, int64_t first, uint8_t* result) {
    lanes.Compute(operation, target, source, result + first * width, previous.At(first),
                  x.At(first), y.At(first));
  });
  const int64_t repeats = instruction.repeats();
  core.ChargeVector(repeats, repeats * CyclesPerRepeat(operation, target, !two_tensors));
}

}  // namespace

void Compute(const char* call, Operation operation, const Operand& dst, const Source& a,
             const Extent& extent) {
  RunOperation(call, operation, dst, a, nullptr, extent);
}

void Compute(const char* call, Operation operation, const Operand& dst, const Source& a,
             const Source& b, const Extent& extent) {
  RunOperation(call, operation, dst, a, &b, extent);
}

void Convert(const Operand& dst, const Operand& src, Round round, const Extent& extent) {
  Core& core = StartVector("Cast");
  const Type target = dst.tensor.type;
  const Type source = src.tensor.type;
  RequireConversion(core.spec, source, target, round);
  const int widest = std::max(BytesOf(source), BytesOf(target));
  if (!core.HasWork(extent, widest)) return;

  const LaneWise instruction(core, extent, widest, UINT16_MAX);
  const Footprint to = instruction.Claim(dst);
  const LaneArray x = instruction.Fetch("src", {src}, to);
  instruction.Store(to, [&](const Lanes& lanes, int64_t first, uint8_t* result) {
    lanes.Convert(target, source, round, result + first * BytesOf(target), x.At(first));
  });
  core.ChargeVector(instruction.repeats(), instruction.repeats());
}

void Compare(const char* call, const Local& dst, const Operand& a, const Source& b,
             Comparison comparison, const Extent& extent) {
  Core& core = StartVector(call);
  const Type type = a.tensor.type;
  const int width = BytesOf(type);
  if (core.spec.is_310p || type != Type::kInt32 || comparison != Comparison::kEqual) {
    core.RequireType(type, kFloatTypes);
  }
  if (!core.HasWork(extent, width)) return;
  if (extent.form == Extent::kLaneBits || extent.lanes * width % kRepeatBytes != 0) {
    Fail("compares only whole repeats of 256 bytes");
  }

  const LaneWise instruction(core, extent, width, b.scalar ? UINT16_MAX : UINT8_MAX);
  const Footprint to =
      Footprint::Dense("dst", dst, instruction.lanes() / 8, kRepeatBytes / width / 8);
  core.ub.Claim(to);
  const LaneArray x = instruction.Fetch("src0", {a}, to);
  const LaneArray y = instruction.Fetch("src1", b, to);
  instruction.Store(to, [&](const Lanes& lanes, int64_t first, uint8_t* result) {
    lanes.Compare(comparison, type, result + first / 8, x.At(first), y.At(first));
  });
  core.ChargeVector(instruction.repeats(), instruction.repeats());
}

void Select(const Operand& dst, const Local& mask, const Operand& a, const Source& b,
            int select_mode, const Extent& extent) {
  constexpr int kReusedMaskMode = 0, kScalarMode = 1;
  Core& core = StartVector("Select");
  const Type type = dst.tensor.type;
  const int width = BytesOf(type);
  core.RequireType(type, kFloatTypes);
  if ((select_mode == kScalarMode) != (b.scalar != nullptr)) {
    Fail("VSEL_TENSOR_SCALAR_MODE goes with a scalar src1, and no other mode does");
  }
  if (!core.HasWork(extent, width)) return;

  const LaneWise instruction(core, extent, width, UINT8_MAX);
  const int64_t total = instruction.lanes();
  const int64_t repeat_lanes = kRepeatBytes / width;
  const bool reused = select_mode == kReusedMaskMode;
  const Footprint to = instruction.Claim(dst);
  const Footprint bits_at =
      Footprint::Dense("selMask", mask, CeilDiv(reused ? repeat_lanes : total, 8));
  to.RequireApart(bits_at);
  const uint8_t* bits = core.ub.Read(bits_at);
  const int64_t index_mask = reused ? repeat_lanes - 1 : -1;
  const LaneArray x = instruction.Fetch("src0", {a}, to);
  const LaneArray y = instruction.Fetch("src1", b, to);
  instruction.Store(to, [&](const Lanes& lanes, int64_t first, uint8_t* result) {
    WithWidth(width, [&](auto word) {
      using T = decltype(word);
      T* chosen = reinterpret_cast<T*>(result) + first;
      const T* sources[] = {reinterpret_cast<const T*>(y.At(first)),
                            reinterpret_cast<const T*>(x.At(first))};
      for (int64_t i = 0, count = std::min<int64_t>(kChunkLanes, total - first); i < count; ++i) {
        const int64_t bit = (first + i) & index_mask;
        chosen[i] = sources[(bits[bit >> 3] >> (bit & 7)) & 1][i];
      }
      lanes.PassThrough(type, chosen);
    });
  });
  // The advancing modes first fill a block of the API's scratch area.
  const int64_t repeats = instruction.repeats() + (reused ? 0 : 1);
  core.ChargeVector(repeats, repeats);
}

// The vendor's routine: up to three passes of a per-repeat maximum, then a scalar store.
void ReduceMax(const Local& dst, const Local& src, const Local& work, int64_t count) {
  constexpr int kCyclesPerRepeat = 7;
  Core& core = StartVector("ReduceMax");
  core.RequireType(src.type, kFloatTypes);
  const int width = BytesOf(src.type);
  RequireRange("the count", count, 1, INT32_MAX);
  const int64_t first_pass = CeilDiv(count * width, kRepeatBytes);
  // Each repeat leaves a value and an index.
  const Footprint partial =
      Footprint::Dense("work", work, RoundUp(2 * first_pass * width, kBlockBytes));
  const Footprint to = Footprint::Dense("dst", dst, 2 * width);
  core.ub.Claim(partial);
  core.ub.Claim(to);
  const uint8_t* lanes = core.ub.Read(Footprint::Dense("src", src, count * width));

  float largest = -INFINITY;
  for (int64_t first = 0; first < count; first += kChunkLanes) {
    const int chunk = static_cast<int>(std::min<int64_t>(kChunkLanes, count - first));
    float values[kChunkLanes];
    Lanes(core.spec, core.noise, chunk).Widen(src.type, lanes + first * width, values);
    for (int i = 0; i < chunk; ++i) {
      if (values[i] > largest || std::isnan(values[i])) largest = values[i];
    }
  }
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  core.noise.Fill(result, to.dense_bytes());
  Lanes(core.spec, core.noise, 1).Narrow(src.type, Round::kRint, &largest, result);
  Scramble(core, partial);
  core.ub.Write(to, result);

  const int64_t repeats = first_pass + CeilDiv(2 * first_pass * width, kRepeatBytes) + 1;
  core.timeline.Issue(2 * kCallCycles);
  core.ChargeVector(repeats, repeats * kCyclesPerRepeat);
  // The routine waits for the vector pipe. That costs time, but is not promised as an ordering.
  core.timeline.HoldUntil(Pipe::kScalar, core.timeline.NextStart(Pipe::kVector));
}

void CreateVecIndex(const Local& dst, const void* first, int64_t count) {
  Core& core = Core::Calling("CreateVecIndex");
  core.RequireType(dst.type, {Type::kInt16, Type::kInt32});
  const int width = BytesOf(dst.type);
  RequireRange("the count", count, 1, INT32_MAX);
  const int64_t start =
      width == 2 ? *static_cast<const int16_t*>(first) : *static_cast<const int32_t*>(first);
  // The 310P's routine counts in float.
  const int64_t limit = width == 2 ? INT16_MAX : 1 << 24;
  RequireRange("the first value", start, -limit, limit - count + 1);
  const Footprint to = Footprint::Dense("dst", dst, count * width);
  const int64_t repeats = CeilDiv(count * width, kRepeatBytes);
  if (core.spec.is_310p) {  // Scalar stores fill the first block; then one Adds a block or repeat.
    const Event stored{Pipe::kScalar, Pipe::kVector};
    core.Start(Pipe::kScalar);
    core.ub.Claim(Footprint::Dense("dst", dst, std::min<int64_t>(count * width, kBlockBytes)));
    const int id = core.pipes.FetchEventId(stored);
    core.pipes.SetFlag(stored, id);
    core.pipes.WaitFlag(stored, id);
    core.timeline.Issue((kRepeatBytes / kBlockBytes + repeats) * kCallCycles);
  }
  core.Start(Pipe::kVector);
  core.ub.Claim(to);
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  for (int64_t i = 0; i < count; ++i) {
    const int64_t value = start + i;
    std::memcpy(result + i * width, &value, width);
  }
  core.ub.Write(to, result);
  core.ChargeVector(repeats, repeats);
}

}  // namespace ms_cast_v3::sim
