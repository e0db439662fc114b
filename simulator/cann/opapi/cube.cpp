#include "cube.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "simulator/cann/runtime/counting.h"
#include "simulator/cann/runtime/device.h"

namespace ms_cast_v3::sim {

bool NarrowsToFloat16(const Tensors& operands, int8_t math) {
  if (math < kKeepType || math > kUseHf32) throw Unsupported{"cubeMathType must be 0 to 3"};
  const auto is_float32 = [](In each) { return each->GetDataType() == ge::DT_FLOAT; };
  if (std::none_of(operands.begin(), operands.end(), is_float32)) return false;
  if (ThisChip().float32_products) return math == kUseFloat16;
  if (math == kKeepType || math == kUseHf32) {
    throw Unsupported{"this chip has no float32 product; change cubeMathType or the types"};
  }
  return true;
}

Array AsFloat16(Array values) {
  for (double& value : values.values) {
    uint16_t bits;
    StoreResult(value, &bits, ge::DT_FLOAT16);
    value = LoadElement(&bits, ge::DT_FLOAT16);
  }
  return values;
}

Array CubeOperand(In tensor, bool in_float16) { return CubeOperand(Array(tensor), in_float16); }

Array CubeOperand(const Array& values, bool in_float16) {
  if (ThisChip().float32_products) return in_float16 ? AsFloat16(values) : values;
  Array operand = AsFloat16(values);
  // Whether a 310P multiplies subnormals is not documented, so this one does not.
  for (double& value : operand.values) value = std::fabs(value) < 0x1p-14 ? 0 : value;
  return operand;
}

bool GivesFloat32Sums() { return std::getenv("MS_CAST_V3_SIMULATOR_FLOAT16_SUMS") == nullptr; }

uint64_t CountCopies(In tensor, bool is_dense, bool to_float16, bool blocked) {
  const uint64_t elements = tensor->GetViewShape().GetShapeSize();
  uint64_t bytes = elements * SizeOf(tensor->GetDataType());
  if (!is_dense) Count({"inner Contiguous", {BytesOf(tensor), bytes}});
  if (to_float16 && bytes != 2 * elements) {
    Count({"inner Cast", {bytes, 2 * elements}});
    bytes = 2 * elements;
  }
  if (blocked) Count({"inner TransData", {bytes, bytes}});
  return bytes;
}

}  // namespace ms_cast_v3::sim
