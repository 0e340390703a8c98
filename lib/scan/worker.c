#include "lib/scan/worker.h"

#include "lib/base/status.h"
#include "lib/match/accept.h"
#include "lib/scan/units.h"

#include <inttypes.h>

enum {
    /* On the CPU, a step's text and hits stay in the cache for the stages that follow. */
    CPU_STEP = 1 << 16,
    MOST_UNIT_HITS = 1 << 25,     /* a unit's hits are all held at once */
    NESTED_HITS = 2,              /* for each start. Of more, a selection keeps few. */
    SPARSE_HIT_GAP = 512,         /* in bytes. With hits closer, counting every line is as quick. */
    NORMALIZED_GPU_STEP = 1 << 21 /* each byte then takes five on the host; the size is a guess */
};

static const struct gn_engine_ops *ops_for(const struct gn_worker *worker,
                                           const struct gn_block *block)
{
    return block->on_gpu ? worker->gpu->ops : worker->cpu->ops;
}

static void *context_for(const struct gn_worker *worker, const struct gn_block *block)
{
    return block->on_gpu ? worker->gpu_context : worker->cpu_context;
}

static gillnet_status load_text(struct gn_worker *worker, struct gn_block *block)
{
    return ops_for(worker, block)
        ->load(context_for(worker, block), &block->text, block->memory_kind, block->cuda_stream,
               &block->error);
}

/* Even beside the GPU, the CPU numbers lines and searches round variable folds. */
static gillnet_status load(struct gn_worker *worker, struct gn_block *block,
                           const struct gn_engine *engine)
{
    gillnet_status status = GILLNET_OK;
    block->on_gpu = engine->ops->is_gpu;
    if (!worker->cpu_context)
        status = worker->cpu->ops->create_context(worker->cpu, &worker->cpu_context, &block->error);
    if (status == GILLNET_OK && block->on_gpu && !worker->gpu_context)
        status =
            engine->ops->create_context(worker->gpu = engine, &worker->gpu_context, &block->error);
    if (status == GILLNET_OK && engine->dict->expressions && !worker->expressions)
        status = gn_expression_search_create((const struct gn_cpu_engine *)worker->cpu,
                                             &worker->expressions, &block->error);
    /* What is normalized is loaded a step at a time. */
    const bool is_needed =
        !engine->dict->patterns.normalization || block->memory_kind == GN_ON_DEVICE;
    if (status == GILLNET_OK && is_needed)
        status = load_text(worker, block);
    if (status == GILLNET_OK && worker->expressions && block->on_gpu && !worker->gpu_expressions)
        status = gn_gpu_expressions_create(engine, worker->gpu_context, worker->expressions,
                                           &worker->gpu_expressions, &block->error);
    return status;
}

/* Gives `part` the bytes that matches from `starts` depend on, in host memory. */
static gillnet_status fetch_part(struct gn_worker *worker, struct gn_block *block,
                                 struct gn_span starts, struct gn_text *part)
{
    const gillnet_dict *dict = worker->cpu->dict;
    const struct gn_span span = {starts.begin - GN_MIN(starts.begin, gn_context(dict)),
                                 GN_MIN(block->text.size, starts.end + gn_margin(dict))};
    part->offset += span.begin;
    part->size = span.end - span.begin;
    if (block->memory_kind != GN_ON_DEVICE) {
        part->bytes += span.begin;
        return GILLNET_OK;
    }
    return worker->gpu->ops->fetch(worker->gpu_context, span, &part->bytes, &block->error);
}

static gillnet_status find_variable_folds(struct gn_worker *worker, struct gn_block *block,
                                          struct gn_span run)
{
    struct gn_findings *found = &block->found;
    struct gn_text text = block->text;
    const gillnet_status status =
        block->memory_kind == GN_ON_DEVICE ? fetch_part(worker, block, run, &text) : GILLNET_OK;
    if (status != GILLNET_OK)
        return status;
    const uint32_t shift = (uint32_t)(text.offset - block->text.offset);
    const uint64_t before = found->count;
    gn_cpu_find_variable_folds(worker->cpu_context, &text,
                               (struct gn_span){run.begin - shift, run.end - shift}, found);
    for (uint64_t i = before; found->detail != GN_COUNT && i < found->count; i++)
        found->hits[i].start += shift;
    return GILLNET_OK;
}

