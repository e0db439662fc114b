// The operators as built-in functions of Python. Through ctypes, passing their arguments would take
// longer than casting 4096 elements.
//
// Each function takes its options as integers, then its inputs, then a NumPy array for the output.
// An input is a NumPy array too, or the address of dense memory in the output's shape.
#include <cstddef>

#include "arrays.h"
#include "python_abi.h"
#include "python_shortcut.h"

namespace ms_cast_v3 {
namespace {

bool IsAddress(const PyObject* operand) { return operand->type == &PyLong_Type; }

// A NumPy array's own description follows its object header.
const Array& ArrayIn(const PyObject* array) { return *reinterpret_cast<const Array*>(array + 1); }

using Kernel = const char* (*)(const long* options, const Array* inputs, const Array* y);

template <int kOptions, int kInputs, Kernel kKernel>
PyObject* Call(PyObject* /*module*/, PyObject* const* arguments, ssize_t count) {
  if (count != kOptions + kInputs + 1) return Raise(kWrongCount);
  if (IsAddress(arguments[count - 1])) return Raise("the output must be an array");
  const Array& y = ArrayIn(arguments[count - 1]);
  long options[kOptions];
  for (long& option : options) option = PyLong_AsLong(*arguments++);
  Array inputs[kInputs];
  for (Array& input : inputs) {
    PyObject* const given = *arguments++;
    input = IsAddress(given) ? Dense(PyLong_AsVoidPtr(given), y.shape, y.rank) : ArrayIn(given);
  }
  if (PyErr_Occurred() != nullptr) return nullptr;

  void* const thread = PyEval_SaveThread();
  const char* const error = kKernel(options, inputs, &y);
  PyEval_RestoreThread(thread);
  return error != nullptr ? Raise(error) : Py_BuildValue("");  // None
}

// (src, dst, round_mode, saturate, x, y)
const char* RunCast(const long* options, const Array* inputs, const Array* y) {
  return ms_cast_v3_cast_array(inputs, nullptr, y, options[0], options[1], options[2], options[3]);
}

// (src, dst, block_rows, block_columns, saturate, x, scale, y)
const char* RunScaledCast(const long* options, const Array* inputs, const Array* y) {
  return ms_cast_v3_scaled_cast(inputs, nullptr, inputs + 1, nullptr, y, options[0], options[1],
                                options[2], options[3], options[4]);
}

// (type, x, other, y)
const char* RunMod(const long* options, const Array* inputs, const Array* y) {
  return ms_cast_v3_fmod_array(inputs, nullptr, inputs + 1, nullptr, y, options[0]);
}

PyMethodDef functions[] = {
    {"cast", Call<4, 1, RunCast>, PyMethodDef::kFastCall, nullptr},
    {"scaled_cast", Call<5, 2, RunScaledCast>, PyMethodDef::kFastCall, nullptr},
    {"fmod", Call<1, 2, RunMod>, PyMethodDef::kFastCall, nullptr},
    {"recall", Recall, PyMethodDef::kFastCall, nullptr},
    {"launch", Launch, PyMethodDef::kFastCall, nullptr},
    {},
};

}  // namespace
}  // namespace ms_cast_v3

MS_CAST_V3_EXPORT PyObject* PyInit_libms_cast_v3_cpu() {
  static PyModuleDef definition;
  definition.name = "libms_cast_v3_cpu";
  definition.methods = ms_cast_v3::functions;
  return PyModule_Create2(&definition, PyModuleDef::kStableAbiVersion);
}
