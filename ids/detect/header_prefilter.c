#include "ids/detect/header_prefilter.h"

/* Ports, /24 networks and flowbits index bitmaps modulo their number, which lets a few more
 * rules through. After each KEY_BITMAPS comes one for the rules that accept any key. The sizes
 * are guesses. */
enum { KEY_BITMAPS = 2048, FLOWBIT_BITMAPS = 1021, NETWORK_SHIFT = 8, MOST_SELECTIVE_PORTS = 1024 };

/* What an inspection brings, as bits. */
enum { HAS_PACKET = 1, HAS_PAYLOAD = 2, IS_FIRST = 4, IS_RECOGNIZED = 8, EVENT_BITMAPS = 16 };

enum {
    BY_TRANSPORT = 0,
    BY_DIRECTION = BY_TRANSPORT + TRANSPORT_COUNT,
    BY_PROTOCOL = BY_DIRECTION + 2,
    BY_EVENTS = BY_PROTOCOL + PROTOCOL_COUNT,
    BY_PORT = BY_EVENTS + EVENT_BITMAPS,
    BY_NETWORK = BY_PORT + 2 * (KEY_BITMAPS + 1),
    NEEDS_NO_BIT = BY_NETWORK + 2 * (KEY_BITMAPS + 1),
    BY_BIT,
    BITMAP_COUNT = BY_BIT + FLOWBIT_BITMAPS
};

static transport transport_of(int ip_protocol)
{
    return ip_protocol == IPPROTO_TCP    ? TRANSPORT_TCP
           : ip_protocol == IPPROTO_UDP  ? TRANSPORT_UDP
           : ip_protocol == IPPROTO_ICMP ? TRANSPORT_ICMP
                                         : TRANSPORT_OTHER;
}

/* The value that the rule demands of a quantity, or -1. */
static int64_t demanded(const rule *each, quantity measured)
{
    for (const test *asked = each->tests; asked < each->tests + each->test_count; asked++) {
        const comparison *allowed = &asked->comparison;
        if (asked->quantity == measured && allowed->mask == UINT64_MAX && !allowed->negated &&
            allowed->low == allowed->high && allowed->low <= UINT16_MAX)
            return (int64_t)allowed->low;
    }
    return -1;
}

unsigned transports_of(const rule *each)
{
    const int64_t number = demanded(each, IP_PROTOCOL);
    if (number >= 0 && number != IPPROTO_ICMP && number != IPPROTO_ICMPV6)
        return 1U << transport_of((int)number);
    if (each->ip_protocol != ANY_IP_PROTOCOL)
        return 1U << transport_of(each->ip_protocol);
    if (!each->protocols)
        return (1U << TRANSPORT_COUNT) - 1;
    return 1U << TRANSPORT_TCP | (each->protocols & UDP_PROTOCOLS ? 1U << TRANSPORT_UDP : 0);
}

/* A flowbit that must be set, or NULL. A transaction's rule may wait for one, so it has none. */
static const test *needed_bit(const rule *each)
{
    for (size_t i = 0; each->type != ON_TRANSACTION && i < each->test_count; i++) {
        const test *asked = &each->tests[i];
        if (asked->quantity == FLOW_BIT && !holds(&asked->comparison, false) && !asked->or_next &&
            !(i && asked[-1].or_next))
            return asked;
    }
    return NULL;
}

static bool are_few_and_quiet(const range_set *ports)
{
    address count = 0;
    for (size_t i = 0; i < ports->count; i++)
        count += ports->ranges[i].high - ports->ranges[i].low + 1;
    return count <= MOST_SELECTIVE_PORTS && !set_contains(ports, 80) && !set_contains(ports, 443);
}

bool has_selective_header(const rule *each)
{
    const unsigned web = 1 << PROTOCOL_HTTP | 1 << PROTOCOL_TLS;
    return (each->protocols && !(each->protocols & web)) || needed_bit(each) ||
           are_few_and_quiet(each->ports[0]) || are_few_and_quiet(each->ports[1]);
}

void header_prefilter_add(header_prefilter *self, uint32_t number, unsigned transports)
{
    PUSH(self->members, number);
    PUSH(self->transports, (uint8_t)transports);
}

static void mark(header_prefilter *self, size_t bitmap, size_t member, bool passes)
{
    self->bitmaps[bitmap * self->words + member / 64] |= (uint64_t)passes << member % 64;
}

static void mark_keys(header_prefilter *self, size_t first_bitmap, size_t member,
                      const range_set *set, int shift)
{
    address count = set->is_any ? KEY_BITMAPS : 0;
    for (size_t i = 0; i < set->count && count < KEY_BITMAPS; i++)
        count += (set->ranges[i].high >> shift) - (set->ranges[i].low >> shift) + 1;
    mark(self, first_bitmap + KEY_BITMAPS, member, count >= KEY_BITMAPS);
    for (size_t i = 0; i < set->count && count < KEY_BITMAPS; i++) {
        for (address key = set->ranges[i].low >> shift; key <= set->ranges[i].high >> shift; key++)
            mark(self, first_bitmap + (size_t)key % KEY_BITMAPS, member, true);
    }
}

/* Sets the bits for when the rule's `rule_end` (source or destination) is the packet's `end`. */
static void mark_end(header_prefilter *self, size_t member, const rule *each, size_t rule_end,
                     size_t end)
{
    const size_t offset = end * (KEY_BITMAPS + 1);
    mark_keys(self, BY_PORT + offset, member, each->ports[rule_end], 0);
    mark_keys(self, BY_NETWORK + offset, member, each->addresses[rule_end], NETWORK_SHIFT);
}

