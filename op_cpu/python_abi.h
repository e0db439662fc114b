// The little of CPython's stable ABI that the library uses. Declaring it here lets one build serve
// every Python, and spares the user Python's headers.
#ifndef MS_CAST_V3_CPU_PYTHON_ABI_H
#define MS_CAST_V3_CPU_PYTHON_ABI_H

#include <sys/types.h>

struct PyObject {
  ssize_t references;
  const PyObject* type;
};

struct PyMethodDef {
  static constexpr int kFastCall = 0x80;  // METH_FASTCALL

  const char* name;
  PyObject* (*function)(PyObject* module, PyObject* const* arguments, ssize_t count);
  int flags;
  const char* doc;
};

struct PyModuleDef {
  static constexpr int kStableAbiVersion = 3;

  PyObject head{1, nullptr};
  void* for_the_interpreter[3]{};
  const char* name = nullptr;
  const char* doc = nullptr;
  ssize_t state_size = -1;
  PyMethodDef* methods = nullptr;
  void* hooks[4]{};
};

// The interpreter supplies these. They are weak, so that a program without one loads the library.
#define MS_CAST_V3_FROM_PYTHON extern "C" __attribute__((weak, visibility("default")))

MS_CAST_V3_FROM_PYTHON PyObject PyLong_Type;
MS_CAST_V3_FROM_PYTHON PyObject* PyExc_ValueError;
MS_CAST_V3_FROM_PYTHON PyObject* Py_BuildValue(const char* format, ...);
MS_CAST_V3_FROM_PYTHON void Py_DecRef(PyObject* object_or_null);
MS_CAST_V3_FROM_PYTHON void Py_IncRef(PyObject* object_or_null);
MS_CAST_V3_FROM_PYTHON PyObject* PyErr_Format(PyObject* exception, const char* format, ...);
MS_CAST_V3_FROM_PYTHON PyObject* PyErr_Occurred();
MS_CAST_V3_FROM_PYTHON void PyEval_RestoreThread(void* state);
MS_CAST_V3_FROM_PYTHON void* PyEval_SaveThread();
MS_CAST_V3_FROM_PYTHON PyObject* PyList_GetItem(PyObject* list, ssize_t index);
MS_CAST_V3_FROM_PYTHON ssize_t PyList_Size(PyObject* list);
MS_CAST_V3_FROM_PYTHON long PyLong_AsLong(PyObject* number);
MS_CAST_V3_FROM_PYTHON void* PyLong_AsVoidPtr(PyObject* number);
MS_CAST_V3_FROM_PYTHON PyObject* PyModule_Create2(PyModuleDef* definition, int abi_version);
MS_CAST_V3_FROM_PYTHON PyObject* PyObject_CallFunctionObjArgs(PyObject* function, ...);
MS_CAST_V3_FROM_PYTHON PyObject* PyObject_CallObject(PyObject* function, PyObject* arguments);
MS_CAST_V3_FROM_PYTHON int PyObject_IsTrue(PyObject* object);
MS_CAST_V3_FROM_PYTHON PyObject* PyTuple_GetItem(PyObject* tuple, ssize_t index);
MS_CAST_V3_FROM_PYTHON PyObject* PyTuple_New(ssize_t size);
MS_CAST_V3_FROM_PYTHON int PyTuple_SetItem(PyObject* tuple, ssize_t index, PyObject* stolen);
MS_CAST_V3_FROM_PYTHON ssize_t PyTuple_Size(PyObject* tuple);

namespace ms_cast_v3 {

constexpr char kWrongCount[] = "wrong number of arguments";

inline PyObject* Raise(const char* error) { return PyErr_Format(PyExc_ValueError, "%s", error); }

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_PYTHON_ABI_H
