#include "ids/pipeline/block.h"

#include "ids/pipeline/budget.h"
#include "lib/base/threads.h"

#include <sys/mman.h>
#include <unistd.h>

/* Guesses. A smaller block does not repay a search of its own. */
enum { FETCHED_AHEAD = 4096, LEAST_SEARCHED = 16 * 1024 };

frame_block *block_create(size_t shard_count)
{
    frame_block *self = allocate_zeroed(sizeof *self);
    self->dealt = allocate_zeroed(shard_count * sizeof *self->dealt);
    self->shard_count = shard_count;
    return self;
}

/* Ports are ignored, so that an FTP transfer reaches the shard that saw it announced. */
static dealt_list *list_for(const frame_block *self, const endpoints *ends)
{
    const address sum = ends->addresses[0] + ends->addresses[1];
    uint64_t mixed = ((uint64_t)sum ^ (uint64_t)(sum >> 64)) * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
    return &self->dealt[(mixed >> 32) * self->shard_count >> 32];
}

static void add_row(frame_block *self, span payload, uint32_t packet_index)
{
    PUSH(self->row_offsets, (uint32_t)(payload.bytes - self->base));
    PUSH(self->row_offsets, (uint32_t)(payload.bytes + payload.size - self->base));
    PUSH(self->row_packets, packet_index);
    self->payload_bytes += payload.size;
}

static void add_frame(frame_block *self, decoder *reader, const frame *captured)
{
    const uint32_t index = (uint32_t)self->notes.count, first = (uint32_t)self->packets.count;
    if (!decode_frame(reader, captured, &self->packets, &self->pool)) {
        self->packets.count = first;
        PUSH(self->with_fragments, (deferred_frame){*captured, index});
    }
    const uint32_t end = (uint32_t)self->packets.count;
    uint32_t memory = 0;
    for (uint32_t i = first; i < end; i++) {
        const packet *each = &self->packets.items[i];
        dealt_list *list = list_for(self, &each->ends);
        PUSH(*list, (dealt_packet){index, i});
        memory += budget_estimate_for(each);
    }
    /* Only a frame's innermost packet has a payload. */
    if (end > first && self->packets.items[end - 1].payload.size)
        add_row(self, self->packets.items[end - 1].payload, end - 1);
    PUSH(self->notes,
         (frame_note){captured->time, memory, (uint32_t)captured->bytes.size, end - first});
    self->counts.of[COUNT_CUT_SHORT] += captured->bytes.size < captured->original_size;
    self->size += captured->bytes.size + sizeof(frame_note) + (end - first) * sizeof(packet);
}

/* A failure leaves the work to ordinary page faults, or to munmap(). */
static void advise(const frame_block *self, file_range range, int advice)
{
    const size_t begin = range.begin - range.begin % (size_t)getpagesize();
    if (range.end > range.begin)
        madvise((char *)self->file.mapping->bytes + begin, range.end - begin, advice);
}

static void add_records(frame_block *self, decoder *reader)
{
    const record_file *file = &self->file;
    const span all = {(const uint8_t *)file->mapping->bytes, file->size};
    const size_t end = self->owned.end;
    size_t at = self->owned.begin, fetched = at;
    if (self->is_guessed)
        at = file->guess(file->layout, all, at, end);
    self->consumed.begin = at;
    self->base = all.bytes + at;
    for (frame next = {0}; at < end;) {
        /* Each record's header gives the next one's place, so without this each would be a cache
         * miss. */
        for (; fetched < MIN(at + FETCHED_AHEAD, end); fetched += CACHE_LINE)
            __builtin_prefetch(all.bytes + fetched, 0, 2);
        const size_t size = file->read(file->layout, span_after(all, at), &next);
        if (size == 0)
            break;
        if (next.bytes.bytes)
            add_frame(self, reader, &next);
        at += size;
    }
    self->consumed.end = at;
}

