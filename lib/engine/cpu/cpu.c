/* The CPU engine: cuts a text into tiles, and runs the passes of one instruction set over each. */
#include "lib/base/memory.h"
#include "lib/base/status.h"
#include "lib/engine/cpu/bitmap.h"
#include "lib/engine/cpu/isa.h"
#include "lib/match/accept.h"

#include <stdlib.h>

/* These were chosen by hand on the lists of `make bench`. */
enum {
    SPARE_BUDGET = 64, /* comparisons, so that a tiny text does not give up its tokens at once */
    TOKEN_BACKOFF =
        32, /* a text on which tokens failed buys the classes this many times its size */
    /* A small input would not repay making the token table of a longer list than this. That waits
     * until the classes have searched so many bytes for each pattern. */
    FEW_PATTERNS = 1024,
    BYTES_PER_TOKEN_MADE = 32
};

static gillnet_status create_context(const struct gn_engine *engine, void **out,
                                     gillnet_error *error)
{
    const gillnet_dict *dict = engine->dict;
    /* The arrays stay untouched until a scan needs them. */
    struct gn_cpu *cpu = *out = malloc(sizeof *cpu);
    if (!cpu)
        return gn_fail_memory(error, "a scanner's working memory");
    memset(cpu, 0, offsetof(struct gn_cpu, probes));
    cpu->dict = dict;
    cpu->isa = ((const struct gn_cpu_engine *)engine)->isa;
    cpu->budget = gn_budget_for(dict);
    cpu->pair_teddy_delay = gn_pair_teddy_delay(dict, cpu->isa->pair_bits);
    cpu->token_budget = gn_tokens_budget(dict);
    if (dict->tables->entry_count > FEW_PATTERNS && !dict->overrides.prefilter)
        cpu->token_backoff = BYTES_PER_TOKEN_MADE * dict->tables->entry_count;
    if (dict->overrides.prefilter == GN_SHIFT_OR_FILTER)
        cpu->choice.is_on = (cpu->choice.shift_or = gn_shift_or_of(dict)) != NULL;
    return GILLNET_OK;
}

static void free_context(void *context)
{
    struct gn_cpu *cpu = context;
    free(cpu->folded);
    free(cpu->fully_folded);
    free(cpu->origins);
    free(cpu->prefix_memory.copy);
    free(cpu->prefix_memory.hashes);
    free(cpu->prefix_memory.resumptions);
    free(cpu->prefix_memory.successors);
    free(cpu->prefix_memory.sightings);
    free(cpu);
}

static gillnet_status load(void *context, const struct gn_text *text, enum gn_text_memory memory,
                           void *cuda_stream, gillnet_error *error)
{
    (void)memory, (void)cuda_stream;
    struct gn_cpu *cpu = context;
    cpu->text = *text;
    cpu->text.folded = text->bytes;
    if (!cpu->dict->view.traits.folds_text || text->size == 0)
        return GILLNET_OK;
    if (!gn_reserve(&cpu->folded, &cpu->folded_capacity, text->size, 1))
        return gn_fail_memory(error, "a block's text in upper case");
    cpu->isa->fold(cpu->dict->view.unicode, text->bytes, text->size, cpu->folded);
    cpu->text.folded = cpu->folded;
    return GILLNET_OK;
}

bool gn_answer_line(struct gn_sink *sink, uint32_t start)
{
    const struct gn_text *text = sink->text;
    const struct gn_span tile = sink->tile, row = gn_row_around(text, start);
    /* Only later starts are closed by a first hit, so another at the same one still counts. */
    if (start >= tile.begin && !gn_bit_is_set(sink->open_starts, start - tile.begin))
        return false;
    const int terminator = (int)gn_terminator(text->flags);
    struct gn_span closed = {start + 1, GN_MIN(tile.end, row.end)};
    const uint8_t *edge = memchr(text->bytes + start, terminator, closed.end - start);
    closed.end = edge ? (uint32_t)(edge - text->bytes) + 1 : closed.end;
    if (sink->found->detail == GN_LIST_ANY_IN_LINE) {
        closed.begin = GN_MIN(GN_MAX(tile.begin, row.begin), start);
        edge = memrchr(text->bytes + closed.begin, terminator, start - closed.begin);
        closed.begin = edge ? (uint32_t)(edge - text->bytes) + 1 : closed.begin;
    }
    sink->last_answered = (struct gn_span){GN_MAX(closed.begin, tile.begin) - tile.begin,
                                           GN_MAX(closed.end, tile.begin) - tile.begin};
    gn_clear_bits(sink->open_starts, sink->last_answered);
    sink->has_answered_lines = true;
    return true;
}

