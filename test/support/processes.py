"""Helpers for tests that need a process of their own."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PATIENCE_SECONDS = 120
needs_proc = pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads Linux's /proc")


def in_fork(function, threads):
    """Run a function in a forked child, which starts its own pool of so many threads."""

    def child():
        os.environ["TIRX_NUM_THREADS"] = str(threads)
        function()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(PATIENCE_SECONDS)
    status = process.exitcode
    process.kill()
    assert status == 0, "the child hung" if status is None else "the child failed"


def run_python(script, *arguments, threads=3):
    """What a script prints in a new interpreter, which must exit cleanly."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)],
        env=os.environ | {"TIRX_NUM_THREADS": str(threads)},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def memory_megabytes():
    """This process's mapped and resident memory."""
    pages = Path("/proc/self/statm").read_text().split()[:2]
    return [int(count) * os.sysconf("SC_PAGE_SIZE") / 2**20 for count in pages]
