"""Everything that TVM registers is either imported or refused for a stated reason."""

import pytest
from tvm_tirx import ir
from tvm_tirx.script import tirx as T

from refused import assert_refused
from tirx_dialect.region_registry import is_region_op
from tirx_mlir.importer.operators import OPERATORS, handler_of
from tirx_mlir.importer.reader import NODE_HANDLERS
from tirx_mlir.importer.refusals import NOT_LOWERED, REFUSED_NODES, reason_for_refusing

ONLY_IN_APACHE_TVM = {
    *("tirx.q_multiply_shift", "tirx.q_multiply_shift_per_axis"),
    *("tirx.tvm_access_ptr", "tirx.tvm_thread_allreduce", "tirx.type_annotation"),
}


def subclasses(base):
    return {found for child in base.__subclasses__() for found in (child, *subclasses(child))}


def test_every_operator_is_supported_or_refused():
    registered = set(ir.Op.list_op_names())
    supported = {name for name in registered if handler_of(name) or is_region_op(name)}
    assert [name for name in registered - supported if not reason_for_refusing(name)] == []
    families = {"tirx.ptx.*", "tirx.cuda.tile.*", "tirx.trn.tile.*"}
    assert set(OPERATORS) - registered == families | ONLY_IN_APACHE_TVM
    assert set(NOT_LOWERED) <= set(OPERATORS)


def test_every_node_is_supported_or_refused():
    keys = {
        node: node.__tvm_ffi_type_info__.type_key
        for node in subclasses(ir.Expr) | subclasses(ir.Stmt)
    }
    bases = {keys[node] for node in keys if any(keys[c] != keys[node] for c in subclasses(node))}
    concrete = set(keys.values()) - bases - {"ir.Expr", "ir.Stmt"}
    assert concrete - set(NODE_HANDLERS) - set(REFUSED_NODES) - {"ir.Var"} == set()


@pytest.mark.parametrize("dtype", ["float4_e2m1fn", "int4", "float32x2048"])
def test_an_unsupported_dtype_is_refused_by_name(dtype):
    @T.function
    def main():
        held = T.alloc_tensor(ty_args=[T.Tensor((4,), dtype)])

    assert_refused(main, f"'{dtype}'", at="alloc_tensor")


def test_a_layout_over_threads_is_refused():
    layout = T.TileLayout(T.S[(4,) : (1 @ T.Axis.get("laneid"),)])

    @T.function
    def main():
        held = T.alloc_tensor(ty_args=[T.Tensor((4,), "int32", layout=layout)])

    assert_refused(main, "axes other than memory", at="alloc_tensor")


def test_an_undefined_variable_is_refused_at_its_use():
    free = T.dynamic("free", "int32")

    @T.function(check_well_formed=False)
    def main(x: T.Tensor((4,), "int32")):
        x[0] = free

    assert_refused(main, "'free' is not defined", at="x[0] = free")
