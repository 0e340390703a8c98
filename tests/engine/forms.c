/* The ways in which a text reaches a scanner. */
#include "plan.h"

#include "lib/driver/device.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct scan {
    const problem *problem;
    const plan *plan;
    const gillnet_dict *dict;
    gillnet_scanner *scanner;
    const gillnet_query *query;
    uint64_t *total;
    gillnet_error *error;
    rng random;
    size_t position;
    int pipe_input;
} scan;

static size_t next_piece(const plan *how, rng *r, size_t least, size_t left)
{
    if (how->piece == 0)
        return left;
    return smaller(how->ragged ? between(r, least, 2 * how->piece) : how->piece, left);
}

row_edges plan_rows(const plan *how, size_t size)
{
    const plan cuts = how->form == FORM_ROWS ? *how : (plan){.piece = how->record_size};
    rng r = {how->seed};
    size_t capacity = 1;
    row_edges rows = {zeroed(capacity, sizeof(uint64_t)), 0};
    for (size_t at = 0; at < size || (cuts.ragged && one_in(&r, 2));) {
        at += cuts.ragged && one_in(&r, 8) ? 0 : next_piece(&cuts, &r, 0, size - at);
        rows.offsets = with_room(rows.offsets, &capacity, rows.count + 2, sizeof(uint64_t));
        rows.offsets[++rows.count] = at;
    }
    return rows;
}

/* Memory between two pages that fault, with `bytes` against one of them. */
typedef struct guarded {
    unsigned char *mapping;
    size_t mapped;
    unsigned char *bytes;
} guarded;

static guarded guard(size_t size, bool at_start)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (size / page + 1) * page;
    guarded g = {.mapped = room + 2 * page};
    g.mapping = mmap(NULL, g.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(g.mapping != MAP_FAILED, "mmap");
    require(mprotect(g.mapping + page, room, PROT_READ | PROT_WRITE) == 0, "mprotect");
    g.bytes = g.mapping + page + (at_start ? 0 : room - size);
    return g;
}

/* The text, after `lead` letters that would change the answer if a scan took them for input. */
static guarded guarded_text(scan *s, size_t lead)
{
    const guarded g = guard(lead + s->problem->size, one_in(&s->random, 4));
    memset(g.bytes, 'a', lead);
    memcpy(g.bytes + lead, s->problem->text, s->problem->size);
    return g;
}

static gillnet_status scan_buffer(scan *s)
{
    const size_t lead = plan_lead(s->plan);
    const guarded text = guarded_text(s, lead);
    const gillnet_status status = gillnet_scan_buffer(
        s->scanner, text.bytes + lead, s->problem->size, s->query, s->total, s->error);
    munmap(text.mapping, text.mapped);
    return status;
}

static gillnet_status scan_rows(scan *s)
{
    const size_t lead = plan_lead(s->plan), width = one_in(&s->random, 2) ? 4 : 8;
    const row_edges edges = plan_rows(s->plan, s->problem->size);
    const guarded text = guarded_text(s, lead), offsets = guard((edges.count + 1) * width, false);
    for (size_t i = 0; i <= edges.count; i++) {
        if (width == 4)
            ((uint32_t *)offsets.bytes)[i] = (uint32_t)(edges.offsets[i] + lead);
        else
            ((uint64_t *)offsets.bytes)[i] = edges.offsets[i] + lead;
    }
    const gillnet_rows rows = {text.bytes, offsets.bytes, width, edges.count};
    const gillnet_status status =
        gillnet_scan_rows(s->scanner, &rows, s->query, s->total, s->error);
    munmap(text.mapping, text.mapped);
    munmap(offsets.mapping, offsets.mapped);
    free(edges.offsets);
    return status;
}

static gillnet_status scan_file(scan *s)
{
    const size_t lead = plan_lead(s->plan), size = lead + s->problem->size;
    const guarded text = guarded_text(s, lead);
    const int fd = memfd_create("input", 0);
    require(fd >= 0 && write(fd, text.bytes, size) == (ssize_t)size, "writing the input");
    munmap(text.mapping, text.mapped);
    lseek(fd, (off_t)lead, SEEK_SET);
    gillnet_status status = gillnet_scan_fd(s->scanner, fd, s->query, s->total, s->error);
    if (lseek(fd, 0, SEEK_CUR) != (off_t)lead) {
        snprintf(s->error->message, sizeof s->error->message, "the scan moved the file's position");
        status = GILLNET_IO_ERROR;
    }
    close(fd);
    return status;
}

static void *fill_pipe(void *context)
{
    scan *s = context;
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
    for (ssize_t written = 0; written >= 0 && s->position < s->problem->size;) {
        written = write(s->pipe_input, s->problem->text + s->position,
                        next_piece(s->plan, &s->random, 1, s->problem->size - s->position));
        s->position += (size_t)written;
        if (one_in(&s->random, 4))
            sched_yield();
    }
    close(s->pipe_input);
    return NULL;
}

static gillnet_status scan_pipe(scan *s)
{
    int ends[2];
    pthread_t writer;
    require(pipe(ends) == 0, "pipe");
    s->pipe_input = ends[1];
    require(pthread_create(&writer, NULL, fill_pipe, s) == 0, "pthread_create");
    const gillnet_status status =
        gillnet_scan_fd(s->scanner, ends[0], s->query, s->total, s->error);
    close(ends[0]);
    pthread_join(writer, NULL);
    return status;
}

static ptrdiff_t read_at(void *context, void *into, size_t size, uint64_t offset)
{
    const scan *s = context;
    if (offset >= s->problem->size)
        return 0;
    rng r = {s->plan->seed + offset};
    size = next_piece(s->plan, &r, 1, smaller(size, s->problem->size - offset));
    memcpy(into, s->problem->text + offset, size);
    return (ptrdiff_t)size;
}

