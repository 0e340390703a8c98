/* Keywords that test or change what is known of a flow or a host. */
#include "ids/rules/draft.h"

enum { XBITS_SECONDS = 30, HOSTBITS_SECONDS = 300 };
enum { NAME_KINDS = HOST_BIT - FLOW_BIT + 1 };
enum { IS_SET = CHANGE_TOGGLE + 1, IS_NOT_SET, NO_ALERT };

static const char bit_commands[] = "set|unset|toggle|isset|isnotset|noalert";

static bool parse_flow(draft *self, span value, int detail)
{
    (void)detail;
    enum { ESTABLISHED = 4, NOT_ESTABLISHED, ONLY_STREAM, NO_STREAM, ONLY_FRAGMENT, NO_FRAGMENT };
    rule *result = &self->rule;
    do {
        int word;
        if (!read_word(self, next_argument(&value),
                       "to_server|to_client|from_client|from_server|established|not_established|"
                       "only_stream|no_stream|only_frag|no_frag|stateless",
                       &word))
            return false;
        if (word < ESTABLISHED)
            result->directions &= 1 << word % 2;
        else if (word <= NOT_ESTABLISHED)
            add_test(self, IS_ESTABLISHED, 0, equal_to(word == ESTABLISHED, false));
        else if (word == ONLY_FRAGMENT || word == NO_FRAGMENT)
            add_test(self, IS_FRAGMENT, 0, equal_to(word == ONLY_FRAGMENT, false));
        result->on_stream |= word == ONLY_STREAM;
        result->only_stream |= word == ONLY_STREAM;
        result->on_segments |= word == NO_STREAM;
    } while (value.size);
    return result->directions || reject(self, "it names both directions");
}

static bool parse_stream_size(draft *self, span value, int measured)
{
    int part;
    comparison expected;
    if (!read_word(self, next_argument(&value), "client|server|both|either", &part))
        return false;
    const span relation = next_argument(&value);
    return (value.size ? read_relation(self, relation, value, &expected)
                       : read_comparison(self, relation, &expected)) &&
           add_test(self, measured, part, expected);
}

/* `detail` is the quantity times 8, plus the part, or PART_WHOLE if the value names it. */
static bool parse_flow_count(draft *self, span value, int detail)
{
    int part = detail % 8;
    comparison expected;
    return (part != PART_WHOLE ||
            read_word(self, next_argument(&value), "toserver|toclient|both|either", &part)) &&
           read_comparison(self, value, &expected) && add_test(self, detail / 8, part, expected);
}

static bool parse_application(draft *self, span value, int measured)
{
    const bool negated = take_prefix(&value, "!");
    const span name = next_argument(&value);
    protocol first, last;
    int part = PART_PACKET;
    if (!find_protocols(name, &first, &last))
        return reject(self, "the protocol '%.*s' is not supported", QUOTED(name));
    return (value.size == 0 ||
            read_word(self, span_trim(value), "to_server|to_client|both|either|direction|final",
                      &part)) &&
           add_test(self, measured, part, (comparison){first, last, UINT64_MAX, negated});
}

/* Each kind of variable has names of its own. The table outlasts reloads, so flows may point to
 * its text. */
typedef struct known_name {
    int32_t numbers[NAME_KINDS];
    char text[];
} known_name;

static bool read_name(draft *self, span name, quantity kind, int32_t *out)
{
    if (name.size == 0)
        return reject(self, "it needs a name");
    known_name *known = table_get(&self->set->names, name, sizeof *known + name.size + 1);
    int32_t *number = &known->numbers[kind - FLOW_BIT];
    if (!*number)
        *number = (int32_t)self->set->names.count * NAME_KINDS + (int32_t)(kind - FLOW_BIT);
    if (!*known->text)
        memcpy(known->text, name.bytes, name.size);
    *out = *number;
    return true;
}

static const char *text_of(const draft *self, span name)
{
    return ((const known_name *)table_find(&self->set->names, name))->text;
}

static bool add_bit(draft *self, int command, span name, scope owner, int64_t value)
{
    const quantity kind = owner == BY_FLOW ? FLOW_BIT : HOST_BIT;
    int32_t number = 0;
    if (command == NO_ALERT)
        self->rule.is_silent = true;
    else if (!read_name(self, name, kind, &number))
        return false;
    else if (command >= IS_SET)
        PUSH(self->tests, (test){kind, number, owner, false, equal_to(command == IS_SET, false)});
    else
        PUSH(self->effects, (effect){command, owner, number, false, value, text_of(self, name)});
    return true;
}

static bool parse_flowbits(draft *self, span value, int detail)
{
    (void)detail;
    int command;
    if (!read_word(self, next_argument(&value), bit_commands, &command))
        return false;
    span names = next_argument(&value); /* Snort's group may follow */
    const bool any = memchr(names.bytes, '|', names.size);
    if (any && command != IS_SET && command != IS_NOT_SET)
        return reject(self, "only isset and isnotset take alternatives");
    do {
        if (!add_bit(self, command, span_trim(span_split(&names, any ? '|' : '&')), BY_FLOW, 1))
            return false;
        if (any)
            self->tests.items[self->tests.count - 1].or_next = names.size > 0;
    } while (names.size);
    return true;
}

