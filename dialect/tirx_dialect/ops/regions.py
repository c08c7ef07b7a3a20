"""The built-in region ops. Each class's `body_parameters` is its hook in the registry."""

from collections.abc import Mapping, Sequence
from typing import Any

from tirx_dialect import types
from tirx_dialect.bindings import ext, ir
from tirx_dialect.ops.control import is_loop_of_kind
from tirx_dialect.ops.tensors import check_integers
from tirx_dialect.region_registry import BodyParameter, check_region, register_region_op
from tirx_dialect.tirx import InvalidOpError, TirxOp, check_optional
from tirx_dialect.traversal import ancestors, name_of

Operands = Sequence[ir.Value]
Attributes = Mapping[str, ir.Attribute]


class RegionOp(TirxOp):
    """The base of region ops that have no results. Subclassing it registers the op."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        register_region_op(cls.OPERATION_NAME, cls.body_parameters)

    @staticmethod
    def body_parameters(operands: Operands, attributes: Attributes) -> list[BodyParameter]:
        return []

    def check(self) -> None:
        check_region(self)


def _check_only(attributes: Attributes, *allowed: str) -> None:
    """No attribute but the allowed ones, each a string that is not empty."""
    if extra := sorted(set(attributes) - set(allowed)):
        raise InvalidOpError(f"does not take the attribute '{extra[0]}'")
    for name in allowed:
        held = attributes.get(name)
        if not isinstance(held, ir.StringAttr) or not held.value_bytes.decode():
            raise InvalidOpError(f"expects '{name}' to be a string that is not empty")


def is_virtual_thread(tag: str) -> bool:
    return tag.startswith("vthread")


class LaunchThreadOp(RegionOp, name="launch_thread"):
    """Runs its body once for each thread along the axis `tag`, such as `threadIdx.x`.

    The body's parameter is the thread's index, of the extent's type. A tag that starts with
    `vthread` makes virtual threads, which one real thread runs.
    """

    extent: ext.Operand[Any]
    tag: ir.StringAttr
    body: ext.Region

    @staticmethod
    def body_parameters(operands: Operands, attributes: Attributes) -> list[BodyParameter]:
        _check_only(attributes, "tag")
        if len(operands) != 1 or not types.is_integer(operands[0].type):
            raise InvalidOpError("expects one extent, a scalar integer wider than one bit")
        return [BodyParameter(operands[0].type)]


class DeviceEntryOp(RegionOp, name="device_entry"):
    """A device kernel. The operands are its launch configuration, named by `cuda.launch_fields`."""

    configuration: Sequence[ext.Operand[Any]]
    body: ext.Region

    def check(self) -> None:
        super().check()
        check_optional(self, "cuda.launch_fields", ir.ArrayAttr, "an array")


class DeviceScopeOp(RegionOp, name="device_scope"):
    """Marks its body as device code."""

    configuration: Sequence[ext.Operand[Any]]
    body: ext.Region


class DeviceContextOp(RegionOp, name="device_context"):
    """Names the device that its body allocates on. It does not change the active device."""

    device_type: ext.Operand[Any]
    device_id: ext.Operand[Any]
    body: ext.Region

    @staticmethod
    def body_parameters(operands: Operands, attributes: Attributes) -> list[BodyParameter]:
        _check_only(attributes)
        check_integers("operands", operands, 2)
        return []


class ComputeScopeOp(RegionOp, name="compute_scope"):
    """Asks for its body to become a CPU helper function named `label`. It computes the same."""

    label: ir.StringAttr
    body: ext.Region

    @staticmethod
    def body_parameters(operands: Operands, attributes: Attributes) -> list[BodyParameter]:
        _check_only(attributes, "label")
        check_integers("operands", operands, 0)
        return []


def _takes_nothing(operands: Operands, attributes: Attributes) -> list[BodyParameter]:
    _check_only(attributes)
    check_integers("operands", operands, 0)
    return []


class ManualSyncOp(RegionOp, name="manual_sync"):
    """Says that the body's author wrote its barriers, so that none is inserted in it."""

    body: ext.Region

    body_parameters = staticmethod(_takes_nothing)


class AsyncCopyScopeOp(RegionOp, name="async_copy_scope"):
    """Lets the body's copies from global to shared memory finish later.

    What they write may be read only after `tirx.async_commit` and a `tirx.async_wait` for them.
    """

    body: ext.Region

    body_parameters = staticmethod(_takes_nothing)


class AsyncCommitOp(TirxOp, name="async_commit"):
    """Makes this thread's asynchronous copies since its last commit a group of queue `queue`."""

    queue: ir.IntegerAttr


class AsyncWaitOp(TirxOp, name="async_wait"):
    """Waits until at most the newest `in_flight` of this thread's groups in `queue` are pending."""

    in_flight: ext.Operand[ir.IntegerType[32]]
    queue: ir.IntegerAttr


class ParallelLaunchOp(RegionOp, name="parallel_launch"):
    """A team of CPU workers. Each runs the body, and the parallel loops in it are shared out."""

    body: ext.Region

    body_parameters = staticmethod(_takes_nothing)


def enclosing_team(op: ir.OpView) -> ir.OpView | None:
    """The `parallel_launch` whose workers all reach `op`: the nearest, if no loop splits them."""
    for outer in ancestors(op):
        if name_of(outer) == "tirx.parallel_launch":
            return outer
        if name_of(outer) == "tirx.spawn" or is_loop_of_kind(outer, "parallel"):
            break
    return None


class CpuParallelBarrierOp(TirxOp, name="cpu_parallel_barrier"):
    """Waits until every worker of the team has arrived, and sees what they all wrote."""

    def check(self) -> None:
        if enclosing_team(self) is None:
            raise InvalidOpError(
                "must be inside a 'tirx.parallel_launch' and outside its parallel loops"
            )