static ptrdiff_t read_next(void *context, void *into, size_t size)
{
    scan *s = context;
    const ptrdiff_t got = read_at(s, into, size, s->position);
    s->position += (size_t)got;
    return got;
}

static bool sometimes(void *context)
{
    return one_in(&((scan *)context)->random, 3);
}

static gillnet_status scan_source(scan *s)
{
    const size_t size = s->problem->size, guesses[] = {0, size, size, size / 3, 5 * size + 1};
    gillnet_source source = {
        .struct_size = sizeof source, .context = s, .expected_size = PICK(&s->random, guesses)};
    if (s->plan->form == FORM_READ_AT) {
        source.read_at = read_at;
    } else {
        source.read = read_next;
        source.would_block = one_in(&s->random, 2) ? sometimes : NULL;
    }
    return gillnet_scan_source(s->scanner, &source, s->query, s->total, s->error);
}

static gillnet_status scan_stream(scan *s)
{
    static const size_t flush_odds[] = {1, 3, SIZE_MAX};
    const size_t size = s->problem->size, odds = PICK(&s->random, flush_odds);
    const guarded room = guard(size, false);
    gillnet_stream *stream;
    gillnet_status status = gillnet_stream_create(s->dict, s->query, &stream, s->error);
    for (size_t at = 0, piece; status == GILLNET_OK && at < size; at += piece) {
        piece = next_piece(s->plan, &s->random, 0, size - at);
        unsigned char *bytes = memcpy(room.bytes + size - piece, s->problem->text + at, piece);
        status = gillnet_stream_feed(stream, s->scanner, bytes, piece, s->error);
        memset(bytes, 'a', piece); /* the stream must have kept its own copy */
        if (status == GILLNET_OK && one_in(&s->random, odds))
            status = gillnet_stream_flush(stream, s->scanner, s->error);
    }
    if (status == GILLNET_OK)
        status = gillnet_stream_finish(stream, s->scanner, s->total, s->error);
    gillnet_stream_free(stream);
    munmap(room.mapping, room.mapped);
    return status;
}

/* A few pieces, most of them from the device's copy. */
static gillnet_status feed_from_device(scan *s, const unsigned char *copy, CUstream cuda_stream)
{
    gillnet_stream *stream;
    gillnet_status status = gillnet_stream_create(s->dict, s->query, &stream, s->error);
    for (size_t at = 0, piece; status == GILLNET_OK && at < s->problem->size; at += piece) {
        const size_t left = s->problem->size - at;
        piece = one_in(&s->random, 4) ? left : below(&s->random, left + 1);
        status = one_in(&s->random, 4) ? gillnet_stream_feed(stream, s->scanner,
                                                             s->problem->text + at, piece, s->error)
                                       : gillnet_stream_feed_device(stream, s->scanner, copy + at,
                                                                    piece, cuda_stream, s->error);
    }
    if (status == GILLNET_OK)
        status = gillnet_stream_finish(stream, s->scanner, s->total, s->error);
    gillnet_stream_free(stream);
    return status;
}

/* The copy is queued on the same stream as the scan, which must wait for it. The text ends with
 * its allocation, so that compute-sanitizer sees any read past it. */
static gillnet_status scan_device(scan *s)
{
    gillnet_gpu *gpu;
    gillnet_status status = gillnet_gpu_open(0, &gpu, s->error);
    if (status == GILLNET_OK)
        status = gillnet_gpu_push(gpu, s->error);
    if (status != GILLNET_OK)
        return status;

    const size_t lead = plan_lead(s->plan), size = lead + s->problem->size;
    const guarded text = guarded_text(s, lead);
    CUstream stream = NULL;
    CUdeviceptr copy = 0;
    CUresult result = gpu->cu->mem_alloc(&copy, size ? size : 1);
    if (result == CUDA_SUCCESS && one_in(&s->random, 2))
        result = gpu->cu->stream_create(&stream, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS && size)
        result = gpu->cu->copy_to_device_async(copy, text.bytes, size, stream);
    status = gn_gpu_check(gpu, result, s->error, "copying the test's input");
    gillnet_gpu_pop(gpu);

    const void *there = (const void *)(uintptr_t)(copy + lead);
    if (status == GILLNET_OK)
        status = s->plan->piece ? feed_from_device(s, there, stream)
                                : gillnet_scan_device(s->scanner, there, s->problem->size, stream,
                                                      s->query, s->total, s->error);
    if (gn_gpu_push_to_free(gpu)) {
        gpu->cu->stream_synchronize(stream);
        if (stream)
            gpu->cu->stream_destroy(stream);
        if (copy)
            gpu->cu->mem_free(copy);
        gillnet_gpu_pop(gpu);
    }
    munmap(text.mapping, text.mapped);
    return status;
}

gillnet_status scan_in_form(const problem *p, const gillnet_dict *dict, gillnet_scanner *scanner,
                            const plan *how, const gillnet_query *query, uint64_t *total,
                            gillnet_error *error)
{
    static gillnet_status (*const forms[FORM_COUNT])(scan *) = {
        [FORM_BUFFER] = scan_buffer, [FORM_ROWS] = scan_rows,     [FORM_FILE] = scan_file,
        [FORM_PIPE] = scan_pipe,     [FORM_READ] = scan_source,   [FORM_READ_AT] = scan_source,
        [FORM_STREAM] = scan_stream, [FORM_DEVICE] = scan_device,
    };
    scan s = {p, how, dict, scanner, query, total, error, .random = {~how->seed}};
    return forms[how->form](&s);
}
