#include "ids/protocols/dcerpc.h"

#include "ids/protocols/parser.h"

enum { FIRST_FRAGMENT = 1, LAST_FRAGMENT = 2 };
enum { MOST_CALLS = 256, MOST_CONTEXTS = 1024 }; /* guesses, far above what clients use */

/* An interface that the client has offered under a number. */
typedef struct rpc_context {
    rpc_interface interface;
    uint32_t call_id; /* of the bind */
    uint16_t id;
    uint8_t place; /* in the bind */
    bool is_accepted;
} rpc_context;

typedef struct rpc_call {
    transaction *published;
    struct rpc_half {
        rpc_message message;
        buffer stub;
        bool has_begun, has_ended, is_cut, is_little_endian;
    } halves[2];
    uint32_t id, operation;
    rpc_interface interface;
    bool has_operation, has_interface;
} rpc_call;

typedef struct pdu {
    cursor body;
    uint32_t call_id;
    uint8_t type, flags;
    bool is_little_endian;
} pdu;

rpc_interface take_interface(cursor *in, bool is_little_endian)
{
    static const uint8_t swapped[] = {3,  2,  1,  0,  5,  4,  7,  6,  8,  9,
                                      10, 11, 12, 13, 14, 15, 17, 16, 19, 18};
    /* The version is one number, with the major part in its low half. */
    static const uint8_t plain[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,
                                    10, 11, 12, 13, 14, 15, 18, 19, 16, 17};
    rpc_interface taken = {0};
    const span bytes = take_bytes(in, RPC_SYNTAX_SIZE);
    for (size_t i = 0; i < bytes.size; i++)
        ((uint8_t *)&taken)[i] = bytes.bytes[is_little_endian ? swapped[i] : plain[i]];
    return taken;
}

static uint32_t take_value(pdu *from, size_t size)
{
    return take_ordered(&from->body, size, from->is_little_endian);
}

/* ---- Contexts ---- */

static void drop_context(rpc_channel *self, size_t index)
{
    rpc_context *items = self->contexts.items;
    memmove(items + index, items + index + 1, (--self->contexts.count - index) * sizeof *items);
}

static void take_offers(field_sink to, rpc_channel *self, pdu *bind)
{
    take_bytes(&bind->body, 8); /* sizes of fragments, and a group */
    const uint32_t count = take_value(bind, 1);
    take_bytes(&bind->body, 3);
    for (uint32_t i = 0; i < count; i++) {
        rpc_context offer = {
            .call_id = bind->call_id, .id = (uint16_t)take_value(bind, 2), .place = (uint8_t)i};
        const uint32_t syntaxes = take_value(bind, 1);
        take_bytes(&bind->body, 1);
        offer.interface = take_interface(&bind->body, bind->is_little_endian);
        offer.interface.is_from_later_fragment = !(bind->flags & FIRST_FRAGMENT) && !self->describe;
        if (bind->body.failed)
            return;
        take_bytes(&bind->body, (size_t)syntaxes * RPC_SYNTAX_SIZE);
        if (self->contexts.count == MOST_CONTEXTS) {
            to.owner->shared->counts->of[COUNT_PARSER_LIMIT]++;
            drop_context(self, 0);
        }
        PUSH(self->contexts, offer);
        publish(to, FIELD_DCERPC_OFFER, KEY_OF(offer.interface));
    }
}

