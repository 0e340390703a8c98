#include "lib/engine/cuda/resident.h"

#include "lib/base/memory.h"
#include "lib/base/status.h"

#include <stdlib.h>

enum { ALIGNMENT = 256, FILL_BLOCKS_PER_MULTIPROCESSOR = 8 };

/* With fewer than one entry in this many, large buckets are guessed to be seldom met. */
enum { ENTRIES_PER_CROWDED = 100 };

static struct gn_cuda *owner_of(struct gn_lazy_table *table)
{
    return (struct gn_cuda *)((char *)table - offsetof(struct gn_cuda, table));
}

static void free_resident(void *table)
{
    struct gn_cuda *cuda = owner_of(table);
    if (cuda->memory && gn_gpu_push_to_free(cuda->gpu)) {
        cuda->gpu->cu->mem_free(cuda->memory);
        gillnet_gpu_pop(cuda->gpu);
    }
    free(cuda);
}

static bool needs_full_kernel(const struct gn_cuda *cuda)
{
    const gillnet_dict *dict = cuda->engine.dict;
    for (const struct gn_pass *pass = cuda->passes; pass < cuda->passes + GN_PASS_KINDS; pass++)
        for (uint32_t i = 0; i < pass->group_count; i++)
            if (pass->groups[i].stride == 1 && pass->groups[i].global.words)
                return true;
    if (dict->view.traits.has_rules)
        return true;
    uint64_t in_large_buckets = 0;
    for (uint64_t bucket = 0; bucket < dict->tables->bucket_count; bucket++) {
        const uint32_t count = dict->view.buckets[bucket + 1] - dict->view.buckets[bucket];
        if (count > GN_MOST_SHARED_ENTRIES)
            return true;
        in_large_buckets += count > GN_MOST_TURNS ? count : 0;
    }
    return in_large_buckets * ENTRIES_PER_CROWDED > dict->tables->entry_count;
}

struct filling_kernels {
    struct gn_kernel tables, blooms;
};

static gillnet_status find_kernels(struct gn_cuda *cuda, struct filling_kernels *fill,
                                   gillnet_error *error)
{
    const char *const names[] = {needs_full_kernel(cuda) ? "gn_find_in_full" : "gn_find",
                                 "gn_find_addresses",
                                 "gn_fetch",
                                 "gn_fold",
                                 "gn_count_lines",
                                 "gn_fill_tables",
                                 "gn_fill_blooms"};
    struct gn_kernel *const kernels[] = {&cuda->find,  &cuda->find_addresses, &cuda->fetch,
                                         &cuda->fold,  &cuda->count_lines,    &fill->tables,
                                         &fill->blooms};
    gillnet_status status = GILLNET_OK;
    for (size_t i = 0; status == GILLNET_OK && i < sizeof names / sizeof *names; i++)
        status = gn_gpu_kernel(cuda->gpu, gn_engine_kernels, gn_engine_kernels_size, names[i],
                               kernels[i], error);
    return status;
}

/* One allocation holds these. */
enum part_name {
    TABLES,
    PATTERNS,
    UNICODE,
    SLOTS,
    HEADS,
    WORD_CHARACTERS,
    DIRECT_COUNTS,
    BLOOMS,
    PARTS = BLOOMS + GN_PASS_KINDS
};

struct part {
    const void *bytes; /* NULL: zeros */
    size_t size;
    size_t offset;
};

