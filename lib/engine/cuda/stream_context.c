/* One thread's CUDA stream and buffers, and the launches that search its text. */
#include "lib/base/memory.h"
#include "lib/base/status.h"
#include "lib/engine/cuda/buffer.h"
#include "lib/engine/cuda/prefix_search.h"
#include "lib/match/accept.h"

#include <stdlib.h>

enum { LONGEST_FOLD_RUN = 1 << 22, LONGEST_PIECE = 1 << 15 };
enum { ADDRESS_BLOCKS = 4 }; /* that a multiprocessor has registers for at once */

/* Those from REPORT on are pinned. Kernels write there directly, which saves a copy and a wait. */
enum buffer_name { TALLY, TEXT, FOLDED, REPORT, HITS, FOLD_SEGMENTS, STAGE, BUFFERS };

struct gn_stream_context {
    const struct gn_cuda *cuda;
    gillnet_gpu *gpu;
    CUstream own_stream, stream;
    struct gn_cuda_buffer buffers[BUFFERS];
    struct gn_text text;    /* as the GPU addresses it */
    bool saw_variable_fold; /* some segments are marked */
    struct gn_find_arguments search;
    struct gn_hit *device_hits; /* NULL, or where that lists its hits in place of HITS */
    uint32_t device_capacity;
    bool has_begun;   /* that search is under way */
    bool is_raw_pass; /* it is the second over its text */
    struct gn_gpu_budget budget;
};

static gillnet_status reserve(struct gn_stream_context *context, enum buffer_name name, size_t size,
                              gillnet_error *error)
{
    return gn_cuda_reserve(context->gpu, &context->buffers[name], size, name >= REPORT, error);
}

static void *on_device(const struct gn_stream_context *context, enum buffer_name name)
{
    return gn_device_pointer(context->buffers[name].address);
}

/* Also after a failure, so that nothing is left reading the caller's memory. */
static gillnet_status wait_after(struct gn_stream_context *context, gillnet_status status,
                                 const char *operation, gillnet_error *error)
{
    const CUresult result = context->gpu->cu->stream_synchronize(context->stream);
    return status == GILLNET_OK ? gn_gpu_check(context->gpu, result, error, "%s", operation)
                                : status;
}

static gillnet_status prepare(struct gn_stream_context *context, gillnet_error *error)
{
    const struct gn_driver *cu = context->gpu->cu;
    gillnet_status status =
        gn_gpu_check(context->gpu, cu->stream_create(&context->own_stream, CU_STREAM_NON_BLOCKING),
                     error, "creating a stream");
    context->stream = context->own_stream;
    if (status == GILLNET_OK)
        status = reserve(context, REPORT, sizeof(struct gn_report), error);
    if (status == GILLNET_OK)
        status = reserve(context, TALLY, sizeof(struct gn_tally), error);
    if (status != GILLNET_OK)
        return status;
    const CUresult result = cu->memset_async(context->buffers[TALLY].address, 0,
                                             sizeof(struct gn_tally), context->stream);
    return wait_after(context, gn_gpu_check(context->gpu, result, error, "preparing a scan"),
                      "preparing a scan", error);
}

static void free_context(void *self)
{
    struct gn_stream_context *context = self;
    if (gn_gpu_push_to_free(context->gpu)) {
        for (int name = 0; name < BUFFERS; name++)
            gn_cuda_release(context->gpu, &context->buffers[name]);
        if (context->own_stream)
            context->gpu->cu->stream_destroy(context->own_stream);
        gillnet_gpu_pop(context->gpu);
    }
    free(context);
}

static gillnet_status create_context(const struct gn_engine *engine, void **out,
                                     gillnet_error *error)
{
    const struct gn_cuda *cuda = (const struct gn_cuda *)engine;
    struct gn_stream_context *context = calloc(1, sizeof *context);
    if (!context)
        return gn_fail_memory(error, "a scanner's working memory");
    context->cuda = cuda;
    context->gpu = cuda->gpu;
    context->budget = gn_gpu_budget_for(cuda);
    gillnet_status status = gillnet_gpu_push(context->gpu, error);
    if (status == GILLNET_OK) {
        status = prepare(context, error);
        gillnet_gpu_pop(context->gpu);
    }
    if (status == GILLNET_OK)
        *out = context;
    else
        free_context(context);
    return status;
}

/* ---- Loading ---- */

