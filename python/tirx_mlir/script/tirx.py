"""`T`: the names of `tvm_tirx.script.tirx`. docs/script.md describes the language."""

import re as _re
import typing as _typing

from tirx_mlir.importer.refusals import reason_for_refusing as _reason_for_refusing
from tirx_mlir.script import branches as _branches
from tirx_mlir.script import computations as _computations
from tirx_mlir.script import cuda as cuda
from tirx_mlir.script import decorators as _decorators
from tirx_mlir.script import expressions as _expressions
from tirx_mlir.script import foreign as _foreign
from tirx_mlir.script import layouts as _layouts
from tirx_mlir.script import macros as _macros
from tirx_mlir.script import operators as _operators
from tirx_mlir.script import reductions as _reductions
from tirx_mlir.script import regions as _regions
from tirx_mlir.script import statements as _statements
from tirx_mlir.script import tensors as _tensors
from tirx_mlir.script.operators import Operator as _Operator

# Definitions
function = _decorators.function
ir_module = _decorators.ir_module
module_attrs = _decorators.module_attrs
jit = _decorators.jit
inline = _macros.MacroDecorator(is_inline=True)
macro = _macros.MacroDecorator(is_inline=False)
constexpr = _statements.constexpr
meta_var = meta_class = pyfunc = Optional = _statements.meta_var
func_attr = _statements.func_attr
target = _statements.target
static_assert = _statements.static_assert

# Types
Prim = PrimType = _expressions.PrimType
Ptr = _expressions.Ptr
Tuple = _expressions.Tuple
Tensor = _tensors.Tensor
Expr = _expressions.Expr
handle = ptr = _expressions.handle
let = _statements.LetAnnotation()
void = PrimType("void")
bool = boolean = PrimType("bool")
int8 = i8 = PrimType("int8")
int16 = i16 = PrimType("int16")
int32 = i32 = PrimType("int32")
int64 = i64 = PrimType("int64")
uint8 = u8 = PrimType("uint8")
uint16 = u16 = PrimType("uint16")
uint32 = u32 = PrimType("uint32")
uint64 = u64 = PrimType("uint64")
float16 = f16 = PrimType("float16")
float32 = f32 = PrimType("float32")
float64 = f64 = PrimType("float64")
bfloat16 = bf16 = PrimType("bfloat16")
float8_e3m4 = PrimType("float8_e3m4")
float8_e4m3 = PrimType("float8_e4m3")
float8_e4m3b11fnuz = PrimType("float8_e4m3b11fnuz")
float8_e4m3fn = PrimType("float8_e4m3fn")
float8_e4m3fnuz = PrimType("float8_e4m3fnuz")
float8_e5m2 = PrimType("float8_e5m2")
float8_e5m2fnuz = PrimType("float8_e5m2fnuz")
float8_e8m0fnu = PrimType("float8_e8m0fnu")
int8x2, int8x4, int8x8, int8x16, int8x32, int8x64 = int8.vectors()
int16x2, int16x4, int16x8, int16x16, int16x32, int16x64 = int16.vectors()
int32x2, int32x4, int32x8, int32x16, int32x32, int32x64 = int32.vectors()
int64x2, int64x4, int64x8, int64x16, int64x32, int64x64 = int64.vectors()
uint8x2, uint8x4, uint8x8, uint8x16, uint8x32, uint8x64 = uint8.vectors()
uint16x2, uint16x4, uint16x8, uint16x16, uint16x32, uint16x64 = uint16.vectors()
uint32x2, uint32x4, uint32x8, uint32x16, uint32x32, uint32x64 = uint32.vectors()
uint64x2, uint64x4, uint64x8, uint64x16, uint64x32, uint64x64 = uint64.vectors()
float16x2, float16x4, float16x8, float16x16, float16x32, float16x64 = float16.vectors()
float32x2, float32x4, float32x8, float32x16, float32x32, float32x64 = float32.vectors()
float64x2, float64x4, float64x8, float64x16, float64x32, float64x64 = float64.vectors()