static gillnet_status upload(struct gn_cuda *cuda, const gillnet_dict *dict, CUstream stream,
                             gillnet_error *error)
{
    const struct gn_driver *cu = cuda->gpu->cu;
    const struct gn_strings *strings = &dict->patterns.strings;
    const bool searches_patterns = dict->tables->search_size == 0 && dict->patterns.count;
    const bool counts_directly = cuda->passes[GN_PLAIN_PASS].starts_with_direct_group;
    struct part parts[PARTS] = {
        [TABLES] = {dict->tables, dict->tables_size, 0},
        [PATTERNS] = {strings->bytes,
                      searches_patterns ? strings->offsets[dict->patterns.count] + GN_LOAD_REACH
                                        : 0,
                      0},
        [UNICODE] = {dict->view.unicode, sizeof *dict->view.unicode, 0},
        [SLOTS] = {NULL, dict->tables->bucket_count * sizeof(struct gn_slot), 0},
        [HEADS] = {NULL, dict->tables->entry_count * GN_HEAD, 0},
        [WORD_CHARACTERS] = {NULL, GN_TWO_BYTE_LIMIT, 0},
        [DIRECT_COUNTS] = {NULL, counts_directly ? sizeof(uint32_t) << 16 : 0, 0}};
    for (int kind = 0; kind < GN_PASS_KINDS; kind++)
        parts[BLOOMS + kind].size = cuda->passes[kind].all_words * sizeof(uint32_t);
    size_t size = 0;
    for (struct part *part = parts; part < parts + PARTS; part++) {
        part->offset = size;
        size += gn_round_up(part->size, ALIGNMENT);
    }
    CUresult result = cu->mem_alloc(&cuda->memory, size);
    for (struct part *part = parts; result == CUDA_SUCCESS && part < parts + PARTS; part++) {
        const CUdeviceptr to = cuda->memory + part->offset;
        if (part->size)
            result = part->bytes ? cu->copy_to_device_async(to, part->bytes, part->size, stream)
                                 : cu->memset_async(to, 0, part->size, stream);
    }
    cuda->view = gn_view_tables(dict->tables, gn_device_pointer(cuda->memory),
                                gn_device_pointer(cuda->memory + parts[PATTERNS].offset),
                                gn_device_pointer(cuda->memory + parts[UNICODE].offset));
    cuda->tables = (struct gn_gpu_tables){
        gn_device_pointer(cuda->memory + parts[SLOTS].offset),
        gn_device_pointer(cuda->memory + parts[HEADS].offset),
        gn_device_pointer(cuda->memory + parts[WORD_CHARACTERS].offset),
        counts_directly ? gn_device_pointer(cuda->memory + parts[DIRECT_COUNTS].offset) : NULL};
    for (int kind = 0; kind < GN_PASS_KINDS; kind++)
        cuda->passes[kind].blooms = gn_device_pointer(cuda->memory + parts[BLOOMS + kind].offset);
    return gn_gpu_check(cuda->gpu, result, error, "copying a dictionary of %zu bytes to it", size);
}

static gillnet_status fill_tables(const struct gn_cuda *cuda, const struct filling_kernels *fill,
                                  CUstream stream, gillnet_error *error)
{
    const struct gn_tables *tables = cuda->engine.dict->tables;
    const unsigned most =
        FILL_BLOCKS_PER_MULTIPROCESSOR * (unsigned)cuda->gpu->info.multiprocessors;
    const unsigned blocks =
        GN_MIN(gn_blocks_for(tables->entry_count + 1, GN_PLAIN_THREADS / GN_WARP), most);
    const struct gn_table_arguments arguments = {
        cuda->view, cuda->tables, (uint32_t)tables->entry_count, (uint32_t)tables->bucket_count};
    gillnet_status status = gn_gpu_launch(cuda->gpu, &fill->tables, blocks, GN_PLAIN_THREADS, 0,
                                          stream, &arguments, error);
    for (int kind = 0; status == GILLNET_OK && kind < GN_PASS_KINDS; kind++) {
        const struct gn_fill_arguments for_pass = {cuda->view, cuda->passes[kind]};
        if (for_pass.pass.group_count)
            status = gn_gpu_launch(cuda->gpu, &fill->blooms, blocks, GN_PLAIN_THREADS, 0, stream,
                                   &for_pass, error);
    }
    return status;
}

/* The host searches round each one that the GPU reports, so those that no literal has are ignored.
 */
static struct gn_sought_folds find_sought_folds(const gillnet_dict *dict)
{
    const struct gn_unicode *unicode = dict->view.unicode;
    const uint8_t *search = dict->view.search;
    const size_t size = dict->tables->search_size;
    struct gn_sought_folds sought = {0, UINT8_MAX, 0x80};
    for (uint32_t i = 0; dict->view.traits.has_variable_folds && i < unicode->variable_fold_count;
         i++) {
        uint8_t folded[GN_LONGEST_CHARACTER];
        const uint32_t length =
            gn_encode(gn_fold_character(unicode, unicode->variable_folds[i]), folded);
        const bool is_sought =
            length == 1 ? memchr(search, folded[0], size) || memchr(search, folded[0] ^ 0x20, size)
                        : dict->view.traits.folds_text && memmem(search, size, folded, length);
        uint8_t given[GN_LONGEST_CHARACTER];
        gn_encode(unicode->variable_folds[i], given);
        if (is_sought)
            sought = (struct gn_sought_folds){sought.which | (uint64_t)1 << i,
                                              GN_MIN(sought.lowest_lead, given[0]),
                                              GN_MAX(sought.highest_lead, given[0])};
    }
    return sought;
}

