#include "io/records/delivery.h"

#include "lib/base/bytes.h"
#include "lib/base/status.h"

gillnet_query query_for_values(const record_query *query)
{
    const bool takes_any = query->selection == GILLNET_MATCH_PER_LINE && !query->on_match;
    return (gillnet_query){.struct_size = sizeof(gillnet_query),
                           .selection = query->selection,
                           .flags = query->flags | (takes_any ? GILLNET_ANY_IN_LINE : 0)};
}

void start_delivery(record_delivery *self, const record_batch *batch)
{
    self->batch = batch;
    self->text = batch->text;
    self->records_done = self->values_measured = self->values_named = 0;
    self->value = SIZE_MAX;
    self->outcome->paths_seen |= batch->paths_seen;
    self->outcome->has_records |= batch->has_records;
}

static bool deliver_text(const record_delivery *self)
{
    return !self->query->on_text || self->query->on_text(self->query->context, &self->text);
}

/* ---- Records ---- */

static bool stop_at(record_delivery *self, const record *bad)
{
    self->text.size = (size_t)(bad->end - self->text.offset);
    self->text.open_from = bad->start;
    if (deliver_text(self))
        self->partial = *bad;
    return false;
}

/* An empty row has no line, so the library never gives a match for it. */
static void note_empty_values(record_delivery *self)
{
    const record_batch *batch = self->batch;
    if (!self->query->selects_empty_values || batch->piece != WHOLE_VALUES)
        return;
    for (; self->values_measured < batch->values.count; self->values_measured++) {
        const field_value *value = &batch->values.items[self->values_measured];
        if (value->record > self->records_done)
            break;
        self->has_match |= !value->length;
    }
}

static bool deliver_records(record_delivery *self, size_t end)
{
    const record_query *query = self->query;
    while (self->records_done < end) {
        note_empty_values(self);
        record found = self->batch->records.items[self->records_done++];
        found.line += self->lines_before + 1;
        const bool has_match = self->has_match;
        self->has_match = false;
        if (found.is_partial && query->stops_at_partial)
            return stop_at(self, &found);
        if (found.may_be_header && !has_match)
            continue;
        if (found.problem
                ? query->on_bad_record && !query->on_bad_record(query->context, &self->text, &found)
                : query->on_record &&
                      !query->on_record(query->context, &self->text, &found, has_match))
            return false;
    }
    return true;
}

bool finish_delivery(record_delivery *self)
{
    if (!deliver_records(self, self->batch->records.count))
        return false;
    note_empty_values(self);
    self->lines_before += self->batch->line_count;
    return deliver_text(self);
}

/* ---- Matches ---- */

/* Builds a value's name on the last one built, or on a later one that shares nothing. */
static gillnet_bytes name_of(record_delivery *self, size_t index)
{
    const field_value *values = self->batch->values.items;
    size_t next = index;
    while (next > self->values_named && values[next].name_shared)
        next--;
    for (next = GN_MAX(next, self->values_named); next <= index; next++) {
        const field_value *value = &values[next];
        memcpy(self->name + value->name_shared, self->batch->names.items + value->name_start,
               value->name_length);
        self->name_length = (size_t)value->name_shared + value->name_length;
    }
    self->values_named = index + 1;
    return (gillnet_bytes){self->name, self->name_length};
}

static void move_to(const field_value *value, bool has_escapes, value_cursor *cursor,
                    uint64_t target, bool rounds_up)
{
    if (has_escapes)
        move_cursor(value->syntax, cursor, target, rounds_up);
    else
        *cursor = (value_cursor){cursor->raw + (target - cursor->decoded), target};
}

/* `text` is as it is written, and is left decoded. */
static bool decode_match(record_delivery *self, value_syntax syntax, gillnet_bytes *text)
{
    self->is_out_of_memory = !gn_vector_reserve(&self->decoded, text->length);
    if (self->is_out_of_memory)
        return false;
    char *start = self->decoded.items;
    *text = (gillnet_bytes){
        start, (size_t)(decode_value(syntax, text->bytes, text->length, start) - start)};
    return true;
}

