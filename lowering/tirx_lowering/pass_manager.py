"""Running pipeline strings that mix our passes with upstream ones."""

import contextlib
import functools
import re
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tirx_dialect.bindings import PassManager, ir
from tirx_dialect.context import in_context, more_frames
from tirx_dialect.errors import CompileError, mlir_errors_as_compile_errors
from tirx_dialect.traversal import name_of
from tirx_lowering import analysis_cache, transform_scripts
from tirx_lowering import pipelines as pipelines
from tirx_lowering.pass_context import SANITIZER, PassContext, unknown_pass
from tirx_lowering.pipeline_text import Element, anchor_of, elements
from tirx_lowering.registry import REGISTERED as REGISTERED
from tirx_lowering.registry import PipelineError, Registered, automatic_passes
from tirx_lowering.transforms import patterns
from tirx_lowering.transforms.callees import NAME_CALLEES_FIRST, call_directly
from tirx_lowering.transforms.overflow_flags import drop_flags_that_merging_would_break

MODULE, ANY = "builtin.module", "any"
_MAX_NESTING = 64
_EXTRA_FRAMES = 10_000
_CANONICALIZING = ("canonicalize", "inline")
_BUILT_IN = frozenset(REGISTERED)


@dataclass(frozen=True)
class Pass:
    """One pass with its options."""

    element: Element
    anchors: tuple[str, ...]
    """The names of the ops that it is nested under, from the outermost."""
    function: Callable[[ir.OpView], None] | None = None
    """None for an upstream pass."""

    @property
    def name(self) -> str:
        return self.element.name

    def __str__(self) -> str:
        return self.element.text


@dataclass(frozen=True)
class Nest:
    """Steps to run on each op of one name."""

    anchor: str
    steps: tuple["Pass | Nest", ...]

    def passes(self) -> Iterator[Pass]:
        for step in self.steps:
            yield from step.passes() if isinstance(step, Nest) else [step]

    def __str__(self) -> str:
        return f"{self.anchor}({','.join(map(str, self.steps))})"


def _cannot_nest(name: str, wanted: str, anchor: str) -> PipelineError:
    return PipelineError(f"'{name}' is restricted to '{wanted}', and cannot run on '{anchor}'")


def _upstream(element: Element, anchors: tuple[str, ...]) -> Pass | Nest:
    """A pass that is restricted to one kind of op is nested under it, as a flag of mlir-opt is."""
    try:
        PassManager(anchors[-1]).add(element.text)
    except ValueError as error:
        message = str(error).strip()
        if restricted := re.search(r"restricted to '(.+?)'", message):
            if anchors[-1] != MODULE:
                raise _cannot_nest(element.name, restricted[1], anchors[-1]) from None
            return Nest(restricted[1], (_upstream(element, (*anchors, restricted[1])),))
        if unknown := re.search(r"'(.*)' does not refer to a registered pass", message):
            raise unknown_pass(unknown[1]) from None
        raise PipelineError(message) from None
    return Pass(element, anchors)


class _Planner:
    """Expands named pipelines, drops what the context leaves out, and adds what passes require."""

    def __init__(self, context: PassContext) -> None:
        self._context = context
        self._planned: set[tuple[str, tuple[str, ...]]] = set()
        self._open: list[str] = []

    def plan(
        self, pipeline: str, anchors: tuple[str, ...], level: int | None = None
    ) -> Iterator[Pass | Nest]:
        """`level` is that of the named pipeline being expanded. Outside one, every pass runs."""
        if len(anchors) > _MAX_NESTING:
            raise PipelineError(f"a pipeline may be nested at most {_MAX_NESTING} deep")
        for element in elements(pipeline):
            if element.inner is not None:
                steps = self.plan(element.inner, (*anchors, element.name), level)
                yield Nest(element.name, tuple(steps))
            elif element.name not in self._context.disabled:
                yield from self._named(element, anchors, level)

    def _named(
        self, element: Element, anchors: tuple[str, ...], level: int | None
    ) -> Iterator[Pass | Nest]:
        if (entry := REGISTERED.get(element.name)) is None:
            yield _upstream(element, anchors)
        elif entry.is_pipeline:
            keywords = entry.keywords(element.option_values())
            level = int(
                keywords.get("opt_level", self._context.opt_level if level is None else level)
            )
            keywords |= {"opt_level": level} if "opt-level" in entry.defaults else {}
            with self._expanding(entry.name):
                yield from self.plan(",".join(entry.function(**keywords)), anchors, level)
        elif level is None or entry.opt_level <= level or entry.name in self._context.required:
            if anchors[-1] != MODULE and not entry.nestable:
                raise _cannot_nest(entry.name, MODULE, anchors[-1])
            keywords = entry.keywords(element.option_values())
            with self._expanding(entry.name):
                yield from self._requirements(entry, anchors)
            yield Pass(element, anchors, functools.partial(entry.function, **keywords))
        else:
            return
        self._planned.add((element.name, anchors))

    def _requirements(self, entry: Registered, anchors: tuple[str, ...]) -> Iterator[Pass | Nest]:
        scopes = [anchors[:depth] for depth in range(1, len(anchors) + 1)]
        for needed in elements(",".join(entry.requires)):
            if needed.name in self._context.disabled:
                raise PipelineError(f"'{entry.name}' requires '{needed.name}', which is disabled")
            if not any((needed.name, scope) in self._planned for scope in scopes):
                try:
                    yield from self.plan(needed.text, anchors)
                except PipelineError as error:
                    raise PipelineError(
                        f"'{entry.name}' requires '{needed.name}': {error}"
                    ) from None

    @contextlib.contextmanager
    def _expanding(self, name: str) -> Iterator[None]:
        if name in self._open:
            raise PipelineError(f"'{name}' would have to run before itself")
        self._open.append(name)
        yield
        self._open.pop()


