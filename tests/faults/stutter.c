/* Makes the reads and writes of a whole program misbehave, as the environment says:
 *
 * GILLNET_STUTTER    if set, each is short, and one in four is interrupted
 * GILLNET_FAIL_READ  the read with this number, from 1, fails with EIO
 *
 * The first fault writes "injected fault" on stderr. Calls from within libc are not affected. */
#include "../engine/support.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

static bool stuttering;
static size_t failing_read;

__attribute__((constructor)) static void read_environment(void)
{
    const char *number = getenv("GILLNET_FAIL_READ");
    failing_read = number ? strtoull(number, NULL, 10) : 0;
    stuttering = getenv("GILLNET_STUTTER") != NULL;
}

static bool fail(int number)
{
    static atomic_flag announced = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&announced))
        fputs("injected fault\n", stderr);
    errno = number;
    return false;
}

static bool may_go_on(size_t *size)
{
    static atomic_size_t calls;
    if (!stuttering)
        return true;
    const size_t call = calls++;
    *size = smaller(*size, 1 + scramble(call) % (call < 16 ? 3 : 5000));
    return call % 4 != 0 || fail(EINTR);
}

static bool may_read(size_t *size)
{
    static atomic_size_t reads;
    return ++reads == failing_read ? fail(EIO) : may_go_on(size);
}

ssize_t __real_read(int fd, void *bytes, size_t size);
ssize_t __wrap_read(int fd, void *bytes, size_t size)
{
    return may_read(&size) ? __real_read(fd, bytes, size) : -1;
}

ssize_t __real_pread64(int fd, void *bytes, size_t size, off_t offset);
ssize_t __wrap_pread64(int fd, void *bytes, size_t size, off_t offset)
{
    return may_read(&size) ? __real_pread64(fd, bytes, size, offset) : -1;
}

ssize_t __real_write(int fd, const void *bytes, size_t size);
ssize_t __wrap_write(int fd, const void *bytes, size_t size)
{
    return may_go_on(&size) ? __real_write(fd, bytes, size) : -1;
}
