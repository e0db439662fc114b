// Moves elements as a picker says.
#include "picking.h"

#include <cstring>

#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {
namespace {

std::vector<char*> AddressesIn(In tensor) {
  std::vector<char*> addresses;
  ForEachElement(tensor->GetViewShape(), {tensor},
                 [&](char* const* at) { addresses.push_back(at[0]); });
  return addresses;
}

Array Picks(const KeptOperands& operands, In source, Picker picker) {
  Arrays x = operands.Load(1);
  x[0] = Numbered(DimsOf(source));
  return picker(x.data());
}

}  // namespace

Array Flat(const Array& x) { return x.Shaped({CountOf(x.dims)}); }

Array Masked(const Array& x, const Array& mask) {
  const Dims dims = Broadcast(x.dims, mask.dims);
  const Array flags = BroadcastTo(mask, dims);
  Dims picks;
  for (size_t i = 0; i < flags.values.size(); ++i) {
    if (flags.values[i] != 0) picks.push_back(i);
  }
  return Along(Flat(BroadcastTo(x, dims)), 0, picks);
}

void CopyPicked(const Array& picks, In source, In out, Number fill) {
  const auto from = AddressesIn(source), to = AddressesIn(out);
  if (picks.values.size() != to.size())
    throw Violation("the output has the wrong number of elements");
  for (size_t i = 0; i < to.size(); ++i) {
    if (picks.values[i] < 0) {
      StoreElement(fill, to[i], out->GetDataType());
    } else {
      std::memcpy(to[i], from.at(picks.values[i]), SizeOf(out->GetDataType()));
    }
  }
}

void UpdatePicked(const Array& picks, Operand values, Update update, Number scale, In out) {
  const op::DataType type = out->GetDataType();
  const auto to = AddressesIn(out), from = values.tensor ? AddressesIn(values.tensor) : to;
  const Dims dims = values.tensor ? DimsOf(values.tensor) : Dims();
  // A longer tensor gives its first elements.
  const bool broadcasts = CountOf(dims) < CountOf(picks.dims);
  const auto sources = broadcasts ? Sources(dims, picks.dims) : Sources(picks.dims, picks.dims);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (picks.values[i] < 0) continue;
    char* const place = to.at(picks.values[i]);
    if (update == Update::kReplace && values.tensor) {
      std::memcpy(place, from[sources[i]], SizeOf(type));
      continue;
    }
    const Number value = values.tensor ? LoadElement(from[sources[i]], type) : values.number;
    if (update == Update::kReplace) {
      StoreElement(value, place, type);
      continue;
    }
    const Number old = LoadElement(place, type);
    StoreResult(update == Update::kAdd ? old + scale * value : old * value, place, type);
  }
}

void RequireOneType(In a, In b) {
  if (b != nullptr && a->GetDataType() != b->GetDataType()) throw Unsupported{"the types differ"};
}

Work Picked(Operands operands, Picker picker, In out, Operand fill) {
  const In source = operands.begin()->tensor;
  RequireOneType(source, out);
  return {TensorsIn(operands, {out}), [=, kept = KeptOperands(operands)] {
            CopyPicked(Picks(kept, source, picker), source, out, fill.number);
          }};
}

Work Updated(Operands operands, Picker picker, Operand values, Update update, In out,
             Operand scale) {
  const In self = operands.begin()->tensor;
  RequireOneType(out, values.tensor);
  return {TensorsIn(operands, {values.tensor, out}), [=, kept = KeptOperands(operands)] {
            CopyBits(self, out);
            UpdatePicked(Picks(kept, self, picker), values, update, scale.number, out);
          }};
}

Work Spread(Operands operands, Picker picker, In dy) {
  const In dx = operands.begin()->tensor;
  return {TensorsIn(operands, {dy}), [=, kept = KeptOperands(operands)] {
            const Array picks = Picks(kept, dx, picker), terms = Array(dy).Shaped(picks.dims);
            Array totals(DimsOf(dx));
            for (size_t i = 0; i < picks.values.size(); ++i) {
              if (picks.values[i] >= 0) totals.values[picks.values[i]] += terms.values[i];
            }
            totals.StoreIn(dx);
          }};
}

}  // namespace ms_cast_v3::sim
