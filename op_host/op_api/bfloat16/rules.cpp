#include "rules.h"

#include <cmath>

#include "../aclnn_cast_v3.h"

namespace ms_cast_v3::bfloat16 {
namespace {

float ValueOf(uint16_t bits) {
  const uint32_t wide = uint32_t{bits} << 16;
  float value;
  std::memcpy(&value, &wide, sizeof value);
  return value;
}

// The tensors that stand for one call's bfloat16.
class StandIns {
 public:
  StandIns(Pass& pass, Rule rule)
      : pass_(pass),
        seen_as_(rule == Rule::kWiden ? ACL_BF16 : ACL_INT16),
        type_(rule == Rule::kView          ? ACL_INT16
              : rule == Rule::kViewAsInt32 ? ACL_INT32
                                           : ACL_FLOAT) {}

  View For(const View& given, Kind kind) {
    if (given.type != ACL_BF16) return given;
    const View seen = given.As(seen_as_);
    if (seen_as_ == type_) return seen;
    const bool is_read = kind == Kind::kIn || kind == Kind::kIns || kind == Kind::kInOut;
    const View other = is_read ? pass_.Converted(seen, type_) : pass_.TemporaryLike(seen, type_);
    if (!is_read || kind == Kind::kInOut) results_.push_back({other, seen, kind == Kind::kFloored});
    return other;
  }

  Scalar For(const Scalar& given, Kind kind) const {
    if (seen_as_ == ACL_INT16)
      return {int32_t{static_cast<int16_t>(BitsOf(given.value))}, ACL_INT32};
    if (kind == Kind::kElement) return nested::Float(ValueOf(BitsOf(given.value)));
    return given.type == ACL_BF16 ? nested::Float(given.value) : given;
  }

  void StoreResults() {
    for (const auto& [from, to, is_floored] : results_) {
      if (!is_floored) {
        pass_.Cast(from, to);
      } else {
        pass_.Call(MS_CAST_V3_OWN_ENTRY(aclnnCastV3WithOptions), from, to.type, Rounding::kFloor,
                   false, to);
      }
    }
  }

 private:
  struct Stored {
    View from, to;
    bool is_floored;
  };

  Pass& pass_;
  const aclDataType seen_as_, type_;
  std::vector<Stored> results_;
};

bool IsIndex(Kind kind) { return kind == Kind::kIndex || kind == Kind::kIndices; }

bool OnlyMovesBfloat16(const Row& row, const Arguments& arguments) {
  bool moves = true;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Kind kind = row.kinds[index];
    if (kind == Kind::kAdds) moves &= std::get<int64_t>(arguments[index]) == 0;
    nested::ForEachView(arguments[index], [&](const View& view) {
      moves &= (view.type == ACL_BF16) != IsIndex(kind);
    });
  }
  return moves;
}

// A scalar beside integers or float32 keeps its own precision, whatever else is bfloat16.
bool HasOnlyBfloat16Inputs(const Row& row, const Arguments& arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    const View* const view = std::get_if<View>(&arguments[index]);
    const bool is_read = row.kinds[index] == Kind::kIn || row.kinds[index] == Kind::kInOut;
    if (view != nullptr && is_read && view->type != ACL_BF16) return false;
  }
  return true;
}

}  // namespace

uint16_t BitsOf(float value) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  constexpr uint32_t kQuiet = 0x40, kUnderHalf = 0x7FFF;
  if (std::isnan(value)) return bits >> 16 | kQuiet;
  return (bits + kUnderHalf + (bits >> 16 & 1)) >> 16;
}

void Apply(Rule rule, Pass& pass, const Row& row, const Arguments& arguments) {
  StandIns stand_ins(pass, OnlyMovesBfloat16(row, arguments) ? rule : Rule::kWiden);
  const bool rounds_elements = HasOnlyBfloat16Inputs(row, arguments);
  Arguments changed = arguments;
  for (size_t index = 0; index < changed.size(); ++index) {
    const Kind kind = IsIndex(row.kinds[index]) ? Kind::kIn : row.kinds[index];
    if (auto* view = std::get_if<View>(&changed[index])) {
      *view = stand_ins.For(*view, kind);
    } else if (auto* views = std::get_if<Views>(&changed[index])) {
      for (View& each : *views) each = stand_ins.For(each, kind);
    } else if (auto* scalar = std::get_if<Scalar>(&changed[index])) {
      *scalar = stand_ins.For(*scalar, rounds_elements ? kind : Kind::kScalar);
    } else if (kind == Kind::kType && std::get<int64_t>(changed[index]) == ACL_BF16) {
      changed[index] = int64_t{ACL_FLOAT};
    }
  }
  pass.CallWith(row.Next(), row.invoker, std::move(changed));
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (row.kinds[index] == Kind::kSized) pass.ReportShapeOf(index);
  }
  stand_ins.StoreResults();
}

void Apply(Rule rule, Pass& pass, const SingleCall& call, uint32_t updated) {
  StandIns stand_ins(pass, rule);
  Views inputs = call.inputs, outputs = call.outputs;
  const auto is_updated = [updated](size_t input) { return input < 32 && (updated >> input & 1); };
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].type != ACL_BF16) continue;
    inputs[input] =
        stand_ins.For(call.OnDevice(pass, input), is_updated(input) ? Kind::kInOut : Kind::kIn);
  }
  for (View& output : outputs) {
    // An output that is an updated input must stay that.
    size_t input = 0;
    while (input < inputs.size() &&
           !(is_updated(input) && call.inputs[input].base == output.base)) {
      ++input;
    }
    output = input < inputs.size() ? inputs[input] : stand_ins.For(output, Kind::kOut);
  }
  call.Run(pass, inputs, outputs);
  stand_ins.StoreResults();
}

}  // namespace ms_cast_v3::bfloat16
