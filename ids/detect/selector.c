#include "ids/detect/selector.h"

#include "app/messages.h"

typedef struct group_scan {
    selector *owner;
    int group;
} group_scan;

bool scanner_set_open(scanner_set *self, const literal_index *index, const gillnet_dict *words,
                      const gillnet_scanner_options *options, scanner_set *lender)
{
    gillnet_dict_info info = {.struct_size = sizeof info};
    if (words)
        gillnet_dict_describe(words, &info);
    self->keeps_word_hits = info.has_indicators || info.forms || info.has_expressions;
    self->lender = lender;
    for (int i = 0; i < SCANNER_COUNT; i++) {
        if (!owns_scanner(self, i)) {
            self->scanners[i] = lender->scanners[i];
            continue;
        }
        pthread_mutex_init(&self->locks[i], NULL);
        const gillnet_dict *dict = i == GROUP_WORDS ? words : index->groups[i].dict;
        gillnet_error error;
        if (dict &&
            gillnet_scanner_create(dict, options, &self->scanners[i], &error) != GILLNET_OK) {
            complain("%s", error.message);
            return false;
        }
    }
    return true;
}

void scanner_set_free(scanner_set *self)
{
    for (int i = 0; i < SCANNER_COUNT; i++)
        gillnet_scanner_free(owns_scanner(self, i) ? self->scanners[i] : NULL);
}

void selector_init(selector *self, const literal_index *index)
{
    *self =
        (selector){index, .last_slots = allocate_zeroed(2 * index->rule_count * sizeof(uint32_t))};
}

row *selector_add(selector *self, int group, span data)
{
    row_batch *batch = &self->batches[group];
    const size_t lead = has_sentinels(group) ? SENTINEL_SIZE : 0;
    const size_t tail = holds_prefixes(group) ? 0 : lead;
    uint8_t *copy = reserve_bytes(&batch->bytes, data.size + 2 * (size_t)SENTINEL_SIZE);
    memcpy(copy, SENTINEL, SENTINEL_SIZE); /* overwritten in groups without one */
    memcpy(copy + lead, data.bytes, data.size);
    memcpy(copy + lead + data.size, SENTINEL, SENTINEL_SIZE);
    PUSH(batch->offsets, (uint32_t)batch->bytes.size);
    batch->bytes.size += lead + data.size + tail;
    self->bytes += lead + data.size + tail + sizeof(row);
    RESERVE(batch->rows);
    return &batch->rows.items[batch->rows.count++];
}

/* Selects the rules whose constraints the hit meets. `last_slots` drops repeats early: it has 1
 * + the slot that last selected each rule, once for rows and once for shared segments. */
static inline void select_in_row(selector *self, const fast_pattern_entry *each,
                                 const fast_pattern_entry *end, const row *about, int64_t start,
                                 int64_t after, bool is_shared)
{
    for (; each < end; each++) {
        uint32_t *last_slot = &self->last_slots[2 * each->rule + is_shared];
        if (!(each->origins & about->origins) || (about->port_mask & ~each->port_mask) ||
            about->size < each->least_size || about->size > each->most_size ||
            each->view != about->view || !(each->directions >> about->direction & 1) ||
            (each->at_end && after - each->tail != about->size) ||
            (each->first_start && start + each->lead < each->first_start) ||
            after - each->tail > each->last_end || *last_slot == about->slot + 1)
            continue;
        *last_slot = about->slot + 1;
        PUSH(self->found, (selection)about->slot << 32 | each->rule);
    }
}

static void select_rules(selector *self, int group, const gillnet_match *hit)
{
    const group_index *index = &self->index->groups[group];
    const fast_pattern_entry *first = index->entries + index->first_entry[hit->pattern];
    const fast_pattern_entry *end = index->entries + index->first_entry[hit->pattern + 1];
    const row *about = &self->batches[group].rows.items[hit->row];
    int64_t start = (int64_t)hit->start - (has_sentinels(group) ? SENTINEL_SIZE : about->from);
    select_in_row(self, first, end, about, start, start + hit->length, false);
    const row *segment = find_shared_segment(&self->segments, about, hit->start, hit->length);
    if (segment) {
        start = (int64_t)hit->start - segment->from;
        select_in_row(self, first, end, segment, start, start + hit->length, true);
    }
}

static void select_word(selector *self, const gillnet_match *hit, uint8_t form)
{
    const row_batch *batch = &self->batches[GROUP_WORDS];
    const row *about = &batch->rows.items[hit->row];
    const uint64_t end = hit->start + hit->length;
    if (end <= about->from || end > about->size)
        return;
    const selection selected =
        (selection)about->slot << 32 | (self->index->rule_count + hit->pattern);
    PUSH(self->found, selected);
    const uint8_t *start = batch->bytes.bytes + batch->offsets.items[hit->row] + hit->start;
    if (self->scanners->keeps_word_hits)
        PUSH(self->word_hits, (word_hit){selected, {start, hit->length}, form});
}

static bool take_hits(void *context, const gillnet_results *results)
{
    const group_scan *scan = context;
    for (size_t i = 0; i < results->count; i++) {
        if (scan->group == GROUP_WORDS)
            select_word(scan->owner, &results->matches[i], results->forms ? results->forms[i] : 0);
        else
            select_rules(scan->owner, scan->group, &results->matches[i]);
    }
    return true;
}