static bool deliver_match(record_delivery *self, const gillnet_match *match, uint8_t form)
{
    const record_query *query = self->query;
    const field_value *value = &self->batch->values.items[match->row];
    if (!deliver_records(self, value->record))
        return false;
    if (self->has_match && query->selection == GILLNET_MATCH_PER_LINE)
        return true;
    self->has_match = true;
    self->outcome->total++;
    if (!query->on_match)
        return true;

    if (self->value != match->row) {
        self->value = match->row;
        self->cursor = (value_cursor){self->text.bytes + value->start, 0};
        self->cursor_line = self->lines_before + value->line + 1;
    }
    const bool has_escapes = value->has_escapes || self->stream;
    const char *passed = self->cursor.raw;
    move_to(value, has_escapes, &self->cursor, match->start, false);
    if (value->syntax == QUOTED_CELL)
        self->cursor_line += gn_count_byte(passed, (size_t)(self->cursor.raw - passed), '\n');
    value_cursor end = self->cursor;
    move_to(value, has_escapes, &end, match->start + match->length, true);

    gillnet_bytes text = {self->cursor.raw,
                          query->decodes_matches ? (size_t)(end.raw - self->cursor.raw) : 0};
    if (text.length && has_escapes && !decode_match(self, value->syntax, &text))
        return false;

    const uint64_t offset = self->text.offset;
    const field_match found = {{offset + (uint64_t)(self->cursor.raw - self->text.bytes), 0,
                                self->cursor_line, (uint32_t)(end.raw - self->cursor.raw),
                                match->pattern},
                               form,
                               text,
                               query->names_fields ? name_of(self, match->row) : (gillnet_bytes){0},
                               value->syntax,
                               offset + value->start,
                               offset + value->start + value->length};
    return query->on_match(query->context, &self->text, &found);
}

bool deliver_matches(void *self, const gillnet_results *results)
{
    for (size_t i = 0; i < results->count; i++)
        if (!deliver_match(self, &results->matches[i], results->forms ? results->forms[i] : 0))
            return false;
    return true;
}

/* ---- Strings in pieces ---- */

static bool deliver_streamed(void *context, const gillnet_results *results)
{
    record_delivery *self = context;
    if (!deliver_matches(self, results))
        return false;
    move_cursor(JSON_STRING_VALUE, &self->cursor, results->offset + results->size, false);
    return true;
}

gillnet_status deliver_piece(record_delivery *self, const record_batch *batch,
                             gillnet_bytes decoded, gillnet_scanner *scanner)
{
    if (!self->stream) {
        gillnet_query query = query_for_values(self->query);
        gillnet_dict_info info = {.struct_size = sizeof info};
        gillnet_dict_describe(self->dict, &info);
        /* To an expression the string is one unit, whatever line ends it holds. */
        query.record_size = info.has_expressions ? INT64_MAX : 0;
        query.on_results = deliver_streamed;
        query.context = self;
        const gillnet_status status =
            gillnet_stream_create(self->dict, &query, &self->stream, self->error);
        if (status != GILLNET_OK)
            return status;
        self->cursor.decoded = self->held.count = 0;
    }
    start_delivery(self, batch);
    self->text.offset -= self->held.count;
    if (!gn_vector_append(&self->held, batch->text.bytes, batch->text.size + TEXT_PADDING))
        return gn_fail_memory(self->error, "a long string");
    self->text.size = self->held.count -= TEXT_PADDING;
    self->text.bytes = self->cursor.raw = self->held.items;
    self->value = 0;
    self->cursor_line = self->lines_before + 1;

    gillnet_status status =
        gillnet_stream_feed(self->stream, scanner, decoded.bytes, decoded.length, self->error);
    if (status == GILLNET_OK && batch->piece == LAST_PIECE) {
        status = gillnet_stream_finish(self->stream, scanner, NULL, self->error);
        gillnet_stream_free(self->stream);
        self->stream = NULL;
    } else if (status == GILLNET_OK) {
        status = gillnet_stream_flush(self->stream, scanner, self->error);
        self->text.size = (size_t)(self->cursor.raw - self->text.bytes);
    }
    if (status == GILLNET_OK && !finish_delivery(self))
        status = GILLNET_STOPPED;
    gn_vector_drop_front(&self->held, self->text.size);
    return status;
}

void delivery_free(record_delivery *self)
{
    gillnet_stream_free(self->stream);
    gn_vector_free(&self->held);
    gn_vector_free(&self->decoded);
}