# Layouts
Axis = _layouts.Axis
Iter = _layouts.Iter
Layout = _layouts.Layout
TileLayout = _layouts.TileLayout
ComposeLayout = _layouts.ComposeLayout
S, R = _layouts.SpecSyntax("shard"), _layouts.SpecSyntax("replica")
MemoryScope = str

# Variables, constants and conversions
Var = dynamic = _expressions.variable
const = _expressions.const
StringImm = _expressions.as_expr
cast = _expressions.cast
IntImm = FloatImm = _operators.immediate
Cast = _operators.cast_node
infinity = _operators.infinity
dtype = DataTypeImm = _operators.dtype_value
min_value, max_value = _operators.limit(0), _operators.limit(1)
reinterpret = _Operator("tirx.reinterpret", "x", None)
undef = _Operator("tirx.undef", "", "int32")

# Arithmetic with promotion and folding
min, max = _reductions.minimum, _reductions.maximum
div = truncdiv = _operators.promoting("Div")
truncmod = _operators.promoting("Mod")
floordiv = indexdiv = _operators.promoting("FloorDiv")
floormod = indexmod = _operators.promoting("FloorMod")
bitwise_and = _operators.promoting("BitwiseAnd")
bitwise_or = _operators.promoting("BitwiseOr")
bitwise_xor = _operators.promoting("BitwiseXor")
shift_left = _operators.promoting("LShift")
shift_right = _operators.promoting("RShift")
bitwise_not = BitwiseNot = _operators.invert
ceildiv = _operators.ceildiv
abs = _operators.absolute

# Nodes just as they are written
Add, Sub, Mul, Div, Mod = _operators.exact("Add", "Sub", "Mul", "Div", "Mod")
FloorDiv, FloorMod, Min, Max = _operators.exact("FloorDiv", "FloorMod", "Min", "Max")
EQ, NE, LT, LE, GT, GE = _operators.exact("EQ", "NE", "LT", "LE", "GT", "GE")
And, Or, LShift, RShift = _operators.exact("And", "Or", "LShift", "RShift")
BitwiseAnd, BitwiseOr, BitwiseXor = _operators.exact("BitwiseAnd", "BitwiseOr", "BitwiseXor")

# Logic and choice
all = logical_and = and_ = _operators.all_of
any = logical_or = or_ = _operators.any_of
logical_not = not_ = Not = _operators.logical_not
Select = _operators.eager_select
if_then_else = _operators.if_then_else
select = _operators.select
Let = _operators.let
Lambda = _operators.lambda_

# Mathematics
acos = _operators.math_function("acos")
acosh = _operators.math_function("acosh")
asin = _operators.math_function("asin")
asinh = _operators.math_function("asinh")
atan = _operators.math_function("atan")
atanh = _operators.math_function("atanh")
ceil = _operators.math_function("ceil")
cos = _operators.math_function("cos")
cosh = _operators.math_function("cosh")
erf = _operators.math_function("erf")
exp = _operators.math_function("exp")
exp10 = _operators.math_function("exp10")
exp2 = _operators.math_function("exp2")
floor = _operators.math_function("floor")
log = _operators.math_function("log")
log10 = _operators.math_function("log10")
log1p = _operators.math_function("log1p")
log2 = _operators.math_function("log2")
nearbyint = _operators.math_function("nearbyint")
round = _operators.math_function("round")
rsqrt = _operators.math_function("rsqrt")
sigmoid = _operators.math_function("sigmoid")
sin = _operators.math_function("sin")
sinh = _operators.math_function("sinh")
sqrt = _operators.math_function("sqrt")
tan = _operators.math_function("tan")
tanh = _operators.math_function("tanh")
trunc = _operators.math_function("trunc")
atan2 = _operators.math_function("atan2", "x1 x2")
copysign = _operators.math_function("copysign", "x1 x2")
hypot = _operators.math_function("hypot", "x1 x2")
ldexp = _operators.math_function("ldexp", "x1 x2")
nextafter = _operators.math_function("nextafter", "x1 x2")
fmod = _operators.math_function("fmod", "x y")
pow = _operators.float_power
fma = _operators.math_function("fma", "x y z")
fabs = _operators.fabs
isnan = _operators.isnan
isinf = _operators.isinf
isfinite = _operators.isfinite
clz = _Operator("prim.clz", "x", _operators.as_lanes("int32"))
popcount = _Operator("prim.popcount", "x", 0)

