"""Instruments that print the IR around passes, count ops and time passes, as `mlir-opt` does."""

import contextlib
import shutil
import sys
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tirx_dialect.bindings import PassManager, ir
from tirx_lowering.pass_context import Instrument
from tirx_lowering.pass_manager import Pass

_RULE = f"==={'-' * 73}==="
_UNNUMBERED = ".unnumbered"


def _heading(title: str) -> list[str]:
    return [_RULE, f"... {title} ...".center(len(_RULE) + 1).rstrip(), _RULE]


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
    tree_dir: Path | None = None
    """Write a file for each dump instead, in folders that mirror the nesting of the ops."""
    _last_numbers: dict[Path, int] = field(default_factory=dict, init=False, compare=False)

    @contextlib.contextmanager
    def around(self, step: Pass, op: ir.OpView) -> Iterator[None]:
        if self.tree_dir is None:
            yield
            return
        Path(self.tree_dir, _UNNUMBERED).mkdir(parents=True, exist_ok=True)
        try:
            yield
        finally:
            self._number_dumps(Path(self.tree_dir, _UNNUMBERED))

    def _number_dumps(self, written: Path) -> None:
        """Each pass has a manager of its own, which would number its dumps from 0 again."""
        numbers = self._last_numbers
        for dump in sorted(written.rglob("*.mlir")):
            folder = dump.parent.relative_to(written)
            outer = [numbers.setdefault(each, 0) for each in reversed(folder.parents[:-1])]
            numbers[folder] = numbers.get(folder, -1) + 1
            step = dump.name.split("_", len(folder.parts))[-1]
            (place := written.parent / folder).mkdir(parents=True, exist_ok=True)
            dump.replace(place / "_".join(map(str, [*outer, numbers[folder], step])))
        shutil.rmtree(written, ignore_errors=True)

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
                tree_printing_dir_path=self.tree_dir and str(Path(self.tree_dir, _UNNUMBERED)),
            )


class Statistics(Instrument):
    """Counts the ops before and after each pass."""

    def __init__(self) -> None:
        self.counts: list[tuple[str, int, int]] = []

    @contextlib.contextmanager
    def around(self, step: Pass, op: ir.OpView) -> Iterator[None]:
        before = len(ir.get_ops_of_type(op.operation))
        yield
        self.counts.append((step.name, before, len(ir.get_ops_of_type(op.operation))))

    def report(self) -> str:
        lines = _heading("Pass statistics report")
        for name, before, after in self.counts:
            lines += [name, f"  (S) {before} ops-before", f"  (S) {after} ops-after"]
        return "\n".join(lines)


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
        lines = _heading("Execution time report")
        lines += [f"  Total Execution Time: {total:.4f} seconds", ""]
        lines += ["  ----Wall Time----  ----Name----"]
        for name, seconds in (*rows, ("Rest", rest), ("Total", total)):
            lines.append(f"  {seconds:8.4f} ({100 * seconds / total:5.1f}%)  {name}")
        return "\n".join(lines)
