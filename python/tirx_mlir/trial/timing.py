"""Timing a call."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

_SHORTEST_BATCH_S = 1e-4


@dataclass(frozen=True)
class Timing:
    """Seconds for one call."""

    best: float
    median: float
    calls: int


def measure(action: Callable[[], object], seconds: float = 0.25, at_least: int = 3) -> Timing:
    """Repeat an action for about `seconds`. Short ones go in batches, to hide the clock's cost."""
    times: list[float] = []
    batch, calls, deadline = 1, 0, time.perf_counter() + seconds
    while len(times) < at_least or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            action()
        taken = time.perf_counter() - start
        times.append(taken / batch)
        calls += batch
        batch *= 2 if taken < _SHORTEST_BATCH_S else 1
    return Timing(min(times), statistics.median(times), calls)


def duration_text(seconds: float) -> str:
    """Three significant digits, in the largest unit that needs no leading zero."""
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"))
    scale, unit = next((pair for pair in units if seconds >= pair[0] * 0.9995), (1e-9, "ns"))
    value = seconds / scale
    return f"{value:.{int(value < 9.995) + int(value < 99.95)}f} {unit}"