/* A step reads as far as a match beyond its starts, so it is made much longer than one. */
static uint32_t cpu_step(const gillnet_dict *dict)
{
    return GN_MAX((uint32_t)CPU_STEP,
                  8 * GN_MAX(dict->view.traits.lookahead, dict->view.traits.max_match_length));
}

static gillnet_status find(struct gn_worker *worker, struct gn_block *block, struct gn_span starts);

/* The CPU searches starts of a block that is on the GPU, each step as a block of its own. */
static gillnet_status find_on_cpu(struct gn_worker *worker, struct gn_block *block,
                                  struct gn_span starts)
{
    for (uint32_t at = starts.begin; at < starts.end && block->found.room == GN_HAS_ROOM;) {
        const struct gn_span step = {at, at + GN_MIN(starts.end - at, cpu_step(worker->cpu->dict))};
        struct gn_block inner = {.text = block->text, .found = block->found};
        gillnet_status status = fetch_part(worker, block, step, &inner.text);
        if (status != GILLNET_OK)
            return status;
        const uint32_t shift = (uint32_t)(inner.text.offset - block->text.offset);
        if ((status = load_text(worker, &inner)) == GILLNET_OK)
            status = find(worker, &inner, (struct gn_span){step.begin - shift, step.end - shift});
        for (uint64_t i = block->found.count;
             inner.found.detail != GN_COUNT && i < inner.found.count; i++)
            inner.found.hits[i].start += shift;
        block->found = inner.found;
        if (status != GILLNET_OK)
            return gn_fail(&block->error, status, "%s", inner.error.message);
        at = step.end;
    }
    return GILLNET_OK;
}

/* Only the CPU has a search whose cost is bounded, and that can leave out nested hits. */
static bool suits_only_cpu(const struct gn_findings *found, uint64_t added, struct gn_span starts)
{
    return found->room == GN_OVER_BUDGET ||
           (found->needed != GN_EVERY_HIT &&
            added > (uint64_t)NESTED_HITS * (starts.end - starts.begin));
}

static gillnet_status find(struct gn_worker *worker, struct gn_block *block, struct gn_span starts)
{
    const struct gn_engine_ops *ops = ops_for(worker, block);
    const uint64_t before = block->found.count;
    gillnet_status status =
        ops->find(context_for(worker, block), starts, &block->found, &block->error);
    if (status == GILLNET_OK && block->on_gpu &&
        suits_only_cpu(&block->found, block->found.count - before, starts)) {
        block->found.count = before;
        block->found.room = GN_HAS_ROOM;
        return find_on_cpu(worker, block, starts);
    }
    while (worker->cpu->dict->view.traits.has_variable_folds && status == GILLNET_OK &&
           block->found.room == GN_HAS_ROOM) {
        const struct gn_span run = ops->next_fold_run(context_for(worker, block), starts);
        if (run.begin == run.end)
            break;
        status = find_variable_folds(worker, block, run);
        starts.begin = run.end;
    }
    return status;
}

/* The host normalizes, and the block's engine searches the copy as a block of its own. */
static gillnet_status find_normalized(struct gn_worker *worker, struct gn_block *block,
                                      struct gn_span starts)
{
    struct gn_normalized *copy = &worker->normalized;
    struct gn_text text = block->text;
    const bool is_on_device = block->memory_kind == GN_ON_DEVICE;
    gillnet_status status = is_on_device ? fetch_part(worker, block, starts, &text) : GILLNET_OK;
    const uint32_t shift = (uint32_t)(text.offset - block->text.offset);
    if (status == GILLNET_OK)
        status = gn_normalize_starts(copy, worker->cpu->dict, &text,
                                     (struct gn_span){starts.begin - shift, starts.end - shift},
                                     &block->error);
    if (status != GILLNET_OK || copy->owned.begin == copy->owned.end)
        return status;

