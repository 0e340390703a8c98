/* What every part of libgillnet shares: the version, statuses and errors. */
#ifndef GILLNET_STATUS_H
#define GILLNET_STATUS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GILLNET_API __attribute__((visibility("default")))

#define GILLNET_VERSION_MAJOR 0
#define GILLNET_VERSION_MINOR 2
#define GILLNET_VERSION_PATCH 0

/* The loaded library's version, as "MAJOR.MINOR.PATCH". */
GILLNET_API const char *gillnet_version(void);

/* These values are part of the ABI; new ones are appended. */
typedef enum gillnet_status {
    GILLNET_OK = 0,
    GILLNET_INVALID_ARGUMENT = 1,
    GILLNET_OUT_OF_MEMORY = 2, /* on the host or the GPU; also a thread that could not start */
    GILLNET_DEVICE_ERROR = 3,  /* a call to the GPU's driver failed */
    GILLNET_NO_DEVICE = 4,     /* no driver, no such GPU, or no such instruction set */
    GILLNET_IO_ERROR = 5,
    GILLNET_BAD_FORMAT = 6, /* a list, index or module that cannot be read as one */
    GILLNET_LIMIT = 7,      /* past a documented limit, which the message names */
    GILLNET_STOPPED = 8     /* one of the caller's callbacks ended the work */
} gillnet_status;

/* Owned by the caller, with nothing to free. Written only on failure.
 * Pass NULL wherever the status alone is enough. */
typedef struct gillnet_error {
    char message[1024]; /* NUL-terminated, e.g. "pattern 41 is empty" */
} gillnet_error;

/* A run of any bytes, NUL included. No NUL ends it: print it with "%.*s" or fwrite(). */
typedef struct gillnet_bytes {
    const void *bytes;
    size_t length;
} gillnet_bytes;

/* Structs that begin with `struct_size` can grow in later releases. Zero is
 * every other field's default, so write
 *
 *     gillnet_query query = {.struct_size = sizeof query, .on_results = print};
 *
 * A NULL pointer to a struct of options means all the defaults. */

#ifdef __cplusplus
}
#endif

#endif