def _children(op: ir.OpView, anchor: str) -> list[ir.OpView]:
    inner = (child for region in op.regions for block in region for child in block)
    if anchor == ANY:
        return [child for child in inner if child.has_trait(ir.IsIsolatedFromAboveTrait)]
    return [child for child in inner if name_of(child) == anchor]


@functools.lru_cache(maxsize=16)
def _reused_manager(anchor: str, text: str, verifies: bool) -> PassManager:
    """A manager gathers its patterns once, and again only if a dialect has been loaded since."""
    manager = PassManager(anchor)
    manager.enable_verifier(verifies)
    manager.add(text)
    return manager


def _our_failure(step: Pass, error: Exception) -> str | None:
    """What to tell the user of an error that one of our passes did not mean to raise."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    if not frame.f_globals.get("__name__", "").startswith(("tirx_dialect.", "tirx_lowering.")):
        return None
    if isinstance(error, RecursionError):
        return f"the program's calls or bodies nest too deeply for '{step.name}'"
    if step.name in _BUILT_IN and isinstance(error, AssertionError | AttributeError | LookupError):
        cause = "either the passes are out of order, or this is a fault in the compiler"
        return f"'{step.name}' cannot take this program ({error!r}); {cause}"
    return None


def _first_place(op: ir.OpView) -> ir.Location:
    """An imported module has no place of its own."""
    return next((inner.location for inner in _children(op, "func.func")), op.location)


@dataclass(frozen=True)
class Pipeline:
    """Call it on a verified op. It prints as the passes that it will run."""

    root: Nest
    context: PassContext
    verify_each: bool

    def __str__(self) -> str:
        return str(self.root)

    @functools.cached_property
    def _names_callees(self) -> bool:
        return any(step.name == NAME_CALLEES_FIRST for step in self.root.passes())

    def __call__(self, op: ir.OpView) -> None:
        if name_of(op) != self.root.anchor:
            problem = f"can't run '{self.root.anchor}' pass manager on '{name_of(op)}' op"
            raise CompileError.at(op.location, problem)
        with in_context(), analysis_cache.for_pipeline(), more_frames(_EXTRA_FRAMES):
            if any(step.function is not None for step in self.root.passes()):
                call_directly(op)
            self._run_nest(self.root, op)

    def _run_nest(self, nest: Nest, op: ir.OpView) -> None:
        for step in nest.steps:
            if isinstance(step, Nest):
                for child in _children(op, step.anchor):
                    self._run_nest(step, child)
                continue
            if self.context.instruments:
                with contextlib.ExitStack() as watchers:
                    for instrument in self.context.instruments:
                        watchers.enter_context(instrument.around(step, op))
                    self._run_and_report(step, op)
            else:
                self._run_and_report(step, op)
            # An instrument could have edited what the pass did not.
            analysis_cache.end_pass(may_keep=not self.context.instruments)

    def _run_and_report(self, step: Pass, op: ir.OpView) -> None:
        try:
            self._run_pass(step, op)
        except CompileError:
            raise
        except ir.MLIRError:
            with mlir_errors_as_compile_errors():
                raise
        except Exception as error:
            if (problem := _our_failure(step, error)) is not None:
                raise CompileError.at(_first_place(op), problem) from error
            error.add_note(f"raised in the pass '{step.name}'")
            raise

    def _verifies(self, step: Pass) -> bool:
        """Later passes may crash on invalid IR, so a user's pass is never taken on trust."""
        return self.verify_each or (step.function is not None and step.name not in _BUILT_IN)

    def _manager(self, step: Pass, op: ir.OpView) -> PassManager:
        manager = PassManager(name_of(op))
        manager.enable_verifier(self._verifies(step))
        for instrument in self.context.instruments:
            instrument.configure(step, manager)
        return manager

    def _run_pass(self, step: Pass, op: ir.OpView) -> None:
        if step.function is None:
            self._run_upstream(step, op)
            return
        if self._names_callees:
            call_directly(op)
        if self.context.instruments:
            self._run_under_manager(step, step.function, op)
        else:
            step.function(op)
            if self._verifies(step):
                op.operation.verify()

    def _run_upstream(self, step: Pass, op: ir.OpView) -> None:
        if step.name in _CANONICALIZING:
            drop_flags_that_merging_would_break(op)
        try:
            if step.name == "canonicalize" and not self.context.instruments:
                _reused_manager(name_of(op), str(step), self._verifies(step)).run(op.operation)
                return
            manager = self._manager(step, op)
            with transform_scripts.with_our_passes(step.element, op, self._apply) as text:
                manager.add(text)
                manager.run(op.operation)
        except (ir.MLIRError, ValueError) as error:
            # A pass on an op interface says so only when it is scheduled, before it does anything.
            if not re.search("unable to schedule pass|restricted to '", str(error)):
                raise
            if step.anchors[-1] == MODULE:
                for function in _children(op, "func.func"):
                    self._run_upstream(Pass(step.element, (*step.anchors, "func.func")), function)
            elif step.anchors[-1] != ANY:
                raise

    def _apply(self, op: ir.OpView, pipeline: str) -> None:
        run_pipeline(op, pipeline, verify_each=self.verify_each)

    def _run_under_manager(
        self, step: Pass, function: Callable[[ir.OpView], None], op: ir.OpView
    ) -> None:
        """Run one of our passes as an upstream one, so that MLIR's own instrumentation sees it."""
        raised: list[Exception] = []

        def run(target: ir.OpView, running: object) -> None:
            try:
                function(target)
            except Exception as error:
                raised.append(error)
                running.signal_pass_failure()  # type: ignore[attr-defined]

        manager = self._manager(step, op)
        manager.add(run, name=step.name.title().replace("-", ""), argument=step.name)
        try:
            manager.run(op.operation)
        except ir.MLIRError:
            if not raised:
                raise
        if raised:
            raise raised[0]