static gillnet_status scan_group(selector *self, int group, gillnet_error *error)
{
    row_batch *batch = &self->batches[group];
    gillnet_scanner *scanner = self->scanners->scanners[group];
    if (!scanner || batch->bytes.size == 0)
        return GILLNET_OK;
    PUSH(batch->offsets, (uint32_t)batch->bytes.size);
    const gillnet_rows rows = {batch->bytes.bytes, batch->offsets.items, sizeof(uint32_t),
                               batch->rows.count};
    const gillnet_query query = {.struct_size = sizeof query,
                                 .on_results = take_hits,
                                 .context = &(group_scan){self, group}};
    scanner_set *owner =
        owns_scanner(self->scanners, group) ? self->scanners : self->scanners->lender;
    pthread_mutex_lock(&owner->locks[group]);
    const gillnet_status status = gillnet_scan_rows(scanner, &rows, &query, NULL, error);
    pthread_mutex_unlock(&owner->locks[group]);
    return status;
}

static int compare_selections(const void *left, const void *right)
{
    const selection a = *(const selection *)left;
    const selection b = *(const selection *)right;
    return (a > b) - (a < b);
}

static void sort_slot(selection *items, size_t count)
{
    enum { FEW = 32 };
    if (count > FEW) {
        qsort(items, count, sizeof *items, compare_selections);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const selection moved = items[i];
        size_t place = i;
        for (; place && items[place - 1] > moved; place--)
            items[place] = items[place - 1];
        items[place] = moved;
    }
}

/* A counting sort by slot, then a sort within each slot, which has few selections. */
static void sort_found(selector *self)
{
    const selection *found = self->found.items;
    size_list *ends = &self->slot_ends;
    ends->count = self->selected.count = 0;
    for (size_t i = 0; i < self->found.count; i++) {
        while (ends->count <= found[i] >> 32)
            PUSH(*ends, 0);
        ends->items[found[i] >> 32]++;
        PUSH(self->selected, 0);
    }
    for (size_t slot = 0, start = 0; slot < ends->count; slot++) {
        const size_t count = ends->items[slot];
        ends->items[slot] = start;
        start += count;
    }
    for (size_t i = 0; i < self->found.count; i++)
        self->selected.items[ends->items[found[i] >> 32]++] = found[i];
    for (size_t slot = 0, start = 0; slot < ends->count; start = ends->items[slot++])
        sort_slot(self->selected.items + start, ends->items[slot] - start);
}

static int compare_word_hits(const void *left, const void *right)
{
    const word_hit *a = left, *b = right;
    if (a->selected != b->selected)
        return compare_selections(&a->selected, &b->selected);
    if (a->text.bytes != b->text.bytes)
        return a->text.bytes < b->text.bytes ? -1 : 1;
    return a->form - b->form;
}

static void keep_first_word_hits(selector *self)
{
    SORT(self->word_hits, compare_word_hits);
    word_hit *items = self->word_hits.items;
    size_t kept = 0;
    for (size_t i = 0; i < self->word_hits.count; i++) {
        if (kept == 0 || items[i].selected != items[kept - 1].selected)
            items[kept++] = items[i];
    }
    self->word_hits.count = kept;
}

/* A hit starts with its selection, so it compares as one. */
const word_hit *selector_word_hit(const selector *self, selection selected)
{
    return self->word_hits.count ? bsearch(&selected, self->word_hits.items, self->word_hits.count,
                                           sizeof(word_hit), compare_selections)
                                 : NULL;
}

gillnet_status selector_scan(selector *self, gillnet_error *error)
{
    for (size_t i = 0; i < self->segments.held.count; i++) {
        const held_segment *each = &self->segments.held.items[i];
        if (each->bytes)
            *selector_add(self, GROUP_SEGMENT_TO_SERVER + each->about.direction,
                          (span){each->bytes, each->about.size}) = each->about;
    }
    for (int i = 0; i < SCANNER_COUNT; i++) {
        const gillnet_status status = scan_group(self, i, error);
        if (status != GILLNET_OK)
            return status;
    }
    sort_found(self);
    keep_first_word_hits(self);
    selection *items = self->selected.items;
    size_t kept = 0;
    for (size_t i = 0; i < self->selected.count; i++) {
        if (kept == 0 || items[i] != items[kept - 1])
            items[kept++] = items[i];
    }
    self->selected.count = kept;
    return GILLNET_OK;
}

void selector_clear(selector *self)
{
    for (size_t i = 0; i < self->found.count; i++) {
        const uint32_t number = (uint32_t)self->found.items[i];
        if (number < self->index->rule_count)
            self->last_slots[2 * number] = self->last_slots[2 * number + 1] = 0;
    }
    for (row_batch *batch = self->batches; batch < self->batches + SCANNER_COUNT; batch++)
        batch->bytes.size = batch->offsets.count = batch->rows.count = 0;
    self->found.count = self->selected.count = self->word_hits.count = self->bytes = 0;
    shared_segments_clear(&self->segments);
}

void selector_free(selector *self)
{
    for (row_batch *batch = self->batches; batch < self->batches + SCANNER_COUNT; batch++) {
        buffer_free(&batch->bytes);
        free(batch->offsets.items);
        free(batch->rows.items);
    }
    free(self->found.items);
    free(self->selected.items);
    free(self->word_hits.items);
    free(self->slot_ends.items);
    free(self->last_slots);
    shared_segments_free(&self->segments);
}
