/* The GPU marks the units that match, with a copy of the DFAs that this thread has made so far. The
 * CPU searches those that need spans or could not be decided, and adds the transitions that were
 * missing. So steps begin short, and grow as the DFAs come to know the text. */
#include "lib/engine/expressions.h"

#include "lib/base/status.h"
#include "lib/dictionary/expressions.h"
#include "lib/engine/cuda/expression_tables.h"
#include "lib/engine/cuda/resident.h"

extern const unsigned char gn_expression_kernels[];
extern const size_t gn_expression_kernels_size;

enum {
    FIRST_STEP = 1 << 18,
    LONGEST_STEP = 1 << 28,
    MOST_LITERAL_HITS = 1 << 24,
    GATHERED_BYTES = 1 << 22, /* at once, unless one unit has more */
    MOST_SEQUENCE_ENDS = 1 << 23,
    THREADS_PER_MULTIPROCESSOR = 8192, /* so many, that one with a long run holds few others up */
    TILES_PER_THREAD = 8
};

/* Those from REPORT on are pinned. */
enum buffer_name { TABLES, DFAS, BITMAPS, HITS, REPORT, UPDATES, LIST, GATHERED, BUFFERS };
enum kernel_name {
    UPDATE_DFAS,
    FIND_STARTS,
    SUM_TILES,
    TRY_LITERALS,
    FIND_SEQUENCES,
    TRY_SEQUENCES,
    TRY_STARTS,
    LIST_UNITS,
    GATHER_UNITS,
    KERNELS
};

struct report {
    struct gn_expression_report counts;
    struct gn_miss misses[GN_MOST_MISSES];
};

struct gn_gpu_expressions {
    gillnet_gpu *gpu;
    struct gn_expression_search *host;
    struct gn_dfas *dfas;
    struct gn_kernel kernels[KERNELS];
    struct gn_cuda_buffer buffers[BUFFERS];
    void *literal_context; /* NULL if there are no literals */
    uint32_t step;

    size_t copied_words; /* of the DFAs' table, since it was last dropped */
    uint64_t copied_drops;

    CUstream stream;
    struct gn_expression_arguments arguments;
    gn_word_vector batch; /* the listed units that are being gathered */
    struct gn_sorter sorter;
};

static gillnet_status reserve(struct gn_gpu_expressions *g, enum buffer_name name, size_t size,
                              gillnet_error *error)
{
    return gn_cuda_reserve(g->gpu, &g->buffers[name], size, name >= REPORT, error);
}

static void *on_device(const struct gn_gpu_expressions *g, enum buffer_name name)
{
    return gn_device_pointer(g->buffers[name].address);
}

static gillnet_status launch(const struct gn_gpu_expressions *g, enum kernel_name name,
                             size_t threads, const void *arguments, gillnet_error *error)
{
    return threads
               ? gn_gpu_launch(g->gpu, &g->kernels[name], gn_blocks_for(threads, GN_PLAIN_THREADS),
                               GN_PLAIN_THREADS, 0, g->stream, arguments, error)
               : GILLNET_OK;
}

/* Also after a failure, so that nothing is left reading the caller's memory. */
static gillnet_status wait_after(const struct gn_gpu_expressions *g, gillnet_status status,
                                 gillnet_error *error)
{
    const CUresult result = g->gpu->cu->stream_synchronize(g->stream);
    return status == GILLNET_OK ? gn_gpu_check(g->gpu, result, error, "searching") : status;
}

/* ---- Beginning and ending ---- */

static gillnet_status prepare(struct gn_gpu_expressions *g, gillnet_error *error)
{
    static const char *const names[KERNELS] = {
        "gn_update_dfas",  "gn_find_starts",    "gn_sum_tiles",
        "gn_try_literals", "gn_find_sequences", "gn_try_sequences",
        "gn_try_starts",   "gn_list_units",     "gn_gather_units"};
    gillnet_status status = reserve(g, REPORT, sizeof(struct report), error);
    for (int name = 0; status == GILLNET_OK && name < KERNELS; name++)
        status = gn_gpu_kernel(g->gpu, gn_expression_kernels, gn_expression_kernels_size,
                               names[name], &g->kernels[name], error);
    return status == GILLNET_OK
               ? gn_upload_expressions(g->gpu, g->stream, g->dfas->regexes, &g->buffers[TABLES],
                                       &g->arguments.tables, error)
               : status;
}