# Vectors
Ramp = ramp = _operators.ramp
Broadcast = broadcast = _operators.broadcast
Shuffle = _operators.shuffle
vector_low = _Operator("tirx.vector_low", "vec", _operators.with_lanes(0.5))
vector_high = _Operator("tirx.vector_high", "vec", _operators.with_lanes(0.5))
vector_combine = _Operator("tirx.vector_combine", "vec1 vec2", _operators.with_lanes(2))
get_active_lane_mask = _Operator("tirx.get_active_lane_mask", "base limit", None)
vscale = _Operator("prim.vscale", "", "int32")

# Tensors and pointers
alloc_tensor = _tensors.alloc_tensor
decl_tensor = _tensors.decl_tensor
alloc_local = _tensors.Allocator("local")
alloc_shared = smem = _tensors.Allocator("shared")
alloc_scalar = _tensors.alloc_scalar
local_scalar = _tensors.local_scalar
shared_scalar = _tensors.shared_scalar
decl_scalar = _tensors.decl_scalar
TensorLoad = _tensors.Element
tensor_store = _tensors.tensor_store
assign = _tensors.assign
masked_load = _tensors.masked_load
masked_store = _tensors.masked_store
address_of = _tensors.address_of
tensor_data_ptr = _tensors.tensor_data_ptr
ptr_byte_offset = _Operator("tirx.ptr_byte_offset", "data byte_offset", 0)
handle_add_byte_offset = _Operator("tirx.handle_add_byte_offset", "handle offset", "handle")
isnullptr = _Operator("tirx.isnullptr", "x", "bool")
atomic_add = _Operator("tirx.atomic_add", "ptr value", 1)
prefetch = _Operator("tirx.prefetch", "ptr rw locality cache_type")
static_handle = _Operator("tirx.static_handle", "", "handle")
alloc_workspace = _Operator(
    "tirx.alloc_workspace", "device_type device_id nbytes dtype_code_hint dtype_bits_hint", "handle"
)
free_workspace = _Operator("tirx.free_workspace", "device_type device_id ptr", "int32")

# Loops, regions and other statements
serial = _statements.serial
parallel = _statements.LoopKind("parallel")
vectorized = _statements.LoopKind("vectorized")
unroll = _statements.LoopKind("unrolled")
grid = _statements.grid
region = _regions.region
frame_scope = _regions.frame_scope
launch_thread = _regions.launch_thread
device_entry = _regions.device_entry
device_scope = _regions.RegionKind("tirx.device_scope", "*operands")
device_context = _regions.RegionKind("tirx.device_context", "device_type device_id")
compute_scope = _regions.RegionKind("tirx.compute_scope", "name")
parallel_launch = _regions.RegionKind("tirx.parallel_launch")
evaluate = _statements.evaluate
Bind = _statements.bind_variable
if_, then_, else_ = _branches.if_, _branches.then_, _branches.else_
while_ = _branches.while_
assert_ = _statements.assert_
return_ = _statements.return_
break_ = _statements.break_
continue_ = _statements.continue_
cpu_parallel_barrier = _Operator("tirx.cpu_parallel_barrier")

# Tensors defined by a formula
IterVar = _reductions.IterVar
reduce_axis = _reductions.reduce_axis
thread_axis = _reductions.thread_axis
CommReducer = comm_reducer = _reductions.CommReducer
reduce = _reductions.reduce
sum = _reductions.total
placeholder = _computations.placeholder
compute = _computations.compute
create_function = _computations.create_function