/* A tile too near the haystack's end for a pass to read beyond it is copied. */
static struct gn_tile cut_tile(struct gn_cpu *cpu, const uint8_t *haystack, uint32_t size,
                               struct gn_span keys)
{
    struct gn_tile tile = {
        haystack + keys.begin, keys.begin, keys.end - keys.begin, haystack, size, false};
    if (size - keys.end < GN_TILE_PADDING) {
        const uint32_t rest = size - keys.begin;
        tile.bytes = memcpy(cpu->padded, tile.bytes, rest);
        memset(cpu->padded + rest, 0, tile.size + GN_TILE_PADDING - rest);
    }
    tile.is_one_run = memcmp(tile.bytes, tile.bytes + 1, tile.size + GN_LONGEST_KEY) == 0;
    return tile;
}

static struct gn_tile begin_tile(struct gn_cpu *cpu, const uint8_t *haystack, uint32_t size,
                                 struct gn_span part)
{
    struct gn_sink *sink = &cpu->sink;
    const struct gn_tile tile = cut_tile(cpu, haystack, size, part);
    cpu->has_pair_hashes = cpu->has_byte_hashes = false;
    sink->tile = part;
    sink->has_answered_lines = false;
    sink->last_answered = (struct gn_span){0, 0};
    if (sink->open_starts)
        memset(sink->open_starts, 0xFF, (tile.size + 63) / 64 * sizeof *sink->open_starts);
    return tile;
}

static void await_pair_teddy(struct gn_cpu *cpu, uint32_t size)
{
    if (cpu->pair_teddy_delay >= size) {
        cpu->pair_teddy_delay -= size;
        return;
    }
    cpu->pair_teddy = gn_pair_teddy_of(cpu->dict, cpu->isa->pair_bits, cpu->isa->costs.pair_test);
    cpu->pair_teddy_delay = SIZE_MAX;
    /* The shift-or filter has a new rival. */
    cpu->choice.last_efforts[false] = 0;
}

/* Runs every class over the keys that begin in `keys`, until it runs out of budget. */
static void search_classes(struct gn_cpu *cpu, const uint8_t *haystack, uint32_t size,
                           struct gn_span keys)
{
    const struct gn_view *view = cpu->sink.view;
    struct gn_findings *found = cpu->budget.found = cpu->sink.found;
    for (uint32_t at = keys.begin; at < keys.end && found->room == GN_HAS_ROOM; at += GN_TILE) {
        const struct gn_tile tile =
            begin_tile(cpu, haystack, size, (struct gn_span){at, GN_MIN(keys.end, at + GN_TILE)});
        const uint64_t before = found->count;
        await_pair_teddy(cpu, tile.size);
        if (cpu->choice.is_on && !tile.is_one_run)
            cpu->isa->shift_or_tile(cpu, &tile);
        for (uint32_t i = 0; i < view->traits.class_count && !view->classes[i].is_raw; i++)
            cpu->isa->search_class(cpu, i, &tile);
        gn_refill_budget(&cpu->budget, tile.size, found->count - before);
        if (!cpu->dict->overrides.prefilter && !tile.is_one_run)
            gn_review_shift_or(&cpu->choice, cpu->dict, tile.size, cpu->isa->costs.shift_or);
    }
    cpu->budget.found = NULL;
}

static void search_raw_class(struct gn_cpu *cpu, const uint8_t *raw, uint32_t size,
                             struct gn_span keys)
{
    for (uint32_t at = keys.begin; at < keys.end && cpu->sink.found->room == GN_HAS_ROOM;
         at += GN_TILE) {
        const struct gn_tile tile =
            begin_tile(cpu, raw, size, (struct gn_span){at, GN_MIN(keys.end, at + GN_TILE)});
        cpu->isa->search_class(cpu, cpu->sink.view->traits.class_count - 1, &tile);
    }
}

void gn_search_haystack(struct gn_cpu *cpu, const uint8_t *folded, const uint8_t *raw,
                        uint32_t size, struct gn_span starts)
{
    const struct gn_view *view = cpu->sink.view;
    struct gn_findings *found = cpu->sink.found;
    const struct gn_span keys = {starts.begin, GN_MIN(size, starts.end + view->traits.lookahead)};
    if (starts.begin == starts.end || found->room != GN_HAS_ROOM)
        return;
    const uint64_t before = found->count;
    if (!cpu->budget.backoff)
        search_classes(cpu, folded, size, keys);
    if (cpu->budget.backoff || found->room == GN_OVER_BUDGET) {
        found->count = before;
        found->room = GN_HAS_ROOM;
        if (view->traits.has_partial_ends)
            starts.end = GN_MIN(size, starts.end + GN_LONGEST_PARTIAL_UTF8);
        const uint64_t cycles = gn_search_prefixes(cpu, folded, size, starts);
        if (found->room == GN_HAS_ROOM)
            gn_review_budget(&cpu->budget, starts.end - starts.begin, cycles);
    }
    if (raw && view->classes[view->traits.class_count - 1].is_raw)
        search_raw_class(cpu, raw, size, keys);
}

