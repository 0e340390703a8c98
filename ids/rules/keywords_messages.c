/* Keywords on the messages of HTTP/2, WebSocket, SMB, DCERPC and Kerberos, and on parsers'
 * anomalies. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/dcerpc.h"
#include "ids/protocols/kerberos.h"
#include "ids/rules/draft.h"

/* Each word stands for its place. A dash fills a place that has no word. */
static const char *words_for(field_id id)
{
    return id == FIELD_HTTP2_FRAME_TYPE ? "data|headers|priority|rststream|settings|pushpromise|"
                                          "ping|goaway|windowupdate|continuation"
           : id == FIELD_HTTP2_ERROR_CODE
               ? "no_error|protocol_error|internal_error|flow_control_error|settings_timeout|"
                 "stream_closed|frame_size_error|refused_stream|cancel|compression_error|"
                 "connect_error|enhance_your_calm|inadequate_security|http_1_1_required"
               : "continuation|text|binary|-|-|-|-|-|close|ping|pong";
}

static bool parse_word_or_number(draft *self, span value, int id)
{
    span word = unquote(value);
    const bool negated = take_prefix(&word, "!");
    const int number = span_starts(word, "-") ? -1 : find_word(word, words_for(id));
    return number < 0 ? parse_field_number(self, value, id)
                      : require_number(self, id, equal_to((uint64_t)number, negated));
}

static bool parse_websocket_flags(draft *self, span value, int id)
{
    enum { FINAL = 0x80 };
    comparison expected = {0};
    for (span rest = value; rest.size;) {
        span name = next_argument(&rest);
        const bool is_clear = take_prefix(&name, "!");
        const int place = find_word(name, "fin|comp");
        if (place < 0)
            return parse_field_number(self, value, id);
        expected.mask |= FINAL >> place;
        expected.high = expected.low |= is_clear ? 0 : FINAL >> place;
    }
    return (value.size || reject(self, "it needs a value")) && require_number(self, id, expected);
}

/* ---- Sets of numbers ---- */

typedef GN_VECTOR(comparison) interval_list;

static int compare_intervals(const void *left, const void *right)
{
    const uint64_t a = ((const comparison *)left)->low, b = ((const comparison *)right)->low;
    return (a > b) - (a < b);
}

/* A clause's steps must all hold, so a number is in the set if it is in none of the set's gaps. */
static bool require_member(draft *self, field_id id, interval_list *set)
{
    SORT(*set, compare_intervals);
    PUSH(*set, equal_to(UINT64_MAX, false));
    PUSH(self->clauses, (draft_clause){.field = id});
    uint64_t next = 0;
    for (const comparison *each = set->items; each < set->items + set->count; each++) {
        const step outside_gap = {STEP_NUMBER,
                                  .comparison = {next, each->low - 1, UINT64_MAX, true}};
        if (each->low > next && !add_step(self, self->clauses.count - 1, outside_gap))
            return false;
        next = MAX(next, each->high + 1);
    }
    return true;
}

static bool parse_operations(draft *self, span value, int id)
{
    value = span_trim(unquote(value));
    if (value.size == 0 || strchr("<>=!", value.bytes[0]))
        return parse_field_number(self, value, id);
    interval_list set = {0};
    bool ok = true;
    while (ok && value.size) {
        span last = next_argument(&value);
        const span first = span_trim(span_split(&last, '-'));
        int64_t low = 0, high = 0;
        ok = read_integer(self, first, 0, UINT16_MAX, &low) &&
             read_integer(self, last.size ? span_trim(last) : first, low, UINT16_MAX, &high);
        PUSH(set, (comparison){(uint64_t)low, .high = (uint64_t)high});
    }
    ok = ok && require_member(self, id, &set);
    free(set.items);
    return ok;
}

