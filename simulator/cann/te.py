"""Stand-in for CANN's `te` package, without which MindSpore logs errors at every start."""

import sys
from types import ModuleType, SimpleNamespace

version = SimpleNamespace(version="@VERSION@")

# Once `te` imports, MindSpore loads quantisation operators written with the whole of it.
_NEEDS_ALL_OF_TE = "mindspore.ops._op_impl._custom_op"
sys.modules[_NEEDS_ALL_OF_TE] = ModuleType(_NEEDS_ALL_OF_TE)
