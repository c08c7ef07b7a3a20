"""Types, constants and variables, and Python's operators on them.

An expression emits nothing until a statement uses it, and is emitted again by each one that does.
That is its meaning in TIRx: a load in it reads what memory holds at that statement.
"""

from collections.abc import Callable, Iterator
from typing import Any

from tirx_dialect.dtype import BOOL, FLOAT32, INT32, INT64, UINT64, DType
from tirx_mlir.importer.nodes import kind
from tirx_mlir.importer.tensor_types import extent_text
from tirx_mlir.script import folding
from tirx_mlir.script.nodes import Node, error, here
from tirx_mlir.script.python_values import (
    DTypeName,
    described,
    is_numpy_dtype,
    parsed_dtype,
    plain_number,
)

_BITWISE = ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LShift", "RShift")
_DIVISIONS = ("Div", "Mod", "FloorDiv", "FloorMod")
_NO_EFFECT_ON_THE_RIGHT = {
    **dict.fromkeys(("Add", "Sub", "LShift", "RShift"), 0),
    **dict.fromkeys(("Mul", "Div", "FloorDiv"), 1),
}


class Type(Node):
    def variable(self, name: str) -> "Var":
        return Var(name, self)


class PrimType(Type, kind="ir.PrimType"):
    """A dtype. It annotates parameters and mutable scalars, and calling it converts a value."""

    dtype: DTypeName

    def __init__(self, dtype: object) -> None:
        name = "void" if dtype in ("", "void") else str(parsed_dtype(dtype))
        super().__init__(dtype=DTypeName(name))

    def __call__(self, value: "Operand | str | None" = None) -> "Expr":
        if value is None:
            return self.variable("")
        if isinstance(value, Expr):
            return cast(value, self)
        return const(float(value) if isinstance(value, str) else value, self)

    def __getitem__(self, shape: Any) -> "ArrayAnnotation":
        return ArrayAnnotation(dtype=self, shape=shape)

    def vectors(self) -> list["PrimType"]:
        """This dtype with 2, 4, 8, 16, 32 and 64 lanes."""
        return [PrimType(f"{self}x{2**power}") for power in range(1, 7)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PrimType | str) and self.dtype == str(other)

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        return str(self.dtype)


class ArrayAnnotation(Node):
    """`T.float32[4]`, which declares a local tensor."""


class Ptr(Type, kind="ir.PtrType"):
    """The type of a pointer."""

    def __init__(self, element_type: object = "void", scope: str = "global") -> None:
        super().__init__(element_type=as_type(element_type), scope=scope)

    def __repr__(self) -> str:
        return "handle"


class Tuple(Type, kind="ir.TupleType"):
    """The type of a tuple."""

    def __init__(self, *fields: object) -> None:
        super().__init__(fields=[as_type(field) for field in fields])

    def variable(self, name: str) -> "Var":
        return _TupleVar(name, self)

    def __repr__(self) -> str:
        return "a tuple"


def as_type(annotation: object) -> Type:
    if isinstance(annotation, Type):
        return annotation
    if isinstance(annotation, Expr):
        return annotation.ty
    if isinstance(annotation, str | DType) or is_numpy_dtype(annotation):
        return Ptr() if str(annotation) == "handle" else PrimType(annotation)
    if annotation is handle:
        return Ptr()
    raise error(f"expected a type, such as T.int32 or T.Tensor(...), got {described(annotation)}")


def handle(dtype: object = "void", storage_scope: str = "global") -> "Var":
    """A pointer variable. As an annotation, with or without the call, the type of one."""
    return Var("", Ptr(dtype, storage_scope))


def _operator(name: str, *, reflected: bool = False) -> Callable[["Expr", "Operand"], "Expr"]:
    def apply(self: "Expr", other: "Operand") -> "Expr":
        if not isinstance(other, Expr) and plain_number(other) is None:
            return NotImplemented  # type: ignore[no-any-return]
        operands = (other, self) if reflected else (self, other)
        return true_divide(*operands) if name == "/" else binary(name, *operands)

    return apply