static void take_results(field_sink to, rpc_channel *self, pdu *answer)
{
    bool is_accepted[UINT8_MAX + 1] = {false};
    if (answer->type != RPC_BIND_NAK) {
        take_bytes(&answer->body, 8);
        const uint32_t address_size = take_value(answer, 2);
        take_bytes(&answer->body, roundup(2 + address_size, 4) - 2);
        const uint32_t count = take_value(answer, 1);
        take_bytes(&answer->body, 3);
        for (uint32_t i = 0; i < count && !answer->body.failed; i++) {
            const uint32_t result = take_value(answer, 2), reason = take_value(answer, 2);
            is_accepted[i] = result == 0 && !answer->body.failed;
            take_bytes(&answer->body, RPC_SYNTAX_SIZE);
            publish_number(to, FIELD_DCERPC_RESULT, result << 16 | reason);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < self->contexts.count; i++) {
        rpc_context each = self->contexts.items[i];
        const bool is_answered = !each.is_accepted && each.call_id == answer->call_id;
        each.is_accepted |= is_answered && is_accepted[each.place];
        if (each.is_accepted || !is_answered)
            self->contexts.items[kept++] = each;
    }
    self->contexts.count = kept;
}

/* The newest that was accepted. Failing that, one whose answer was not seen. */
static const rpc_context *find_context(const rpc_channel *self, uint32_t id)
{
    const rpc_context *found = NULL;
    for (size_t i = 0; i < self->contexts.count; i++) {
        const rpc_context *each = &self->contexts.items[i];
        if (each->id == id && (!found || each->is_accepted || !found->is_accepted))
            found = each;
    }
    return found;
}

/* ---- Calls ---- */

static void end_half(session *owner, rpc_call *call, direction dir)
{
    struct rpc_half *half = &call->halves[dir];
    if (half->has_ended)
        return;
    half->has_ended = true;
    const field_sink to = {owner, call->published, dir, false};
    const span stub = keep_body(to, &half->stub);
    if (stub.size)
        (half->is_little_endian ? publish_little_endian : publish)(to, FIELD_DCERPC_STUB, stub);
    if (half->has_begun)
        publish(to, FIELD_DCERPC_MESSAGE, KEY_OF(half->message));
    call->published->halves[dir].absent = !half->has_begun;
    set_progress(to, PROGRESS_DONE);
}

static void close_call(session *owner, rpc_channel *self, rpc_call *call)
{
    end_half(owner, call, TO_SERVER);
    end_half(owner, call, TO_CLIENT);
    const rpc_call *end = self->calls.items + --self->calls.count;
    memmove(call, call + 1, (size_t)(end - call) * sizeof *call);
}

/* Some clients give every call the same number, so an answer is for the oldest. */
static rpc_call *call_for(session *owner, rpc_channel *self, direction dir, const pdu *next)
{
    for (size_t i = 0; i < self->calls.count; i++) {
        rpc_call *each = &self->calls.items[i];
        const struct rpc_half *half = &each->halves[dir];
        if (each->id != next->call_id || half->has_ended)
            continue;
        if (!half->has_begun ||
            (half->message.type == next->type && !(next->flags & FIRST_FRAGMENT)) ||
            dir == TO_CLIENT)
            return each;
        end_half(owner, each, dir);
    }
    if (self->calls.count == MOST_CALLS) {
        owner->shared->counts->of[COUNT_PARSER_LIMIT] += !self->has_gap;
        close_call(owner, self, self->calls.items);
    }
    PUSH(self->calls, (rpc_call){open_transaction(owner), .id = next->call_id});
    return &self->calls.items[self->calls.count - 1];
}

static void begin_half(field_sink to, const rpc_channel *self, rpc_call *call, pdu first)
{
    call->halves[to.direction] = (struct rpc_half){{first.type, .call_id = first.call_id},
                                                   .has_begun = true,
                                                   .is_little_endian = first.is_little_endian};
    if (first.type == RPC_REQUEST) {
        take_bytes(&first.body, 4); /* a hint at the size */
        const rpc_context *context = find_context(self, take_value(&first, 2));
        call->operation = take_value(&first, 2);
        call->has_operation = !first.body.failed;
        call->has_interface = context;
        if (context)
            call->interface = context->interface;
    }
    if (call->has_operation)
        publish_number(to, FIELD_DCERPC_OPERATION, call->operation);
    if (call->has_interface)
        publish(to, FIELD_DCERPC_INTERFACE, KEY_OF(call->interface));
    if (self->describe)
        self->describe(to);
}

/* Rules count on where Suricata's stub data starts: at a request's object, and outside SMB at a
 * response's first byte after the common header. It takes in a fragment's signature too. */
static void take_stub(session *owner, const rpc_channel *self, struct rpc_half *half,
                      const pdu *fragment)
{
    const bool is_bare_response = fragment->type == RPC_RESPONSE && !self->describe;
    const span stub = span_after(fragment->body.rest, is_bare_response ? 0 : 8);
    half->message.fragments++;
    half->message.stub_size += (uint32_t)stub.size;
    if (is_wanted(owner, FIELD_DCERPC_STUB) && !half->is_cut)
        half->is_cut = is_overfull(owner) || !collect_body(owner, &half->stub, stub);
}

static void take_pdu(session *owner, rpc_channel *self, direction dir, pdu next)
{
    const bool is_offer = next.type == RPC_BIND || next.type == RPC_ALTER_CONTEXT;
    const bool is_result = next.type == RPC_BIND_ACK || next.type == RPC_BIND_NAK ||
                           next.type == RPC_ALTER_CONTEXT_RESPONSE;
    const bool asks = is_offer || next.type == RPC_REQUEST;
    const bool answers = is_result || next.type == RPC_RESPONSE || next.type == RPC_FAULT;
    owner->message_ended[dir] |= !self->describe;
    if (!(dir == TO_SERVER ? asks : answers))
        return;
    rpc_call *call = call_for(owner, self, dir, &next);
    struct rpc_half *half = &call->halves[dir];
    const field_sink to = {owner, call->published, dir, false};
    if (!half->has_begun)
        begin_half(to, self, call, next);
    if (is_offer)
        take_offers(to, self, &next);
    else if (is_result)
        take_results(to, self, &next);
    else if (next.type != RPC_FAULT)
        take_stub(owner, self, half, &next);
    if (!(next.flags & LAST_FRAGMENT) && next.type <= RPC_RESPONSE)
        return;
    if (dir == TO_SERVER)
        end_half(owner, call, dir);
    else
        close_call(owner, self, call);
}

bool starts_rpc_pdu(span data)
{
    const uint8_t *header = data.bytes;
    if (data.size < RPC_HEADER_SIZE || header[0] != 5 || header[1] > 1 ||
        header[2] > RPC_LAST_TYPE || (header[4] & 0xee) || header[5] > 3)
        return false;
    cursor in = {span_after(data, 8), false};
    const uint32_t size = take_ordered(&in, 2, header[4] >> 4);
    return size >= RPC_HEADER_SIZE + take_ordered(&in, 2, header[4] >> 4);
}

static void count_memory(session *owner, rpc_channel *self)
{
    owner->parser_memory -= self->memory;
    self->memory =
        self->contexts.capacity * sizeof(rpc_context) + self->calls.capacity * sizeof(rpc_call);
    owner->parser_memory += self->memory;
}

size_t rpc_parse(session *owner, rpc_channel *self, direction dir, span data)
{
    span rest = data;
    while (rest.size >= RPC_HEADER_SIZE) {
        /* Out of step, the bytes that others may fill with anything must be as Windows has them. */
        if (!starts_rpc_pdu(rest) ||
            (self->is_lost[dir] && (rest.bytes[1] || load32(rest.bytes + 4) != 0x10000000))) {
            self->is_lost[dir] = true;
            rest = span_after(rest, 1);
            continue;
        }
        pdu next = {{span_after(rest, 8), false},
                    .type = rest.bytes[2],
                    .flags = rest.bytes[3],
                    .is_little_endian = rest.bytes[4] >> 4};
        const uint32_t size = take_value(&next, 2);
        take_bytes(&next.body, 2);
        next.call_id = take_value(&next, 4);
        if (size > rest.size)
            break;
        next.body.rest = span_first(next.body.rest, size - RPC_HEADER_SIZE);
        rest = span_after(rest, size);
        self->is_lost[dir] = false;
        take_pdu(owner, self, dir, next);
    }
    count_memory(owner, self);
    return data.size - rest.size;
}

void rpc_skip(session *owner, rpc_channel *self, direction dir)
{
    self->has_gap = self->is_lost[dir] = true;
    for (size_t i = 0; i < self->calls.count; i++) {
        buffer *stub = &self->calls.items[i].halves[dir].stub;
        if (stub->size)
            collect_gap(owner, stub, 1, owner->shared->body_limit);
    }
}

void rpc_finish(session *owner, rpc_channel *self)
{
    while (self->calls.count)
        close_call(owner, self, self->calls.items);
    free(self->calls.items);
    free(self->contexts.items);
    owner->parser_memory -= self->memory;
    *self = (rpc_channel){0};
}

/* ---- On a connection of its own ---- */

typedef struct dcerpc_state {
    rpc_channel channel;
    rpc_activities activities;
} dcerpc_state;

static size_t parse_dcerpc(session *owner, direction dir, span data)
{
    dcerpc_state *state = owner->state;
    if (owner->ends.protocol != IPPROTO_UDP)
        return rpc_parse(owner, &state->channel, dir, data);
    rpc_parse_datagram(owner, &state->activities, data, dir);
    return data.size;
}

static bool skip_dcerpc(session *owner, direction dir, uint64_t size)
{
    (void)size;
    rpc_skip(owner, &((dcerpc_state *)owner->state)->channel, dir);
    return true;
}

static void finish_dcerpc(session *owner)
{
    dcerpc_state *state = owner->state;
    rpc_finish(owner, &state->channel);
    rpc_finish_datagrams(owner, &state->activities);
}

const parser dcerpc_parser = {sizeof(dcerpc_state), parse_dcerpc, skip_dcerpc,
                              .finish = finish_dcerpc};