/* `pinned` is aligned, and ends with a whole chunk. The GPU knows it by the same address. */
static gillnet_status send(struct gn_stream_context *context, const void *pinned, size_t size,
                           gillnet_error *error)
{
    const gillnet_status status = reserve(context, TEXT, size, error);
    if (status != GILLNET_OK)
        return status;
    const struct gn_fetch_arguments arguments = {pinned, on_device(context, TEXT),
                                                 gn_blocks_for(size, GN_CHUNK)};
    context->text.bytes = arguments.to;
    return gn_gpu_launch(context->gpu, &context->cuda->fetch, 1, GN_FETCH_THREADS, 0,
                         context->stream, &arguments, error);
}

/* For a text that is not pinned. Its rows' offsets travel behind it. */
static gillnet_status stage_and_send(struct gn_stream_context *context, const struct gn_text *text,
                                     gillnet_error *error)
{
    const size_t rows_at = gn_round_up(text->size, GN_CHUNK);
    const size_t rows_size = text->row_offsets ? (text->row_count + 1) * text->offset_size : 0;
    gillnet_status status = reserve(context, STAGE, rows_at + rows_size, error);
    if (status != GILLNET_OK)
        return status;
    uint8_t *stage = memcpy(context->buffers[STAGE].pinned, text->bytes, text->size);
    if (rows_size)
        memcpy(stage + rows_at, text->row_offsets, rows_size);
    status = send(context, stage, rows_at + rows_size, error);
    if (status == GILLNET_OK && rows_size)
        context->text.row_offsets = context->text.bytes + rows_at;
    return status;
}

static gillnet_status fold_text(struct gn_stream_context *context, gillnet_error *error)
{
    const size_t skew = (uintptr_t)context->text.bytes % GN_CHUNK, size = skew + context->text.size;
    const gillnet_status status = reserve(context, FOLDED, size, error);
    if (status != GILLNET_OK)
        return status;
    const struct gn_fold_arguments arguments = {context->cuda->view.unicode, context->text.bytes,
                                                (uint8_t *)on_device(context, FOLDED) + skew,
                                                context->text.size};
    context->text.folded = arguments.folded;
    return gn_gpu_launch(context->gpu, &context->cuda->fold,
                         gn_blocks_for(size, (size_t)GN_PLAIN_THREADS * GN_CHUNK), GN_PLAIN_THREADS,
                         0, context->stream, &arguments, error);
}

static gillnet_status load(void *self, const struct gn_text *text, enum gn_text_memory memory_kind,
                           void *stream, gillnet_error *error)
{
    struct gn_stream_context *context = self;
    gillnet_status status = gillnet_gpu_push(context->gpu, error);
    if (status != GILLNET_OK)
        return status;
    context->stream = memory_kind == GN_ON_DEVICE ? stream : context->own_stream;
    context->text = *text;
    context->has_begun = false;
    if (memory_kind == GN_IN_PINNED_MEMORY)
        status = send(context, text->bytes, text->size, error);
    else if (memory_kind == GN_IN_HOST_MEMORY)
        status = stage_and_send(context, text, error);
    context->text.folded = context->text.bytes;
    if (status == GILLNET_OK && context->cuda->view.traits.folds_text)
        status = fold_text(context, error);
    if (status != GILLNET_OK)
        wait_after(context, status, "loading input", error);
    gillnet_gpu_pop(context->gpu);
    return status;
}

/* ---- Finding ---- */

static gillnet_status clear_fold_segments(struct gn_stream_context *context, gillnet_error *error)
{
    struct gn_cuda_buffer *segments = &context->buffers[FOLD_SEGMENTS];
    const size_t before = segments->size;
    const gillnet_status status =
        reserve(context, FOLD_SEGMENTS, context->text.size / GN_FOLD_SEGMENT + 1, error);
    if (status == GILLNET_OK && (context->saw_variable_fold || segments->size != before))
        memset(segments->pinned, 0, segments->size);
    return status;
}

static gillnet_status launch_address_search(const struct gn_stream_context *context,
                                            gillnet_error *error)
{
    const struct gn_span owned = context->search.owned;
    const size_t warps = GN_PLAIN_THREADS / GN_WARP;
    const unsigned blocks = GN_MIN(gn_blocks_for(owned.end - owned.begin, warps * GN_ADDRESS_TILE),
                                   ADDRESS_BLOCKS * (unsigned)context->gpu->info.multiprocessors);
    return gn_gpu_launch(context->gpu, &context->cuda->find_addresses, blocks, GN_PLAIN_THREADS,
                         warps * GN_QUEUE * sizeof(uint32_t), context->stream, &context->search,
                         error);
}

