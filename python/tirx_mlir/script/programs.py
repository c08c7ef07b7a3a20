"""Script functions and modules: building their IR, showing it, and calling them."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from tirx_dialect import emit, symbols
from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.errors import CompileError, mlir_errors_as_compile_errors
from tirx_dialect.traversal import body_of
from tirx_lowering.ffi import CUDA_DEVICE
from tirx_mlir import compiler
from tirx_mlir.highlighting import as_html
from tirx_mlir.importer.program import (
    ProgramReader,
    function_attributes,
    import_program,
)
from tirx_mlir.importer.reader import Reader
from tirx_mlir.script.building import Body, Builder, Launches, current
from tirx_mlir.script.expressions import Var
from tirx_mlir.script.nodes import Node, error
from tirx_mlir.script.operators import call, signature_of
from tirx_mlir.script.signatures import Signature
from tirx_mlir.sources import from_tvm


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

    def read_statements(self, reader: Reader, function: ir.OpView, node: "Function") -> bool:
        assert isinstance(reader, Builder)
        reader.function, reader.foreseen = node, iter(node.kernels or ())
        token = current.set(reader)
        try:
            reader.block(node.body)
        finally:
            current.reset(token)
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


def _built(program: Node) -> ir.Module:
    while True:
        with contextlib.suppress(_LookedAheadTooSoonError):
            return import_program(program, reading=_ScriptReader)


class Program(Node):
    """What `tirx_mlir.compile` takes. `str` gives its MLIR, which a notebook highlights."""

    __name__: str

    @functools.cached_property
    def _module(self) -> ir.Module:
        try:
            with in_context(), mlir_errors_as_compile_errors():
                (module := _built(self)).operation.verify()
        except CompileError as refusal:
            # It shows the user's lines already, and our own frames would bury them.
            raise refusal.with_traceback(None) from refusal.__cause__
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

    _repr_html_ = as_html

    def script(self) -> str:
        """The MLIR text."""
        return str(self)

    def show(self) -> None:
        print(self)


class Function(Program, kind="tirx.Function"):
    """A script function. Calling it compiles it, once for the CPU and once for CUDA tensors."""

    def __init__(
        self,
        name: str,
        place: Node | None,
        signature: Callable[[], Signature],
        run: Callable[["Function"], None],
        *,
        private: bool = False,
    ) -> None:
        super().__init__(__name__=name, loc=place, body=Body(lambda: run(self)))
        self.attrs: dict[str, object] = {} if private else {"global_symbol": name}
        self.has_defaults = False
        self.kernels: list[Launches] | None = None
        self.siblings: dict[str, object] = {name: self}
        """What the body sees of its module."""
        self.signature = functools.cache(signature)
        self._compiled: dict[bool, Callable[..., Any]] = {}

    @property
    def params(self) -> list[Var]:
        return self.signature().parameters

    @property
    def ret_type(self) -> Node:
        return self.signature().result

    @functools.cached_property
    def __signature__(self) -> inspect.Signature:
        """A `def` puts its own here, which has the defaults."""
        return signature_of(" ".join(each.name for each in self.params))

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if named or self.has_defaults:
            given = self.__signature__.bind(*arguments, **named)
            given.apply_defaults()
            arguments = tuple(given.arguments.values())
        if (building := current.get()) is not None:
            assert isinstance(building.program, _ScriptReader)
            callee = Node.of("ir.GlobalVar", name_hint=building.program.name_of(self))
            return call(callee, arguments, self.ret_type)
        is_cuda = _is_on_cuda(arguments)
        if is_cuda not in self._compiled:
            library = compiler.compile(self, "cuda" if is_cuda else "cpu")
            self._compiled[is_cuda] = library[str(self.attrs.get("global_symbol", "main"))]
        return self._compiled[is_cuda](*arguments)


def _is_on_cuda(arguments: tuple[Any, ...]) -> bool:
    for argument in arguments:
        if (device := getattr(argument, "__dlpack_device__", None)) is not None:
            return bool(device()[0] == CUDA_DEVICE)
    return False


class Module(Program, kind="ir.IRModule"):
    """Script functions that may call each other. Each is an attribute, and an item by its name."""

    def __init__(self, holder: type) -> None:
        members = {name: getattr(holder, name) for name in vars(holder) if name[:2] != "__"}
        super().__init__(__name__=holder.__name__, __doc__=holder.__doc__, _holder=holder)
        self._functions = {n: held for n, held in members.items() if isinstance(held, Function)}
        for function in self._functions.values():
            function.siblings |= {holder.__name__: holder, **self._functions}
        # A function hides a method of its name, such as `show`, but no field that building reads.
        for name, function in self._functions.items():
            if not name.startswith("_"):
                vars(self).setdefault(name, function)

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
