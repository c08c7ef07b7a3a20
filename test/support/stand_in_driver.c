/* A stand-in for libcuda.so.1 that records its calls and holds callers to the documented rules.
   It is compiled against NVIDIA's own header, so each signature and constant is the real one.
   "Device" memory is the host's. */

#include <cuda.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DEVICES = 4, DEFAULT_SHARED_BYTES = 48 << 10 };

struct CUctx_st { int device; };
struct CUmod_st { CUcontext context; };
struct CUfunc_st { CUcontext context; int shared_bytes; char name[256]; };
struct CUmemPoolHandle_st { int device; };

typedef int Hook(const char *name, const unsigned *configuration, void **parameters);

static struct CUctx_st primary[DEVICES] = {{0}, {1}, {2}, {3}};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread CUcontext stack[16];
static __thread int depth;
static __thread CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
static int initialised;

/* What a test reads and sets. */
char calls[1 << 20];
char failing_function[64];
int failing_status, calls_before_failing, refuse_cubins, capturing, live_allocations;
Hook *launch_hook;

int context_depth(void) { return depth; }

static CUresult record(const char *function, const char *format, ...) {
  CUresult status = CUDA_SUCCESS;
  va_list values;
  va_start(values, format);
  pthread_mutex_lock(&lock);
  size_t used = strlen(calls);
  if (used < sizeof calls - 1024) {
    used += sprintf(calls + used, "%s", function);
    used += vsprintf(calls + used, format, values);
    strcpy(calls + used, "\n");
  }
  if (!strcmp(function, failing_function) && calls_before_failing-- == 0) status = failing_status;
  pthread_mutex_unlock(&lock);
  va_end(values);
  return status || initialised || !strcmp(function, "cuInit") ? status : CUDA_ERROR_NOT_INITIALIZED;
}

#define RECORD(...)                                      \
  do {                                                   \
    CUresult injected = record(__func__, __VA_ARGS__);   \
    if (injected) return injected;                       \
  } while (0)
#define REQUIRE(condition, error) \
  if (!(condition)) return CUDA_ERROR_##error
#define CURRENT (depth ? stack[depth - 1] : NULL)
#define NOT_WHILE_CAPTURING \
  REQUIRE(!capturing || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED, STREAM_CAPTURE_UNSUPPORTED)

CUresult cuInit(unsigned flags) {
  RECORD(" %u", flags);
  REQUIRE(flags == 0, INVALID_VALUE);
  initialised = 1;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = error == CUDA_ERROR_OUT_OF_MEMORY    ? "CUDA_ERROR_OUT_OF_MEMORY"
          : error == CUDA_ERROR_INVALID_DEVICE ? "CUDA_ERROR_INVALID_DEVICE"
          : error == CUDA_ERROR_LAUNCH_FAILED  ? "CUDA_ERROR_LAUNCH_FAILED"
                                               : NULL;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  CUresult status = cuGetErrorName(error, text);
  if (*text) *text = "in words";
  return status;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  RECORD(" %d", ordinal);
  REQUIRE(0 <= ordinal && ordinal < DEVICES, INVALID_DEVICE);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  RECORD(" %d", device);
  NOT_WHILE_CAPTURING;
  *context = &primary[device];
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  RECORD(" %d", context->device);
  stack[depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  REQUIRE(depth, INVALID_CONTEXT);
  *context = stack[--depth];
  RECORD("");
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  RECORD("");
  REQUIRE(CURRENT, INVALID_CONTEXT);
  *device = CURRENT->device;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  RECORD(" %d", *mode);
  CUstreamCaptureMode previous = capture_mode;
  capture_mode = *mode;
  *mode = previous;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  int is_cubin = !memcmp(image, "\177ELF", 4);
  RECORD(" %s %zu", is_cubin ? "cubin" : "ptx", is_cubin ? 0 : strlen(image));
  NOT_WHILE_CAPTURING;
  REQUIRE(CURRENT, INVALID_CONTEXT);
  REQUIRE(!is_cubin || !refuse_cubins, NO_BINARY_FOR_GPU);
  usleep(2000); /* Long enough for other threads to arrive. */
  *module = calloc(1, sizeof **module);
  (*module)->context = CURRENT;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  RECORD(" %d", module->context->device);
  NOT_WHILE_CAPTURING;
  REQUIRE(module->context == CURRENT, INVALID_HANDLE);
  free(module);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  RECORD("");
  *status = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  RECORD(" %s", name);
  REQUIRE(module->context == CURRENT, INVALID_HANDLE);
  *function = calloc(1, sizeof **function);
  **function = (struct CUfunc_st){CURRENT, DEFAULT_SHARED_BYTES};
  strncpy((*function)->name, name, sizeof (*function)->name - 1);
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  RECORD(" %d", value);
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE);
  function->shared_bytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
  unsigned configuration[] = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes};
  RECORD(" %s grid=%u,%u,%u block=%u,%u,%u shared=%u stream=%#zx", function->name, grid_x, grid_y,
         grid_z, block_x, block_y, block_z, shared_bytes, (size_t)stream);
  REQUIRE(function->context == CURRENT, INVALID_HANDLE);
  REQUIRE(!extra && shared_bytes <= (unsigned)function->shared_bytes, INVALID_VALUE);
  for (int axis = 0; axis < 6; axis++) REQUIRE(configuration[axis], INVALID_VALUE);
  REQUIRE(!launch_hook || !launch_hook(function->name, configuration, parameters), LAUNCH_FAILED);
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  CUmemPoolProps expected;
  memset(&expected, 0, sizeof expected);
  RECORD(" %d", properties->location.id);
  NOT_WHILE_CAPTURING;
  expected.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  expected.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  expected.location.id = CURRENT->device;
  REQUIRE(!memcmp(properties, &expected, sizeof expected), INVALID_VALUE);
  *pool = calloc(1, sizeof **pool);
  (*pool)->device = CURRENT->device;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  RECORD(" %zu", (size_t) * (cuuint64_t *)value);
  REQUIRE(pool && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, INVALID_VALUE);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
  RECORD(" %zu stream=%#zx", size, (size_t)stream);
  REQUIRE(size && pool->device == CURRENT->device, INVALID_VALUE);
  REQUIRE(size < 1u << 30 && !posix_memalign((void **)address, 256, size), OUT_OF_MEMORY);
  __sync_fetch_and_add(&live_allocations, 1);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  RECORD(" stream=%#zx", (size_t)stream);
  free((void *)address);
  __sync_fetch_and_sub(&live_allocations, 1);
  return CUDA_SUCCESS;
}
