// The launches of one aclnn call. The kernels take dense tensors of one type only; a plan puts the
// copies and casts that other tensors need around them, all in one executor.
//
// No step may depend on a data address. Graph mode plans with null addresses, and an executor may
// be run again with new ones.
#ifndef MS_CAST_V3_PLAN_H
#define MS_CAST_V3_PLAN_H

#include <cstdint>
#include <functional>

#include "../../op_proto/type_queries.h"
#include "opdev/op_executor.h"

namespace ms_cast_v3 {

// As a src_type: x is read in the type that it has.
constexpr int64_t kOwnType = -1;

// The type that holds a type's bits on the device: itself, but for the FP8 formats.
constexpr DType CarrierOf(DType type) {
#define MS_CAST_V3_ROW(row, name, token, carrier) type == DType::row ? DType::carrier:
  return MS_CAST_V3_CARRIED_TYPES(MS_CAST_V3_ROW) type;
#undef MS_CAST_V3_ROW
}

constexpr bool IsCarried(DType type) { return CarrierOf(type) != type; }

struct CastAttributes {
  int64_t round_mode = static_cast<int64_t>(Rounding::kDefault);
  bool saturate = false;
  int64_t src_type = kOwnType;
};

struct ScaleAttributes {
  int64_t src_type;
  int64_t block_rows;
  int64_t block_columns;
  bool saturate;
};

// Every method throws a Failure if CANN refuses the step.
class Plan {
 public:
  explicit Plan(aclOpExecutor* executor) : executor_(executor) {}

  // A caller's tensor as a dense one. Copies only if it is strided.
  const aclTensor* Read(const aclTensor* tensor);

  // Has `produce` fill a dense tensor that ends up in the caller's. Copies only if that is strided.
  void Write(const aclTensor* tensor, const std::function<void(const aclTensor*)>& produce);

  // Uninitialised workspace with `like`'s shape.
  const aclTensor* Temporary(const aclTensor* like, DType type);

  // A rank-0 tensor that travels with the launch.
  const aclTensor* Constant(uint64_t bits, DType type);

  // The rest take dense tensors.

  // `x` itself if it has the type already.
  const aclTensor* Converted(const aclTensor* x, DType type);

  const aclTensor* Copy(const aclTensor* x);

  // `x` repeated to fill a shape to which it broadcasts.
  const aclTensor* Broadcast(const aclTensor* x, const op::Shape& shape);
  const aclTensor* Broadcast(const aclTensor* x, const aclTensor* like) {
    return Broadcast(x, like->GetViewShape());
  }

  const aclTensor* Reshaped(const aclTensor* x, const op::Shape& same_size);

  // A pair of the table, or any type to float64.
  void Cast(const aclTensor* x, const aclTensor* y, const CastAttributes& options = {});

  // `scale` is float32.
  void Scale(const aclTensor* x, const aclTensor* scale, const aclTensor* y,
             ScaleAttributes options);

  void Mod(const aclTensor* x1, const aclTensor* x2, const aclTensor* y);

  // The two halves of a protected product, in the shapes that their OpDefs take.
  void Narrow(const aclTensor* x, const aclTensor* shifts, const aclTensor* least, bool by_columns,
              int64_t pad_to, const aclTensor* y, const aclTensor* units);
  void Widen(const aclTensor* product, const aclTensor* row_units, const aclTensor* column_units,
             const aclTensor* bias, const aclTensor* y);

 private:
  // The same elements and strides, labelled ND and with another type of the same width.
  aclTensor* View(const aclTensor* tensor, DType type);

  aclOpExecutor* executor_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PLAN_H