/* Launches context->search with room for at least `hits`, or to count if that is 0. */
static gillnet_status launch_pass(struct gn_stream_context *context, uint64_t hits,
                                  gillnet_error *error)
{
    struct gn_find_arguments *arguments = &context->search;
    const struct gn_span keys = arguments->keys;
    const uint32_t before =
        GN_LONGEST_STRIDE +
        ((uint32_t)(uintptr_t)arguments->haystack + keys.begin - GN_LONGEST_STRIDE) % GN_CHUNK;
    arguments->first_probe = (int32_t)keys.begin - (int32_t)before;
    arguments->probed_bytes = before + (keys.end - keys.begin) + GN_LONGEST_STRIDE;
    const unsigned blocks =
        GN_MIN(gn_blocks_for(arguments->probed_bytes, (size_t)GN_FIND_WARPS * GN_TILE),
               (unsigned)context->gpu->info.multiprocessors);
    arguments->counts_directly =
        !hits && arguments->only_ownership_matters && arguments->pass.starts_with_direct_group;
    gillnet_status status =
        hits ? reserve(context, HITS, hits * sizeof(struct gn_hit), error) : GILLNET_OK;
    if (status != GILLNET_OK)
        return status;
    arguments->hits = hits ? on_device(context, HITS) : NULL;
    arguments->capacity = (uint32_t)(context->buffers[HITS].size / sizeof(struct gn_hit));
    if (context->device_hits) {
        arguments->hits = context->device_hits;
        arguments->capacity = context->device_capacity;
    }
    if (arguments->view.traits.network_count && !context->is_raw_pass &&
        (status = launch_address_search(context, error)) != GILLNET_OK)
        return status;
    if (context->is_raw_pass || context->device_hits)
        arguments->allowance = arguments->budget = UINT32_MAX;
    else if (context->budget.backoff)
        return gn_launch_prefix_search(&context->budget, arguments, context->stream, error);
    else
        gn_set_gpu_budget(&context->budget, arguments, blocks);
    return gn_gpu_launch(context->gpu, &context->cuda->find, blocks, GN_FIND_THREADS,
                         gn_pass_shared_bytes(&arguments->pass), context->stream, arguments, error);
}

/* Waits for a pass whose launch gave `status`, and adds what it finds. */
static gillnet_status finish_pass(struct gn_stream_context *context, gillnet_status status,
                                  struct gn_findings *found, gillnet_error *error)
{
    const struct gn_report *report = (const void *)context->buffers[REPORT].pinned;
    const bool lists = found->detail != GN_COUNT;
    while ((status = wait_after(context, status, "searching", error)) == GILLNET_OK) {
        const uint64_t hits = report->hits;
        context->saw_variable_fold |= report->saw_variable_fold != 0;
        if (report->excess &&
            gn_review_gpu_budget(&context->budget, report->excess, context->search.probed_bytes)) {
            found->room = GN_OVER_BUDGET;
            break;
        }
        const bool keeps = lists && hits && gn_findings_reserve(found, hits);
        if (keeps && hits > context->search.capacity) {
            status = launch_pass(context, hits, error);
            continue;
        }
        if (keeps && found->room == GN_HAS_ROOM)
            memcpy(found->hits + found->count, context->buffers[HITS].pinned,
                   hits * sizeof(struct gn_hit));
        found->count += hits;
        break;
    }
    return status;
}

static bool only_words_matter(const struct gn_traits *traits, uint32_t flags)
{
    return (traits->boundary == GILLNET_BOUNDARY_WORD ||
            traits->boundary == GILLNET_BOUNDARY_UNICODE_WORD) &&
           !traits->has_partial_ends && !traits->has_rules && !traits->turkish_flags &&
           !(flags & GILLNET_ASCII_WORDS);
}

static gillnet_status begin_finding(struct gn_stream_context *context, struct gn_span owned,
                                    enum gn_detail detail, gillnet_error *error)
{
    const struct gn_cuda *cuda = context->cuda;
    const struct gn_traits *traits = &cuda->view.traits;
    const gillnet_status status =
        traits->has_variable_folds ? clear_fold_segments(context, error) : GILLNET_OK;
    context->saw_variable_fold = context->is_raw_pass = false;
    const uint32_t beyond =
        GN_MAX(traits->lookahead, traits->has_variable_folds ? traits->max_match_length : 0);
    const bool has_rows = context->text.record_size || context->text.row_offsets;
    const bool blanks = !has_rows && cuda->passes[GN_BLANKING_PASS].group_count;
    context->search = (struct gn_find_arguments){
        .view = cuda->view,
        .tables = cuda->tables,
        .pass = cuda->passes[blanks ? GN_BLANKING_PASS : GN_PLAIN_PASS],
        .text = context->text,
        .haystack = context->text.folded,
        .owned = owned,
        .keys = {owned.begin, traits->class_count ? GN_MIN(context->text.size, owned.end + beyond)
                                                  : owned.begin},
        .fold_segments = traits->has_variable_folds ? on_device(context, FOLD_SEGMENTS) : NULL,
        .folds = cuda->folds,
        .only_ownership_matters = gn_accepts_all_owned(&cuda->view, &context->text),
        .only_words_matter = !has_rows && only_words_matter(traits, context->text.flags),
        .tally = on_device(context, TALLY),
        .report = on_device(context, REPORT)};
    return status == GILLNET_OK ? launch_pass(context, detail != GN_COUNT, error) : status;
}