def _operators(name: str) -> tuple[Callable[["Expr", "Operand"], "Expr"], ...]:
    return _operator(name), _operator(name, reflected=True)


class Expr(Node):
    """A value of the compiled program."""

    ty: Type
    __array_ufunc__ = None  # Makes numpy's scalars use the reflected operators.

    def __init__(self, ty: Type, **fields: object) -> None:
        super().__init__(ty=ty, loc=here(), **fields)

    __add__, __radd__ = _operators("Add")
    __sub__, __rsub__ = _operators("Sub")
    __mul__, __rmul__ = _operators("Mul")
    __truediv__, __rtruediv__ = _operators("/")
    __floordiv__, __rfloordiv__ = _operators("FloorDiv")
    __mod__, __rmod__ = _operators("FloorMod")
    __and__, __rand__ = _operators("BitwiseAnd")
    __or__, __ror__ = _operators("BitwiseOr")
    __xor__, __rxor__ = _operators("BitwiseXor")
    __lshift__, __rlshift__ = _operators("LShift")
    __rshift__, __rrshift__ = _operators("RShift")
    __lt__, __gt__ = _operator("LT"), _operator("GT")
    __le__, __ge__ = _operator("LE"), _operator("GE")
    __eq__, __ne__ = _operator("EQ"), _operator("NE")  # type: ignore[assignment]
    equal = _operator("EQ")

    def __hash__(self) -> int:
        return id(self)

    def __pos__(self) -> "Expr":
        return self

    def __neg__(self) -> "Expr":
        dtype = dtype_of(self)
        return (
            self * const(-1, dtype) if dtype.is_float or dtype.is_signed else const(0, dtype) - self
        )

    def __invert__(self) -> "Expr":
        if dtype_of(self).is_float:
            raise error(f"'~' is defined on integers and bools, not on {self.ty}")
        return Expr.of("prim.BitwiseNot", ty=self.ty, a=self)

    def __bool__(self) -> bool:
        # A dictionary or a list that looks for an expression asks whether `==` is true.
        if kind(self) in ("prim.EQ", "prim.NE") and self.is_same is not None:
            return bool(self.is_same == (kind(self) == "prim.EQ"))
        raise error(
            "an expression has no value yet, so Python cannot use it as a bool; "
            "combine conditions with T.all and T.any, compare with T.min and T.max, "
            "and branch in a T.function or T.inline"
        )

    def __index__(self) -> int:
        # `int`, `float`, `range`, a list's index and the functions of `math` all come here.
        raise error(
            "an expression has no value yet, so Python cannot use it as a number; "
            "convert it with .astype, and use T's functions, loops and tensors"
        )

    def __abs__(self) -> "Expr":
        from tirx_mlir.script.operators import absolute  # It imports this module.

        return absolute(self)

    def __pow__(self, exponent: "Operand") -> "Expr":
        from tirx_mlir.script.operators import power

        return power(self, exponent)

    def __rpow__(self, base: "Operand") -> "Expr":
        return as_expr(base) ** self

    def __divmod__(self, divisor: "Operand") -> tuple["Expr", "Expr"]:
        return self // divisor, self % divisor

    def __repr__(self) -> str:
        return f"<{self.ty} {extent_text(self).replace('?', '...')}>"

    @property
    def dtype(self) -> DTypeName:
        return DTypeName(self.ty)

    def astype(self, dtype: object) -> "Expr":
        """The value converted. A vector keeps its lanes if `dtype` is a scalar one."""
        wanted, lanes = parsed_dtype(as_type(dtype)), dtype_of(self).lanes
        return cast(self, wanted.with_lanes(lanes) if lanes > wanted.lanes == 1 else dtype)

    def same_as(self, other: object) -> bool:
        return self is other


Operand = Expr | float


