#include "ids/pipeline/lines.h"

enum { MOST_TEXT = 2 * 1024 * 1024 }; /* a guess: about twice a shard's part of a batch */

static ssize_t append_text_to(void *text, const char *bytes, size_t size)
{
    append_span(text, (span){(const uint8_t *)bytes, size});
    return (ssize_t)size;
}

static bool is_likely_written(const finding *found)
{
    const rule *matched = found->rule;
    return !found->gave_up && !found->is_passed &&
           !(matched && (matched->touches_hosts || matched->rate.kind != RATE_NONE));
}

void print_ahead(finding_lines *self, const printer *style, const gillnet_dict *words)
{
    if (self->findings.count == 0)
        return;
    printer own = *style;
    own.stream =
        allocated(fopencookie(&self->text, "w", (cookie_io_functions_t){.write = append_text_to}));
    setvbuf(own.stream, NULL, _IONBF, 0);
    for (size_t i = 0; i < self->findings.count && self->text.size < MOST_TEXT; i++) {
        finding *found = &self->findings.items[i];
        if (is_likely_written(found)) {
            print_finding(&own, found, words);
            free(found->members); /* by the thread that allocated them, which takes no lock */
            found->members = NULL;
        }
        PUSH(self->ends, (uint32_t)self->text.size);
    }
    fclose(own.stream);
}

span line_of(const finding_lines *self, size_t index)
{
    if (index >= self->ends.count)
        return (span){0};
    const span up_to_it = span_first(buffer_span(&self->text), self->ends.items[index]);
    return span_after(up_to_it, index ? self->ends.items[index - 1] : 0);
}

void finding_lines_clear(finding_lines *self)
{
    clear_findings(&self->findings);
    self->text.size = self->ends.count = 0;
}

void finding_lines_free(finding_lines *self)
{
    free(self->findings.items);
    free(self->ends.items);
    buffer_free(&self->text);
}
