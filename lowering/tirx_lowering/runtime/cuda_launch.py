"""Running kernels: the tensors' context, the caller's stream, modules and scratch.

An entry point makes the device's primary context current for the length of the call, so the other
routines learn the device from the driver.
"""

from tirx_lowering import ffi
from tirx_lowering.runtime import cuda_driver as driver
from tirx_lowering.runtime import names
from tirx_lowering.runtime.argument_table import Found, Header, Kind, Record
from tirx_lowering.runtime.arguments import next_record, refuse_and_return
from tirx_lowering.runtime.cuda_driver import MAX_DEVICES, require
from tirx_lowering.runtime.errors import FAILED, drop_error, put_back_error, take_error
from tirx_lowering.runtime.routines import Code, Routine, routine
from tirx_lowering.runtime.words import Word, choose, maximum
from tirx_lowering.runtime.workspace import MOST_KEPT_BYTES

_FUNCTION, _SHARED_ALLOWED, _WORDS_FOR_EACH_DEVICE = 0, 1, 2
_IS_IN_A_GRAPH, MODULE_WORDS = MAX_DEVICES, MAX_DEVICES + 1
"""A library has a module for each device, and then this flag."""
KERNEL_WORDS = MAX_DEVICES * _WORDS_FOR_EACH_DEVICE

_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4
_MEM_ALLOCATION_TYPE_PINNED = _MEM_LOCATION_TYPE_DEVICE = 1
_POOL_PROPERTIES_WORDS = 11


def _context(code: Code, device: Word) -> Word:
    return code.static("cuda_contexts", MAX_DEVICES).at(device)


def _stream(code: Code, device: Word) -> Word:
    return code.call("TVMFFIEnvGetStream", ffi.CUDA_DEVICE, device)


@routine()
def device_of_tensors(code: Code, table: Word, text: Word, found: Word) -> Word:
    """With no tensors it is the current context's device, or else the first."""
    first, position = code.variable(0), code.variable(Header.LENGTH)
    with code.count(0, table[Header.COUNT]):
        with code.if_(table[position + Record.KIND].equals(Kind.TENSOR)):
            first.set(choose(first, first, position))
            device, wanted = found[position + Found.DEVICE], found[first + Found.DEVICE]
            with code.if_(device.differs(wanted)):
                problem = "is on CUDA device %lld, but %s is on device %lld"
                other = text + table[first + Record.LABEL]
                refuse_and_return(
                    code, table.at(position), text, "ValueError", problem, device, other, wanted
                )
        position.set(next_record(table, position))
    current = code.scratch(1)
    with code.if_(first.equals(0)):
        code.return_if(driver.call(code, "cuCtxGetDevice", current), 0)
    named = choose(first, found.at(first + Found.DEVICE), current)
    return code.call(driver.check_device, named.load_int32())


@routine()
def retain_context(code: Code, ordinal: Word, slot: Word) -> None:
    code.return_if(slot[0])
    device, context = code.scratch(1), code.scratch(1)
    require(code, "cuDeviceGet", device, ordinal)
    require(code, "cuDevicePrimaryCtxRetain", context, device.load_int32())
    slot.atomic("exch", context[0])


def _set_up_once(code: Code, slot: Word, step: Routine, argument: Word) -> None:
    """Run a routine that fills `slot` unless that is done, which it must check again itself."""
    with code.if_(slot.atomic_load().equals(0)):
        code.return_if(code.call(set_up, code.address_of(step), argument, slot), FAILED)


@routine()
def set_up(code: Code, step: Word, argument: Word, slot: Word) -> Word:
    with driver.setting_up(code):
        status = code.call(step, argument, slot)
    return status


@routine(names.CUDA_ENTER)
def enter(code: Code, table: Word, text: Word, found: Word) -> None:
    device = code.call(device_of_tensors, table, text, found)
    code.return_if(device < 0, FAILED)
    context = _context(code, device)
    _set_up_once(code, context, retain_context, device)
    # `leave` takes any error that it finds for this call's own.
    drop_error(code)
    require(code, "cuCtxPushCurrent_v2", context[0])


@routine(names.CUDA_LEAVE)
def leave(code: Code, status: Word) -> Word:
    """Restore the caller's context. The call fails if it had, or if a release of scratch did."""
    popped = driver.call(code, "cuCtxPopCurrent_v2", code.scratch(1))
    with code.if_(error := take_error(code)):
        put_back_error(code, error)
        code.return_(FAILED)
    with code.if_(popped):
        code.return_(code.call(driver.raise_driver_error, popped, "cuCtxPopCurrent"))
    return status


