#include "ids/protocols/transaction.h"

#include "ids/util/encodings.h"

static bool is_fully_queued(const struct transaction_half *half)
{
    return half->absent || half->queued_progress == PROGRESS_DONE;
}

/* In one pass, since many may lie behind many that stay open. */
static void retire_all(session *self)
{
    transaction **link = &self->first, **end = &self->retired;
    self->last = NULL;
    for (transaction *open; (open = *link);) {
        if (!is_fully_queued(&open->halves[TO_SERVER]) ||
            !is_fully_queued(&open->halves[TO_CLIENT])) {
            self->last = open;
            link = &open->next;
            continue;
        }
        *link = open->next;
        *end = open;
        end = &open->next;
        self->open_transactions--;
        self->field_memory -= field_memory_of(open);
    }
    *end = NULL;
}

transaction *session_take_retired(session *self)
{
    if (!self->retired)
        retire_all(self);
    transaction *taken = self->retired;
    self->retired = taken ? taken->next : NULL;
    return taken;
}

transaction *open_transaction(session *owner)
{
    transaction *opened = allocate_zeroed(sizeof *opened);
    opened->app_proto = owner->app_proto;
    opened->number = owner->transaction_count++;
    *(owner->last ? &owner->last->next : &owner->first) = opened;
    owner->last = opened;
    owner->open_transactions++;
    return opened;
}

field_sink open_message(session *owner, direction dir)
{
    transaction *opened = open_transaction(owner);
    opened->halves[!dir].absent = true;
    return (field_sink){owner, opened, dir, false};
}

/* An inspection that is still queued may count these fields, so they are also made to match no
 * rule. */
static void withdraw_provisional(session *owner, struct transaction_half *half)
{
    for (; half->provisional_count; half->provisional_count--)
        half->fields.items[--half->fields.count] = (field){span_of(""), .id = FIELD_PAYLOAD};
    half->queued = MIN(half->queued, half->fields.count);
    owner->field_memory -= half->provisional_storage.total;
    arena_free(&half->provisional_storage);
}

field_sink start_provisional(field_sink to)
{
    withdraw_provisional(to.owner, &to.transaction->halves[to.direction]);
    to.is_provisional = true;
    return to;
}

void publish_digests(field_sink to, span data)
{
    const struct transaction_half *half = &to.transaction->halves[to.direction];
    for (digest_kind kind = 0; kind < DIGEST_COUNT; kind++) {
        if (!is_wanted(to.owner, FIELD_FILE_MD5 + kind) || half->is_truncated || half->has_gaps)
            continue;
        uint8_t storage[LONGEST_DIGEST];
        buffer text = {0};
        append_hex(&text, compute_digest(storage, data, kind), HEX_PLAIN);
        publish(to, FIELD_FILE_MD5 + kind, buffer_span(&text));
        buffer_free(&text);
    }
}

void publish(field_sink to, field_id id, span value)
{
    struct transaction_half *half = &to.transaction->halves[to.direction];
    if (!is_wanted(to.owner, id) || field_kinds[id].ready[to.direction] == PROGRESS_NONE)
        return;
    if (id == FIELD_FILE_DATA && !to.is_provisional) {
        publish_number(to, FIELD_FILE_SIZE, (uint32_t)value.size);
        publish_digests(to, value);
    }
    if (half->provisional_count && !to.is_provisional)
        withdraw_provisional(to.owner, half);
    if (half->fields.count >= MAX_TRANSACTION_FIELDS) {
        to.owner->shared->counts->of[COUNT_FIELD_LIMIT]++;
        return;
    }
    if ((uintptr_t)value.bytes - (uintptr_t)half->body.bytes >= half->body.size) {
        arena *storage = to.is_provisional ? &half->provisional_storage : &to.transaction->storage;
        to.owner->field_memory -= storage->total;
        value.bytes = arena_copy(storage, value.bytes, value.size);
        to.owner->field_memory += storage->total;
    }
    PUSH(half->fields,
         (field){value, id, .is_truncated = half->is_truncated, .has_gaps = half->has_gaps});
    half->provisional_count += to.is_provisional;
    to.owner->has_updates[to.direction] = true;
}

void publish_number(field_sink to, field_id id, uint32_t value)
{
    publish(to, id, KEY_OF(value));
}

void publish_little_endian(field_sink to, field_id id, span value)
{
    struct transaction_half *half = &to.transaction->halves[to.direction];
    publish(to, id, value);
    if (half->fields.count && half->fields.items[half->fields.count - 1].id == id)
        half->fields.items[half->fields.count - 1].is_little_endian = true;
}

void set_progress(field_sink to, tx_progress progress)
{
    struct transaction_half *half = &to.transaction->halves[to.direction];
    if (progress > half->progress) {
        half->progress = progress;
        to.owner->has_completions |= progress == PROGRESS_DONE;
        to.owner->has_updates[to.direction] = true;
    }
}

bool collect_up_to(session *owner, buffer *body, span data, size_t limit)
{
    const size_t room = limit - body->size;
    owner->parser_memory -= body->capacity;
    append_span(body, span_first(data, room));
    owner->parser_memory += body->capacity;
    owner->shared->counts->of[COUNT_BODY_LIMIT] += data.size > room;
    return data.size <= room;
}

void append_filler(buffer *body, size_t size)
{
    if (size)
        memset(reserve_bytes(body, size), FILLER, size);
    body->size += size;
}

bool collect_gap(session *owner, buffer *body, uint64_t size, size_t limit)
{
    const size_t room = limit - body->size;
    owner->parser_memory -= body->capacity;
    append_filler(body, MIN(size, room));
    owner->parser_memory += body->capacity;
    owner->shared->counts->of[COUNT_BODY_LIMIT] += size > room;
    return size <= room;
}

span keep_body(field_sink to, buffer *body)
{
    buffer *kept = &to.transaction->halves[to.direction].body;
    to.owner->parser_memory -= body->capacity;
    if (body->size) /* it may wait long for its sender's next packet */
        *kept = (buffer){allocated(realloc(body->bytes, body->size)), body->size, body->size};
    else
        free(body->bytes);
    to.owner->field_memory += kept->capacity;
    *body = (buffer){0};
    return buffer_span(kept);
}

bool is_overfull(const session *owner)
{
    const size_t most = MAX(MAX_SESSION_MEMORY, 16 * owner->shared->body_limit);
    const bool is_past = owner->parser_memory + owner->field_memory > most;
    owner->shared->counts->of[COUNT_PARSER_LIMIT] += is_past;
    return is_past;
}

void release_body(session *owner, buffer *body)
{
    owner->parser_memory -= body->capacity;
    buffer_free(body);
}

void transaction_free(transaction *done)
{
    for (size_t i = 0; i < COUNT_OF(done->halves); i++) {
        free(done->halves[i].fields.items);
        buffer_free(&done->halves[i].body);
        arena_free(&done->halves[i].provisional_storage);
        free(done->halves[i].undecided.items);
        free(done->halves[i].fired.items);
    }
    arena_free(&done->storage);
    free(done);
}
