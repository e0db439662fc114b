#include "plan.h"

#include "../../op_proto/shapes.h"
#include "built_ins.h"
#include "checks.h"
#include "entry.h"
#include "opdev/make_op_executor.h"
#include "opdev/tensor_view_utils.h"

namespace ms_cast_v3 {
namespace {

OP_TYPE_REGISTER(CastV3);
OP_TYPE_REGISTER(ScaledCast);
OP_TYPE_REGISTER(ModV3);
OP_TYPE_REGISTER(NarrowOperand);
OP_TYPE_REGISTER(WidenProduct);

aclnnStatus CastV3(const aclTensor* x, const aclTensor* y, int64_t round_mode, bool saturate,
                   aclOpExecutor* executor) {
  L0_DFX(CastV3, x, y, round_mode, saturate);
  const int64_t dst_type = y->GetDataType();
  return ADD_TO_LAUNCHER_LIST_AICORE(CastV3, OP_INPUT(x), OP_OUTPUT(y),
                                     OP_ATTR(dst_type, round_mode, saturate));
}

aclnnStatus ScaledCast(const aclTensor* x, const aclTensor* scale, const aclTensor* y,
                       const ScaleAttributes& options, aclOpExecutor* executor) {
  const auto [src_type, block_rows, block_columns, saturate] = options;
  L0_DFX(ScaledCast, x, scale, y, src_type, block_rows, block_columns, saturate);
  const int64_t dst_type = y->GetDataType();
  return ADD_TO_LAUNCHER_LIST_AICORE(
      ScaledCast, OP_INPUT(x, scale), OP_OUTPUT(y),
      OP_ATTR(dst_type, src_type, block_rows, block_columns, saturate));
}

aclnnStatus ModV3(const aclTensor* x1, const aclTensor* x2, const aclTensor* y,
                  aclOpExecutor* executor) {
  L0_DFX(ModV3, x1, x2, y);
  return ADD_TO_LAUNCHER_LIST_AICORE(ModV3, OP_INPUT(x1, x2), OP_OUTPUT(y));
}

aclnnStatus NarrowOperand(const aclTensor* x, const aclTensor* shifts, const aclTensor* least,
                          bool by_columns, int64_t pad_to, const aclTensor* y,
                          const aclTensor* units, aclOpExecutor* executor) {
  L0_DFX(NarrowOperand, x, shifts, least, by_columns, pad_to, y, units);
  return ADD_TO_LAUNCHER_LIST_AICORE(NarrowOperand, OP_INPUT(x, shifts, least), OP_OUTPUT(y, units),
                                     OP_ATTR(by_columns, pad_to));
}

aclnnStatus WidenProduct(const aclTensor* product, const aclTensor* row_units,
                         const aclTensor* column_units, const aclTensor* bias, const aclTensor* y,
                         aclOpExecutor* executor) {
  L0_DFX(WidenProduct, product, row_units, column_units, bias, y);
  const int64_t dst_type = y->GetDataType();
  const int64_t rows = y->GetViewShape().GetDim(1), columns = y->GetViewShape().GetDim(2);
  return ADD_TO_LAUNCHER_LIST_AICORE(WidenProduct, OP_INPUT(product, row_units, column_units, bias),
                                     OP_OUTPUT(y), OP_ATTR(dst_type, rows, columns));
}

void RequireLaunch(aclnnStatus status, const std::string& op_type) {
  if (status == ACLNN_SUCCESS) return;
  throw Failure(status, "CANN cannot launch the " + op_type +
                            " kernel; `ms-cast-v3 doctor` checks that the package is built for "
                            "this chip and is on ASCEND_CUSTOM_OPP_PATH");
}

template <typename Tensor>
Tensor* Allocated(Tensor* tensor) {
  if (tensor == nullptr) throw Failure(ACLNN_ERR_INNER_NULLPTR, "CANN cannot create a tensor");
  return tensor;
}

op::DataType ToCann(DType type) { return static_cast<op::DataType>(type); }

// The type under which CANN handles a tensor's bits for us: the signed integer of the same width.
// On the 310P its strided copies lack bfloat16, and float instructions may change inf and NaN.
DType IntegerLike(DType type) {
  for (DType integer : {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64}) {
    if (InfoOf(integer).bytes == InfoOf(type).bytes) return integer;
  }
  Refuse(std::string("no integer is as wide as ") + InfoOf(type).name);
}

// An axis of length 1 may have any stride, but CANN would take 0 for a broadcast, and forbids less.
op::Strides PlainStrides(const aclTensor* tensor) {
  op::Strides strides = tensor->GetViewStrides();
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (tensor->GetViewShape().GetDim(axis) == 1 && strides[axis] < 1) strides[axis] = 1;
  }
  return strides;
}

}  // namespace

const aclTensor* Plan::Read(const aclTensor* tensor) {
  const DType type = TypeOf(tensor).type;
  if (op::IsContiguous(tensor)) return View(tensor, type);
  return View(built_in::Contiguous(View(tensor, IntegerLike(type)), executor_), type);
}

void Plan::Write(const aclTensor* tensor, const std::function<void(const aclTensor*)>& produce) {
  const DType type = TypeOf(tensor).type;
  if (op::IsContiguous(tensor)) return produce(View(tensor, type));
  const aclTensor* dense = Temporary(tensor, type);
  produce(dense);
  built_in::ViewCopy(View(dense, IntegerLike(type)), View(tensor, IntegerLike(type)), executor_);
}

