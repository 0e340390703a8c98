#include "inject.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_size_t calls, first_failing, last_failing, pages;
static const char *_Atomic failed;
static bool announce;

static void fail_between(size_t first, size_t last)
{
    first_failing = 0;
    calls = 0;
    failed = NULL;
    last_failing = last;
    first_failing = first;
}

void fail_call(size_t number)
{
    fail_between(number, number);
}

void fail_calls_from(size_t number)
{
    fail_between(number, SIZE_MAX);
}

const char *failed_call(void)
{
    return failed;
}

__attribute__((constructor)) static void read_environment(void)
{
    const char *number = getenv("GILLNET_FAIL_CALL");
    announce = number != NULL;
    fail_call(number ? strtoull(number, NULL, 10) : 0);
}

static bool must_fail(const char *name)
{
    if (first_failing == 0)
        return false;
    const size_t number = ++calls;
    if (number < first_failing || number > last_failing)
        return false;
    if (number == first_failing)
        failed = name;
    if (announce)
        fprintf(stderr, "injected fault: %s\n", name);
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return must_fail(#name) ? (failure) : __real_##name arguments;                             \
    }

/* clang-format off */
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(int, posix_memalign, ENOMEM, (void **out, size_t alignment, size_t size), (out, alignment, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t most), (text, most))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *), void *context),
     (thread, options, run, context))
/* clang-format on */

static size_t pages_for(size_t size)
{
    return (size + (size_t)getpagesize() - 1) / (size_t)getpagesize();
}

size_t mapped_pages(void)
{
    return pages;
}

void *__real_mmap64(void *at, size_t size, int access, int flags, int fd, off_t offset);
void *__wrap_mmap64(void *at, size_t size, int access, int flags, int fd, off_t offset)
{
    void *got = must_fail("mmap") ? MAP_FAILED : __real_mmap64(at, size, access, flags, fd, offset);
    pages += got == MAP_FAILED || flags & MAP_FIXED ? 0 : pages_for(size);
    return got;
}

void *__real_mremap(void *old, size_t old_size, size_t size, int flags, void *at);
void *__wrap_mremap(void *old, size_t old_size, size_t size, int flags, void *at)
{
    void *got = must_fail("mremap") ? MAP_FAILED : __real_mremap(old, old_size, size, flags, at);
    pages += got == MAP_FAILED ? 0 : pages_for(size) - pages_for(old_size);
    return got;
}

int __real_munmap(void *at, size_t size);
int __wrap_munmap(void *at, size_t size)
{
    const int result = __real_munmap(at, size);
    pages -= result == 0 ? pages_for(size) : 0;
    return result;
}
