#include "gpu.h"

#include "lib/base/threads.h"
#include "lib/driver/device.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PINNED_BYTES = 128 << 20, PINNED_COPIES = 16, READ_BYTES = 1 << 20 };

#define DRIVER(gpu, call) MUST(gn_gpu_check((gpu), (gpu)->cu->call, &error, "%s", #call))

static gillnet_gpu *push_gpu(void)
{
    gillnet_gpu *gpu;
    MUST(gillnet_gpu_open(0, &gpu, &error));
    MUST(gillnet_gpu_push(gpu, &error));
    return gpu;
}

static bool succeeds(pid_t child)
{
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(2, "fork");
    return status == 0;
}

bool gpu_is_usable(const workload *w)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        open_scanner(w, GILLNET_ENGINE_GPU, 1, NULL);
        _exit(0);
    }
    return succeeds(child);
}

static int repeated_file(const workload *w, size_t copies)
{
    const char *folder = getenv("TMPDIR");
    char path[4096];
    snprintf(path, sizeof path, "%s/gillnet-bench-XXXXXX", folder ? folder : "/tmp");
    const int fd = mkstemp(path);
    if (fd < 0 || unlink(path) != 0)
        err(2, "%s", path);
    for (size_t at = 0; at < copies * w->size;) {
        const size_t within = at % w->size;
        const ssize_t written = pwrite(fd, w->haystack + within, w->size - within, (off_t)at);
        if (written < 0)
            err(2, "%s", path);
        at += (size_t)written;
    }
    return fd;
}

/* ---- Data on the device ---- */

static uint64_t count_device(contender *self)
{
    uint64_t total;
    MUST(gillnet_scan_device(self->scanner, self->input, self->bytes, NULL, &self->workload->query,
                             &total, &error));
    return total;
}

void measure_device(contest *c, const workload *w, size_t bytes)
{
    const size_t copies = copies_for(w, bytes);
    gillnet_gpu *gpu = push_gpu();
    CUdeviceptr data;
    DRIVER(gpu, mem_alloc(&data, copies * w->size));
    DRIVER(gpu, copy_to_device_async(data, w->haystack, w->size, NULL));
    for (size_t i = 1; i < copies; i++)
        DRIVER(gpu, copy_on_device_async(data + i * w->size, data, w->size, NULL));
    DRIVER(gpu, stream_synchronize(NULL));
    enter(c, "gpu-device",
          (contender){.run = count_device,
                      .workload = w,
                      .scanner = open_scanner(w, GILLNET_ENGINE_GPU, 0, NULL),
                      .input = (const void *)(uintptr_t)data,
                      .bytes = copies * w->size,
                      .expected = matches_in_copies(w, copies)});
    hold_contest(c);
    DRIVER(gpu, mem_free(data));
    gillnet_gpu_pop(gpu);
}

static uint64_t copy_half(contender *self)
{
    gillnet_gpu *gpu = push_gpu();
    const CUdeviceptr data = (uintptr_t)self->input;
    DRIVER(gpu, copy_on_device_async(data + self->bytes / 2, data, self->bytes / 2, NULL));
    DRIVER(gpu, stream_synchronize(NULL));
    gillnet_gpu_pop(gpu);
    return 0;
}

void measure_device_copy(contest *c, const workload *w, size_t bytes)
{
    gillnet_gpu *gpu = push_gpu();
    CUdeviceptr data;
    DRIVER(gpu, mem_alloc(&data, bytes));
    enter(c, "device-copy",
          (contender){.run = copy_half,
                      .workload = w,
                      .input = (const void *)(uintptr_t)data,
                      .bytes = bytes});
    hold_contest(c);
    DRIVER(gpu, mem_free(data));
    gillnet_gpu_pop(gpu);
}

/* ---- A file in the page cache ---- */

typedef struct pinned_link {
    gillnet_gpu *gpu;
    void *host;
    CUdeviceptr device;
} pinned_link;