gillnet_status gn_gpu_expressions_create(const struct gn_engine *engine, void *context,
                                         struct gn_expression_search *host,
                                         struct gn_gpu_expressions **out, gillnet_error *error)
{
    struct gn_gpu_expressions *g = calloc(1, sizeof *g);
    if (!g)
        return gn_fail_memory(error, "a scanner's working memory");
    g->gpu = ((const struct gn_cuda *)engine)->gpu;
    g->host = host;
    g->dfas = gn_dfas_of(host);
    g->dfas->keeps_changes = true;
    g->step = FIRST_STEP;
    gn_cuda_loaded_text(context, &g->stream);
    gillnet_status status = gillnet_gpu_push(g->gpu, error);
    if (status == GILLNET_OK) {
        status = prepare(g, error);
        gillnet_gpu_pop(g->gpu);
    }
    const gillnet_dict *literals = engine->dict->expressions->literals;
    if (status == GILLNET_OK && literals)
        status = gn_cuda_open(literals, g->gpu->ordinal, &engine, error);
    if (status == GILLNET_OK && literals)
        status = gn_cuda_ops.create_context(engine, &g->literal_context, error);
    if (status == GILLNET_OK)
        *out = g;
    else
        gn_gpu_expressions_free(g);
    return status;
}

void gn_gpu_expressions_free(struct gn_gpu_expressions *g)
{
    if (!g)
        return;
    if (g->literal_context)
        gn_cuda_ops.free_context(g->literal_context);
    if (gn_gpu_push_to_free(g->gpu)) {
        for (int name = 0; name < BUFFERS; name++)
            gn_cuda_release(g->gpu, &g->buffers[name]);
        gillnet_gpu_pop(g->gpu);
    }
    gn_vector_free(&g->batch);
    gn_sorter_free(&g->sorter);
    free(g);
}

uint32_t gn_gpu_expressions_step(const struct gn_gpu_expressions *g)
{
    return g->step;
}

/* ---- Marking units ---- */

static gillnet_status update_dfas(struct gn_gpu_expressions *g, gillnet_error *error)
{
    struct gn_dfas *dfas = g->dfas;
    const size_t size = dfas->table.count * sizeof(uint32_t);
    const bool outgrows = size > g->buffers[DFAS].size;
    const size_t first = outgrows || g->copied_drops != dfas->drops ? 0 : g->copied_words;
    const size_t count = dfas->table.count - first;
    g->copied_words = 0;
    gillnet_status status = reserve(g, DFAS, outgrows ? 2 * size : size, error);
    if (status == GILLNET_OK)
        status = reserve(g, UPDATES, (count + 2 * dfas->changes.count) * sizeof(uint32_t), error);
    if (status != GILLNET_OK)
        return status;
    struct gn_update_arguments update = {on_device(g, DFAS), on_device(g, UPDATES), (uint32_t)first,
                                         (uint32_t)count, 0};
    uint32_t *pairs =
        mempcpy(g->buffers[UPDATES].pinned, dfas->table.items + first, count * sizeof *pairs);
    for (size_t i = 0; i < dfas->changes.count; i++) {
        const uint32_t place = pairs[2 * update.pairs] = dfas->changes.items[i];
        pairs[2 * update.pairs + 1] = dfas->table.items[place];
        update.pairs += place < first;
    }
    status = launch(g, UPDATE_DFAS, count + update.pairs, &update, error);
    dfas->changes.count = 0;
    g->copied_words = status == GILLNET_OK ? dfas->table.count : 0;
    g->copied_drops = dfas->drops;
    g->arguments.dfas = update.table;
    return status;
}