@routine()
def load_kernel(code: Code, request: Word, loaded: Word) -> None:
    """Find a kernel on the current device, and allow it the dynamic shared memory that it wants."""
    cubin, ptx, module, name, shared_bytes = (request[field] for field in range(5))
    handle = code.scratch(1)
    with code.if_(module[0].equals(0)):
        # The cubin suits one family of GPUs. For any other, the driver compiles the PTX.
        with code.if_(driver.call(code, "cuModuleLoadData", handle, cubin)):
            require(code, "cuModuleLoadData", handle, ptx)
        module[0] = handle[0]
    with code.if_(loaded[_FUNCTION].equals(0)):
        require(code, "cuModuleGetFunction", handle, module[0], name)
        loaded.at(_FUNCTION).atomic("exch", handle[0])
    # The limit only grows, so a launch on another thread never finds it too low.
    with code.if_(shared_bytes > loaded[_SHARED_ALLOWED]):
        attribute = _FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        require(code, "cuFuncSetAttribute", loaded[_FUNCTION], attribute, shared_bytes)
        loaded.at(_SHARED_ALLOWED).atomic("exch", shared_bytes)


@routine(names.CUDA_LAUNCH)
def launch(
    code: Code,
    cubin: Word,
    ptx: Word,
    modules: Word,
    name: Word,
    kernels: Word,
    grid_x: Word,
    grid_y: Word,
    grid_z: Word,
    block_x: Word,
    block_y: Word,
    block_z: Word,
    shared_bytes: Word,
    parameters: Word,
) -> None:
    device = driver.require_device(code)
    loaded = kernels.at(device * _WORDS_FOR_EACH_DEVICE)
    is_missing = loaded.at(_FUNCTION).atomic_load().equals(0)
    with code.if_(is_missing | (shared_bytes > loaded.at(_SHARED_ALLOWED).atomic_load())):
        request = code.scratch(5)
        for field, value in enumerate((cubin, ptx, modules.at(device), name, shared_bytes)):
            request[field] = value
        code.return_if(code.call(set_up, code.address_of(load_kernel), request, loaded), FAILED)
    extents = (grid_x, grid_y, grid_z, block_x, block_y, block_z)
    stream, capture = _stream(code, device), code.scratch(1)
    require(code, "cuStreamIsCapturing", stream, capture)
    with code.if_(capture.load_int32()):
        modules.at(_IS_IN_A_GRAPH).atomic("exch", 1)
    require(
        code, "cuLaunchKernel", loaded[_FUNCTION], *extents, shared_bytes, stream, parameters, 0
    )


@routine()
def unload_module(code: Code, device: Word, module: Word) -> None:
    require(code, "cuCtxPushCurrent_v2", _context(code, device)[0])
    driver.call(code, "cuModuleUnload", module[0])
    require(code, "cuCtxPopCurrent_v2", code.scratch(1))


@routine(names.CUDA_UNLOAD)
def unload(code: Code, modules: Word) -> None:
    """Unload the modules of a library that is gone, unless a graph may still run its kernels."""
    code.return_if(modules[_IS_IN_A_GRAPH])
    with code.count(0, MAX_DEVICES) as device, code.if_(modules[device]):
        with code.if_(
            code.call(set_up, code.address_of(unload_module), device, modules.at(device))
        ):
            # No caller waits for this, so none should meet its error.
            drop_error(code)


@routine()
def create_pool(code: Code, device: Word, slot: Word) -> None:
    """The driver's default pool gives its memory back at every synchronisation, which is slow."""
    code.return_if(slot[0])
    properties, pool, kept = code.scratch(_POOL_PROPERTIES_WORDS), code.scratch(1), code.scratch(1)
    with code.count(0, _POOL_PROPERTIES_WORDS) as word:
        properties[word] = 0
    properties[0] = _MEM_ALLOCATION_TYPE_PINNED
    properties[1] = (device << 32) | _MEM_LOCATION_TYPE_DEVICE
    require(code, "cuMemPoolCreate", pool, properties)
    slot.atomic("exch", pool[0])
    kept[0] = MOST_KEPT_BYTES
    require(code, "cuMemPoolSetAttribute", pool[0], _MEMPOOL_ATTR_RELEASE_THRESHOLD, kept)


@routine()
def allocate_into(code: Code, address: Word, size: Word) -> None:
    device = driver.require_device(code)
    pool = code.static("cuda_pools", MAX_DEVICES).at(device)
    _set_up_once(code, pool, create_pool, device)
    stream = _stream(code, device)
    require(code, "cuMemAllocFromPoolAsync", address, maximum(size, 1), pool[0], stream)


@routine(names.CUDA_ALLOCATE)
def allocate(code: Code, size: Word) -> Word:
    """Device memory for the kernels that follow on the stream, or null with an error raised."""
    address = code.scratch(1)
    return choose(code.call(allocate_into, address, size), 0, address[0])


@routine()
def free_in_order(code: Code, address: Word) -> None:
    require(code, "cuMemFreeAsync", address, _stream(code, driver.require_device(code)))


@routine(names.CUDA_RELEASE)
def release(code: Code, address: Word) -> None:
    """A failure stays raised for `leave` to find, unless an earlier one is on its way out."""
    code.return_if(address.equals(0))
    earlier = take_error(code)
    code.call(free_in_order, address)
    with code.if_(earlier):
        put_back_error(code, earlier)
