"""Checking that a refusal points at the user's source."""

import linecache
import re

import pytest

import tirx_mlir


def assert_refused(program, complaint, at, **options):
    """Compiling fails with `complaint`, on a source line that holds the text `at`."""
    with pytest.raises(tirx_mlir.CompileError, match=re.escape(complaint)) as refusal:
        tirx_mlir.compile(program, **options)
    place = re.match(r"(.+?):(\d+):\d+: error: ", str(refusal.value))
    assert place, refusal.value
    assert at in linecache.getline(place[1], int(place[2])), refusal.value