static gillnet_status place_bitmaps(struct gn_gpu_expressions *g, gillnet_error *error)
{
    struct gn_expression_arguments *a = &g->arguments;
    a->skew = (uint32_t)((uintptr_t)a->text.bytes + a->span.begin) % 32;
    a->tiles = gn_blocks_for(a->skew + a->span.end - a->span.begin + 1, 32 * GN_UNIT_TILE_WORDS);
    const size_t words = (size_t)a->tiles * GN_UNIT_TILE_WORDS;
    const size_t patterns = a->can_be_sure ? 32 * words / GN_PATTERN_SPACING : 0;
    a->end_capacity = a->tables.group_count
                          ? GN_MIN((a->span.end - a->span.begin) / 4 + 1, MOST_SEQUENCE_ENDS)
                          : 0;
    const size_t size = a->end_capacity * sizeof *a->ends +
                        (3 * words + patterns + 2) * sizeof(uint32_t) +
                        2 * sizeof *a->sums * a->tiles;
    const gillnet_status status = reserve(g, BITMAPS, size, error);
    if (status != GILLNET_OK)
        return status;
    a->starts = on_device(g, BITMAPS);
    a->marked = a->starts + words;
    a->sure = a->marked + words;
    a->patterns = a->sure + words;
    a->ends = (struct gn_sequence_end *)(a->patterns + patterns);
    a->end_count = (uint32_t *)(a->ends + a->end_capacity);
    a->miss_count = a->end_count + 1;
    a->tallies = (struct gn_unit_tally *)(a->miss_count + 1);
    a->sums = a->tallies + a->tiles;
    struct report *report = on_device(g, REPORT);
    a->report = &report->counts;
    a->misses = report->misses;
    return GILLNET_OK;
}

/* Where they are too many to hold, the CPU takes all the units. */
static gillnet_status find_literals(struct gn_gpu_expressions *g, gillnet_error *error)
{
    struct gn_expression_arguments *a = &g->arguments;
    const struct gn_text text = {.bytes = a->text.bytes, .size = a->span.end};
    uint64_t count = 0;
    gillnet_status status = GILLNET_OK;
    if (g->literal_context)
        status = gn_cuda_ops.load(g->literal_context, &text, GN_ON_DEVICE, g->stream, error);
    for (bool fits = !g->literal_context; status == GILLNET_OK && !fits;) {
        status = reserve(g, HITS, count * sizeof(struct gn_hit), error);
        const size_t capacity = g->buffers[HITS].size / sizeof(struct gn_hit);
        if (status == GILLNET_OK)
            status = gn_cuda_list_on_device(g->literal_context, a->span, on_device(g, HITS),
                                            (uint32_t)capacity, &count, error);
        fits = count <= capacity || count > MOST_LITERAL_HITS;
    }
    a->hits = on_device(g, HITS);
    a->marks_all = count > MOST_LITERAL_HITS;
    a->hit_count = a->marks_all ? 0 : (uint32_t)count;
    return status;
}

static gillnet_status launch_sums(const struct gn_gpu_expressions *g, gillnet_error *error)
{
    const unsigned warps =
        GN_MIN(gn_blocks_for(g->arguments.tiles, TILES_PER_THREAD * GN_WARP), GN_WARP);
    return gn_gpu_launch(g->gpu, &g->kernels[SUM_TILES], 1, warps * GN_WARP, 0, g->stream,
                         &g->arguments, error);
}

