/* The part of NVIDIA's driver interface that gillnet calls, declared here so that the build
 * needs no CUDA headers. Names and values are those of cuda.h. */
#ifndef GILLNET_DRIVER_DRIVER_H
#define GILLNET_DRIVER_DRIVER_H

#include <gillnet/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_DEVICE_UNAVAILABLE = 46,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_INVALID_DEVICE = 101,
    CUDA_ERROR_INVALID_IMAGE = 200,
    CUDA_ERROR_NO_BINARY_FOR_GPU = 209,
    CUDA_ERROR_ECC_UNCORRECTABLE = 214,
    CUDA_ERROR_INVALID_PTX = 218,
    CUDA_ERROR_JIT_COMPILER_NOT_FOUND = 221,
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    CUDA_ERROR_CONTAINED = 226,
    CUDA_ERROR_NOT_FOUND = 500,
    CUDA_ERROR_ILLEGAL_ADDRESS = 700,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
    CUDA_ERROR_LAUNCH_TIMEOUT = 702,
    CUDA_ERROR_CONTEXT_IS_DESTROYED = 709,
    CUDA_ERROR_ASSERT = 710,
    CUDA_ERROR_HARDWARE_STACK_ERROR = 714,
    CUDA_ERROR_ILLEGAL_INSTRUCTION = 715,
    CUDA_ERROR_MISALIGNED_ADDRESS = 716,
    CUDA_ERROR_INVALID_ADDRESS_SPACE = 717,
    CUDA_ERROR_INVALID_PC = 718,
    CUDA_ERROR_LAUNCH_FAILED = 719,
    CUDA_ERROR_SYSTEM_NOT_READY = 802,
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803,
    CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
    CUDA_ERROR_UNKNOWN = 999
};

enum {
    CU_STREAM_NON_BLOCKING = 1,
    CU_MEMHOSTALLOC_PORTABLE = 1,
    CU_MEMHOSTALLOC_DEVICEMAP = 2,

    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,

    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2,
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,

    CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,
    CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12,
    CU_MEMORYTYPE_HOST = 1,
    CU_MEMORYTYPE_DEVICE = 2,

    CU_JIT_MAX_REGISTERS = 0,
    CU_JIT_INFO_LOG_BUFFER = 3,
    CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES = 4,
    CU_JIT_ERROR_LOG_BUFFER = 5,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    CU_JIT_OPTIMIZATION_LEVEL = 7,
    CU_JIT_GENERATE_DEBUG_INFO = 11,
    CU_JIT_LOG_VERBOSE = 12,
    CU_JIT_GENERATE_LINE_INFO = 13
};

/* Every driver has these from GN_OLDEST_DRIVER on. An entry that is newer is NULL in an older one.
 */
#define GN_OLDEST_DRIVER 12000

