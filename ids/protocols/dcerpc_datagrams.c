/* DCERPC without a connection. Each datagram names its interface, and fragments come in any order.
 */
#include "ids/protocols/dcerpc.h"
#include "ids/util/pieces.h"

enum { HEADER_SIZE = 80, LAST_FRAGMENT = 2, IS_FRAGMENT = 4, MOST_EXCHANGES = 64 };

/* The activity's UUID, and the number of its call. */
typedef struct call_name {
    uint8_t bytes[20];
} call_name;

typedef struct rpc_exchange {
    call_name name;
    transaction *published;
    struct fragment_set {
        pieces stubs; /* each at its fragment's number, shifted past any size */
        uint32_t count, expected;
        bool has_ended, is_little_endian;
    } halves[2];
} rpc_exchange;

bool starts_rpc_datagram(span data)
{
    const uint8_t *header = data.bytes;
    if (data.size < HEADER_SIZE || header[0] != 4 || header[1] > 10 || (header[3] & 0xfc) ||
        (header[4] & 0xee) || header[5] > 3)
        return false;
    cursor in = {span_after(data, 74), false};
    return take_ordered(&in, 2, header[4] >> 4) <= data.size - HEADER_SIZE;
}

static void end_half(session *owner, rpc_exchange *call, direction dir)
{
    struct fragment_set *half = &call->halves[dir];
    if (half->has_ended)
        return;
    half->has_ended = true;
    const field_sink to = {owner, call->published, dir, false};
    buffer *stub = empty_scratch(owner);
    for (size_t i = 0; i < half->stubs.sorted.count; i++)
        append_span(stub,
                    (span){half->stubs.sorted.items[i].bytes, half->stubs.sorted.items[i].size});
    if (stub->size)
        (half->is_little_endian ? publish_little_endian : publish)(to, FIELD_DCERPC_STUB,
                                                                   buffer_span(stub));
    owner->parser_memory -= half->stubs.memory;
    pieces_free(&half->stubs);
    call->published->halves[dir].absent = half->count == 0;
    set_progress(to, PROGRESS_DONE);
}

static void close_exchange(session *owner, rpc_activities *self, rpc_exchange *call)
{
    end_half(owner, call, TO_SERVER);
    end_half(owner, call, TO_CLIENT);
    const rpc_exchange *end = self->open.items + --self->open.count;
    memmove(call, call + 1, (size_t)(end - call) * sizeof *call);
    owner->parser_memory -= sizeof *call;
}

static rpc_exchange *exchange_for(session *owner, rpc_activities *self, call_name name,
                                  direction dir)
{
    for (size_t i = 0; i < self->open.count; i++) {
        rpc_exchange *each = &self->open.items[i];
        if (memcmp(&each->name, &name, sizeof name) == 0 && !each->halves[dir].has_ended)
            return each;
    }
    if (self->open.count ==
        MOST_EXCHANGES) { /* many calls are never answered, and that is no loss */
        owner->shared->counts->of[COUNT_PARSER_LIMIT] +=
            !self->open.items[0].halves[TO_SERVER].has_ended;
        close_exchange(owner, self, self->open.items);
    }
    PUSH(self->open, (rpc_exchange){name, .published = open_transaction(owner)});
    owner->parser_memory += sizeof(rpc_exchange);
    return &self->open.items[self->open.count - 1];
}

static void add_fragment(session *owner, struct fragment_set *half, uint32_t number, span stub)
{
    const size_t before = half->stubs.sorted.count;
    const bool has_room = half->stubs.memory < owner->shared->body_limit;
    owner->shared->counts->of[COUNT_BODY_LIMIT] += !has_room;
    owner->parser_memory -= half->stubs.memory;
    if (has_room)
        pieces_add(&half->stubs, (uint64_t)number << 16, stub);
    owner->parser_memory += half->stubs.memory;
    half->count += half->stubs.sorted.count > before || stub.size == 0 || !has_room;
}

void rpc_parse_datagram(session *owner, rpc_activities *self, span datagram, direction dir)
{
    const uint8_t *header = datagram.bytes;
    if (!starts_rpc_datagram(datagram)) {
        owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
        return;
    }
    if (header[1] != (dir == TO_SERVER ? RPC_REQUEST : RPC_RESPONSE))
        return;
    const bool is_little = header[4] >> 4;
    call_name name;
    memcpy(name.bytes, header + 40, 16);
    memcpy(name.bytes + 16, header + 64, 4);
    uint8_t syntax[RPC_SYNTAX_SIZE];
    memcpy(syntax, header + 24, 16);
    memcpy(syntax + 16, header + 60, 4);
    const rpc_interface interface = take_interface(&(cursor){.rest = KEY_OF(syntax)}, is_little);
    cursor in = {span_after(datagram, 68), false};
    const uint32_t operation = take_ordered(&in, 2, is_little);
    take_bytes(&in, 4); /* hints */
    const uint32_t size = take_ordered(&in, 2, is_little), number = take_ordered(&in, 2, is_little);

    rpc_exchange *call = exchange_for(owner, self, name, dir);
    struct fragment_set *half = &call->halves[dir];
    if (half->count == 0) {
        const field_sink to = {owner, call->published, dir, false};
        publish_number(to, FIELD_DCERPC_OPERATION, operation);
        publish(to, FIELD_DCERPC_INTERFACE, KEY_OF(interface));
        half->is_little_endian = is_little;
    }
    add_fragment(owner, half, number, span_first(span_after(datagram, HEADER_SIZE), size));
    if (!(header[2] & IS_FRAGMENT) || (header[2] & LAST_FRAGMENT))
        half->expected = header[2] & IS_FRAGMENT ? number + 1 : 1;
    if (!half->expected || half->count < half->expected)
        return;
    if (dir == TO_SERVER)
        end_half(owner, call, dir);
    else
        close_exchange(owner, self, call);
}

void rpc_finish_datagrams(session *owner, rpc_activities *self)
{
    while (self->open.count)
        close_exchange(owner, self, self->open.items);
    free(self->open.items);
}
