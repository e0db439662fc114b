"""Every private or undocumented name of MindSpore that the package uses, each with its reason.

A name that this MindSpore lacks does not stop the import. Its user takes a public route if there
is one, and otherwise gets an error that names it. `ms-cast-v3 doctor` lists them all.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any, NamedTuple, NoReturn

import mindspore as ms

#: The releases on which the operators' tests have run.
VERSIONS_RUN = ("2.7.0", "2.10.0")


class Internal(NamedTuple):
    reason: str
    #: Raises ImportError or AttributeError if this MindSpore lacks the name.
    find: Callable[[], Any]


INTERNALS: dict[str, Internal] = {}


class Support(NamedTuple):
    version: str
    has_been_run: bool
    #: The names that this MindSpore lacks, and what each is needed for.
    missing: dict[str, str]


def support() -> Support:
    """How well the package knows the installed MindSpore."""
    missing = {}
    for path, internal in INTERNALS.items():
        try:
            internal.find()
        except (ImportError, AttributeError):
            missing[path] = internal.reason
    return Support(ms.__version__, ms.__version__ in VERSIONS_RUN, missing)


def _refuse(path: str) -> NoReturn:
    raise RuntimeError(
        f"MindSpore {ms.__version__} has no {path}, which ms_cast_v3 needs "
        f"{INTERNALS[path].reason}; install a release that has: "
        f"pip install mindspore=={VERSIONS_RUN[-1]}"
    ) from None


class _Absent(type):
    """Stands for a missing name. It can be imported and subclassed; any other use raises."""

    absent_path: str

    def __call__(cls, *arguments: Any, **keywords: Any) -> NoReturn:
        _refuse(cls.absent_path)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        _refuse(cls.absent_path)


def present(*internals: object) -> bool:
    return not any(isinstance(each, _Absent) for each in internals)


def _name(path: str, reason: str) -> Any:
    """The object at "module:attribute.attribute"."""
    INTERNALS[path] = Internal(reason, partial(resolve_name, path))
    try:
        return resolve_name(path)
    except (ImportError, AttributeError):
        return _Absent("Absent", (), {"absent_path": path})


def _field(owner: Callable[[], Any], name: str, reason: str) -> Callable[[Any], Any]:
    """The reader of an attribute that only instances have. `owner()` makes one."""
    path = f"{owner.__name__}().{name}"
    INTERNALS[path] = Internal(reason, lambda: getattr(owner(), name))

    def read(instance: Any) -> Any:
        try:
            return getattr(instance, name)
        except AttributeError:
            _refuse(path)

    return read


def _tensor_field(name: str, reason: str) -> Callable[[Any], Any]:
    found = _name(f"mindspore:Tensor.{name}", reason)
    read: Callable[[Any], Any] = found.__get__ if present(found) else found
    return read


# The context.

_CONTEXT = "mindspore._c_expression:MSContext"
_context = _name(f"{_CONTEXT}.get_instance", "to read settings cheaply")
_get_setting = _name(f"{_CONTEXT}.get_param", "to read settings cheaply")
_set_setting = _name(f"{_CONTEXT}.set_param", "to undo launch_blocking")
_soc = _name(f"{_CONTEXT}.get_ascend_soc_version", "to learn which Ascend chip is present")
_TARGET = _name("mindspore._c_expression:ms_ctx_param.device_target", "to read the target cheaply")
_BLOCKING = _name(
    "mindspore._c_expression:ms_ctx_param.pynative_synchronize", "to undo launch_blocking"
)

#: "CPU", "Ascend" or "GPU".
device_target: Callable[[], str] = (
    partial(_get_setting, _context(), _TARGET)
    if present(_context, _get_setting, _TARGET)
    else partial(ms.get_context, "device_target")
)


_has_plugin = _name(f"{_CONTEXT}.is_pkg_support_device", "to know that the target cannot change")
#: Whether this process has no device but the CPU. MindSpore then refuses any other target.
CPU_ONLY = present(_context, _has_plugin) and not any(
    _has_plugin(_context(), device) for device in ("Ascend", "GPU")
)


def device_id() -> int:
    return int(ms.get_context("device_id"))


def ascend_soc() -> str:
    """The chip's family, such as "ascend310p"."""
    return str(_soc(_context()))