static bool read_encryption(draft *self, span name, uint64_t *out)
{
    const encryption_type *known = encryption_types;
    while (known->name && !span_is_like(name, known->name))
        known++;
    int64_t number = known->number;
    const bool ok = known->name || read_integer(self, name, INT32_MIN, INT32_MAX, &number);
    *out = (uint32_t)number;
    return ok;
}

static bool parse_encryptions(draft *self, span value, int id)
{
    value = span_trim(unquote(value));
    interval_list set = {0};
    bool ok = value.size || reject(self, "it needs a value");
    const int word = find_word(value, "weak|!weak");
    for (const encryption_type *known = encryption_types; word >= 0 && known->name; known++) {
        if (known->is_strong)
            PUSH(set, equal_to(known->number, true));
    }
    for (span names = {0}; ok && word < 0 && (names.size || value.size);) {
        names = names.size ? names : next_argument(&value);
        uint64_t number = 0;
        ok = read_encryption(self, next_word(&names), &number);
        PUSH(set, equal_to(number, false));
    }
    for (size_t i = 0; ok && word == 0 && i < set.count; i++)
        ok = require_number(self, id, set.items[i]);
    ok = ok && (word == 0 || require_member(self, id, &set));
    free(set.items);
    return ok;
}

/* ---- Fields that are a key and then a number ---- */

static bool require_key(draft *self, field_id id, span key)
{
    PUSH(self->clauses, (draft_clause){.field = id});
    const content start = {keep_bytes(self, key), .depth = {(int32_t)key.size, .is_set = true}};
    return add_step(self, self->clauses.count - 1, (step){STEP_CONTENT, .content = start});
}

static bool add_byte_test(draft *self, byte_reading place, char operation, uint64_t value,
                          bool negated)
{
    place.operation = operation;
    place.value = value;
    return add_step(self, self->clauses.count - 1, (step){STEP_BYTE_TEST, negated, .bytes = place});
}

/* It goes in the latest clause. */
static bool require_value(draft *self, span text, int32_t offset, int32_t size)
{
    const byte_reading place = {{size, .is_set = true}, {offset, .is_set = true}, .multiplier = 1};
    comparison expected;
    if (!read_comparison(self, text, &expected))
        return false;
    const bool is_bounded =
        expected.low > 0 && expected.high < UINT64_MAX && expected.low < expected.high;
    if (expected.mask != UINT64_MAX || (expected.negated && is_bounded))
        return reject(self, "'%.*s' is not supported", QUOTED(text));
    if (expected.low == expected.high)
        return add_byte_test(self, place, '=', expected.low, expected.negated);
    return (expected.low == 0 || add_byte_test(self, place, 'g', expected.low, expected.negated)) &&
           (expected.high == UINT64_MAX ||
            add_byte_test(self, place, 'l', expected.high, expected.negated));
}

static bool parse_setting(draft *self, span value, int id)
{
    value = span_trim(unquote(value));
    size_t size = 0;
    while (size < value.size && !strchr("<>=! ", value.bytes[size]))
        size++;
    int place;
    if (!read_word(
            self, span_first(value, size),
            "SETTINGS_HEADER_TABLE_SIZE|SETTINGS_ENABLE_PUSH|SETTINGS_MAX_CONCURRENT_STREAMS|"
            "SETTINGS_INITIAL_WINDOW_SIZE|SETTINGS_MAX_FRAME_SIZE|SETTINGS_MAX_HEADER_LIST_SIZE|"
            "SETTINGS_ENABLE_CONNECT_PROTOCOL|SETTINGS_NO_RFC7540_PRIORITIES",
            &place))
        return false;
    const uint8_t key[] = {0, (uint8_t)(place + 1 + (place >= 6))}; /* there is no 7 */
    return require_key(self, id, KEY_OF(key)) &&
           (size == value.size || require_value(self, span_after(value, size), sizeof key, 4));
}

