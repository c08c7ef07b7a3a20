"""Running a script under the sanitizer. Lines that end in `# fault` are those to be reported."""

import re
import textwrap

import numpy as np
import pytest

import tirx_mlir
from scripts import define

_PRELUDE = """\
def sync():
    return T.gpu_storage_sync("shared")

def ints(*shape, **options):
    return T.Tensor(shape, "int32", **options)

"""


def build(script, **options):
    source = _PRELUDE + textwrap.dedent(script)
    program = define(source, "Module" if "class Module" in source else "main")
    lines = enumerate(source.splitlines(), start=2)
    marked = {number for number, line in lines if line.endswith("# fault")}
    return tirx_mlir.compile(program, sanitize=True, **options), marked


def arguments_for(library, given):
    """Tensors that are not given hold 0, 1, 2 and so on."""
    rest = library.signatures["main"].parameters[len(given) :]
    shapes = [parameter.geometry.sizes for parameter in rest]
    return [*given, *(np.arange(np.prod(s), dtype=np.int32).reshape(s) for s in shapes)]


def assert_clean(script, *given):
    library, _ = build(script)
    library["main"](*(arguments := arguments_for(library, given)))
    return arguments


def assert_reported(script, message, *given):
    """The report has the message and names just the marked lines, the same way on every call."""
    library, marked = build(script)
    reports = set()
    for _ in range(2):
        with pytest.raises(RuntimeError) as raised:
            library["main"](*arguments_for(library, given))
        reports.add(str(raised.value))
    (report,) = reports
    assert message in re.sub(r"\n\S+ note: ", "; ", report), report
    assert set(map(int, re.findall(r"written\.py:(\d+):", report))) == marked, report