static gillnet_status launch_marking(const struct gn_gpu_expressions *g, gillnet_error *error)
{
    const struct gn_expression_arguments *a = &g->arguments;
    const size_t words = (size_t)a->tiles * GN_UNIT_TILE_WORDS;
    const size_t busy_threads = (size_t)g->gpu->info.multiprocessors * THREADS_PER_MULTIPROCESSOR;
    const size_t chunk_blocks =
        a->marks_all ? 0 : gn_blocks_for(32 * words, (size_t)GN_SEQUENCE_CHUNK * GN_PLAIN_THREADS);
    gillnet_status status = launch(g, FIND_STARTS, (size_t)a->tiles * GN_WARP, a, error);
    if (status == GILLNET_OK)
        status = launch_sums(g, error);
    if (status == GILLNET_OK && a->is_dense) {
        struct gn_expression_arguments heads = *a;
        heads.tries_heads = true;
        status = launch(g, TRY_LITERALS, a->hit_count, &heads, error);
    }
    if (status == GILLNET_OK)
        status = launch(g, TRY_LITERALS, a->hit_count, a, error);
    if (status == GILLNET_OK)
        status = launch(g, FIND_SEQUENCES, chunk_blocks * a->tables.group_count * GN_PLAIN_THREADS,
                        a, error);
    if (status == GILLNET_OK && a->tables.group_count)
        status = launch(g, TRY_SEQUENCES, GN_MIN(a->end_capacity, busy_threads), a, error);
    if (status == GILLNET_OK && (a->tables.starter_count || a->marks_all))
        status = launch(g, TRY_STARTS, words, a, error);
    return status == GILLNET_OK ? launch_sums(g, error) : status;
}

/* The list is whole unless it has more than `most`. */
static gillnet_status mark_and_list(struct gn_gpu_expressions *g, size_t most, gillnet_error *error)
{
    struct gn_expression_arguments *a = &g->arguments;
    const struct gn_expression_report *report = (const void *)g->buffers[REPORT].pinned;
    gillnet_status status = place_bitmaps(g, error);
    if (status == GILLNET_OK)
        status = reserve(g, LIST, 0, error);
    if (status == GILLNET_OK)
        status = find_literals(g, error);
    if (status == GILLNET_OK)
        status = update_dfas(g, error);
    if (status == GILLNET_OK)
        status = launch_marking(g, error);
    for (;;) {
        a->listed = on_device(g, LIST);
        a->list_capacity = (uint32_t)(g->buffers[LIST].size / sizeof *a->listed);
        if (status == GILLNET_OK)
            status = launch(g, LIST_UNITS, (size_t)a->tiles * GN_WARP, a, error);
        status = wait_after(g, status, error);
        if (status != GILLNET_OK || report->total.marked <= a->list_capacity ||
            report->total.marked > most)
            return status;
        status = reserve(g, LIST, report->total.marked * sizeof *a->listed, error);
    }
}

/* ---- What is left to the CPU ---- */

/* Units of the text, one after another in host memory. */
struct gathered {
    struct gn_text text;
    const uint32_t *begins, *offsets;
    uint32_t count;
};

static gillnet_status gather(struct gn_gpu_expressions *g, const uint8_t *host_bytes, size_t size,
                             struct gathered *out, gillnet_error *error)
{
    const struct gn_marked_unit *listed = (const void *)g->buffers[LIST].pinned;
    const uint32_t count = (uint32_t)g->batch.count;
    const size_t head = (2 * (size_t)count + 1) * sizeof(uint32_t);
    const gillnet_status status = reserve(g, GATHERED, head + size, error);
    if (status != GILLNET_OK)
        return status;
    uint8_t *bytes = g->buffers[GATHERED].pinned + head;
    uint32_t *begins = (void *)g->buffers[GATHERED].pinned, *offsets = begins + count;
    offsets[0] = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct gn_span span = listed[g->batch.items[i]].span;
        begins[i] = span.begin;
        offsets[i + 1] = offsets[i] + (span.end - span.begin);
        if (host_bytes)
            memcpy(bytes + offsets[i], host_bytes + span.begin, span.end - span.begin);
    }
    *out = (struct gathered){{.bytes = bytes,
                              .size = (uint32_t)size,
                              .flags = g->arguments.text.flags,
                              .row_offsets = gn_has_rows(&g->arguments.text) ? offsets : NULL,
                              .row_count = count,
                              .offset_size = sizeof *offsets},
                             begins,
                             offsets,
                             count};
    uint32_t *shared = on_device(g, GATHERED);
    const struct gn_gather_arguments arguments = {g->arguments.text.bytes, (uint8_t *)shared + head,
                                                  shared, shared + count, count};
    return host_bytes
               ? GILLNET_OK
               : wait_after(g, launch(g, GATHER_UNITS, (size_t)count * GN_WARP, &arguments, error),
                            error);
}

