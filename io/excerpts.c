#include "io/excerpts.h"

#include "lib/base/portable.h"
#include "lib/unicode/text.h"

enum {
    LONGEST_EXCERPT = 4096,
    /* So much on each side of a match's start shows whether its line is longer than that. */
    REACH = LONGEST_EXCERPT + GN_LONGEST_CHARACTER,
    /* Old text is dropped once there is this much, so that moving the rest costs little. */
    SLACK = 4 * REACH
};

typedef struct span {
    size_t start, end;
} span;

static uint64_t recent_offset(const excerpts *self)
{
    return self->seen - self->recent.count;
}

/* The match's line, as far as REACH from its start. False if more of it is still to come. */
static bool find_line(const excerpts *self, uint64_t start, span *line)
{
    const char *text = self->recent.items;
    const size_t at = start - recent_offset(self);
    const size_t back = GN_MIN(at, (size_t)REACH);
    const size_t ahead = GN_MIN(self->recent.count - at, (size_t)REACH);
    *line = (span){at - back, at + ahead};
    if (self->record_size) {
        const uint64_t before = start % self->record_size, after = self->record_size - before;
        *line = (span){at - GN_MIN(back, before), at + GN_MIN(ahead, after)};
        return ahead == REACH || after <= ahead;
    }
    const char *last = memrchr(text + line->start, '\n', back),
               *end = memchr(text + at, '\n', ahead);
    line->start = last ? (size_t)(last + 1 - text) : line->start;
    if (end)
        line->end = (size_t)(end - text) - (end > text + line->start && end[-1] == '\r');
    return end || ahead == REACH;
}

static span cut_round(const excerpts *self, span line, const gillnet_match *match)
{
    if (line.end - line.start <= LONGEST_EXCERPT)
        return line;
    const unsigned char *text = (const unsigned char *)self->recent.items;
    const size_t at = match->start - recent_offset(self);
    const size_t before = (LONGEST_EXCERPT - GN_MIN(match->length, LONGEST_EXCERPT)) / 2;
    span cut = {GN_MIN(at - GN_MIN(before, at - line.start), line.end - LONGEST_EXCERPT), 0};
    cut.end = cut.start + LONGEST_EXCERPT;
    for (int i = 1; i < GN_LONGEST_CHARACTER; i++) {
        cut.start += cut.start > line.start && gn_is_continuation(text[cut.start]);
        cut.end -= cut.end < line.end && gn_is_continuation(text[cut.end]);
    }
    return cut;
}

static void pass_ready(excerpts *self, bool is_last)
{
    size_t done = 0;
    for (span line; done < self->waiting.count; done++) {
        const waiting_match *next = &self->waiting.items[done];
        if (!find_line(self, next->match.start, &line) && !is_last)
            break;
        const span cut = cut_round(self, line, &next->match);
        const char *field = self->copies.items + next->copy_start;
        self->take(self->context,
                   &(scan_match){next->match, next->form,
                                 .text = {field + next->field_length, next->text_length},
                                 .field = {field, next->field_length},
                                 .line = {self->recent.items + cut.start, cut.end - cut.start}});
    }
    gn_vector_drop_front(&self->waiting, done);
    const size_t unused =
        self->waiting.count ? self->waiting.items->copy_start : self->copies.count;
    if (unused * 2 < self->copies.count || !unused)
        return;
    gn_vector_drop_front(&self->copies, unused);
    for (size_t i = 0; i < self->waiting.count; i++)
        self->waiting.items[i].copy_start -= unused;
}

bool excerpts_add_text(excerpts *self, const void *text, uint64_t offset, uint64_t end)
{
    gn_byte_vector *recent = &self->recent;
    if (self->seen < offset) {
        recent->count = 0;
        self->seen = offset;
    }
    while (self->seen < end) {
        if (!self->waiting.count && end - self->seen > REACH) {
            recent->count = 0;
            self->seen = end - REACH;
        }
        const uint64_t needed = self->waiting.count ? self->waiting.items->match.start : self->seen;
        if (needed - recent_offset(self) > REACH + SLACK)
            gn_vector_drop_front(recent, needed - recent_offset(self) - REACH);
        const size_t size = GN_MIN(end - self->seen, (uint64_t)REACH);
        if (!gn_vector_append(recent, (const char *)text + (self->seen - offset), size))
            return false;
        self->seen += size;
        pass_ready(self, false);
    }
    return true;
}

bool excerpts_add_match(excerpts *self, const void *text, uint64_t offset, const scan_match *found)
{
    const gillnet_bytes field = found->field, hit = found->text;
    return excerpts_add_text(self, text, offset, found->match.start) &&
           gn_vector_reserve(&self->recent, 0) &&
           gn_vector_append(&self->copies, field.bytes, field.length) &&
           gn_vector_append(&self->copies, hit.bytes, hit.length) &&
           gn_vector_push(&self->waiting,
                          (waiting_match){found->match, found->form,
                                          self->copies.count - field.length - hit.length,
                                          field.length, hit.length});
}

void excerpts_finish(excerpts *self)
{
    pass_ready(self, true);
    gn_vector_free(&self->recent);
    gn_vector_free(&self->waiting);
    gn_vector_free(&self->copies);
}
