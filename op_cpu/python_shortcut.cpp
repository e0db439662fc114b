// The two steps of a small eager cast, without a frame of Python: finding the operator, and its
// launch. ms_cast_v3/_mindspore/shortcut.py supplies every object that it uses, and says what each
// is.
#include "python_shortcut.h"

namespace ms_cast_v3 {
namespace {

// The fields of that file's two named tuples.
enum Tool {
  kTensorClass,
  kTracer,
  kRecordsGradients,
  kDtypeOf,
  kAddressOf,
  kIsContiguous,
  kShapeOf,
  kEmpty,
  kWrap
};
enum Route { kSource, kTarget, kMostElements, kKernel };

// What a call of Python returned: null if it raised.
class Returned {
 public:
  template <class... Arguments>
  explicit Returned(PyObject* function, Arguments... arguments)
      : object_(PyObject_CallFunctionObjArgs(function, arguments..., nullptr)) {}
  Returned(const Returned&) = delete;
  ~Returned() { Py_DecRef(object_); }

  operator PyObject*() const { return object_; }
  PyObject* get() const { return object_; }
  bool IsTrue() const { return object_ != nullptr && PyObject_IsTrue(object_) == 1; }
  bool IsFalse() const { return object_ != nullptr && PyObject_IsTrue(object_) == 0; }

 private:
  PyObject* const object_;
};

PyObject* FindRoute(PyObject* routes, PyObject* dtype) {
  for (ssize_t i = 0; i < PyList_Size(routes); ++i) {
    PyObject* const route = PyList_GetItem(routes, i);
    if (PyTuple_GetItem(route, kSource) == dtype) return route;
  }
  return nullptr;
}

long CountOf(PyObject* shape) {
  long count = 1;
  for (ssize_t i = PyTuple_Size(shape); i > 0; --i) {
    count *= PyLong_AsLong(PyTuple_GetItem(shape, i - 1));
  }
  return count;
}

// The result. Null, with no exception set, means that the call is not of the simple kind.
PyObject* TryLaunch(PyObject* tools, PyObject* routes, PyObject* x) {
  const auto tool = [&](Tool which) { return PyTuple_GetItem(tools, which); };
  if (x->type != tool(kTensorClass)) return nullptr;
  if (!Returned(tool(kTracer)).IsFalse() || !Returned(tool(kRecordsGradients)).IsFalse()) {
    return nullptr;
  }
  PyObject* const route = FindRoute(routes, Returned(tool(kDtypeOf), x));
  if (route == nullptr) return nullptr;
  const Returned address(tool(kAddressOf), x);
  if (!address.IsTrue() || !Returned(tool(kIsContiguous), x).IsTrue()) return nullptr;
  const Returned shape(tool(kShapeOf), x);
  if (shape == nullptr || CountOf(shape) > PyLong_AsLong(PyTuple_GetItem(route, kMostElements))) {
    return nullptr;
  }

  const Returned y(tool(kEmpty), shape.get(), PyTuple_GetItem(route, kTarget));
  if (y == nullptr ||
      Returned(PyTuple_GetItem(route, kKernel), address.get(), y.get()) == nullptr) {
    return nullptr;
  }
  return PyObject_CallFunctionObjArgs(tool(kWrap), y.get(), nullptr);
}

// The first item of the tuple whose other items are these very objects, or null.
PyObject* FindMade(PyObject* made, PyObject* const* options, ssize_t count) {
  for (ssize_t i = PyList_Size(made); i > 0; --i) {
    PyObject* const row = PyList_GetItem(made, i - 1);
    if (PyTuple_Size(row) != count + 1) continue;
    ssize_t same = 0;
    while (same < count && PyTuple_GetItem(row, same + 1) == options[same]) ++same;
    if (same == count) return PyTuple_GetItem(row, 0);
  }
  return nullptr;
}

PyObject* CallWith(PyObject* function, PyObject* const* arguments, ssize_t count) {
  PyObject* const packed = PyTuple_New(count);
  if (packed == nullptr) return nullptr;
  for (ssize_t i = 0; i < count; ++i) {
    Py_IncRef(arguments[i]);
    PyTuple_SetItem(packed, i, arguments[i]);
  }
  PyObject* const result = PyObject_CallObject(function, packed);
  Py_DecRef(packed);
  return result;
}

}  // namespace

PyObject* Recall(PyObject* /*module*/, PyObject* const* arguments, ssize_t count) {
  if (count < 2) return Raise(kWrongCount);
  PyObject* const found = FindMade(arguments[0], arguments + 2, count - 2);
  Py_IncRef(found);
  return found != nullptr ? found : CallWith(arguments[1], arguments + 2, count - 2);
}

PyObject* Launch(PyObject* /*module*/, PyObject* const* arguments, ssize_t count) {
  if (count < 3) return Raise(kWrongCount);
  if (count == 4) {
    PyObject* const y = TryLaunch(arguments[0], arguments[1], arguments[3]);
    if (y != nullptr || PyErr_Occurred() != nullptr) return y;
  }
  return CallWith(arguments[2], arguments + 3, count - 3);
}

}  // namespace ms_cast_v3