static uint32_t last_up_to(const uint32_t *places, uint32_t count, uint32_t place)
{
    return (uint32_t)gn_row_holding(places, sizeof *places, 0, count, place);
}

/* The CPU's own search skips runs that the GPU makes, so those that stopped are made again here. */
static bool learn_misses(struct gn_gpu_expressions *g, const struct gathered *gathered)
{
    const struct report *report = (const void *)g->buffers[REPORT].pinned;
    for (uint32_t i = 0; i < GN_MIN(report->counts.misses, (uint32_t)GN_MOST_MISSES); i++) {
        const struct gn_miss miss = report->misses[i];
        const uint32_t unit = last_up_to(gathered->begins, gathered->count, miss.start);
        const uint32_t into = miss.start - gathered->begins[unit],
                       *offsets = gathered->offsets + unit;
        if (into >= offsets[1] - offsets[0] || miss.last_start - miss.start >= GN_LONGEST_RUN)
            continue;
        uint32_t at = offsets[0] + into;
        const struct gn_units units =
            gn_units_in(&gathered->text,
                        (struct gn_span){offsets[0], GN_MIN(offsets[1], at + 2 * GN_LONGEST_RUN)},
                        g->arguments.tables.is_utf8);
        if (gn_decide(g->dfas, miss.branch, &units, at + (miss.last_start - miss.start), &at) ==
            GN_UNKNOWN)
            return false;
    }
    return true;
}

static gillnet_status search_batch(struct gn_gpu_expressions *g, const uint8_t *host_bytes,
                                   size_t size, gillnet_selection selection,
                                   struct gn_findings *found, gillnet_error *error)
{
    const struct gn_marked_unit *listed = (const void *)g->buffers[LIST].pinned;
    const uint64_t before = found->count;
    struct gathered gathered;
    gillnet_status status = gather(g, host_bytes, size, &gathered, error);
    if (status != GILLNET_OK)
        return status;
    status = gn_find_expressions(g->host, &gathered.text, (struct gn_span){0, gathered.text.size},
                                 selection, found, error);
    for (uint64_t i = before; found->detail != GN_COUNT && i < found->count; i++) {
        struct gn_hit *hit = &found->hits[i];
        const uint32_t unit = last_up_to(gathered.offsets, gathered.count, hit->start);
        hit->start += gathered.begins[unit] - gathered.offsets[unit];
        hit->line = found->terminators + listed[g->batch.items[unit]].number;
    }
    g->batch.count = 0;
    return status == GILLNET_OK && !learn_misses(g, &gathered)
               ? gn_fail_memory(error, "a scanner's working memory")
               : status;
}

/* Merges the listed units that are sure with the CPU's hits, which begin at `first`. Otherwise a
 * few of those would cause all to be sorted. */
static void add_sure(struct gn_gpu_expressions *g, uint32_t sure, uint64_t first,
                     struct gn_findings *found)
{
    const struct gn_marked_unit *listed = (const void *)g->buffers[LIST].pinned;
    uint32_t i = ((const struct report *)g->buffers[REPORT].pinned)->counts.total.marked;
    if (!gn_findings_reserve(found, sure))
        return;
    struct gn_hit *hits = found->hits + first;
    size_t from = found->count - first;
    if (!gn_sort_hits(&g->sorter, hits, from, g->arguments.span)) {
        found->room = GN_NO_MEMORY;
        return;
    }
    for (size_t to = from + sure; to > from;) {
        const struct gn_marked_unit unit = listed[--i];
        if (unit.span.end)
            continue;
        while (from && hits[from - 1].start > unit.span.begin)
            hits[--to] = hits[--from];
        hits[--to] =
            (struct gn_hit){unit.span.begin, 0, unit.pattern, found->terminators + unit.number};
    }
    found->count += sure;
}