static gillnet_status begin(void *self, struct gn_span owned, enum gn_detail detail,
                            gillnet_error *error)
{
    struct gn_stream_context *context = self;
    if (context->budget.backoff)
        return GILLNET_OK;
    gillnet_status status = gillnet_gpu_push(context->gpu, error);
    if (status != GILLNET_OK)
        return status;
    status = begin_finding(context, owned, detail, error);
    context->has_begun = status == GILLNET_OK;
    if (status != GILLNET_OK)
        wait_after(context, status, "searching", error);
    gillnet_gpu_pop(context->gpu);
    return status;
}

/* Leaves found->room at GN_OVER_BUDGET if the CPU must do it. */
static gillnet_status find_prefixes(struct gn_stream_context *context, struct gn_span owned,
                                    struct gn_findings *found, gillnet_error *error)
{
    struct gn_gpu_budget *budget = &context->budget;
    const bool is_able = gn_can_search_prefixes(budget, found->needed, context->stream);
    found->room = is_able ? GN_HAS_ROOM : GN_OVER_BUDGET;
    const gillnet_status status =
        is_able ? finish_pass(context, begin_finding(context, owned, found->detail, error), found,
                              error)
                : wait_after(context, GILLNET_OK, "loading input", error);
    budget->backoff -= GN_MIN(budget->backoff, owned.end - owned.begin);
    return status;
}

static gillnet_status find(void *self, struct gn_span owned, struct gn_findings *found,
                           gillnet_error *error)
{
    struct gn_stream_context *context = self;
    const bool has_begun = context->has_begun;
    context->has_begun = false;
    gillnet_status status = gillnet_gpu_push(context->gpu, error);
    if (status != GILLNET_OK)
        return status;
    if (!context->budget.backoff)
        status = finish_pass(
            context, has_begun ? status : begin_finding(context, owned, found->detail, error),
            found, error);
    if (status == GILLNET_OK && context->budget.backoff)
        status = find_prefixes(context, owned, found, error);
    if (status == GILLNET_OK && found->room != GN_OVER_BUDGET &&
        context->cuda->passes[GN_RAW_PASS].group_count) {
        context->is_raw_pass = true;
        context->search.pass = context->cuda->passes[GN_RAW_PASS];
        context->search.haystack = context->text.bytes;
        context->search.fold_segments = NULL;
        status = finish_pass(context, launch_pass(context, found->detail != GN_COUNT, error), found,
                             error);
    }
    gillnet_gpu_pop(context->gpu);
    return status;
}

const struct gn_text *gn_cuda_loaded_text(void *self, CUstream *stream)
{
    const struct gn_stream_context *context = self;
    *stream = context->stream;
    return &context->text;
}

gillnet_status gn_cuda_list_on_device(void *self, struct gn_span owned, struct gn_hit *hits,
                                      uint32_t capacity, uint64_t *count, gillnet_error *error)
{
    struct gn_stream_context *context = self;
    const struct gn_report *report = (const void *)context->buffers[REPORT].pinned;
    context->device_hits = hits;
    context->device_capacity = capacity;
    const gillnet_status status =
        wait_after(context, begin_finding(context, owned, GN_LIST, error), "searching", error);
    context->device_hits = NULL;
    *count = report->hits;
    return status;
}