static uint64_t copy_pinned(contender *self)
{
    const pinned_link *link = self->input;
    for (int i = 0; i < PINNED_COPIES; i++)
        DRIVER(link->gpu, copy_to_device_async(link->device, link->host, PINNED_BYTES, NULL));
    DRIVER(link->gpu, stream_synchronize(NULL));
    return 0;
}

static uint64_t count_file(contender *self)
{
    uint64_t total;
    MUST(gillnet_scan_fd(self->scanner, self->fd, &self->workload->query, &total, &error));
    return total;
}

static void read_share(void *context, size_t index)
{
    const contender *self = context;
    const size_t threads = *(const size_t *)self->input;
    void *block = allocate(READ_BYTES);
    for (size_t at = index * READ_BYTES; at < self->bytes; at += threads * READ_BYTES)
        if (pread(self->fd, block, READ_BYTES, (off_t)at) <= 0)
            err(2, "reading the input");
    free(block);
}

/* The host's ceiling, beside the link's. */
static uint64_t only_read_file(contender *self)
{
    const size_t threads = *(const size_t *)self->input;
    gn_parallel(threads, threads, read_share, self);
    return 0;
}

typedef struct printout {
    FILE *file;
    uint64_t lines;
} printout;

/* As plainly as the command does it: fprintf() would take most of the time. */
static bool print_matches(void *context, const gillnet_results *results)
{
    printout *out = context;
    for (const gillnet_match *m = results->matches; m < results->matches + results->count; m++) {
        char number[24], *digit = number + sizeof number;
        *--digit = '\t';
        for (uint64_t left = m->start; left || *digit == '\t'; left /= 10)
            *--digit = (char)('0' + left % 10);
        fwrite_unlocked(digit, 1, (size_t)(number + sizeof number - digit), out->file);
        fwrite_unlocked(results->bytes + (m->start - results->offset), 1, m->length, out->file);
        out->lines += putc_unlocked('\n', out->file) != EOF;
    }
    return true;
}

static uint64_t print_file(contender *self)
{
    printout out = {.file = fopen("/dev/null", "w")};
    if (!out.file)
        err(2, "/dev/null");
    const gillnet_query query = {
        .struct_size = sizeof query, .on_results = print_matches, .context = &out};
    MUST(gillnet_scan_fd(self->scanner, self->fd, &query, NULL, &error));
    fclose(out.file);
    return out.lines;
}

void measure_file(contest *c, const workload *w, size_t bytes, size_t threads)
{
    const size_t copies = copies_for(w, bytes);
    pinned_link link = {.gpu = push_gpu()};
    DRIVER(link.gpu, host_alloc(&link.host, PINNED_BYTES, 0));
    DRIVER(link.gpu, mem_alloc(&link.device, PINNED_BYTES));
    memset(link.host, 'a', PINNED_BYTES);
    enter(c, "pinned-copy",
          (contender){.run = copy_pinned,
                      .workload = w,
                      .input = &link,
                      .bytes = (size_t)PINNED_BYTES * PINNED_COPIES});

    contender file = {.run = count_file,
                      .workload = w,
                      .fd = repeated_file(w, copies),
                      .bytes = copies * w->size,
                      .expected = matches_in_copies(w, copies)};
    enter(c, "file-read",
          (contender){.run = only_read_file,
                      .workload = w,
                      .input = &threads,
                      .fd = file.fd,
                      .bytes = file.bytes});
    enter(c, "gpu-file", file)->scanner = open_scanner(w, GILLNET_ENGINE_GPU, threads, NULL);
    /* With more matches, this would only time the printing. */
    if (w->matches < w->size / 5000) {
        file.run = print_file;
        enter(c, "gpu-file-print", file)->scanner =
            open_scanner(w, GILLNET_ENGINE_GPU, threads, NULL);
    }
    hold_contest(c);
    close(file.fd);
    DRIVER(link.gpu, host_free(link.host));
    DRIVER(link.gpu, mem_free(link.device));
    gillnet_gpu_pop(link.gpu);
}