static bool parse_host_bits(draft *self, span value, int default_seconds)
{
    int command;
    int owner = BY_SOURCE;
    uint32_t seconds = (uint32_t)default_seconds;
    if (!read_word(self, next_argument(&value), bit_commands, &command))
        return false;
    const span name = next_argument(&value);
    while (value.size) {
        span argument = next_argument(&value);
        if (!(take_prefix(&argument, "expire") ? read_count(self, argument, 1, &seconds)
              : take_prefix(&argument, "track")
                  ? read_word(self, argument, "ip_src|ip_dst|ip_pair", &owner)
                  : read_word(self, argument, "src|dst", &owner)))
            return false;
    }
    return add_bit(self, command, name, owner, seconds);
}

static bool parse_flowint(draft *self, span value, int detail)
{
    (void)detail;
    int32_t name = 0;
    const span text = next_argument(&value);
    if (!read_name(self, text, FLOW_INTEGER, &name))
        return false;
    const span operation = next_argument(&value);
    const int presence = find_word(operation, "isset|notset|isnotset");
    const int assignment = find_word(operation, "=|+|-");
    comparison expected;
    uint32_t amount;
    if (presence >= 0)
        return add_test(self, HAS_INTEGER, name, equal_to(presence == 0, false));
    if (assignment < 0)
        return read_relation(self, operation, value, &expected) &&
               add_test(self, FLOW_INTEGER, name, expected);
    if (!read_count(self, span_trim(value), 0, &amount))
        return false;
    PUSH(self->effects, (effect){assignment ? CHANGE_ADD : CHANGE_SET, BY_FLOW, name, true,
                                 assignment == 2 ? -(int64_t)amount : amount, text_of(self, text)});
    return true;
}

static bool parse_rate(draft *self, span value, int kind)
{
    enum { TYPE, TRACK, COUNT, DURATION, MULTIPLIER };
    rate *result = &self->rule.rate;
    int type = kind - RATE_LIMIT;
    int owner = -1;
    const bool admits_all = result->kind == RATE_THRESHOLD && result->count == 1;
    if (result->kind != RATE_NONE && !admits_all)
        return reject(self, "a rule can have one threshold or detection_filter");
    *result = (rate){0};
    uint32_t *const numbers[] = {&result->count, &result->seconds, &result->multiplier};
    bool has_seconds = false;
    for (int word; value.size; has_seconds |= word == DURATION) {
        span argument = next_argument(&value);
        if (!read_word(self, next_word(&argument), "type|track|count|seconds|multiplier", &word) ||
            !(word == TYPE ? read_word(self, argument, "limit|threshold|both|backoff", &type)
              : word == TRACK
                  ? read_word(self, argument, "by_src|by_dst|by_both|by_rule|by_flow", &owner)
                  : read_count(self, argument, word != DURATION, numbers[word - COUNT])))
            return false;
    }
    result->kind = RATE_LIMIT + type;
    result->scope = owner;
    if (type < 0 || owner < 0 || !result->count || (!has_seconds && result->kind != RATE_BACKOFF))
        return reject(self, "it needs %strack, count and seconds", kind ? "" : "type, ");
    return result->kind != RATE_BACKOFF || (owner == BY_FLOW && result->multiplier) ||
           reject(self, "backoff needs by_flow and a multiplier");
}

const keyword state_keywords[] = {
    {"flow", parse_flow, 0, "direction and state"},
    {"stream_size", parse_stream_size, STREAM_SIZE, "how far a TCP stream has come"},
    {"flow.age", parse_flow_count, FLOW_AGE * 8 + PART_EITHER, "a flow's seconds, packets, bytes"},
    {"flow.pkts", parse_flow_count, FLOW_PACKETS * 8 + PART_WHOLE, NULL},
    {"flow.pkts_toserver", parse_flow_count, FLOW_PACKETS * 8 + TO_SERVER, NULL},
    {"flow.pkts_toclient", parse_flow_count, FLOW_PACKETS * 8 + TO_CLIENT, NULL},
    {"flow.bytes", parse_flow_count, FLOW_BYTES * 8 + PART_WHOLE, NULL},
    {"flow.bytes_toserver", parse_flow_count, FLOW_BYTES * 8 + TO_SERVER, NULL},
    {"flow.bytes_toclient", parse_flow_count, FLOW_BYTES * 8 + TO_CLIENT, NULL},
    {"app-layer-protocol", parse_application, APPLICATION, "the protocol that was recognised"},
    {"flowbits", parse_flowbits, 0, "flags and counters kept with a flow"},
    {"flowint", parse_flowint, 0, NULL},
    {"xbits", parse_host_bits, XBITS_SECONDS, "flags kept with a host or a pair"},
    {"hostbits", parse_host_bits, HOSTBITS_SECONDS, NULL},
    {"threshold", parse_rate, RATE_NONE, "how often to alert"},
    {"detection_filter", parse_rate, RATE_FILTER, NULL},
    {0}};
