"""What users saved opens in every later release.

Never edit or regenerate a file in test/stored: if one fails, the reader has to change. A new op
gets a new file, as text and as `tirx-opt --emit-bytecode` writes it, and a check.
"""

import re

import pytest

import tirx_mlir
from stored_programs import CHECKS, STORED
from tirx_dialect.context import DIALECTS


@pytest.mark.parametrize("suffix", [".mlir", ".mlirbc"])
@pytest.mark.parametrize("name", CHECKS)
def test_a_stored_file_still_computes_the_same(name, suffix):
    CHECKS[name](tirx_mlir.compile(STORED / f"{name}{suffix}"))


def test_stored_tile_operations_open_as_text_and_as_bytecode():
    text, bytecode = (str(tirx_mlir.load(STORED / f"tiles.{end}")) for end in ("mlir", "mlirbc"))
    assert text == bytecode
    assert '{arguments = [0, [1, "text"], 2], instruction = "example"}' in text


def test_the_stored_files_use_every_op():
    text = "".join(file.read_text() for file in STORED.glob("*.mlir"))
    used = set(re.findall(r'"((?:tirx|stir)\.\w+)"\(', text))
    assert {op.OPERATION_NAME for each in DIALECTS for op in each.operations} - used == set()
