from tirx_dialect import emit
from tirx_mlir.passes import register_pattern


def becomes(name):
    return lambda op: [emit.arith(name, *op.operands)] if len(set(op.operands)) == 1 else None


register_pattern("arith.maxsi")(becomes("andi"))
register_pattern("arith.andi")(becomes("ori"))
register_pattern("arith.addi")(becomes("addi"))
register_pattern("arith.muli")(lambda op: [])
