"""Files that hold a module and a pipeline to run on it, in `mlir-opt`'s format."""

import contextlib
import re
from collections.abc import Callable

from tirx_dialect.bindings import ir
from tirx_dialect.context import in_context
from tirx_dialect.traversal import ancestors
from tirx_lowering.pass_context import Instrument
from tirx_lowering.pass_manager import Pass

_RESOURCE = re.compile(
    rb"\{-#\s*external_resources:\s*\{\s*mlir_reproducer:\s*\{"
    rb'(?P<entries>(?:"(?:[^"\\]|\\.)*"|[^"}])*)\}\s*\}\s*#-\}'
)


def reproducer(module: ir.OpView, pipeline: str, verify_each: bool) -> bytes:
    with in_context():
        text: bytes = module.operation.get_asm(binary=True, enable_debug_info=True)
        quoted = ir.StringAttr.get(pipeline)
    resource = f"""
{{-#
  external_resources: {{
    mlir_reproducer: {{
      pipeline: {quoted},
      disable_threading: true,
      verify_each: {str(verify_each).lower()}
    }}
  }}
#-}}
"""
    return text + resource.encode()


def read_reproducer(source: bytes) -> tuple[bytes, str, bool]:
    """A reproducer's module, its pipeline, and whether to verify after each pass."""
    if (resource := _RESOURCE.search(source)) is None:
        return source, "", True
    entries = resource["entries"].decode(errors="replace")
    quoted = re.search(r'\bpipeline:\s*("(?:[^"\\]|\\.)*")', entries)
    with in_context():
        pipeline = ir.Attribute.parse(quoted[1]).value if quoted else ""
    module = (
        source[: resource.start()] + b"\n" * resource[0].count(b"\n") + source[resource.end() :]
    )
    return module, pipeline, not re.search(r"\bverify_each:\s*false", entries)


class LocalReproducers(Instrument):
    """Before each pass, hands over a reproducer for that pass alone."""

    def __init__(self, keep: Callable[[bytes], object], verify_each: bool) -> None:
        self._keep, self._verify_each = keep, verify_each

    def around(self, step: Pass, op: ir.OpView) -> contextlib.AbstractContextManager[object]:
        module = [op, *ancestors(op)][-1]
        # A pass that a transform script applies is part of the interpreter's run.
        if step.anchors[0] == "builtin.module" and len(step.anchors) > len(list(ancestors(op))):
            pipeline = f"{'('.join(step.anchors)}({step}{')' * len(step.anchors)}"
            self._keep(reproducer(module, pipeline, self._verify_each))
        return contextlib.nullcontext()