    /* A text from the device stays loaded there, for later steps, so the CPU searches its copy. */
    struct gn_block inner = {
        .text = copy->text, .found = block->found, .on_gpu = block->on_gpu && !is_on_device};
    if ((status = load_text(worker, &inner)) == GILLNET_OK)
        status = find(worker, &inner, copy->owned);
    const bool is_whole = status == GILLNET_OK && inner.found.room == GN_HAS_ROOM;
    for (uint64_t i = block->found.count; is_whole && i < inner.found.count; i++) {
        if (copy->first_is_unsure && inner.found.hits[i].start == 0)
            status = gn_fail_unknown_lead(text.offset + copy->loose.origins.items[0], &inner.error);
        gn_restore_hit(copy, &text, &inner.found.hits[i]);
        inner.found.hits[i].start += shift;
    }
    block->found = inner.found;
    return status == GILLNET_OK ? status
                                : gn_fail(&block->error, status, "%s", inner.error.message);
}

static bool has_fixed_strings(const gillnet_dict *dict)
{
    return dict->view.traits.class_count || dict->view.traits.network_count;
}

/* A BOM that starts the input is no part of its first line, or ^ would not match there. */
static gillnet_status pass_bom(const struct gn_worker *worker, struct gn_block *block,
                               struct gn_span *units)
{
    const struct gn_text *text = &block->text;
    uint8_t head[3];
    if (text->offset + units->begin != 0 || units->end < sizeof head || gn_has_rows(text) ||
        text->flags & GILLNET_CR_IS_TEXT ||
        worker->cpu->dict->patterns.characters != GILLNET_CHARACTERS_UTF8)
        return GILLNET_OK;
    const bool is_on_device = block->memory_kind == GN_ON_DEVICE;
    const gillnet_status status =
        is_on_device ? worker->gpu->ops->copy_to_host(worker->gpu, head, text->bytes, sizeof head,
                                                      block->cuda_stream, &block->error)
                     : GILLNET_OK;
    if (status == GILLNET_OK && !memcmp(is_on_device ? head : text->bytes, u8"\uFEFF", sizeof head))
        units->begin = sizeof head;
    return status;
}

static gillnet_status find_with_expressions(struct gn_worker *worker, struct gn_block *block,
                                            struct gn_span units)
{
    struct gn_findings *found = &block->found;
    gillnet_status status =
        has_fixed_strings(worker->cpu->dict) ? find(worker, block, units) : GILLNET_OK;
    if (status == GILLNET_OK)
        status = pass_bom(worker, block, &units);
    if (status != GILLNET_OK || found->room != GN_HAS_ROOM || units.begin == units.end)
        return status;
    if (!block->on_gpu)
        return gn_find_expressions(worker->expressions, &block->text, units, block->selection,
                                   found, &block->error);
    return gn_gpu_find_expressions(worker->gpu_expressions, worker->gpu_context,
                                   block->memory_kind == GN_ON_DEVICE ? NULL : block->text.bytes,
                                   units, block->selection, found, &block->error);
}

/* Moves the end of `starts` back to that of a unit, or if that leaves nothing, on. */
static gillnet_status end_at_unit(const struct gn_worker *worker, struct gn_block *block,
                                  struct gn_span *starts, bool *is_one_unit)
{
    const struct gn_text *text = &block->text;
    const struct gn_unit_source source = {text->bytes,
                                          text->offset,
                                          text->flags,
                                          text->record_size,
                                          block->memory_kind == GN_ON_DEVICE ? worker->gpu : NULL,
                                          block->cuda_stream};
    uint64_t end = starts->end;
    gillnet_status status = GILLNET_OK;
    if (end < block->owned.end && text->row_offsets)
        end = gn_row_around(text, starts->end).begin;
    else if (end < block->owned.end)
        status = gn_find_unit_start(&source, starts->begin, end, true, &end, &block->error);
    *is_one_unit = end == starts->begin || end == GN_NO_UNIT || starts->end - starts->begin == 1;
    if (*is_one_unit && text->row_offsets)
        end = gn_row_around(text, starts->begin).end;
    else if (status == GILLNET_OK && end == GN_NO_UNIT)
        status =
            gn_find_unit_start(&source, starts->end, block->owned.end, false, &end, &block->error);
    starts->end = (uint32_t)GN_MIN(end, block->owned.end);
    return status;
}