_compiler = _name(
    "mindspore._c_expression:JitExecutor_.get_instance", "to learn a graph's backend as it compiles"
)
_jit_config = _name(
    "mindspore._c_expression:JitExecutor_.get_jit_config",
    "to learn a graph's backend as it compiles",
)


def jit_config() -> dict[str, str]:
    """The settings of the graph that is being compiled. Without them, the context's apply."""
    return dict(_jit_config(_compiler())) if present(_compiler, _jit_config) else {}


def launches_block() -> bool:
    """Whether PyNative runs each operator before it returns, as after `launch_blocking`."""
    return bool(_get_setting(_context(), _BLOCKING)) if present(_BLOCKING) else bool(_BLOCKING())


def set_launches_block(blocking: bool) -> None:
    _set_setting(_context(), _BLOCKING if present(_BLOCKING) else _BLOCKING(), blocking)


# PyNative.

_EXECUTOR = "mindspore.ops.primitive:_pynative_executor"
records_gradients: Callable[[], bool] = _name(
    f"{_EXECUTOR}.requires_grad", "to tell whether a backward pass is being recorded"
)
synchronize: Callable[[], None] = _name(
    f"{_EXECUTOR}.sync", "to wait for queued operators, which runtime.synchronize does not on a CPU"
)
after_backward_pass: Callable[[Callable[[], None]], None] = _name(
    f"{_EXECUTOR}.queue_backward_final_callback",
    "to run a backward pass on the CPU without a queue",
)
#: Returns whether they were paused already.
pause_queues: Callable[[], bool] = _name(
    f"{_EXECUTOR}.disable_frontend_and_bprop_pipeline",
    "to record a gradient without another thread",
)
resume_queues: Callable[[], None] = _name(
    f"{_EXECUTOR}.enable_frontend_and_bprop_pipeline", "to record a gradient without another thread"
)
_tracer = _name("mindspore.ops.primitive:jit_context", "to tell when jit is tracing a function")
#: The tracer of `jit(capture_mode="trace")` while it runs, or else None.
tracer: Callable[[], object] = _tracer if present(_tracer) else lambda: None
Function = _name("mindspore:_Function", "to choose what PyNative keeps for a backward pass")
bypass_queues = _name(
    "mindspore._c_expression:disable_multi_thread", "to make views in a forked child"
)

# Tensors and their place in the backward pass.

version = _tensor_field("_version", "to notice a change made in place")
set_versions = _name(
    "mindspore._c_expression:_unsafe_set_version_counter",
    "to tell a backward pass of such a change",
)
# What the public methods of the same names call, with no frame of Python around it.
_BARE, _CHEAPLY = "mindspore._c_expression:TensorPy", "to launch a small cast cheaply"
bare_data_ptr = _name(f"{_BARE}._data_ptr", _CHEAPLY)
bare_is_contiguous = _name(f"{_BARE}.is_contiguous", _CHEAPLY)
bare_requires_grad = _name(f"{_EXECUTOR}._executor.requires_grad", _CHEAPLY)
bare_dtype, bare_shape = _name(f"{_BARE}._dtype", _CHEAPLY), _name(f"{_BARE}._shape", _CHEAPLY)
_wrap = _name(f"{_BARE}.from_numpy", _CHEAPLY)
#: `mindspore.from_numpy`, for an array that is known to be C-contiguous.
from_dense_array: Callable[[Any], ms.Tensor] = _wrap if present(_wrap) else ms.from_numpy
#: Whether `data_ptr` waits for queued operators, and counts a view's offset.
DATA_PTR_IS_EXACT = tuple(map(int, re.findall(r"\d+", ms.__version__)[:2])) >= (2, 10)
hooks_are_set: Callable[[], bool] = _name(
    f"{_EXECUTOR}.is_saved_tensor_hook_active", "to leave saved tensors to a user's own hooks"
)

# Parameters whose values are held elsewhere.