/* ---- Batches of rows ---- */

static uint64_t count_rows(contender *self)
{
    uint64_t total;
    MUST(gillnet_scan_rows(self->scanner, self->input, &self->workload->query, &total, &error));
    return total;
}

void measure_rows(contest *c, const workload *w, size_t bytes, size_t threads)
{
    static const size_t row_sizes[] = {64, 1500};
    const size_t copies = copies_for(w, bytes), size = copies * w->size;
    unsigned char *data = repeat_haystack(w, copies);
    for (size_t i = 0; i < sizeof row_sizes / sizeof *row_sizes; i++) {
        const size_t count = (size < UINT32_MAX ? size : UINT32_MAX) / row_sizes[i];
        uint32_t *offsets = allocate((count + 1) * sizeof *offsets);
        for (size_t row = 0; row <= count; row++)
            offsets[row] = (uint32_t)(row * row_sizes[i]);
        const gillnet_rows rows = {data, offsets, sizeof *offsets, count};
        contender batch = {.run = count_rows,
                           .workload = w,
                           .scanner = open_scanner(w, GILLNET_ENGINE_CPU, threads, NULL),
                           .input = &rows,
                           .bytes = count * row_sizes[i]};
        const gillnet_query records = {.struct_size = sizeof records, .record_size = row_sizes[i]};
        MUST(gillnet_scan_buffer(batch.scanner, data, batch.bytes, &records, &batch.expected,
                                 &error));
        char name[32];
        snprintf(name, sizeof name, "cpu-rows-%zu", row_sizes[i]);
        enter(c, name, batch);
        snprintf(name, sizeof name, "gpu-rows-%zu", row_sizes[i]);
        enter(c, name, batch)->scanner = open_scanner(w, GILLNET_ENGINE_GPU, threads, NULL);
        hold_contest(c);
        free(offsets);
    }
    free(data);
}

/* ---- The choice of engine ---- */

/* In a new process each time, since starting the driver is the cost that `auto` weighs. */
static uint64_t count_file_cold(contender *self)
{
    struct {
        double seconds;
        uint64_t total;
    } *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        err(2, "mmap");
    const pid_t child = fork();
    if (child == 0) {
        const double start = wall_seconds();
        self->scanner = open_scanner(self->workload, *(const gillnet_engine *)self->input, 0, NULL);
        shared->total = count_file(self);
        gillnet_scanner_free(self->scanner);
        shared->seconds = wall_seconds() - start;
        _exit(0);
    }
    if (!succeeds(child))
        errx(2, "%s failed", self->name);
    const uint64_t total = shared->total;
    self->own_seconds = shared->seconds;
    munmap(shared, sizeof *shared);
    return total;
}

void measure_engine_choice(contest *c, const workload *w, size_t bytes)
{
    static const gillnet_engine engines[] = {GILLNET_ENGINE_CPU, GILLNET_ENGINE_AUTO,
                                             GILLNET_ENGINE_GPU};
    static const char *const names[] = {"cold-cpu", "cold-auto", "cold-gpu"};
    const int fd = repeated_file(w, copies_for(w, bytes));
    for (size_t size = bytes; size >= 1024; size /= size > 1 << 28 ? 4 : 64) {
        if (ftruncate(fd, (off_t)size) != 0)
            err(2, "ftruncate");
        contender cold = {.run = count_file_cold, .workload = w, .fd = fd, .bytes = size};
        cold.input = &engines[0];
        cold.expected = count_file_cold(&cold);
        /* The GPU's runs are held apart, since whatever follows one finds the caches cold. */
        for (size_t i = 0; i < sizeof engines / sizeof *engines; i++) {
            enter(c, names[i], cold)->input = &engines[i];
            if (engines[i] != GILLNET_ENGINE_CPU)
                hold_contest(c);
        }
    }
    close(fd);
}
