"""Instruments that print the IR around passes and time them, as `mlir-opt` does."""

import contextlib
import sys
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tirx_dialect.bindings import PassManager, ir
from tirx_lowering.pass_context import Instrument
from tirx_lowering.pass_manager import Pass


@dataclass(frozen=True)
class PrintIR(Instrument):
    """Prints to standard error, before and after the passes named; `True` names them all."""

    before: Collection[str] | bool = False
    after: Collection[str] | bool = False
    only_changed: bool = False
    only_failed: bool = False
    module_scope: bool = False
    locations: bool = False
    generic: bool = False
    largest_constant: int | None = None

    def configure(self, step: Pass, manager: PassManager) -> None:
        before, after = (
            names if isinstance(names, bool) else step.name in names
            for names in (self.before, self.after)
        )
        if before or after or self.only_failed:
            sys.stderr.flush()
            manager.enable_ir_printing(
                print_before_all=before,
                print_after_all=after or self.only_failed,
                print_module_scope=self.module_scope,
                print_after_change=self.only_changed,
                print_after_failure=self.only_failed and not after,
                large_elements_limit=self.largest_constant,
                enable_debug_info=self.locations,
                print_generic_op_form=self.generic,
            )


class Timing(Instrument):
    """Adds up the wall time of each pass."""

    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._open: list[str] = []
        self.seconds: dict[tuple[str, ...], float] = {}
        """By the names of the enclosing rows and then the row's own."""

    @contextlib.contextmanager
    def row(self, name: str) -> Iterator[None]:
        self._open.append(name)
        path, start = tuple(self._open), time.perf_counter()
        self.seconds.setdefault(path, 0)
        try:
            yield
        finally:
            self.seconds[path] += time.perf_counter() - start
            self._open.pop()

    @contextlib.contextmanager
    def around(self, step: Pass, op: ir.OpView) -> Iterator[None]:
        with contextlib.ExitStack() as rows:
            for name in (*(f"'{anchor}' Pipeline" for anchor in step.anchors[1:]), step.name):
                rows.enter_context(self.row(name))
            yield

    def report(self, *, as_list: bool = False) -> str:
        """A tree in the order of running, or a list with the slowest first."""
        total = time.perf_counter() - self._start
        order = {path: position for position, path in enumerate(self.seconds)}
        tree = sorted(order, key=lambda path: [order[path[: n + 1]] for n in range(len(path))])
        rows = [("  " * (len(path) - 1) + path[-1], self.seconds[path]) for path in tree]
        rest = total - sum(seconds for path, seconds in self.seconds.items() if len(path) == 1)
        if as_list:
            rows = sorted(((name.strip(), seconds) for name, seconds in rows), key=lambda r: -r[1])
        rule = f"==={'-' * 73}==="
        lines = [rule, f"{'... Execution time report ...':>54}", rule]
        lines += [f"  Total Execution Time: {total:.4f} seconds", ""]
        lines += ["  ----Wall Time----  ----Name----"]
        for name, seconds in (*rows, ("Rest", rest), ("Total", total)):
            lines.append(f"  {seconds:8.4f} ({100 * seconds / total:5.1f}%)  {name}")
        return "\n".join(lines)