_PLACEHOLDERS = "to give a frozen weight's values to any code that asks"
TensorBase = _name("mindspore._c_expression:TensorPy", _PLACEHOLDERS)
parameter_class = _name("mindspore:Parameter._get_base_class", _PLACEHOLDERS)
_name("mindspore.common.tensor:_convert_numpy_array", _PLACEHOLDERS)
_name(f"{_EXECUTOR}.run_op_async", _PLACEHOLDERS)
_name(
    "mindspore.train.serialization:_check_load_param_into_net",
    "to load the checkpoints of 0.2's frozen networks",
)


def wrap_tensor_input(wrap: Callable[[Any], Any]) -> None:
    """Replace the function through which `Tensor(x)` passes `x` by `wrap` of it."""
    module = resolve_name("mindspore.common.tensor")
    module._convert_numpy_array = wrap(module._convert_numpy_array)


def wrap_older_launches(wrap: Callable[[Any], Any]) -> None:
    """Replace the function that launches a primitive with no eager code of its own."""
    executor = resolve_name(_EXECUTOR)
    executor.run_op_async = wrap(executor.run_op_async)


def before_loading_parameters(step: Callable[[Any, dict[str, Any]], None]) -> None:
    """Have `load_param_into_net(network, parameters)` begin with `step` of the two."""
    module = resolve_name("mindspore.train.serialization")
    check = module._check_load_param_into_net

    def check_and_step(network: Any, parameters: dict[str, Any]) -> None:
        check(network, parameters)
        step(network, parameters)

    module._check_load_param_into_net = check_and_step


# Cells.

cell_children = _field(ms.nn.Cell, "_cells", "to list a shared cell under each of its names")
cell_parameters = _field(ms.nn.Cell, "_params", "to list a tied weight under each of its names")
cell_amp_level = _field(ms.nn.Cell, "_amp_level", "to notice mindspore.amp on a cell")
cell_load_hooks = _field(ms.nn.Cell, "_load_state_dict_pre_hooks", "to take a hook off a copy")
set_scope = _name("mindspore.nn:Cell._set_scope", "to mark a cell as part of the backward pass")
_RECOMPUTING = "to recompute a layer with the cell around it"
is_recomputed = _field(ms.nn.Cell, "_has_config_recompute", _RECOMPUTING)
recompute_inside = _name("mindspore.nn:Cell._recompute", _RECOMPUTING)
UnrolledRecurrence = _name(
    "mindspore.nn.layer.rnns:_DynamicRNNBase", "to run an LSTM or a GRU product by product"
)

# Compiled graphs.

_GRAPH_API = "mindspore.graph.api" if find_spec("mindspore.graph") else "mindspore.common.api"
_AFRESH = "to compile a changed network afresh"
_name(f"{_GRAPH_API}:_get_parameter_ids", _AFRESH)
_COMPILERS = [
    _name(f"{_GRAPH_API}:{name}", _AFRESH) for name in ("_CellGraphExecutor", "_JitExecutor")
]
#: The graphs of a cell's "prefill" and "increment" phases, which run with no look at any key.
cell_phases = _field(ms.nn.Cell, "phase_cache", _AFRESH)


def wrap_graph_keys(wrap: Callable[[Any], Any]) -> None:
    """Replace the function whose text is part of the key of every compiled graph."""
    module = resolve_name(_GRAPH_API)
    module._get_parameter_ids = wrap(module._get_parameter_ids)


def wrap_compilers(wrap: Callable[[Any], Any]) -> None:
    """Replace the methods that find or compile a graph, on each call of a Cell or of a `jit`."""
    for compiler in _COMPILERS:
        compiler.compile = wrap(compiler.compile)


_READING = "to see what a graph changes in place"
_name(f"{_GRAPH_API}:_CellGraphExecutor._exec_pip", _READING)
_name(f"{_GRAPH_API}:_JitExecutor._generate_run_args", _READING)
_name(f"{_GRAPH_API}:_CellGraphExecutor._get_func_graph_proto", _READING)
_name(f"{_GRAPH_API}:_JitExecutor._get_func_graph_proto", _READING)
AnfModelProto = _name("mindspore.train.anf_ir_pb2:ModelProto", _READING)
ANF_FLOAT64 = _name("mindspore.train.anf_ir_pb2:DT_FLOAT64", _READING)


