"""Script functions and modules: building their IR, showing it, and calling them."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import FrameType, FunctionType
from typing import Any, overload

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import mlir_errors_as_compile_errors
from tirx_dialect.traversal import body_of
from tirx_mlir.importer.program import ProgramReader, function_attributes, import_program
from tirx_mlir.importer.reader import Reader
from tirx_mlir.script.building import Body, Builder, Launches, current
from tirx_mlir.script.evaluation import Namespace
from tirx_mlir.script.highlighting import as_html
from tirx_mlir.script.interpreter import Interpreter
from tirx_mlir.script.macros import closure_of, picked
from tirx_mlir.script.nodes import Node, error
from tirx_mlir.script.operators import call
from tirx_mlir.script.signatures import Signature, read_signature
from tirx_mlir.script.source_text import definition_of
from tirx_mlir.sources import from_tvm

_CUDA_DEVICE = 2


class _LookedAheadTooSoonError(Exception):
    """See `Launches`."""


class _ScriptReader(ProgramReader):
    reader_type = Builder

    def name_of(self, function: "Function") -> str:
        """A function's name in this module. One from outside it is added."""
        for name, held in self._nodes.items():
            if held is function:
                return name
        name = function.__name__
        while name in self._nodes:
            name += "_"
        self._nodes[name] = function
        return name

    def read(self, entries: dict[str, str]) -> None:
        token = current.set(None)
        try:
            super().read(entries)
        finally:
            current.reset(token)

    def read_statements(self, reader: Reader, function: ir.OpView, node: "Function") -> bool:
        assert isinstance(reader, Builder)
        reader.function, reader.foreseen = node, iter(node.kernels or ())
        current.set(reader)
        reader.block(node.body)
        if any(kernel.has_misled for kernel in reader.kernels):
            if node.kernels is not None:
                raise error(f"'{node.__name__}' launches other threads each time that it is built")
            node.kernels = reader.kernels
            raise _LookedAheadTooSoonError
        # `T.func_attr` has run only now.
        symbol = (
            str(node.attrs.get("global_symbol", "main")) if symbols.is_entry(function) else None
        )
        given = function_attributes(node.__name__, node, symbol)
        for name, attribute in emit.attribute_dict(given).items():
            function.attributes[name] = attribute
        return bool(node.body.returns)


class Program(Node):
    """What `tirx_mlir.compile` takes. `str` gives its MLIR, which a notebook highlights."""

    __name__: str

    @functools.cached_property
    def _module(self) -> ir.Module:
        with in_context(), mlir_errors_as_compile_errors():
            while True:
                try:
                    module = import_program(self, reading=_ScriptReader)
                except _LookedAheadTooSoonError:
                    continue
                module.operation.verify()
                return module

    def __tirx_module__(self) -> ir.Module:
        copy = ir.Module.create()
        for op in body_of(self._module.operation.opview).operations:
            op.clone(ip=ir.InsertionPoint(copy.body))
        return copy

    def build(self) -> None:
        """Build the IR now, if that was put off, and raise a `CompileError` for any fault."""
        _ = self._module

    def __str__(self) -> str:
        with in_context():
            return str(from_tvm(self))

    def __repr__(self) -> str:
        return f"<script {type(self).__name__.lower()} {self.__name__}>"

    def _repr_html_(self) -> str:
        return as_html(str(self))

    def script(self) -> str:
        """The MLIR text."""
        return str(self)

    def show(self) -> None:
        print(self)


class Captured:
    """A Python function's `def`, and the values that its names had when it was decorated."""

    def __init__(self, python: FunctionType, frame: FrameType) -> None:
        self.definition, self.doc = definition_of(python, frame), python.__doc__
        frames = [frame.f_back, frame] if _is_class_body(frame) else [frame]
        around, names = [each.f_locals for each in frames if each], self.definition.names
        self.for_annotations = picked(names, python.__globals__, *around)
        self.for_body = picked(names, *around, python.__globals__, closure_of(python))