class Constant(Expr):
    value: Any

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __index__(self) -> int:
        return int(self.value.__index__())

    def __repr__(self) -> str:
        return f"T.{self.ty}({self.value})"


class Var(Expr, kind="ir.Var"):
    name: str

    def __init__(self, name: str, ty: Type) -> None:
        super().__init__(ty, name=name)


class _TupleVar(Var):
    def __getitem__(self, index: int) -> Expr:
        position = range(len(self.ty.fields))[index]
        ty = self.ty.fields[position]
        return Expr.of("ir.TupleGetItem", ty=ty, tuple_value=self, index=position)

    def __iter__(self) -> Iterator[Expr]:
        return map(self.__getitem__, range(len(self.ty.fields)))


def variable(name: str, dtype: object = "int32") -> Var:
    """A new variable. In a parameter's shape it takes its value from the argument."""
    return as_type(dtype).variable(name)


def const(value: object, dtype: object = None) -> Expr:
    """A constant. Without a dtype it is a bool, a float32, or an int32 if it fits one."""
    if (number := plain_number(value)) is None:
        raise error(f"expected a number or an expression, got {described(value)}")
    if dtype is not None:
        parsed = parsed_dtype(dtype)
    elif isinstance(number, bool | float):
        parsed = BOOL if isinstance(number, bool) else FLOAT32
    else:
        parsed = next((each for each in (INT32, INT64) if folding.fits(each, number)), UINT64)
    scalar = parsed.with_lanes(1)
    if not scalar.is_float and folding.fits(FLOAT32, number) and abs(number) < float("inf"):
        number = int(number)
    if scalar.is_handle or not folding.fits(scalar, number):
        raise error(f"{number} is outside the range of {scalar}")
    node_kind, held = ("ir.FloatImm", float) if scalar.is_float else ("ir.IntImm", int)
    return spread(Constant.of(node_kind, ty=PrimType(scalar), value=held(number)), parsed.lanes)


def as_expr(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, str):
        return Expr.of("ir.StringImm", ty=Type.of("ir.StringType"), value=value)
    if isinstance(value, tuple | list):
        fields = [as_expr(field) for field in value]
        return Expr.of("ir.Tuple", ty=Tuple(*fields), fields=fields)
    return const(value)


def dtype_of(value: Expr) -> DType:
    if not isinstance(value.ty, PrimType | Ptr) or value.ty == "void":
        found = kind(value.ty).partition(".")[2].removesuffix("Type").lower()
        raise error(f"expected a number, got a {found.replace('prim', 'call with no result')}")
    return parsed_dtype(value.ty)


def known(value: object) -> Any:
    """The number that a constant holds. None for any other expression."""
    return value.value if isinstance(value, Constant) else plain_number(value)


def spread(value: Expr, lanes: int) -> Expr:
    """A scalar as a vector. What has those lanes already is unchanged."""
    if (dtype := dtype_of(value)).lanes == lanes:
        return value
    if dtype.lanes != 1:
        raise error(f"{dtype} does not have {lanes} lane{'s' * (lanes > 1)}")
    return Expr.of("prim.Broadcast", ty=PrimType(dtype.with_lanes(lanes)), value=value)


def cast(value: object, dtype: object = None, *, ty: object = None) -> Expr:
    """A value converted to another dtype."""
    operand, type_ = as_expr(value), as_type(ty if dtype is None else dtype)
    source, wanted = dtype_of(operand), parsed_dtype(type_)
    if source == wanted:
        return operand
    if wanted.lanes != 1 and kind(operand) == "prim.Broadcast" and source.lanes == wanted.lanes:
        return cast(operand.value, wanted)
    if source.lanes != wanted.lanes:
        return spread(cast(operand, wanted.with_lanes(source.lanes)), wanted.lanes)
    is_constant = isinstance(operand, Constant) and not wanted.is_handle
    if is_constant and (number := folding.converted(operand.value, source, wanted)) is not None:
        return const(number, wanted)
    return Expr.of("prim.Cast", ty=type_, value=operand)