static unsigned events_for(const rule *each)
{
    const bool needs_payload = each->has_payload || demanded(each, PAYLOAD_SIZE) > 0;
    return each->type == ON_FIRST_PACKET  ? IS_FIRST
           : each->type == ON_RECOGNITION ? IS_RECOGNIZED
           : needs_payload                ? HAS_PAYLOAD
                                          : HAS_PACKET;
}

static void mark_rule(header_prefilter *self, size_t member, const rule *each)
{
    for (size_t kind = 0; kind < TRANSPORT_COUNT; kind++)
        mark(self, BY_TRANSPORT + kind, member, self->transports.items[member] >> kind & 1);
    for (size_t dir = TO_SERVER; dir <= TO_CLIENT; dir++)
        mark(self, BY_DIRECTION + dir, member, each->directions >> dir & 1);
    /* After a switch of protocol, a transaction may still be of the old one. */
    const bool takes_any = !each->protocols || each->type == ON_TRANSACTION;
    for (size_t app_proto = 0; app_proto < PROTOCOL_COUNT; app_proto++)
        mark(self, BY_PROTOCOL + app_proto, member,
             takes_any || (each->protocols >> app_proto & 1));
    for (unsigned events = 0; events < EVENT_BITMAPS; events++)
        mark(self, BY_EVENTS + events, member, events & events_for(each));
    for (size_t end = 0; end < 2; end++) {
        mark_end(self, member, each, end ^ each->spans_exchange, end);
        if (each->is_symmetric)
            mark_end(self, member, each, !end, end);
    }
    const test *bit = needed_bit(each);
    mark(self, bit ? BY_BIT + bit->which % FLOWBIT_BITMAPS : NEEDS_NO_BIT, member, true);
}

void header_prefilter_build(header_prefilter *self, const rule *rules)
{
    self->words = howmany(self->members.count, 64);
    self->bitmaps = allocate_zeroed(BITMAP_COUNT * self->words * sizeof *self->bitmaps);
    for (size_t member = 0; member < self->members.count; member++)
        mark_rule(self, member, &rules[self->members.items[member]]);
}

static const uint64_t *bitmap_at(const header_prefilter *self, size_t number)
{
    return self->bitmaps + number * self->words;
}

static uint64_t allowed_by_bits(const header_prefilter *self, const flow_vars *vars, size_t word)
{
    uint64_t allowed = bitmap_at(self, NEEDS_NO_BIT)[word];
    for (size_t i = 0; vars && i < vars->variables.count; i++)
        allowed |= bitmap_at(self, BY_BIT + vars->variables.items[i].name % FLOWBIT_BITMAPS)[word];
    return allowed;
}

/* The bitmaps for one inspection. A rule must be in each of `all`, and in one of each pair. */
typedef struct bitmap_query {
    const uint64_t *all[4];
    const uint64_t *pairs[4][2];
} bitmap_query;

static inline void make_query(const header_prefilter *self, const inspection *subject,
                              bitmap_query *made)
{
    const endpoints *ends = &subject->ends;
    const bool has_payload =
        subject->chunk.size || (subject->packet && subject->packet->payload.size);
    const unsigned events = (subject->packet ? HAS_PACKET : 0) | has_payload * HAS_PAYLOAD |
                            subject->is_first * IS_FIRST | subject->is_recognized * IS_RECOGNIZED;
    const transport kind = transport_of(is_icmp(ends) ? IPPROTO_ICMP : ends->protocol);
    made->all[0] = bitmap_at(self, BY_TRANSPORT + kind);
    made->all[1] = bitmap_at(self, BY_DIRECTION + subject->direction);
    made->all[2] = bitmap_at(self, BY_PROTOCOL + subject->flow.app_proto);
    made->all[3] = bitmap_at(self, BY_EVENTS + events);
    const size_t keys[] = {ends->ports[0], ends->ports[1],
                           (size_t)(ends->addresses[0] >> NETWORK_SHIFT),
                           (size_t)(ends->addresses[1] >> NETWORK_SHIFT)};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const size_t first_bitmap = BY_PORT + i * (KEY_BITMAPS + 1);
        made->pairs[i][0] = bitmap_at(self, first_bitmap + keys[i] % KEY_BITMAPS);
        made->pairs[i][1] = bitmap_at(self, first_bitmap + KEY_BITMAPS);
    }
}

static inline uint64_t passing(const bitmap_query *bitmaps, size_t word)
{
    uint64_t left = bitmaps->all[0][word] & bitmaps->all[1][word] & bitmaps->all[2][word] &
                    bitmaps->all[3][word];
    for (size_t i = 0; left && i < COUNT_OF(bitmaps->pairs); i++)
        left &= bitmaps->pairs[i][0][word] | bitmaps->pairs[i][1][word];
    return left;
}

bool header_prefilter_may_select(const header_prefilter *self, const inspection *subject)
{
    bitmap_query bitmaps;
    make_query(self, subject, &bitmaps);
    for (size_t word = 0; word < self->words; word++) {
        if (passing(&bitmaps, word))
            return true;
    }
    return false;
}

void header_prefilter_select(const header_prefilter *self, const inspection *subject,
                             uint32_t first, id_list *out)
{
    bitmap_query bitmaps;
    make_query(self, subject, &bitmaps);
    out->count = 0;
    for (size_t word = 0; word < self->words; word++) {
        uint64_t left = passing(&bitmaps, word);
        if (left)
            left &= allowed_by_bits(self, subject->vars, word);
        for (; left; left &= left - 1) {
            const uint32_t number = self->members.items[word * 64 + (size_t)__builtin_ctzll(left)];
            if (number >= first)
                PUSH(*out, number);
        }
    }
}

void header_prefilter_free(header_prefilter *self)
{
    free(self->members.items);
    free(self->transports.items);
    free(self->bitmaps);
}