static gillnet_status make_resident(struct gn_cuda *cuda, const gillnet_dict *dict,
                                    gillnet_error *error)
{
    const struct gn_driver *cu = cuda->gpu->cu;
    struct filling_kernels fill;
    CUstream stream = NULL;
    gn_plan_passes(dict, &cuda->gpu->info, cuda->passes);
    gillnet_status status = find_kernels(cuda, &fill, error);
    if (status == GILLNET_OK)
        status = gn_gpu_check(cuda->gpu, cu->stream_create(&stream, CU_STREAM_NON_BLOCKING), error,
                              "creating a stream");
    if (status != GILLNET_OK)
        return status;
    cuda->folds = find_sought_folds(dict);
    status = upload(cuda, dict, stream, error);
    if (status == GILLNET_OK)
        status = fill_tables(cuda, &fill, stream, error);
    const CUresult result = cu->stream_synchronize(stream);
    cu->stream_destroy(stream);
    return status == GILLNET_OK ? gn_gpu_check(cuda->gpu, result, error, "preparing a dictionary")
                                : status;
}

gillnet_status gn_cuda_open(const gillnet_dict *dict, int ordinal, const struct gn_engine **out,
                            gillnet_error *error)
{
    gillnet_gpu *gpu = NULL;
    gillnet_status status = gillnet_gpu_open(ordinal, &gpu, error);
    if (status == GILLNET_OK)
        status = gillnet_gpu_push(gpu, error);
    if (status != GILLNET_OK)
        return status;
    struct gn_lazy_table *table = gn_find_lazy_table(dict, ordinal);
    struct gn_cuda *cuda = table ? NULL : calloc(1, sizeof *cuda);
    if (cuda) {
        cuda->table = (struct gn_lazy_table){.key = ordinal, .free = free_resident};
        cuda->engine = (struct gn_engine){&gn_cuda_ops, dict};
        cuda->gpu = gpu;
        status = make_resident(cuda, dict, error);
        if (status == GILLNET_OK)
            table = gn_add_lazy_table(dict, &cuda->table);
        else
            free_resident(&cuda->table);
    } else if (!table) {
        status = gn_fail_memory(error, "a dictionary's copy on the GPU");
    }
    gillnet_gpu_pop(gpu);
    if (status == GILLNET_OK)
        *out = &owner_of(table)->engine;
    return status;
}

bool gn_cuda_is_installed(void)
{
    return gn_driver_is_installed();
}

bool gn_cuda_is_started(int ordinal)
{
    return gn_gpu_is_open(ordinal);
}

void *gn_cuda_alloc_pinned(const struct gn_engine *engine, size_t size)
{
    const struct gn_cuda *cuda = (const struct gn_cuda *)engine;
    void *memory = NULL;
    CUdeviceptr address = 0;
    if (gillnet_gpu_push(cuda->gpu, NULL) != GILLNET_OK)
        return NULL;
    const gillnet_status status =
        gn_gpu_alloc_pinned(cuda->gpu, gn_round_up(size, GN_CHUNK), &memory, &address, NULL);
    gillnet_gpu_pop(cuda->gpu);
    return status == GILLNET_OK ? memory : NULL;
}

void gn_cuda_free_pinned(const struct gn_engine *engine, void *memory)
{
    const struct gn_cuda *cuda = (const struct gn_cuda *)engine;
    if (memory && gn_gpu_push_to_free(cuda->gpu)) {
        cuda->gpu->cu->host_free(memory);
        gillnet_gpu_pop(cuda->gpu);
    }
}

gillnet_status gn_cuda_check_input(const struct gn_engine *engine, const void *bytes, size_t size,
                                   gillnet_error *error)
{
    const struct gn_cuda *cuda = (const struct gn_cuda *)engine;
    if (size == 0)
        return GILLNET_OK;
    struct gn_memory_info info;
    gillnet_status status = gillnet_gpu_push(cuda->gpu, error);
    if (status != GILLNET_OK)
        return status;
    status = gn_gpu_locate(cuda->gpu, bytes, &info, error);
    gillnet_gpu_pop(cuda->gpu);
    if (status != GILLNET_OK)
        return status;
    if (info.kind == GN_MEMORY_UNKNOWN)
        return gn_fail(
            error, GILLNET_INVALID_ARGUMENT,
            "the data at %p is not in a GPU's memory; gillnet_scan_buffer() takes host memory",
            bytes);
    if (info.kind == GN_MEMORY_DEVICE && info.ordinal != cuda->gpu->ordinal)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the data is on GPU %d, but the scanner uses GPU %d", info.ordinal,
                       cuda->gpu->ordinal);
    const size_t room = info.size - (size_t)((uintptr_t)bytes - info.start);
    if (size > room)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the data's size is given as %zu bytes, but its allocation ends after %zu",
                       size, room);
    return GILLNET_OK;
}

gillnet_status gn_cuda_copy_to_host(const struct gn_engine *engine, void *to, const void *from,
                                    size_t size, void *cuda_stream, gillnet_error *error)
{
    return gn_gpu_copy_to_host(((const struct gn_cuda *)engine)->gpu, to, from, size, cuda_stream,
                               error);
}
