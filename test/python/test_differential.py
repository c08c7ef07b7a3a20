"""Random loop nests leave the same bits as their plain Python twins."""

import pytest

import tirx_mlir
from random_programs import module_source, well_defined_program
from reference_evaluator import FAILED
from scripts import define


def outcome(function, arguments):
    try:
        return function(*arguments)
    except RuntimeError as error:
        if "checked" not in str(error):
            raise
        return FAILED


def check_seeds(seeds):
    cases = [well_defined_program(seed) for seed in seeds]
    module = tirx_mlir.from_tvm(define(module_source([case[0] for case in cases]), "Module"))
    for opt_level in (0, 3):
        library = tirx_mlir.compile(module, opt_level=opt_level)
        for program, result, expected in cases:
            arguments, context = program.arguments(), f"opt_level={opt_level}\n{program.script}"
            assert outcome(library[program.name], arguments) == result, context
            # Other threads go on for a while after one has failed.
            if result != FAILED or "T.parallel" not in program.script:
                for actual, wanted in zip(arguments[:5], expected, strict=False):
                    assert actual.tobytes() == wanted.tobytes(), context


@pytest.mark.parametrize("first", range(0, 24, 6))
def test_random_programs_match_the_reference(first):
    check_seeds(range(first, first + 6))


def test_inlining_and_hoisting_keep_the_results_of_random_programs():
    with tirx_mlir.PassContext(required=["tirx-inline", "tirx-hoist-conditions"]):
        check_seeds(range(24, 30))
