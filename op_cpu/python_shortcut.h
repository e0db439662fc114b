// The built-in functions behind ms_cast_v3/_mindspore/shortcut.py.
#ifndef MS_CAST_V3_CPU_PYTHON_SHORTCUT_H
#define MS_CAST_V3_CPU_PYTHON_SHORTCUT_H

#include "python_abi.h"

namespace ms_cast_v3 {

// (made, general, *options). Gives what `made` holds for these options, or else calls `general`.
PyObject* Recall(PyObject* module, PyObject* const* arguments, ssize_t count);

// (tools, routes, general, *inputs). Launches a route's kernel if it can, or else calls `general`.
PyObject* Launch(PyObject* module, PyObject* const* arguments, ssize_t count);

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_PYTHON_SHORTCUT_H
