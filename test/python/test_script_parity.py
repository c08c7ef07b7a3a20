"""The script has TVM's names and rules: one source gives the same IR through either front end."""

import itertools
import re
from pathlib import Path

import pytest
import tvm_tirx
from tvm_tirx.script import tirx as TVM

import tirx_mlir
from tirx_mlir.importer.nodes import kind
from tirx_mlir.importer.operators import OPERATORS
from tirx_mlir.importer.reader import NODE_HANDLERS
from tirx_mlir.script import tirx as T
from tirx_mlir.script.operators import Operator

ROOT = Path(__file__).parents[2]
PROGRAMS = [
    path
    for path in sorted([*ROOT.glob("benchmarks/*/*.py"), *ROOT.glob("test/python/Inputs/*.py")])
    if "tvm_tirx.script" in (text := path.read_text("utf-8")) and "T.ptx" not in text
]
TVM_OPERATORS = sorted(set(map(str, tvm_tirx.ir.Op.list_op_names())) & set(OPERATORS))
# Python's own syntax writes these.
SYNTAX = {"AssertStmt", "Break", "Continue", "Evaluate", "For", "If", "RegionStmt", "Return"}
SYNTAX |= {"SeqStmt", "TensorStore", "TupleGetItem", "While"}


def named(namespace, operator):
    for part in operator.split(".")[1:]:
        namespace = getattr(namespace, part)
    return namespace


def test_every_node_that_the_importer_takes_has_a_name():
    names = {name.partition(".")[2] for name in NODE_HANDLERS if name.startswith(("ir.", "prim."))}
    assert [name for name in names - SYNTAX if hasattr(TVM, name) and name not in vars(T)] == []


def test_every_operator_that_the_importer_takes_has_its_name():
    usable = [name for name in TVM_OPERATORS if not name.startswith("tirx.ptx.")]
    missing = [
        name
        for name in usable
        if name.rpartition(".")[2] not in vars(T.cuda if "cuda" in name else T)
    ]
    assert len(usable) > 100
    assert missing == []


@pytest.mark.parametrize("name", [name for name in TVM_OPERATORS if "ptx" not in name])
def test_an_operator_has_tvms_parameters_and_result(name):
    if not isinstance(ours := named(T, name), Operator):
        assert callable(ours)
        return
    wanted = [str(argument.name) for argument in tvm_tirx.ir.Op.get(name).args_info]
    parameters = ours.__signature__.parameters.values()
    if all(each.kind is not each.VAR_POSITIONAL for each in parameters):
        assert [each.name for each in parameters] == wanted
    dtypes = [
        "float16x4",
        "float16x4" if "combine" in name else "int64x4",
        "uint8x4",
        "int16",
        "int8",
        "uint16",
        "uint8",
        "bool",
    ]
    strings = {"axis": "x", "dtype_str": "shape", "reg_name": "clock64", "bits": 64}
    operands = [
        [strings.get(each) or namespace.dynamic(each, dtype) for each, dtype in zip(wanted, dtypes)]  # noqa: B905
        for namespace in (TVM, T)
    ]
    theirs = tvm_tirx.ir.Call(name, operands[0]).ty
    if kind(theirs) == "ir.PrimType" and name != "prim.clz":
        result = ours._result_type([T.StringImm(operand) for operand in operands[1]])
        assert str(result) == (str(theirs.dtype) or "void")


def shape_of(node):
    """A node's kind and dtype, and those of its operands. Constants keep their values."""
    if hasattr(node, "__tvm_ffi_object__"):
        node = node.__tvm_ffi_object__()
    if kind(node).endswith("Imm"):
        return str(node.ty), node.value
    parts = [
        shape_of(getattr(node, field)) for field in ("a", "b", "value") if hasattr(node, field)
    ]
    return kind(node), str(node.ty), parts


DTYPES = ["bool", "int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "bfloat16"]
DTYPES += ["float32", "float64", "float8_e5m2", "int32x4", "float32x4"]


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "//", "&", "^", "<<", "=="])
def test_operands_are_promoted_and_folded_as_in_tvm(symbol):
    literals = [1, 3, 2.5, True] + [0, 0.0] * (symbol in "+-*")
    compared = 0
    for left, right in itertools.product(DTYPES, DTYPES + literals):
        for form in [f"a {symbol} b"] + [f"b {symbol} a"] * (symbol != "=="):
            theirs, ours = (
                {
                    "a": ns.dynamic("a", left),
                    "b": ns.dynamic("b", right) if right in DTYPES else right,
                }
                for ns in (TVM, T)
            )
            try:
                wanted = shape_of(eval(form, theirs))
            except (RuntimeError, TypeError, ValueError):
                continue
            if symbol == "/" and "int" in wanted[1] and "bool" not in (left, str(right)):
                continue  # TVM refuses only signed integers.
            assert shape_of(eval(form, ours)) == wanted, (form, left, right)
            compared += 1
    assert compared > 100


def plain_text(path):
    """The IR without what TVM loses or shares by accident: names, and equal constants."""
    module = tirx_mlir.run_passes(tirx_mlir.load(path), "cse")
    return re.sub(r' \{name = "\w*"\}|, name = "\w*"|name = "\w*", ', "", str(module))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_gives_the_same_ir_with_only_its_import_changed(path, tmp_path):
    changed = tmp_path / path.name
    changed.write_text(
        path.read_text("utf-8").replace("tvm_tirx.script", "tirx_mlir.script"), "utf-8"
    )
    assert plain_text(changed) == plain_text(path)


def test_mixing_the_two_scripts_is_refused():
    with pytest.raises(tirx_mlir.CompileError, match="which is TVM's"):

        @T.function
        def main(A: TVM.Tensor((4,), "int32")):
            pass

    @TVM.function
    def theirs(k: TVM.int32) -> TVM.int32:
        return k

    with pytest.raises(tirx_mlir.CompileError, match="'theirs' is a function of TVM's script"):
        T.ir_module(type("Mixed", (), {"theirs": theirs}))

    with pytest.raises(tirx_mlir.CompileError, match="'inside' is a function of TVM's script"):

        @T.ir_module
        class Mixed:
            @TVM.function(private=True)
            def inside(k: TVM.int32) -> TVM.int32:
                return k