def before_using_graphs(check: Callable[[str, Callable[[str], bytes], Any], None]) -> None:
    """Call `check` before a graph runs or is exported.

    It gets the graph's key, its exporter to a named format, and the arguments of the run.
    """
    of_cells, of_functions = _COMPILERS
    run_cell, make_arguments = of_cells._exec_pip, of_functions._generate_run_args

    def check_graph(executor: Any, phase: str, arguments: Any) -> None:
        export, without_weights = executor._graph_executor.get_func_graph_proto, True
        check(phase, lambda form: export(phase, form, without_weights), arguments)

    def checked_run(executor: Any, cell: Any, *arguments: Any, phase: str = "") -> Any:
        check_graph(executor, phase, arguments)
        return run_cell(executor, cell, *arguments, phase=phase)

    def checked_arguments(executor: Any, given: Any, keywords: Any, *rest: Any, **more: Any) -> Any:
        arguments = make_arguments(executor, given, keywords, *rest, **more)
        phase = executor.compile(executor.fn.__name__, *given, **keywords)  # From its cache.
        check_graph(executor, phase, arguments)
        return arguments

    def checking(export: Callable[..., Any]) -> Callable[..., Any]:
        def checked_export(executor: Any, source: Any, phase: str, *rest: Any, **more: Any) -> Any:
            if executor._graph_executor.has_compiled(phase):
                check_graph(executor, phase, ())
            return export(executor, source, phase, *rest, **more)

        return checked_export

    of_cells._exec_pip, of_functions._generate_run_args = checked_run, checked_arguments
    for compiler in _COMPILERS:
        compiler._get_func_graph_proto = checking(compiler._get_func_graph_proto)


_CAPTURE = "mindspore." + (
    "graph._utils.pijit_context" if find_spec("mindspore.graph") else "common._pijit_context"
)
_prepare_call, _start_capture, _stop_capture = (
    _name(f"{_CAPTURE}:{name}", "to see whether bytecode capture may have copied a tensor")
    for name in ("PreJit", "jit_mode_pi_enable", "jit_mode_pi_disable")
)


def captures_bytecode() -> bool:
    """Whether a function with capture_mode="bytecode" is running. Only stopping that tells."""
    return present(_stop_capture) and _stop_capture() and _start_capture()


def before_bytecode_calls(note: Callable[[list[Any]], None]) -> None:
    """Call `note` with the arguments of each call of such a function."""

    def prepare_call(arguments: Any, keywords: Any) -> None:
        note([*arguments, *keywords.values()])
        _prepare_call(arguments, keywords)

    if present(_prepare_call):
        resolve_name(_CAPTURE).PreJit = prepare_call


# Operators and stored models.

TensorType = _name("mindspore.common.dtype:TensorType", "to keep a 0-d result a tensor in graphs")
compiled_shims = _name("mindspore.ops:Custom.compiled_bin", "to compile an aclnn shim only once")
_name("mindspore.ops.operations.custom_ops:_CustomExt.__infer__", "to infer types on Ascend")
ModelProto = _name("mindspore.train.mind_ir_pb2:ModelProto", "to read and edit a MindIR file")
_GRADIENTS = "mindspore.ops.operations._grad_ops"
GeLUGrad = _name(f"{_GRADIENTS}:GeLUGrad", "for the gradient of GELU")
ReluGrad = _name(f"{_GRADIENTS}:ReluGrad", "for the gradient of ReLU")
DynamicBroadcastGradientArgs = _name(
    "mindspore.ops.operations._inner_ops:DynamicBroadcastGradientArgs",
    "for the gradient of a broadcast whose shape is dynamic",
)


def eager_primitive(custom: ms.ops.Custom) -> ms.ops.Primitive:
    """The copy of a Custom that PyNative launches on Ascend. Its attributes are its own."""
    if not hasattr(custom, "custom_pyboost"):
        _refuse("mindspore.ops.operations.custom_ops:_CustomExt.__infer__")
    return custom.custom_pyboost
