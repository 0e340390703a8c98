#include "ids/util/pieces.h"

/* A rough charge for a piece's record and malloc()'s header. */
enum { OVERHEAD = 48 };

piece *pieces_add(pieces *set, uint64_t offset, span data)
{
    if (data.size == 0)
        return NULL;
    size_t place = 0;
    for (size_t end = set->sorted.count; place < end;) {
        const size_t middle = (place + end) / 2;
        if (set->sorted.items[middle].offset <= offset)
            place = middle + 1;
        else
            end = middle;
    }
    const piece *before = place ? &set->sorted.items[place - 1] : NULL;
    if (before && before->offset + before->size >= offset + data.size)
        return NULL;

    const piece added = {offset, data.size, allocated(malloc(data.size)), false};
    memcpy(added.bytes, data.bytes, data.size);
    PUSH(set->sorted, added);
    piece *items = set->sorted.items;
    memmove(items + place + 1, items + place, (set->sorted.count - 1 - place) * sizeof *items);
    items[place] = added;
    set->memory += data.size + OVERHEAD;
    return &items[place];
}

bool pieces_cover(const pieces *set, uint64_t size)
{
    uint64_t end = 0;
    for (size_t i = 0; i < set->sorted.count && set->sorted.items[i].offset <= end; i++)
        end = MAX(end, set->sorted.items[i].offset + set->sorted.items[i].size);
    return end >= size;
}

void pieces_drain(pieces *set, buffer *out, uint64_t base)
{
    piece *items = set->sorted.items;
    size_t used = 0;
    for (; used < set->sorted.count && items[used].offset <= base + out->size; used++) {
        const span data = {items[used].bytes, items[used].size};
        append_span(out, span_after(data, base + out->size - items[used].offset));
    }
    pieces_drop_first(set, used);
}

void pieces_drop_first(pieces *set, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        set->memory -= set->sorted.items[i].size + OVERHEAD;
        free(set->sorted.items[i].bytes);
    }
    gn_vector_drop_front(&set->sorted, count);
}

void pieces_free(pieces *set)
{
    for (size_t i = 0; i < set->sorted.count; i++)
        free(set->sorted.items[i].bytes);
    free(set->sorted.items);
    *set = (pieces){0};
}
