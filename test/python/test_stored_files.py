"""What users saved opens in every later release.

Never edit or regenerate a file in test/stored: if one fails, the reader has to change. A new op
gets a new file, as text and as `tirx-opt --emit-bytecode` writes it, and a check.
"""

import re

import pytest

import tirx_mlir
from stored_programs import CHECKS, STORED
from tirx_dialect.tirx import Tirx


@pytest.mark.parametrize("suffix", [".mlir", ".mlirbc"])
@pytest.mark.parametrize("name", CHECKS)
def test_a_stored_file_still_computes_the_same(name, suffix):
    CHECKS[name](tirx_mlir.compile(STORED / f"{name}{suffix}"))


def test_the_stored_files_use_every_op():
    text = "".join((STORED / f"{name}.mlir").read_text() for name in CHECKS)
    used = set(re.findall(r'"(tirx\.\w+)"\(', text))
    assert {op.OPERATION_NAME for op in Tirx.operations} - used == set()