static void forget_frames(frame_block *self)
{
    self->notes.count = self->packets.count = self->with_fragments.count = 0;
    self->row_offsets.count = self->row_packets.count = 0;
    self->size = self->payload_bytes = self->searched_bytes = self->wordless_bytes = 0;
    for (size_t i = 0; i < self->shard_count; i++)
        self->dealt[i].count = 0;
    arena_free(&self->pool);
    self->counts = (counters){0};
    self->times = (stage_times){0};
    *self->error.message = 0;
}

void block_decode(frame_block *self, bool verify_checksums)
{
    forget_frames(self);
    decoder reader = {.counts = &self->counts, verify_checksums, .defers_fragments = true};
    const double started = gn_seconds();
    if (self->file.mapping) { /* one call costs less than a fault for each page */
        advise(self, self->unused, MADV_DONTNEED);
        advise(self, self->owned, MADV_POPULATE_READ);
    }
    const double mapped = gn_seconds();
    if (self->file.mapping) {
        add_records(self, &reader);
    } else {
        self->base = self->copies.bytes;
        for (size_t i = 0; i < self->frames.count; i++)
            add_frame(self, &reader, &self->frames.items[i]);
    }
    self->times = (stage_times){mapped - started, .decoding = gn_seconds() - mapped};
}

bool block_search(frame_block *self, gillnet_scanner *scanner)
{
    if (self->payload_bytes < LEAST_SEARCHED)
        return true;
    const id_list *offsets = &self->row_offsets;
    const size_t size = offsets->items[offsets->count - 1] - offsets->items[0];
    if (self->payload_bytes < size / 3) /* gathering so few bytes costs less than the headers */
        return true;
    const gillnet_rows rows = {self->base, offsets->items, sizeof(uint32_t), offsets->count - 1};
    uint8_t *hits = memset(reserve_bytes(&self->row_hits, rows.count), 0, rows.count);
    const gillnet_query query = {
        .struct_size = sizeof query, .row_hits = hits, .row_capacity = rows.count};
    const double started = gn_seconds();
    if (gillnet_scan_rows(scanner, &rows, &query, NULL, &self->error) != GILLNET_OK)
        return true;
    self->times.searching = gn_seconds() - started;
    self->searched_bytes = size;
    for (size_t i = 0; i < self->row_packets.count; i++) {
        if (hits[2 * i])
            continue;
        self->packets.items[self->row_packets.items[i]].has_no_word = true;
        self->wordless_bytes += offsets->items[2 * i + 1] - offsets->items[2 * i];
    }
    return self->wordless_bytes >= self->payload_bytes / 2;
}

size_t first_dealt_from(const dealt_list *list, size_t frame_index)
{
    size_t first = 0;
    for (size_t end = list->count; first < end;) {
        const size_t middle = (first + end) / 2;
        if (list->items[middle].frame < frame_index)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static void deal_late(dealt_list *list, dealt_packet added)
{
    const size_t place = first_dealt_from(list, added.frame + 1);
    PUSH(*list, added);
    memmove(list->items + place + 1, list->items + place, (list->count - 1 - place) * sizeof added);
    list->items[place] = added;
}

void block_add_fragments(frame_block *self, decoder *in_order)
{
    for (size_t i = 0; i < self->with_fragments.count; i++) {
        const deferred_frame *next = &self->with_fragments.items[i];
        frame_note *note = &self->notes.items[next->index];
        const size_t first = self->packets.count;
        decode_frame(in_order, &next->captured, &self->packets, &self->pool);
        for (size_t k = first; k < self->packets.count; k++) {
            const packet *each = &self->packets.items[k];
            deal_late(list_for(self, &each->ends), (dealt_packet){next->index, (uint32_t)k});
            note->memory += budget_estimate_for(each);
            note->packets++;
            self->size += sizeof *each;
        }
    }
}

void block_free(frame_block *self)
{
    for (size_t i = 0; i < self->shard_count; i++)
        free(self->dealt[i].items);
    free(self->dealt);
    buffer_free(&self->copies);
    buffer_free(&self->row_hits);
    arena_free(&self->pool);
    free(self->frames.items);
    free(self->notes.items);
    free(self->packets.items);
    free(self->with_fragments.items);
    free(self->row_offsets.items);
    free(self->row_packets.items);
    free(self);
}