/* Snort 2 has `UUID, >1, any_frag` and Snort 3 `uuid UUID, version >1, any_frag`. */
static bool parse_interface(draft *self, span value, int id)
{
    static const size_t group_sizes[] = {4, 2, 2, 2, 6};
    value = unquote(value);
    span text = next_argument(&value);
    take_prefix(&text, "uuid ");
    uint8_t uuid[sizeof(rpc_interface){0}.uuid];
    uint8_t *next = uuid;
    span rest = text;
    for (size_t i = 0; i < COUNT_OF(group_sizes); i++) {
        const span digits = span_split(&rest, i + 1 < COUNT_OF(group_sizes) ? '-' : 0);
        uint64_t group;
        if (digits.size != 2 * group_sizes[i] || !read_digits(self, text, digits, 16, &group))
            return reject(self, "'%.*s' is not a UUID", QUOTED(text));
        for (size_t left = group_sizes[i]; left-- > 0;)
            *next++ = (uint8_t)(group >> 8 * left);
    }
    bool ok = require_key(self, id, KEY_OF(uuid)), takes_any = false;
    while (ok && value.size) {
        span argument = next_argument(&value);
        take_prefix(&argument, "version");
        takes_any |= span_is_like(argument, "any_frag");
        ok = span_is_like(argument, "any_frag") || require_value(self, argument, sizeof uuid, 2);
    }
    return ok && (takes_any || require_value(self, span_of("0"), RPC_SYNTAX_SIZE, 1));
}

static bool parse_anomaly(draft *self, span value, int id)
{
    for (anomaly each = 0; each < ANOMALY_COUNT; each++) {
        protocol first, last;
        if (span_is_like(value, anomaly_names[each]))
            return find_protocols(span_split(&value, '.'), &first, &last) &&
                   require_protocols(self, (2U << last) - (1U << first)) &&
                   require_number(self, id, equal_to(each, false));
    }
    return reject(self, "the event '%.*s' is not supported", QUOTED(value));
}

const keyword message_keywords[] = {
    {"http2.frametype", parse_word_or_number, FIELD_HTTP2_FRAME_TYPE, "numbers in HTTP/2's frames"},
    {"http2.errorcode", parse_word_or_number, FIELD_HTTP2_ERROR_CODE, NULL},
    {"http2.priority", parse_field_number, FIELD_HTTP2_PRIORITY, NULL},
    {"http2.window", parse_field_number, FIELD_HTTP2_WINDOW, NULL},
    {"http2.size_update", parse_field_number, FIELD_HTTP2_TABLE_SIZE, NULL},
    {"http2.settings", parse_setting, FIELD_HTTP2_SETTING, NULL},
    {"websocket.opcode", parse_word_or_number, FIELD_WEBSOCKET_OPCODE,
     "numbers in a WebSocket frame"},
    {"websocket.flags", parse_websocket_flags, FIELD_WEBSOCKET_FLAGS, NULL},
    {"websocket.mask", parse_field_number, FIELD_WEBSOCKET_MASK, NULL},
    {"smb.version", parse_field_number, FIELD_SMB_VERSION, "1, or 2 for SMB 2 and 3"},
    {"dcerpc.iface", parse_interface, FIELD_DCERPC_INTERFACE, "a call's interface and its version"},
    {"dce_iface", parse_interface, FIELD_DCERPC_INTERFACE, NULL},
    {"dcerpc.opnum", parse_operations, FIELD_DCERPC_OPERATION, "its operation"},
    {"dce_opnum", parse_operations, FIELD_DCERPC_OPERATION, NULL},
    {"krb5_msg_type", parse_field_number, FIELD_KRB5_MESSAGE_TYPE, "numbers in a Kerberos message"},
    {"krb5_err_code", parse_field_number, FIELD_KRB5_ERROR_CODE, NULL},
    {"krb5.ticket_encryption", parse_encryptions, FIELD_KRB5_TICKET_ENCRYPTION, NULL},
    {"app-layer-event", parse_anomaly, FIELD_ANOMALY,
     "one of the [anomalies](ids.md#protocols) that parsers report"},
    {0}};
