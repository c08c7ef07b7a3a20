"""`I`: modules, and the names that `tvm_tirx.script.ir` shares with `T`."""

from tirx_mlir.script import tirx as _tirx

ir_module = _tirx.ir_module
module_attrs = _tirx.module_attrs
pyfunc = _tirx.pyfunc
constexpr = _tirx.constexpr
meta_var = _tirx.meta_var
dynamic = _tirx.dynamic
dtype = _tirx.dtype
Bind = _tirx.Bind
Call = _tirx.Call
Lambda = _tirx.Lambda
Prim = PrimType = _tirx.PrimType
Ptr = _tirx.Ptr
StringImm = _tirx.StringImm
Tuple = _tirx.Tuple
Var = _tirx.Var
