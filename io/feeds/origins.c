#include "io/feeds/origins.h"

#include "lib/base/status.h"
#include "lib/unicode/text.h"

#include <string.h>

enum { LONGEST_QUOTE = 200 };

gillnet_status origins_add(origins *self, gillnet_bytes entry, const char *name,
                           gillnet_error *error)
{
    gn_byte_vector *texts = &self->texts;
    name = name ? name : "";
    bool has_memory = true;
    if (!self->items.count || strcmp(texts->items + self->last_name, name) != 0) {
        self->last_name = texts->count;
        has_memory = gn_vector_append(texts, name, strlen(name) + 1);
    }
    const origin added = {texts->count, entry.length, self->last_name, 0};
    return has_memory && gn_vector_append(texts, entry.bytes, entry.length) &&
                   gn_vector_push(&self->items, added)
               ? GILLNET_OK
               : gn_fail_memory(error, "the expressions");
}

void origins_set_line(origins *self, size_t line)
{
    origin *last = self->items.count ? &self->items.items[self->items.count - 1] : NULL;
    if (last && !last->line && self->texts.items[last->name])
        last->line = line;
}

/* Ids follow first appearances, so whatever is not the next id's pattern is a repeat. */
void origins_settle(origins *self, const gillnet_list_contents *contents)
{
    size_t id = 0;
    for (size_t i = 0; i < self->items.count && id < contents->count; i++) {
        const origin each = self->items.items[i];
        const gillnet_bytes next = contents->patterns[id];
        if (each.length == next.length &&
            memcmp(self->texts.items + each.text, next.bytes, next.length) == 0)
            self->items.items[id++] = each;
    }
    self->items.count = id;
}

void describe_refusal(const origins *self, size_t id, size_t column, const char *reason,
                      gillnet_error *message)
{
    const origin *where = &self->items.items[id];
    const char *text = self->texts.items + where->text;
    /* Editors count characters. */
    size_t characters = column;
    for (size_t at = 0; at + 1 < column && at < where->length; at++)
        characters -= gn_is_continuation((unsigned char)text[at]);
    if (gn_utf8_prefix(text, where->length) < where->length)
        characters = column;
    if (where->line)
        gn_write_error(message, "%.600s:%zu:%zu: %s", self->texts.items + where->name, where->line,
                       characters, reason);
    else
        gn_write_error(message, "expression '%.*s', column %zu: %s",
                       (int)gn_whole_characters(text, where->length, LONGEST_QUOTE), text,
                       characters, reason);
}

void origins_free(origins *self)
{
    gn_vector_free(&self->items);
    gn_vector_free(&self->texts);
}