def promoted(left: object, right: object) -> tuple[Expr, Expr]:
    """Two operands at one dtype."""
    first, second = as_expr(left), as_expr(right)
    dtypes = dtype_of(first), dtype_of(second)
    lanes = dtypes[1].lanes if dtypes[0].lanes == 1 else dtypes[0].lanes
    common = folding.common_dtype(*dtypes).with_lanes(lanes)
    return cast(first, common), cast(second, common)


def _literal_beside(literal: object, other: object) -> object:
    """A Python integer in a bitwise operation takes the other side's dtype, if its bits fit."""
    number = None if isinstance(literal, Expr) else plain_number(literal)
    if not isinstance(number, int) or not isinstance(other, Expr):
        return literal
    if (dtype := dtype_of(other)).is_integer and -(size := 1 << dtype.bits) // 2 <= number < size:
        least = dtype.limits[0]
        return const((number - least) % size + least, dtype)
    return const(number, dtype) if dtype.is_bool and number in (0, 1) else literal


def operation(name: str, left: Expr, right: Expr) -> Expr:
    """The binary node `prim.<name>`, just as it is given."""
    dtype = dtype_of(left)
    if dtype != dtype_of(right):
        raise error(f"{name} needs equal dtypes, got {left.ty} and {right.ty}")
    ty = PrimType(BOOL.with_lanes(dtype.lanes)) if name in folding.COMPARISONS else left.ty
    return Expr.of(f"prim.{name}", ty=ty, a=left, b=right, is_same=None)


def _simplified(name: str, left: Expr, right: Expr) -> Expr | None:
    dtype, first, second = dtype_of(left), known(left), known(right)
    if name in _DIVISIONS and second == 0 and not dtype.is_float:
        raise error("division by zero")
    if name.endswith("Shift") and second is not None and not 0 <= second < dtype.bits:
        if dtype not in (INT32, INT64):  # TVM lets these pass, and the value may go unused.
            return None
        raise error(f"{dtype} can be shifted by 0 to {dtype.bits - 1} bits, not by {second}")
    if first is not None and second is not None:
        if (number := folding.folded(name, dtype, first, second)) is not None:
            return const(number, BOOL if name in folding.COMPARISONS else dtype)
        if name == "Div" and second == 0:
            return None
    if second is not None and second == _NO_EFFECT_ON_THE_RIGHT.get(name):
        return left
    if (name, first) in (("Add", 0), ("Mul", 1)) or (name, second) == ("Mul", 0):
        return right
    if first == 0 and name in ("Mul", "Div", "FloorDiv"):
        return left
    if name in ("Mod", "FloorMod") and (first == 0 or second == 1) and not dtype.is_float:
        return const(0, dtype)
    return left if name in ("Min", "Max") and left is right else None


def binary(name: str, left: object, right: object) -> Expr:
    """An operation with TIRx's promotion of its operands, and its folding of constants."""
    if name in _BITWISE:
        left, right = _literal_beside(left, right), _literal_beside(right, left)
    first, second = promoted(left, right)
    if dtype_of(first).is_float and (name in _BITWISE or name.startswith("Floor")):
        hint = "; use T.floor(a / b) or T.fmod" * name.startswith("Floor")
        raise error(f"{name} is defined on integers, not on {first.ty}{hint}")
    if (simpler := _simplified(name, first, second)) is not None:
        return simpler
    made = operation(name, first, second)
    if isinstance(right, Expr) or isinstance(left, Var):
        vars(made)["is_same"] = left is right
    return made


def true_divide(left: object, right: object) -> Expr:
    if all(dtype_of(as_expr(side)).is_integer for side in (left, right)):
        raise error(
            "'/' on two integers is ambiguous; use T.truncdiv or T.floordiv (which is '//'), "
            "whose remainders are T.truncmod and T.floormod (which is '%')"
        )
    return binary("Div", left, right)