class Function(Program, kind="tirx.Function"):
    """A script function. Calling it compiles it, once for the CPU and once for CUDA tensors."""

    def __init__(
        self, captured: Captured, *, private: bool, fixed: Mapping[str, object] | None = None
    ) -> None:
        definition = captured.definition
        super().__init__(loc=definition.span(definition.node), body=Body(self._run))
        self.__name__, self.__doc__ = definition.node.name, captured.doc
        self.attrs: dict[str, object] = {} if private else {"global_symbol": self.__name__}
        self.kernels: list[Launches] | None = None
        self.siblings: Namespace = {self.__name__: self}
        self._captured, self._fixed = captured, dict(fixed or {})
        self._compiled: dict[bool, Callable[..., Any]] = {}

    @functools.cached_property
    def signature(self) -> Signature:
        return read_signature(
            self._captured.definition, self._captured.for_annotations, self._fixed
        )

    @property
    def params(self) -> list[Any]:
        return self.signature.parameters

    @property
    def ret_type(self) -> Node:
        return self.signature.result

    def _run(self) -> None:
        interpreter = Interpreter(
            self._captured.definition, self._captured.for_body | self.siblings
        )
        for name, value in self.signature.names.items():
            interpreter.give_name(name, value, is_mutable=True)
        interpreter.run()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if named:
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            listed = inspect.Signature([inspect.Parameter(each.name, kind) for each in self.params])
            arguments = listed.bind(*arguments, **named).args
        if (building := current.get()) is not None:
            assert isinstance(building.program, _ScriptReader)
            callee = Node.of("ir.GlobalVar", name_hint=building.program.name_of(self))
            return call(callee, arguments, self.ret_type)
        is_cuda = _is_on_cuda(arguments)
        if is_cuda not in self._compiled:
            from tirx_mlir.compiler import compile

            (self._compiled[is_cuda],) = compile(self, "cuda" if is_cuda else "cpu").values()
        return self._compiled[is_cuda](*arguments)


def _is_on_cuda(arguments: tuple[Any, ...]) -> bool:
    for argument in arguments:
        if (device := getattr(argument, "__dlpack_device__", None)) is not None:
            return bool(device()[0] == _CUDA_DEVICE)
    return False


def _is_class_body(frame: FrameType) -> bool:
    return not frame.f_code.co_flags & inspect.CO_OPTIMIZED and "__qualname__" in frame.f_locals


class Module(Program, kind="ir.IRModule"):
    """Script functions that may call each other. Each is an attribute, and an item by its name."""

    def __init__(self, holder: type) -> None:
        members = {name: held for name, held in vars(holder).items() if not name.startswith("__")}
        super().__init__(__name__=holder.__name__, __doc__=holder.__doc__, _holder=holder)
        self._functions = {n: held for n, held in members.items() if isinstance(held, Function)}
        for function in self._functions.values():
            function.siblings |= {holder.__name__: self, **self._functions}

    @property
    def functions(self) -> dict[Node, Function]:
        return {
            Node.of("ir.GlobalVar", name_hint=name): held for name, held in self._functions.items()
        }

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_holder":
            raise AttributeError(name)
        return getattr(self._holder, name)

    def __getitem__(self, name: str) -> Function:
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)


@overload
def function(python: Callable[..., Any], /) -> Function: ...


@overload
def function(
    *, private: bool = False, check_well_formed: bool = True, persistent: bool = False
) -> Callable[[Callable[..., Any]], Function]: ...


def function(
    python: Any = None,
    /,
    *,
    private: bool = False,
    check_well_formed: bool = True,
    persistent: bool = False,
) -> Any:
    """Turn a Python function into a kernel. A `private` one can be called only within its module.

    Its IR is built at once, or else, without `check_well_formed`, at its first use.
    """
    frame = sys._getframe(1)

    def decorate(python: FunctionType) -> Function:
        made = Function(Captured(python, frame), private=private)
        made.attrs |= {"tirx.persistent_kernel": True} if persistent else {}
        if check_well_formed and not _is_class_body(frame):
            made.build()
        return made

    return decorate if python is None else decorate(python)


@overload
def ir_module(holder: type, /) -> Module: ...


@overload
def ir_module(*, check_well_formed: bool = True) -> Callable[[type], Module]: ...


def ir_module(holder: type | None = None, /, *, check_well_formed: bool = True) -> Any:
    """Turn a class of `T.function`s into a module."""
    if holder is None:
        return functools.partial(ir_module, check_well_formed=check_well_formed)
    made = Module(holder)
    if check_well_formed:
        made.build()
    return made
