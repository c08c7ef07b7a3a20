"""`I`: modules, and the names that `tvm_tirx.script.ir` shares with `T`."""

from collections.abc import Mapping as _Mapping

from tirx_mlir.script import tirx as _tirx

ir_module = _tirx.ir_module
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


def module_attrs(attrs: _Mapping[str, object], allow_overwrite: bool = False) -> None:
    """Accepted and dropped, as the importer drops a TVM module's attributes."""