/* X(field, symbol, the CUDA version whose signature this is, parameters) */
/* clang-format off */
#define GN_DRIVER_ENTRIES(X) \
    X(init, cuInit, 2000, (unsigned flags)) \
    X(error_name, cuGetErrorName, 6000, (CUresult result, const char **name)) \
    X(error_string, cuGetErrorString, 6000, (CUresult result, const char **text)) \
    X(device_count, cuDeviceGetCount, 2000, (int *count)) \
    X(device_get, cuDeviceGet, 2000, (CUdevice *device, int ordinal)) \
    X(device_name, cuDeviceGetName, 2000, (char *name, int size, CUdevice device)) \
    X(device_attribute, cuDeviceGetAttribute, 2000, (int *value, int attribute, CUdevice device)) \
    X(device_memory, cuDeviceTotalMem, 3020, (size_t *bytes, CUdevice device)) \
    X(context_retain, cuDevicePrimaryCtxRetain, 7000, (CUcontext *context, CUdevice device)) \
    X(context_push, cuCtxPushCurrent, 4000, (CUcontext context)) \
    X(context_pop, cuCtxPopCurrent, 4000, (CUcontext *context)) \
    X(context_synchronize, cuCtxSynchronize, 2000, (void)) \
    X(module_load, cuModuleLoadDataEx, 2010, \
      (CUmodule *module, const void *image, unsigned count, int *options, void **values)) \
    X(module_unload, cuModuleUnload, 2000, (CUmodule module)) \
    X(module_function, cuModuleGetFunction, 2000, \
      (CUfunction *function, CUmodule module, const char *name)) \
    X(module_function_count, cuModuleGetFunctionCount, 12040, (unsigned *count, CUmodule module)) \
    X(module_functions, cuModuleEnumerateFunctions, 12040, \
      (CUfunction *functions, unsigned count, CUmodule module)) \
    X(function_load, cuFuncLoad, 12040, (CUfunction function)) \
    X(function_name, cuFuncGetName, 12030, (const char **name, CUfunction function)) \
    X(function_parameter, cuFuncGetParamInfo, 12040, \
      (CUfunction function, size_t index, size_t *offset, size_t *size)) \
    X(function_attribute, cuFuncGetAttribute, 2020, \
      (int *value, int attribute, CUfunction function)) \
    X(function_set_attribute, cuFuncSetAttribute, 9000, \
      (CUfunction function, int attribute, int value)) \
    X(launch, cuLaunchKernel, 4000, \
      (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
       unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, \
       void **arguments, void **extra)) \
    X(mem_info, cuMemGetInfo, 3020, (size_t *free_bytes, size_t *all_bytes)) \
    X(mem_alloc, cuMemAlloc, 3020, (CUdeviceptr *address, size_t size)) \
    X(mem_free, cuMemFree, 3020, (CUdeviceptr address)) \
    X(host_alloc, cuMemHostAlloc, 2020, (void **memory, size_t size, unsigned flags)) \
    X(host_free, cuMemFreeHost, 2000, (void *memory)) \
    X(host_device_address, cuMemHostGetDevicePointer, 3020, \
      (CUdeviceptr *address, void *memory, unsigned flags)) \
    X(pointer_attributes, cuPointerGetAttributes, 7000, \
      (unsigned count, int *attributes, void **values, CUdeviceptr address)) \
    X(copy_to_device_async, cuMemcpyHtoDAsync, 3020, \
      (CUdeviceptr to, const void *from, size_t size, CUstream stream)) \
    X(copy_to_host_async, cuMemcpyDtoHAsync, 3020, \
      (void *to, CUdeviceptr from, size_t size, CUstream stream)) \
    X(copy_on_device_async, cuMemcpyDtoDAsync, 3020, \
      (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)) \
    X(memset_async, cuMemsetD8Async, 3020, \
      (CUdeviceptr to, unsigned char value, size_t size, CUstream stream)) \
    X(stream_create, cuStreamCreate, 2000, (CUstream *stream, unsigned flags)) \
    X(stream_destroy, cuStreamDestroy, 4000, (CUstream stream)) \
    X(stream_synchronize, cuStreamSynchronize, 2000, (CUstream stream))
/* clang-format on */

struct gn_driver {
    int version; /* 1000 * major + 10 * minor */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator */
#define GN_DRIVER_FIELD(field, symbol, version, parameters) CUresult(*field) parameters;
    GN_DRIVER_ENTRIES(GN_DRIVER_FIELD)
#undef GN_DRIVER_FIELD
};

/* Loads and starts the driver, once for the process. A failure is not remembered. */
gillnet_status gn_driver_open(const struct gn_driver **out, gillnet_error *error);

/* False on a machine with no driver at all, which deserves no warning. */
bool gn_driver_is_installed(void);

/* True in a child forked after the driver was started: it must make no driver call, not even
 * to free something. */
bool gn_driver_is_inherited(void);

/* Fails with a message if gn_driver_is_inherited(). */
gillnet_status gn_driver_check_process(gillnet_error *error);

/* Reports a failed `result` as "OPERATION: CUDA_ERROR_NAME (the driver's text); REMEDY". */
gillnet_status gn_driver_fail(const struct gn_driver *cu, CUresult result, const char *operation,
                              gillnet_error *error);

/* Whether the context can never be used again after `result`. */
bool gn_driver_error_is_sticky(CUresult result);

#ifdef __cplusplus
}
#endif

#endif