/* Several places in what one character became, such as both letters of ﬀ, are one in the input. */
static uint64_t drop_repeats(struct gn_hit *hits, uint64_t count)
{
    uint64_t kept = 0;
    for (uint64_t i = 0; i < count; i++)
        if (!kept || memcmp(&hits[kept - 1], &hits[i], sizeof *hits) != 0)
            hits[kept++] = hits[i];
    return kept;
}

/* How many of the block's starts from `from` on to search at once, unless they are dense. */
static uint32_t full_step(const struct gn_worker *worker, const struct gn_block *block,
                          uint32_t from)
{
    const uint32_t most = cpu_step(worker->cpu->dict);
    const uint32_t on_gpu =
        worker->gpu_expressions ? gn_gpu_expressions_step(worker->gpu_expressions)
        : worker->cpu->dict->patterns.normalization ? GN_MAX(most, (uint32_t)NORMALIZED_GPU_STEP)
                                                    : UINT32_MAX;
    return GN_MIN(block->owned.end - from, block->on_gpu ? on_gpu : most);
}

static uint32_t next_step(const struct gn_worker *worker, const struct gn_block *block,
                          uint32_t from)
{
    const uint32_t step = full_step(worker, block, from);
    const bool holds_hits = block->found.detail != GN_COUNT || worker->expressions;
    return worker->step && holds_hits ? GN_MIN(worker->step, step) : step;
}

gillnet_status gn_worker_send(struct gn_worker *worker, struct gn_block *block,
                              const struct gn_engine *engine)
{
    const gillnet_status status = load(worker, block, engine);
    if (status != GILLNET_OK || engine->dict->patterns.normalization || engine->dict->expressions)
        return status;
    const uint32_t from = block->owned.begin;
    return engine->ops->begin(worker->gpu_context,
                              (struct gn_span){from, from + next_step(worker, block, from)},
                              block->found.detail, &block->error);
}

/* In per-line mode, the rest of the last hit's line needs no search. */
static void pass_answered_line(struct gn_block *block)
{
    struct gn_findings *found = &block->found;
    const struct gn_text *text = &block->text;
    const uint32_t start = found->hits[found->count - 1].start;
    const uint32_t limit = GN_MIN(gn_row_around(text, start).end, block->owned.end);
    const uint8_t *edge =
        memchr(text->bytes + start, (int)gn_terminator(text->flags), limit - start);
    found->searched.end =
        GN_MAX(found->searched.end, edge ? (uint32_t)(edge - text->bytes) : limit);
}

/* A step for expressions takes the GPU many launches, and a text on the device has no other blocks
 * in flight to share the budget with. */
static size_t most_hits(const struct gn_worker *worker, const struct gn_block *block)
{
    return block->most_hits * (worker->expressions && block->memory_kind == GN_ON_DEVICE ? 4 : 1);
}

/* Searches some more of the block's starts. If they have too many hits, it drops those and shortens
 * the next step. */
