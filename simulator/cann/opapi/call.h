// A call of a single operator, as its stand-in sees it.
#pragma once

#include "operators.h"
#include "simulator/cann/runtime/single_operators.h"

namespace ms_cast_v3::sim {

struct Call {
  double Attribute(const char* name) const { return attributes.numbers.at(name).at(0); }
  double Attribute(const char* name, double otherwise) const {
    return attributes.numbers.count(name) ? Attribute(name) : otherwise;
  }
  Dims List(const char* name) const {
    return {attributes.numbers.at(name).begin(), attributes.numbers.at(name).end()};
  }

  // An input, saturated.
  Array operator[](size_t input) const { return KeptOperands({in.at(input)}).Load()[0]; }

  // Stores one array in each output.
  void Give(const Arrays& results) const {
    for (size_t i = 0; i < results.size(); ++i) results[i].StoreIn(out.at(i));
  }

  Tensors in;
  Tensors out;
  const aclopAttr& attributes;
};

struct Kernel {
  Types types;  // of the first output
  void (*run)(const Call&);
  bool in_float16 = false;  // on a chip without float32 products
};

struct NamedKernel {
  const char* name;
  Kernel kernel;
};

bool AddKernels(std::initializer_list<NamedKernel> kernels);

}  // namespace ms_cast_v3::sim

// A file's table of single operators: {"Name", {types, function}}, ...
#define SINGLE_OPERATORS(...) static const bool kAdded = AddKernels({__VA_ARGS__});

// Functions of `call`, which run a statement, do some Work, store arrays, or apply a formula to the
// first `count` inputs.
#define RUN(...) []([[maybe_unused]] const Call& call) { __VA_ARGS__; }
#define DO(...) RUN((__VA_ARGS__).run())
#define GIVE(...) RUN(call.Give({__VA_ARGS__}))
#define EACH(count, ...) DO(Elementwise({INPUTS_##count}, call.out[0], FORMULA(__VA_ARGS__)))
#define INPUTS_1 call.in.at(0)
#define INPUTS_2 INPUTS_1, call.in.at(1)
#define INPUTS_3 INPUTS_2, call.in.at(2)
#define INPUTS_4 INPUTS_3, call.in.at(3)
