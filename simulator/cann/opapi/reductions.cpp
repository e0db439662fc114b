// Stand-ins for CANN's built-in reductions and matrix products.
#include "built_in.h"

using namespace ms_cast_v3::sim;

using In = const aclTensor*;
using Out = aclTensor*;
using Axes = const aclIntArray*;

namespace {

// Running totals on the host, as a tensor that ForEachElement can walk.
class Totals {
 public:
  explicit Totals(const op::Shape& shape)
      : values_(shape.GetShapeSize()),
        tensor_(std::make_shared<aclStorage>(
                    aclStorage{aclStorage::Owner::kLaunchArguments, values_.data(), 0}),
                shape, ge::DT_DOUBLE) {}

  In tensor() const { return &tensor_; }

  static void Add(char* total, Number term) { *reinterpret_cast<double*>(total) += term; }

  // `out` has the same elements in the same order, perhaps without the axes of length 1.
  void Store(In out, const std::function<Number(Number)>& finish) const {
    auto total = values_.begin();
    ForEachElement(out->GetViewShape(), {out}, [&](char* const* at) {
      StoreResult(finish(*total++), at[0], out->GetDataType());
    });
  }

 private:
  std::vector<double> values_;
  aclTensor tensor_;
};

enum class Reduction { kSum, kMean, kAll, kAny };

Work Reduce(Reduction reduction, In self, Axes axes, In out) {
  const op::Shape& shape = self->GetViewShape();
  const int64_t rank = shape.GetDimNum();
  const bool every_axis = axes == nullptr || axes->values.empty() || rank == 0;
  op::Shape kept = every_axis ? op::Shape() : shape;
  if (!every_axis) {
    for (int64_t axis : axes->values) kept.SetDim((axis + rank) % rank, 1);
  }
  const Number count = static_cast<Number>(shape.GetShapeSize()) / kept.GetShapeSize();
  const bool logical = reduction == Reduction::kAll || reduction == Reduction::kAny;
  return {{self, out}, [=] {
            Totals totals(kept);
            ForEachElement(shape, {self, totals.tensor()}, [&](char* const* at) {
              const Number value = LoadElement(at[0], self->GetDataType());
              Totals::Add(at[1], logical ? value != 0 : value);
            });
            totals.Store(out, [&](Number total) -> Number {
              if (reduction == Reduction::kAll) return total == count;
              return reduction == Reduction::kMean ? total / count : total;
            });
          }};
}

aclTensor WithLayout(In tensor, const op::Shape& shape, const op::Strides& strides) {
  aclTensor view = *tensor;
  view.SetViewShape(shape);
  view.SetViewStrides(strides);
  return view;
}

Work Multiply(In left, In right, In out) {
  const op::Shape& a = left->GetViewShape();
  const op::Shape& b = right->GetViewShape();
  if (a.GetDimNum() != 2 || b.GetDimNum() != 2) throw Unsupported{"the stand-in takes matrices"};
  const op::Strides& strides = left->GetViewStrides();
  const aclTensor column =
      WithLayout(left, {a.GetDim(0), a.GetDim(1), 1}, {strides[0], strides[1], 0});
  return {{left, right, out}, [=] {
            Totals totals({a.GetDim(0), 1, b.GetDim(1)});
            ForEachElement({a.GetDim(0), a.GetDim(1), b.GetDim(1)},
                           {&column, right, totals.tensor()}, [&](char* const* at) {
                             Totals::Add(at[2], LoadElement(at[0], left->GetDataType()) *
                                                    LoadElement(at[1], right->GetDataType()));
                           });
            totals.Store(out, [](Number total) { return total; });
          }};
}

}  // namespace

BUILT_IN(ReduceSum, Reduce(Reduction::kSum, self, axes, out), In self, Axes axes, bool, aclDataType,
         Out out)
BUILT_IN(Mean, Reduce(Reduction::kMean, self, axes, out), In self, Axes axes, bool, aclDataType,
         Out out)
BUILT_IN(All, Reduce(Reduction::kAll, self, axes, out), In self, Axes axes, bool, Out out)
BUILT_IN(Any, Reduce(Reduction::kAny, self, axes, out), In self, Axes axes, bool, Out out)
BUILT_IN(Matmul, Multiply(left, right, out), In left, In right, Out out, int8_t)
BUILT_IN(Mm, Multiply(left, right, out), In left, In right, Out out, int8_t)