static gillnet_status take_step(struct gn_worker *worker, struct gn_block *block)
{
    struct gn_findings *found = &block->found;
    const uint32_t step = next_step(worker, block, found->searched.end);
    const bool is_shortened = step < full_step(worker, block, found->searched.end);
    struct gn_span starts = {found->searched.end, found->searched.end + step};
    const uint64_t before = found->count;
    bool is_one_unit = false;
    gillnet_status status =
        worker->expressions ? end_at_unit(worker, block, &starts, &is_one_unit) : GILLNET_OK;
    /* One start's hits cannot be divided, and number no more than the patterns. */
    found->limit = is_one_unit ? MOST_UNIT_HITS : step == 1 ? SIZE_MAX : most_hits(worker, block);
    found->room = GN_HAS_ROOM;

    const bool normalizes = worker->cpu->dict->patterns.normalization;
    if (status == GILLNET_OK)
        status = (worker->expressions ? find_with_expressions
                  : normalizes        ? find_normalized
                                      : find)(worker, block, starts);
    if (status == GILLNET_OK && is_one_unit && found->room == GN_AT_LIMIT)
        status = gn_fail(&block->error, GILLNET_LIMIT,
                         "the line or record at byte %" PRIu64
                         " has matches past the limit of %d for expressions",
                         block->text.offset + starts.begin, MOST_UNIT_HITS);
    if (status != GILLNET_OK)
        return status;
    const uint64_t added = found->count - before;
    if (found->room == GN_AT_LIMIT) {
        worker->step = (uint32_t)(step / GN_MAX(4, 4 * added / most_hits(worker, block)));
        worker->step += worker->step == 0;
        found->count = before;
        return GILLNET_OK;
    }
    if (found->room == GN_NO_MEMORY ||
        (found->detail >= GN_LIST_IN_ORDER && added > 1 &&
         !gn_sort_hits(&worker->sorter, found->hits + before, added, starts)))
        return gn_fail_memory(&block->error, "a block's matches");
    if (normalizes && added)
        found->count = before + drop_repeats(found->hits + before, added);
    if (is_shortened && added < most_hits(worker, block) / 8)
        worker->step = 2 * step;
    found->searched.end = starts.end;
    if (added && found->detail >= GN_LIST_FIRST_IN_LINE && !block->on_gpu && !worker->expressions)
        pass_answered_line(block);
    return GILLNET_OK;
}

/* Numbers the hits so that only those of one line are equal. It reads no further than the end of
 * each hit's line. */
static void tell_lines_apart(const struct gn_text *text, struct gn_findings *found)
{
    const int terminator = (int)gn_terminator(text->flags);
    uint32_t at = found->searched.begin, line = 0;
    for (uint64_t i = 0; i < found->count; i++) {
        struct gn_hit *hit = &found->hits[i];
        line += memchr(text->bytes + at, terminator, hit->start - at) != NULL;
        hit->line = line;
        at = hit->start;
    }
    found->terminators =
        line + (memchr(text->bytes + at, terminator, found->searched.end - at) != NULL);
}

static bool needs_every_line(const struct gn_block *block)
{
    const struct gn_findings *found = &block->found;
    return block->text.flags & GILLNET_LINE_NUMBERS ||
           found->count > (found->searched.end - found->searched.begin) / SPARSE_HIT_GAP;
}

gillnet_status gn_worker_search(struct gn_worker *worker, struct gn_block *block, uint32_t from,
                                const struct gn_engine *engine, bool is_loaded)
{
    struct gn_findings *found = &block->found;
    found->count = found->terminators = 0;
    found->searched = (struct gn_span){from, from};
    block->on_gpu = engine->ops->is_gpu;
    if (from == block->owned.end)
        return GILLNET_OK;
    gillnet_status status = is_loaded ? GILLNET_OK : load(worker, block, engine);
    while (status == GILLNET_OK && found->searched.end < block->owned.end &&
           (found->detail == GN_COUNT || found->count < most_hits(worker, block) / 2))
        status = take_step(worker, block);
    /* The GPU's search for expressions numbers its own hits, where its units are lines. */
    if (status != GILLNET_OK || found->detail < GN_LIST_WITH_LINES ||
        (block->on_gpu && worker->expressions && !has_fixed_strings(engine->dict) &&
         !gn_has_rows(&block->text)))
        return status;
    if (block->memory_kind == GN_ON_DEVICE)
        return engine->ops->number_lines(worker->gpu_context, found, &block->error);
    if (needs_every_line(block))
        gn_cpu_number_lines(worker->cpu_context, &block->text, found);
    else
        tell_lines_apart(&block->text, found);
    return GILLNET_OK;
}

void gn_worker_release(struct gn_worker *worker)
{
    if (worker->cpu_context)
        worker->cpu->ops->free_context(worker->cpu_context);
    if (worker->gpu_context)
        worker->gpu->ops->free_context(worker->gpu_context);
    gn_gpu_expressions_free(worker->gpu_expressions);
    gn_expression_search_free(worker->expressions);
    gn_sorter_free(&worker->sorter);
    gn_normalized_free(&worker->normalized);
}
