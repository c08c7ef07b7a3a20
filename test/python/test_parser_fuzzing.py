"""A quick run of the parser fuzzer, and the inputs that it once failed on."""

import pytest

from fuzz_parsers import PARSERS, first_failure
from tirx_lowering.pass_manager import parse_pipeline
from tirx_lowering.registry import PipelineError
from tirx_mlir.diagnostics import Diagnostic
from tirx_mlir.expectations import mismatches


@pytest.mark.parametrize("parser", PARSERS)
def test_no_input_breaks_a_parser(parser):
    failure = first_failure(parser, range(60))
    assert failure is None, str(failure)


def test_a_pipeline_that_is_not_utf8_is_refused():
    with pytest.raises(PipelineError, match="not UTF-8"):
        parse_pipeline("print-ir{label=\udc80}")


@pytest.mark.parametrize("regex", ["a{4294967296}", "(" * 2000], ids=["count", "depth"])
def test_an_expected_regex_beyond_pythons_limits_is_invalid(regex):
    (problem,), _ = mismatches(f"// expected-error-re {{{{{{{{{regex} }}}}}}}}", "f", [])
    assert problem.message.startswith("invalid regex")


@pytest.mark.filterwarnings("error")
def test_an_expected_regex_may_have_a_bracket_in_a_set():
    given = [Diagnostic("error", "a[", "f", 1, 1)]
    assert mismatches("// expected-error-re {{a{{[[]}}}}", "f", given) == ([], [])


def test_an_expectation_far_beyond_the_file_is_unmet():
    _, (unmet,) = mismatches(f"// expected-note @+{'9' * 5000} {{{{x}}}}", "f", [])
    assert unmet.message == 'expected note "x" was not produced'