const aclTensor* Plan::Temporary(const aclTensor* like, DType type) {
  return Allocated(executor_->AllocTensor(like->GetViewShape(), ToCann(type)));
}

const aclTensor* Plan::Constant(uint64_t bits, DType type) {
  const int64_t value = static_cast<int64_t>(bits);
  aclTensor* tensor = const_cast<aclTensor*>(
      Allocated(executor_->ConvertToTensor(&value, 1, ToCann(IntegerLike(type)))));
  tensor->SetDataType(ToCann(type));
  tensor->SetViewShape(op::Shape());
  tensor->SetOriginalShape(op::Shape());
  tensor->SetStorageShape(op::Shape());
  return tensor;
}

const aclTensor* Plan::Converted(const aclTensor* x, DType type) {
  if (TypeOf(x).type == type) return x;
  const aclTensor* y = Temporary(x, type);
  Cast(x, y);
  return y;
}

const aclTensor* Plan::Copy(const aclTensor* x) {
  const aclTensor* copy = Temporary(x, TypeOf(x).type);
  Cast(x, copy);
  return copy;
}

const aclTensor* Plan::Broadcast(const aclTensor* x, const op::Shape& shape) {
  const DType type = TypeOf(x).type;
  const DType bits = IntegerLike(type);
  const bool repeats = x->GetViewShape().GetShapeSize() != shape.GetShapeSize();
  // CANN would broadcast int16 on the AI CPU.
  const DType wide = repeats && bits == DType::kInt16 ? DType::kInt32 : bits;
  aclTensor* view = View(Converted(View(x, bits), wide), wide);
  view->SetViewShape(shape);
  op::Strides strides = view->GetViewStrides();
  int64_t elements = 1;
  for (size_t from_end = 0; from_end < shape.GetDimNum(); ++from_end) {
    const int64_t length = LengthFromEnd(x->GetViewShape(), from_end);
    strides[shape.GetDimNum() - 1 - from_end] = length == 1 ? 0 : elements;
    elements *= length;
  }
  view->SetViewStrides(strides);
  view->SetStorageShape(op::Shape({view->GetViewOffset() + elements}));
  return View(Converted(Read(view), bits), type);
}

const aclTensor* Plan::Reshaped(const aclTensor* x, const op::Shape& same_size) {
  return Allocated(executor_->CreateView(x, same_size, x->GetViewOffset()));
}

void Plan::Cast(const aclTensor* x, const aclTensor* y, const CastAttributes& options) {
  const TypeInfo& source = options.src_type == kOwnType ? TypeOf(x) : *FindType(options.src_type);
  if (TypeOf(y).type == DType::kFloat64 && !FindCast(ToCann(source.type), y->GetDataType())) {
    const bool fits_float32 = source.digits <= InfoOf(DType::kFloat32).digits;
    x = Converted(x, fits_float32 ? DType::kFloat32 : DType::kInt64);
  } else if (IsCarried(source.type)) {
    constexpr uint64_t kFloat32One = 0x3F800000;  // The product is exact, so no mode matters.
    return Scale(x, Constant(kFloat32One, DType::kFloat32), y,
                 {options.src_type, 1, 1, options.saturate});
  }
  RequireLaunch(CastV3(x, y, options.round_mode, options.saturate, executor_), "CastV3");
}

void Plan::Scale(const aclTensor* x, const aclTensor* scale, const aclTensor* y,
                 ScaleAttributes options) {
  if (IsCarried(TypeOf(x).type)) {
    options.src_type = x->GetDataType();
    x = View(x, CarrierOf(TypeOf(x).type));
  }
  RequireLaunch(ScaledCast(x, scale, y, options, executor_), "ScaledCast");
}

void Plan::Mod(const aclTensor* x1, const aclTensor* x2, const aclTensor* y) {
  RequireLaunch(ModV3(x1, x2, y, executor_), "ModV3");
}

void Plan::Narrow(const aclTensor* x, const aclTensor* shifts, const aclTensor* least,
                  bool by_columns, int64_t pad_to, const aclTensor* y, const aclTensor* units) {
  RequireLaunch(NarrowOperand(x, shifts, least, by_columns, pad_to, y, units, executor_),
                "NarrowOperand");
}

void Plan::Widen(const aclTensor* product, const aclTensor* row_units,
                 const aclTensor* column_units, const aclTensor* bias, const aclTensor* y) {
  RequireLaunch(WidenProduct(product, row_units, column_units, bias, y, executor_), "WidenProduct");
}

// A view shares its tensor's storage, so it follows when the caller rebinds that tensor's address.
aclTensor* Plan::View(const aclTensor* tensor, DType type) {
  aclTensor* view =
      Allocated(executor_->CreateView(tensor, tensor->GetViewShape(), tensor->GetViewOffset()));
  view->SetDataType(ToCann(type));
  view->SetViewFormat(op::Format::FORMAT_ND);
  view->SetOriginalFormat(op::Format::FORMAT_ND);
  view->SetStorageFormat(op::Format::FORMAT_ND);
  if (!op::IsContiguous(tensor)) {
    view->SetViewStrides(PlainStrides(tensor));
    view->SetOriginalShape(tensor->GetOriginalShape());
    view->SetStorageShape(tensor->GetStorageShape());
  }
  return view;
}

}  // namespace ms_cast_v3