# Hints
likely = _Operator("prim.likely", "x", 0)
assume = _Operator("prim.assume", "cond", "bool")
assume_always = _Operator("tirx.assume_always", "predicate")
assume_aligned = _Operator("tirx.assume_aligned", "tensor alignment_bytes")
ignore_loop_partition = _Operator("tirx.ignore_loop_partition", "predicate", "bool")
kernel_replace_point = _Operator("tirx.kernel_replace_point")

# Calls that leave the program
Call = _operators.call_node
call_intrin = _operators.call_intrin
call_extern = _Operator("tirx.call_extern", "func_name *arguments")
call_pure_extern = _Operator("tirx.call_pure_extern", "func_name *arguments")
call_llvm_intrin = _Operator("tirx.call_llvm_intrin", "name *arguments")
call_llvm_pure_intrin = _Operator("tirx.call_llvm_pure_intrin", "name *arguments")
llvm_lookup_intrinsic_id = str
call_packed = _foreign.PackedCall("tirx.call_packed")
call_cpacked = _foreign.PackedCall("tirx.call_cpacked")
call_packed_lowered = _foreign.PackedCall("tirx.call_packed_lowered")
call_cpacked_lowered = _foreign.PackedCall("tirx.call_cpacked_lowered")
stack_make_shape = _foreign.stack_make_shape
stack_make_dltensor = _foreign.stack_make_dltensor
stack_alloca = _Operator("tirx.stack_alloca", "dtype_str num", "handle")
abi_field_get = _Operator("tirx.abi_field_get", "arr index field", None)
abi_field_set = _Operator("tirx.abi_field_set", "arr index field value", "int32")
throw_last_error = _Operator("tirx.throw_last_error")

# GPU threads
gpu_storage_sync = _Operator("tirx.gpu_storage_sync", "storage_scope")
gpu_thread_return = _Operator("tirx.gpu_thread_return")
gpu_thread_invariant = _Operator("tirx.gpu_thread_invariant", "cond", 0)
gpu_thread_filter = _Operator("tirx.gpu_thread_filter", "var pred", "bool")
gpu_thread_allreduce = _Operator(
    "tirx.gpu_thread_allreduce", "combine identity values predicate destinations thread_axes"
)
gpu_warp_activemask = _Operator("tirx.gpu_warp_activemask", "", "uint32")
gpu_warp_shuffle = _Operator("tirx.gpu_warp_shuffle", "mask value warp_id width warp_size", 1)
gpu_warp_shuffle_up = _Operator("tirx.gpu_warp_shuffle_up", "mask value offset width warp_size", 1)
gpu_warp_shuffle_down = _Operator(
    "tirx.gpu_warp_shuffle_down", "mask value offset width warp_size", 1
)
gpu_warp_shuffle_xor = _Operator(
    "tirx.gpu_warp_shuffle_xor", "mask value lane_mask width warp_size", 1
)
gpu_dp4a = _Operator("tirx.gpu_dp4a", "vec1 vec2 acc=0", "int32")
gpu_fill_fragment = _Operator("tirx.gpu_fill_fragment", "fragment m n k index value")
_FRAGMENT_TRANSFER = "fragment m n k index buffer_ptr stride layout"
gpu_load_matrix_sync = _Operator("tirx.gpu_load_matrix_sync", _FRAGMENT_TRANSFER)
gpu_store_matrix_sync = _Operator("tirx.gpu_store_matrix_sync", _FRAGMENT_TRANSFER)
gpu_mma_sync = _Operator(
    "tirx.gpu_mma_sync",
    "fragment_d index_d fragment_a index_a fragment_b index_b fragment_c index_c",
)
ptx = _operators.Refused(
    "tirx.ptx", "only TVM has the table of PTX instructions; use tvm_tirx.script"
)

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        if _re.fullmatch(r"(bfloat16|float8_\w+)x\d+", name):
            return PrimType(name)
        if _reason_for_refusing(f"tirx.{name}") or _reason_for_refusing(f"tirx.{name}.*"):
            return _operators.Refused(f"tirx.{name}")
        raise _operators.no_such_name("T", name, globals())
