"""The lit tests keep up with the passes and the ops."""

import re
from pathlib import Path

import pytest

from tirx_dialect.context import DIALECTS
from tirx_lowering.pass_manager import REGISTERED

TESTS = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize("name", REGISTERED)
def test_each_pass_and_pipeline_has_a_lit_file_that_runs_it(name):
    files = (TESTS / "lowering").rglob(f"{name.removeprefix('tirx-')}.mlir")
    assert any(re.search(f"RUN:.*--{name}(?![\\w-])", file.read_text()) for file in files)


def test_each_op_has_a_round_trip_case():
    text = "".join(file.read_text() for file in (TESTS / "dialect").rglob("round-trip.mlir"))
    used = re.findall(r'^ .*"((?:tirx|stir)\.\w+)"\(', text, re.M)
    assert set(used) == {op.OPERATION_NAME for dialect in DIALECTS for op in dialect.operations}