static struct gn_span next_fold_run(void *self, struct gn_span owned)
{
    struct gn_stream_context *context = self;
    struct gn_span run = {owned.end, owned.end};
    if (!context->saw_variable_fold || owned.begin == owned.end)
        return run;
    const uint8_t *marks = context->buffers[FOLD_SEGMENTS].pinned;
    const uint32_t max_match_length = context->cuda->view.traits.max_match_length;
    const uint32_t last =
        (GN_MIN(context->text.size, owned.end + max_match_length) - 1) / GN_FOLD_SEGMENT;
    for (uint32_t segment = owned.begin / GN_FOLD_SEGMENT; segment <= last; segment++) {
        if (!marks[segment])
            continue;
        const uint32_t at = segment * GN_FOLD_SEGMENT;
        const uint32_t first = GN_MAX(at - GN_MIN(at, max_match_length), owned.begin);
        if (run.begin == run.end)
            run.begin = GN_MIN(first, owned.end);
        else if (first > run.end || run.end - run.begin >= LONGEST_FOLD_RUN)
            break;
        run.end = GN_MIN(at + GN_FOLD_SEGMENT, owned.end);
    }
    return run;
}

/* ---- For a text that only the device has ---- */

static gillnet_status fetch(void *self, struct gn_span part, const uint8_t **bytes,
                            gillnet_error *error)
{
    struct gn_stream_context *context = self;
    const size_t size = part.end - part.begin;
    gillnet_status status = gillnet_gpu_push(context->gpu, error);
    if (status != GILLNET_OK)
        return status;
    status = reserve(context, STAGE, size, error);
    *bytes = context->buffers[STAGE].pinned;
    if (status == GILLNET_OK) {
        const CUresult result = context->gpu->cu->copy_to_host_async(
            context->buffers[STAGE].pinned, (uintptr_t)context->text.bytes + part.begin, size,
            context->stream);
        status = gn_gpu_check(context->gpu, result, error, "copying part of the input from it");
    }
    status = wait_after(context, status, "copying part of the input from it", error);
    gillnet_gpu_pop(context->gpu);
    return status;
}

/* Cuts the searched starts at every hit, and between hits that are far apart. */
static uint32_t cut_pieces(const struct gn_findings *found, uint32_t *cuts)
{
    uint32_t pieces = 0;
    cuts[0] = found->searched.begin;
    for (uint64_t i = 0; i <= found->count; i++) {
        const uint32_t next = i < found->count ? found->hits[i].start : found->searched.end;
        for (; cuts[pieces] < next; pieces++)
            cuts[pieces + 1] = GN_MIN(next, cuts[pieces] + LONGEST_PIECE);
    }
    return pieces;
}

static gillnet_status count_lines(struct gn_stream_context *context, struct gn_findings *found,
                                  gillnet_error *error)
{
    const size_t most =
        found->count + (found->searched.end - found->searched.begin) / LONGEST_PIECE + 2;
    gillnet_status status = reserve(context, STAGE, 2 * most * sizeof(uint32_t), error);
    if (status != GILLNET_OK)
        return status;
    uint32_t *cuts = (void *)context->buffers[STAGE].pinned, *shared = on_device(context, STAGE);
    const struct gn_count_arguments arguments = {context->text.bytes, shared, shared + most,
                                                 cut_pieces(found, cuts),
                                                 gn_terminator(context->text.flags)};
    status = gn_gpu_launch(context->gpu, &context->cuda->count_lines,
                           gn_blocks_for(arguments.pieces, GN_PLAIN_THREADS / GN_WARP),
                           GN_PLAIN_THREADS, 0, context->stream, &arguments, error);
    status = wait_after(context, status, "counting lines", error);
    struct gn_hit *hit = found->hits;
    found->terminators = 0;
    for (uint64_t piece = 0, left = found->count; piece < arguments.pieces; piece++) {
        for (; left && hit->start == cuts[piece]; hit++, left--)
            hit->line = found->terminators;
        found->terminators += cuts[most + piece];
    }
    return status;
}

static gillnet_status number_lines(void *self, struct gn_findings *found, gillnet_error *error)
{
    struct gn_stream_context *context = self;
    gillnet_status status = gillnet_gpu_push(context->gpu, error);
    if (status != GILLNET_OK)
        return status;
    status = count_lines(context, found, error);
    gillnet_gpu_pop(context->gpu);
    return status;
}

const struct gn_engine_ops gn_cuda_ops = {.is_gpu = true,
                                          .create_context = create_context,
                                          .free_context = free_context,
                                          .load = load,
                                          .find = find,
                                          .next_fold_run = next_fold_run,
                                          .begin = begin,
                                          .fetch = fetch,
                                          .number_lines = number_lines,
                                          .alloc_pinned = gn_cuda_alloc_pinned,
                                          .free_pinned = gn_cuda_free_pinned,
                                          .check_input = gn_cuda_check_input,
                                          .copy_to_host = gn_cuda_copy_to_host};