/* Searches for all lengths in one pass over the tokens. Where they lead to too many comparisons, it
 * takes back what it found and returns false, and the classes search the text. */
static bool find_by_tokens(struct gn_cpu *cpu)
{
    struct gn_sink *sink = &cpu->sink;
    const struct gn_text *text = sink->text;
    const size_t size = sink->owned.end - sink->owned.begin;
    if (cpu->token_backoff) {
        cpu->token_backoff -= GN_MIN(cpu->token_backoff, size);
        return false;
    }
    const struct gn_tokens *tokens = gn_tokens_of(cpu->dict);
    if (!tokens)
        return false;
    const uint64_t before = sink->found->count;
    const uint32_t end = GN_MIN(text->size, sink->owned.end + tokens->last_key_offset);
    sink->token_budget = SPARE_BUDGET + (int64_t)(size * cpu->token_budget / 1024);
    for (uint32_t at = sink->owned.begin; at < end && sink->found->room == GN_HAS_ROOM;
         at += GN_TILE) {
        const struct gn_tile tile = begin_tile(cpu, text->folded, text->size,
                                               (struct gn_span){at, GN_MIN(end, at + GN_TILE)});
        if (cpu->isa->search_tokens(cpu, tokens, &tile) || sink->found->room != GN_HAS_ROOM)
            continue;
        sink->found->count = before;
        cpu->token_backoff = TOKEN_BACKOFF * size;
        return false;
    }
    gn_note_prefilter(cpu->dict, GN_TOKEN_FILTER);
    return true;
}

static gillnet_status find(void *context, struct gn_span owned, struct gn_findings *found,
                           gillnet_error *error)
{
    (void)error;
    struct gn_cpu *cpu = context;
    const struct gn_text *text = &cpu->text;
    const struct gn_view *view = &cpu->dict->view;
    cpu->sink = (struct gn_sink){
        .view = view,
        .text = text,
        .owned = owned,
        .found = found,
        .open_starts = found->detail >= GN_LIST_FIRST_IN_LINE ? cpu->open_starts : NULL};
    if (view->traits.network_count)
        cpu->isa->search_addresses(cpu);
    if (!view->traits.class_count || (cpu->token_budget && find_by_tokens(cpu)))
        return GILLNET_OK;
    gn_search_haystack(cpu, text->folded, text->bytes, text->size, owned);
    return GILLNET_OK;
}

static struct gn_span next_fold_run(void *context, struct gn_span starts)
{
    (void)context;
    return starts;
}

void gn_cpu_number_lines(void *context, const struct gn_text *text, struct gn_findings *found)
{
    ((const struct gn_cpu *)context)->isa->number_lines(text, found);
}

gillnet_status gn_cpu_open(const gillnet_dict *dict, const char *instruction_set,
                           struct gn_cpu_engine *out, gillnet_error *error)
{
    static const struct gn_engine_ops ops = {.create_context = create_context,
                                             .free_context = free_context,
                                             .load = load,
                                             .find = find,
                                             .next_fold_run = next_fold_run};
    *out = (struct gn_cpu_engine){.engine = {&ops, dict}};
    const gillnet_status status = gn_isa_choose(instruction_set, &out->isa, error);
    out->name = status == GILLNET_OK ? out->isa->name : NULL;
    return status;
}

void gn_cpu_write_plan(const struct gn_cpu_engine *engine, struct gn_writer *out)
{
    const gillnet_dict *dict = engine->engine.dict;
    GN_WRITE(out, "CPU (%s)\n", engine->name);
    if (gn_tokens_budget(dict))
        GN_WRITE(out, "  all classes: one probe for each token, or where that is slow:\n");
    for (uint32_t i = 0; i < dict->view.traits.class_count; i++) {
        const struct gn_class *c = &dict->view.classes[i];
        const uint32_t positions = engine->isa->teddy_positions(&dict->tables->teddies[i]);
        if (positions)
            GN_WRITE(out, "  class %u: Teddy on %u bytes of the key\n", i, positions);
        else
            GN_WRITE(out, "  class %u: Bloom filter of %zu bytes; window %u, stride %u\n", i,
                     sizeof(uint32_t) << c->bloom_bits, c->window, c->stride);
    }
}