def _plan(
    pipeline: str, anchor: str, level: int, required: tuple[str, ...], disabled: tuple[str, ...]
) -> tuple[Pass | Nest, ...]:
    with in_context():
        return tuple(_Planner(PassContext(level, required, disabled)).plan(pipeline, (anchor,)))


_remembered_plan = functools.lru_cache(maxsize=32)(_plan)


def parse_pipeline(pipeline: str, *, verify_each: bool = True, anchor: str = MODULE) -> Pipeline:
    """A pipeline in `mlir-opt`'s syntax, for ops named `anchor`, under the current `PassContext`.

    Raises `PipelineError` for a mistake anywhere in the pipeline, before any of it has run.
    """
    context = PassContext.current()
    if (whole := anchor_of(pipeline)) and whole.name in (anchor, ANY):
        pipeline = whole.inner or ""
    # A user's pipeline may list other passes each time that it is asked.
    plan = _remembered_plan if REGISTERED.keys() == _BUILT_IN else _plan
    steps = plan(pipeline, anchor, context.opt_level, context.required, context.disabled)
    return Pipeline(Nest(anchor, steps), context, verify_each)


def run_pipeline(op: ir.OpView, pipeline: str, *, verify_each: bool = True) -> None:
    """Parse a pipeline and run it on a module or a function, in place."""
    parse_pipeline(pipeline, verify_each=verify_each, anchor=name_of(op))(op)


def runs_only_our_code() -> bool:
    """Whether a standard pipeline would run nothing that a user added, or wants to see run."""
    context = PassContext.current()
    is_steered = context.required or context.instruments or patterns.any_registered()
    return not is_steered and _BUILT_IN.issuperset(automatic_passes())


def required_beyond(pipeline: str) -> list[str]:
    """The passes that the current context requires and that a pipeline would not run."""
    if not (required := PassContext.current().required):
        return []
    planned = {step.name for step in parse_pipeline(pipeline).root.passes()}
    return [name for name in required if name not in planned and name != SANITIZER]
