// Stand-ins for CANN's operators that compile at run time ("aclop"). MindSpore runs most of
// `mindspore.nn` on these. The table holds only what a 310P has.
#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <random>

#include "call.h"
#include "simulator/cann/runtime/counting.h"
#include "simulator/cann/runtime/device.h"
#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {
namespace {

Dims AxesBetween(size_t first, size_t end) {
  Dims axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

// A bias, with the axes that make it broadcast to `x`.
Dims BiasDims(const Call& call, In x) {
  const Dims dims = DimsOf(x);
  const size_t channels = call.attributes.texts.at("data_format") == "NHWC" ? dims.size() - 1 : 1;
  Dims shape(dims.size(), 1);
  shape.at(channels) = dims[channels];
  return shape;
}

Array SumTo(const Array& terms, const Dims& dims) {
  Array total(dims);
  auto term = terms.values.begin();
  for (size_t at : Sources(dims, terms.dims)) total.values[at] += *term++;
  return total;
}

void BiasAdd(const Call& call) {
  Array bias = call[1];
  bias.dims = BiasDims(call, call.in[0]);
  call.Give({call[0] + bias});
}

void LayerNorm(const Call& call) {
  const Array x = call[0];
  const size_t rank = x.dims.size();
  const Dims axes = AxesBetween(AxisOf(call.Attribute("begin_norm_axis"), rank), rank);
  const Array mean = Mean(x, axes), centred = x - mean, variance = Mean(centred * centred, axes);
  const Array deviation = Map(variance + call.Attribute("epsilon"), std::sqrt);
  call.Give({centred / deviation * call[1] + call[2], mean, variance});
}

// It has no attribute for the layer's epsilon: CANN uses its own.
void LayerNormGrad(const Call& call) {
  const Array dy = call[0], gamma = call[4];
  const Dims axes = AxesBetween(dy.dims.size() - gamma.dims.size(), dy.dims.size());
  const double epsilon = call.in[0]->GetDataType() == ge::DT_FLOAT16 ? 1e-5 : 1e-12;
  const Array deviation = Map(call[2] + epsilon, std::sqrt);
  const Array normal = (call[1] - call[3]) / deviation, scaled = dy * gamma;
  const Array dx = (scaled - Mean(scaled, axes) - normal * Mean(scaled * normal, axes)) / deviation;
  call.Give({dx, SumTo(dy * normal, gamma.dims), SumTo(dy, gamma.dims)});
}

void SoftmaxCrossEntropy(const Call& call) {
  const Array logarithms = LogSoftmax(call[0], -1), labels = call[1];
  call.Give({0.0 - Sum(labels * logarithms, {-1}), Map(logarithms, std::exp) - labels});
}

void OneHot(const Call& call) {
  Array indices = call[0], classes(Dims(indices.dims.size() + 1, 1));
  const size_t axis = AxisOf(call.Attribute("axis"), classes.dims.size());
  indices.dims.insert(indices.dims.begin() + axis, 1);
  classes.values.resize(classes.dims[axis] = IntegersIn(call.in[1]).at(0));
  std::iota(classes.values.begin(), classes.values.end(), 0);
  const Array on = Map(indices - classes, [](double gap) -> double { return gap == 0; });
  call.Give({on * call[2] + (1.0 - on) * call[3]});
}

void UnsortedSegmentSum(const Call& call) {
  const Array terms = call[0];
  const Dims segments = IntegersIn(call.in[1]);
  Array totals(DimsOf(call.out[0]));
  for (size_t i = 0; i < terms.values.size(); ++i) {
    const size_t width = terms.values.size() / segments.size();
    const int64_t segment = segments[i / width];
    if (segment >= 0) totals.values.at(segment * width + i % width) += terms.values[i];
  }
  call.Give({totals});
}

// A bit for each element. The draws are not the chip's.
void DropOutGenMask(const Call& call) {
  static std::mt19937 random;
  std::bernoulli_distribution keep(call[1].values.at(0));
  Array mask(DimsOf(call.out[0]));
  for (double& byte : mask.values) {
    for (int bit = 0; bit < 8; ++bit) byte = 2 * byte + keep(random);
  }
  call.Give({mask});
}

void DropOutDoMask(const Call& call) {
  Array y = call[0] / call[2];
  const Dims mask = IntegersIn(call.in[1]);
  for (size_t i = 0; i < y.values.size(); ++i) {
    if ((mask.at(i / 8) >> i % 8 & 1) == 0) y.values[i] = 0;
  }
  call.Give({y});
}

void ApplyAdam(const Call& call) {
  const Array beta1 = call[6], beta2 = call[7], gradient = call[9];
  const Array rate = call[5] * Map(1.0 - call[4], std::sqrt) / (1.0 - call[3]);
  const Array m = beta1 * call[1] + (1.0 - beta1) * gradient;
  const Array v = beta2 * call[2] + (1.0 - beta2) * gradient * gradient;
  const Array step = call.Attribute("use_nesterov") ? beta1 * m + (1.0 - beta1) * gradient : m;
  call.Give({call[0] - rate * step / (Map(v, std::sqrt) + call[8]), m, v});
}

void ApplyMomentum(const Call& call) {
  const Array gradient = call[3], momentum = call[4], total = call[1] * momentum + gradient;
  const Array step = call.Attribute("use_nesterov") ? gradient + total * momentum : total;
  total.StoreIn(call.in[1]);
  call.Give({call[0] - call[2] * step});
}

// The last input is 1 until the first step has started the running total.
void Sgd(const Call& call) {
  const Array gradient = call[1] + call[0] * call.Attribute("weight_decay"), momentum = call[4];
  if (momentum.values.at(0) == 0) return call.Give({call[0] - call[2] * gradient});
  const Array total =
      call[3] * momentum + gradient * (1.0 - (1.0 - call[5]) * call.Attribute("dampening"));
  total.StoreIn(call.in[3]);
  Fill(call.in[5], 0).run();
  call.Give(
      {call[0] - call[2] * (call.Attribute("nesterov") ? gradient + total * momentum : total)});
}

// With no axes, CANN's reductions leave the tensor as it is.
template <Array (*reduction)(const Array&, const Dims&)>
void ReduceAxes(const Call& call) {
  const Dims axes = IntegersIn(call.in[1]);
  call.Give({axes.empty() ? call[0] : reduction(call[0], axes)});
}

void GatherV2(const Call& call) {
  if (call.Attribute("batch_dims") != 0) throw Unsupported{"the stand-in takes no batch axes"};
  Take(call.in[0], IntegersIn(call.in[2]).at(0), call.in[1], call.out[0]).run();
}

struct Kernel {
  Types types;  // of the first output
  void (*run)(const Call&);
  bool in_float16 = false;  // on a chip without float32 products
};

#define RUN(statement) [](const Call& call) { statement; }
#define GIVE(array) RUN(call.Give({array}))
#define EACH(expression) RUN(Elementwise(call.in, call.out[0], FORMULA(expression, )).run())

const std::map<std::string, Kernel> kKernels = {
    {"TensorMove", {kEveryType, RUN(CopyBits(call.in[0], call.out[0]))}},
    {"Identity", {kEveryType, RUN(CopyBits(call.in[0], call.out[0]))}},
    {"Assign", {kEveryType, RUN(CopyBits(call.in[1], call.out[0]))}},
    {"ZerosLike", {kEveryType, RUN(Fill(call.out[0], 0).run())}},
    {"OnesLike", {kEveryType, RUN(Fill(call.out[0], 1).run())}},
    {"Split", {kEveryType, RUN(Split(call.in[1], IntegersIn(call.in[0]).at(0), call.out).run())}},
    {"Pack", {kEveryType, RUN(Stack(call.in, call.Attribute("axis"), call.out[0]))}},
    {"Unpack", {kEveryType, RUN(Unstack(call.in[0], call.Attribute("axis"), call.out))}},
    {"StridedSlice", {kEveryType, StridedSlice}},
    {"StridedSliceGrad", {kNumbers, StridedSliceGrad}},
    {"GatherV2", {kEveryType, GatherV2}},
    {"OneHot", {kFloats | kInt32 | kInt64, OneHot}},
    {"UnsortedSegmentSum", {kFloats | kInt32, UnsortedSegmentSum}},

    {"AddN", {kNumbers, RUN(AddAll(call.in, call.out[0]).run())}},
    {"AssignAdd", {kNumbers, EACH(x[0] + x[1])}},
    {"RealDiv", {kReals, EACH(x[0] / x[1])}},
    {"SqrtGrad", {kReals, EACH(x[1] / (2 * x[0]))}},
    {"RsqrtGrad", {kReals, EACH(-x[1] * x[0] * x[0] * x[0] / 2)}},
    {"ReduceSum", {kNumbers, ReduceAxes<Sum>}},
    {"ReduceMean", {kNumbers, ReduceAxes<Mean>}},

    {"BiasAdd", {kFloats, BiasAdd}},
    {"BiasAddGrad", {kFloats, GIVE(SumTo(call[0], BiasDims(call, call.in[0])))}},
    {"LayerNorm", {kFloats, LayerNorm}},
    {"LayerNormGrad", {kFloats, LayerNormGrad}},
    {"DropOutGenMask", {Only(ge::DT_UINT8), DropOutGenMask}},
    {"DropOutDoMask", {kFloats, DropOutDoMask}},
    {"SoftmaxCrossEntropyWithLogits", {kFloats, SoftmaxCrossEntropy}},
    {"ApplyAdamD", {kFloats, ApplyAdam}},
    {"ApplyMomentum", {kFloats, ApplyMomentum}},
    {"SGD", {kFloats, Sgd}},

    {"Conv2D", {kFloats, Conv2D, true}},
    {"Conv2DBackpropInput", {kFloats, Conv2DBackpropInput, true}},
    {"Conv2DBackpropFilter", {kFloats, Conv2DBackpropFilter, true}},
    {"MaxPool", {kFloats, MaxPool, true}},
    {"MaxPoolGrad", {kFloats, MaxPoolGrad, true}},
};

// The tensors live in `keep`.
Tensors TensorsOf(const std::vector<SingleOperator::Tensor>& given, std::list<aclTensor>& keep) {
  Tensors tensors;
  for (const auto& [desc, buffer] : given) {
    op::Shape shape;
    for (int64_t length : desc.dims) shape.AppendDim(length);
    const size_t bytes = shape.GetShapeSize() * aclDataTypeSize(desc.type);
    if (bytes > buffer.bytes) throw Violation("a tensor reaches outside its buffer");
    if (bytes > 0 && !desc.on_host && !IsDeviceMemory(buffer.address, bytes)) {
      throw Violation("a tensor is not in device memory");
    }
    const aclStorage storage{aclStorage::Owner::kCaller, buffer.address, bytes};
    tensors.push_back(&keep.emplace_back(std::make_shared<aclStorage>(storage), shape,
                                         static_cast<op::DataType>(desc.type)));
  }
  return tensors;
}

void RunKernel(const SingleOperator& given) {
  const auto found = kKernels.find(given.op_type);
  if (found == kKernels.end()) throw Unsupported{"the simulator has no such operator"};
  const Kernel& kernel = found->second;
  std::list<aclTensor> keep;
  const Call call{TensorsOf(given.inputs, keep), TensorsOf(given.outputs, keep), given.attributes};
  if (kernel.in_float16 && !ThisChip().float32_products &&
      call.out.at(0)->GetDataType() == ge::DT_FLOAT &&
      given.precision_mode == "must_keep_origin_dtype") {
    throw Unsupported{"this chip has no float32 kernel; change the precision mode or the types"};
  }
  Tensors tensors = call.out;
  tensors.insert(tensors.end(), call.in.begin(), call.in.end());
  const Work work = Taking(kernel.types, {tensors, [&] { kernel.run(call); }});
  Trace("built-in " + given.op_type);
  std::rotate(tensors.begin(), tensors.begin() + call.out.size(), tensors.end());
  Count(LaunchOf(given.op_type, tensors));
  if (!OnlyCounts()) work.run();
}

}  // namespace
}  // namespace ms_cast_v3::sim

aclError SimulatorRunSingleOperator(const ms_cast_v3::sim::SingleOperator& call) {
  const std::string name = "built-in " + call.op_type;
  try {
    ms_cast_v3::sim::RunKernel(call);
    return ACL_SUCCESS;
  } catch (const ms_cast_v3::sim::Unsupported& unsupported) {
    OP_LOGE(ACL_ERROR_INVALID_PARAM, "%s: %s.", name.c_str(), unsupported.reason.c_str());
  } catch (const std::exception& error) {
    ms_cast_v3::sim::RecordViolation(name + ": " + error.what());
  }
  return ACL_ERROR_INVALID_PARAM;
}