/* Returns in *left how many bytes the CPU had to search. */
static gillnet_status take_listed(struct gn_gpu_expressions *g, const uint8_t *host_bytes,
                                  gillnet_selection selection, struct gn_findings *found,
                                  size_t *left, gillnet_error *error)
{
    const struct gn_marked_unit *listed = (const void *)g->buffers[LIST].pinned;
    const uint32_t count = ((const struct report *)g->buffers[REPORT].pinned)->counts.total.marked;
    const uint64_t first = found->count;
    uint32_t sure = 0;
    gillnet_status status = GILLNET_OK;
    g->batch.count = 0;
    for (uint32_t i = 0, size = 0; i < count && status == GILLNET_OK && found->room == GN_HAS_ROOM;
         i++) {
        const struct gn_span span = listed[i].span;
        if (span.end) {
            size += span.end - span.begin;
            if (!gn_vector_push(&g->batch, i))
                found->room = GN_NO_MEMORY;
        } else {
            sure++;
        }
        if (size && (size >= GATHERED_BYTES || i + 1 == count) && found->room == GN_HAS_ROOM) {
            status = search_batch(g, host_bytes, size, selection, found, error);
            *left += size;
            size = 0;
        }
    }
    if (status == GILLNET_OK && sure)
        add_sure(g, sure, first, found);
    return status;
}

gillnet_status gn_gpu_find_expressions(struct gn_gpu_expressions *g, void *context,
                                       const uint8_t *host_bytes, struct gn_span units,
                                       gillnet_selection selection, struct gn_findings *found,
                                       gillnet_error *error)
{
    struct gn_expression_arguments *a = &g->arguments;
    a->text = *gn_cuda_loaded_text(context, &g->stream);
    a->span = units;
    a->can_be_sure = found->detail == GN_LIST_ANY_IN_LINE && !gn_has_rows(&a->text);
    if (!gn_dfas_prepare(g->dfas, a->text.flags))
        return gn_fail_memory(error, "a scanner's working memory");
    gillnet_status status = gillnet_gpu_push(g->gpu, error);
    if (status != GILLNET_OK)
        return status;
    const struct gn_expression_report *report = (const void *)g->buffers[REPORT].pinned;
    const uint64_t work = g->dfas->work;
    size_t left = 0;
    status = mark_and_list(g, found->limit, error);
    if (status == GILLNET_OK && report->total.marked > found->limit) {
        found->room = GN_AT_LIMIT;
        found->count += report->total.marked;
    } else if (status == GILLNET_OK) {
        status = take_listed(g, host_bytes, selection, found, &left, error);
    }
    gillnet_gpu_pop(g->gpu);
    if (status != GILLNET_OK || found->room != GN_HAS_ROOM)
        return status;
    found->terminators += report->total.units - 1;
    const uint32_t size = units.end - units.begin;
    a->is_dense = report->total.marked > report->total.units / 2;
    /* A step that marks more units than the limit is wasted. */
    const uint64_t longest = GN_MIN((uint64_t)size * GN_MIN(found->limit / 2, (size_t)UINT32_MAX) /
                                        (report->total.marked + 1),
                                    (uint64_t)LONGEST_STEP);
    if (a->marks_all)
        g->step = GN_MAX(GN_MIN(g->step, size) / 4, (uint32_t)FIRST_STEP);
    else if (a->hit_count < MOST_LITERAL_HITS / 4 && (work == g->dfas->work || left < size / 8))
        g->step = GN_MAX(g->step, (uint32_t)GN_MIN(4 * (uint64_t)size, longest));
    return GILLNET_OK;
}
