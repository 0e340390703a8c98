/* Controls the stand-in for NVIDIA's driver from a test. README.md lists the settings. The
 * stand-in is found at run time, so the same test program also runs on a real driver. */
#ifndef GILLNET_TESTS_STANDIN_H
#define GILLNET_TESTS_STANDIN_H

#include <dlfcn.h>
#include <stddef.h>

struct standin_control {
    /* Applies settings such as "fail=3,error=2". Calls are counted from here. */
    void (*configure)(const char *settings);
    /* NULL, or the driver call that was made to fail since the last configure(). */
    const char *(*failed_call)(void);
    /* Allocations, streams and modules that have not been freed. */
    size_t (*live_objects)(void);
    size_t (*launches)(void);
};

/* NULL with a real driver, or none. */
static inline const struct standin_control *standin(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver ? (const struct standin_control *)dlsym(driver, "gillnet_standin") : NULL;
}

#endif
