#include "ids/rules/ranges.h"

#include <arpa/inet.h>
#include <stdio.h>

enum { DEEPEST_NESTING = 32, MOST_ITEMS = 1000 * 1000 };

typedef GN_VECTOR(range) range_list;

typedef struct range_parser {
    const range_catalog *catalog;
    range_kind kind;
    address largest;
    size_t items;
    bool uses_negation;
    char *reason;
} range_parser;

static const char *const stock_variables[] = {
    "HOME_NET=[192.168.0.0/16,10.0.0.0/8,172.16.0.0/12]",
    "EXTERNAL_NET=!$HOME_NET",
    "AIM_SERVERS=$EXTERNAL_NET",
    "HTTP_SERVERS,SMTP_SERVERS,SQL_SERVERS,DNS_SERVERS,TELNET_SERVERS,DC_SERVERS=$HOME_NET",
    "SIP_SERVERS,SSH_SERVERS,FTP_SERVERS,SNMP_SERVERS=$HOME_NET",
    "DNP3_CLIENT,DNP3_SERVER,MODBUS_CLIENT,MODBUS_SERVER,ENIP_CLIENT,ENIP_SERVER=$HOME_NET",
    "HTTP_PORTS=80",
    "SHELLCODE_PORTS=!80",
    "FILE_DATA_PORTS=[$HTTP_PORTS,110,143]",
    "FTP_PORTS=21",
    "SSH_PORTS=22",
    "ORACLE_PORTS=1521",
    "SIP_PORTS=[5060,5061]",
    "MODBUS_PORTS=502",
    "DNP3_PORTS=20000",
    "TEREDO_PORTS=3544",
    "VXLAN_PORTS=4789",
    "GENEVE_PORTS=6081"};

static bool refuse(const range_parser *parser, span text, const char *problem)
{
    snprintf(parser->reason, REASON_SIZE, "'%.*s' %s", (int)MIN(text.size, 80), text.bytes,
             problem);
    return false;
}

static int compare_ranges(const void *left, const void *right)
{
    const address a = ((const range *)left)->low;
    const address b = ((const range *)right)->low;
    return (a > b) - (a < b);
}

static void normalize(range_list *list)
{
    SORT(*list, compare_ranges);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const range next = list->items[i];
        range *last = kept ? &list->items[kept - 1] : NULL;
        if (last && (next.low <= last->high || next.low - 1 == last->high))
            last->high = MAX(last->high, next.high);
        else
            list->items[kept++] = next;
    }
    list->count = kept;
}

/* Appends to `out` everything that is not in `list`. */
static void append_complement(range_list *out, range_list *list, address largest)
{
    normalize(list);
    address next = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].low > next)
            PUSH(*out, (range){next, list->items[i].low - 1});
        if (list->items[i].high == largest)
            return;
        next = list->items[i].high + 1;
    }
    PUSH(*out, (range){next, largest});
}

static bool read_decimal(span text, address largest, address *out)
{
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        *out = *out * 10 + (text.bytes[i] - '0');
        if (text.bytes[i] < '0' || text.bytes[i] > '9' || *out > largest)
            return false;
    }
    return text.size > 0;
}

static bool read_ports(span text, range *out)
{
    const bool is_range = memchr(text.bytes, ':', text.size);
    const span low = span_trim(span_split(&text, ':'));
    const span high = is_range ? span_trim(text) : low;
    *out = (range){0, UINT16_MAX};
    return (low.size || high.size) && (!low.size || read_decimal(low, UINT16_MAX, &out->low)) &&
           (!high.size || read_decimal(high, UINT16_MAX, &out->high));
}

/* Returns its width in bits, or 0. */
unsigned read_address(span text, address *out)
{
    char terminated[INET6_ADDRSTRLEN] = "";
    uint8_t bytes[16];
    if (text.size >= sizeof terminated)
        return 0;
    memcpy(terminated, text.bytes, text.size);
    const bool is_ipv6 = strchr(terminated, ':');
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, terminated, bytes) != 1)
        return 0;
    *out = load_address(bytes, is_ipv6 ? 6 : 4);
    return is_ipv6 ? 128 : 32;
}

bool read_addresses(span text, range *out)
{
    const bool is_range = memchr(text.bytes, '-', text.size);
    const bool has_mask = memchr(text.bytes, '/', text.size);
    const unsigned width = read_address(span_split(&text, is_range ? '-' : '/'), &out->low);
    if (width == 0 || is_range)
        return width && read_address(text, &out->high) == width;
    address host_bits = 0;
    address mask = 0;
    if (has_mask && read_decimal(text, width, &mask))
        host_bits = mask == width ? 0 : ~(address)0 >> (128 - width + (unsigned)mask);
    else if (has_mask && width == 32 && read_address(text, &mask) == 32)
        host_bits = ~(uint32_t)mask;
    else if (has_mask)
        return false;
    *out = (range){out->low & ~host_bits, out->low | host_bits};
    return true;
}

/* Takes what precedes the next comma outside brackets. */
static span take_item(span *list)
{
    size_t size = 0;
    for (int depth = 0; size < list->size && (depth || list->bytes[size] != ','); size++)
        depth += (list->bytes[size] == '[') - (list->bytes[size] == ']');
    const span item = span_trim(span_first(*list, size));
    *list = span_after(*list, size + 1);
    return item;
}

/* Whether the bracket that starts `text` is closed by its last byte. */
static bool is_bracketed(span text)
{
    int depth = 0;
    for (size_t i = 0; i < text.size; i++) {
        depth += (text.bytes[i] == '[') - (text.bytes[i] == ']');
        if (depth <= 0)
            return i > 0 && i == text.size - 1;
    }
    return false;
}

static bool parse_list(range_parser *parser, span text, int depth, range_list *out);

static bool parse_item(range_parser *parser, span text, int depth, range_list *out)
{
    if (depth > DEEPEST_NESTING || ++parser->items > MOST_ITEMS)
        return refuse(parser, text, "is nested too deeply, or defined by itself");
    if (is_bracketed(text))
        return parse_list(parser, (span){text.bytes + 1, text.size - 2}, depth + 1, out);
    if (span_starts(text, "$")) {
        const span value = catalog_find(parser->catalog, span_after(text, 1)).value;
        return value.bytes ? parse_list(parser, value, depth + 1, out)
                           : refuse(parser, text, "is not defined (use --var NAME=VALUE)");
    }
    range found = {0, parser->largest};
    if (!span_is_like(text, "any") &&
        (!(parser->kind == PORTS ? read_ports : read_addresses)(text, &found) ||
         found.low > found.high))
        return refuse(parser, text, parser->kind == PORTS ? "is not a port" : "is not an address");
    PUSH(*out, found);
    return true;
}

/* What its plain items hold, or everything if it has none, less what its negated ones hold. */
static bool parse_list(range_parser *parser, span text, int depth, range_list *out)
{
    range_list included = {0};
    range_list excluded = {0};
    bool has_plain_item = false;
    bool ok = true;
    do {
        const span item = take_item(&text);
        const bool negated = span_starts(item, "!");
        parser->uses_negation |= negated;
        has_plain_item |= !negated;
        ok = parse_item(parser, span_trim(span_after(item, negated)), depth,
                        negated ? &excluded : &included);
    } while (ok && text.size);
    if (has_plain_item)
        append_complement(&excluded, &included, parser->largest);
    append_complement(out, &excluded, parser->largest);
    free(included.items);
    free(excluded.items);
    return ok;
}

const range_set *catalog_parse(range_catalog *catalog, span text, range_kind kind,
                               char reason[REASON_SIZE])
{
    const range_set **known = table_get(&catalog->parsed[kind], text, sizeof *known);
    if (*known)
        return *known;
    range_parser parser = {catalog, kind, kind == PORTS ? UINT16_MAX : ~(address)0,
                           .reason = reason};
    range_list list = {0};
    if (parse_list(&parser, text, 0, &list) &&
        (list.count || refuse(&parser, text, "leaves nothing to match"))) {
        const range_set set = {
            arena_copy(&catalog->storage, list.items, list.count * sizeof *list.items), list.count,
            list.items[0].low == 0 && list.items[0].high == parser.largest, parser.uses_negation};
        *known = arena_copy(&catalog->storage, &set, sizeof set);
    }
    free(list.items);
    return *known;
}

/* The variable of the next `$NAME` in `text`, which may have no value; NULL if there is none. */
static range_variable *take_variable(range_catalog *catalog, span *text)
{
    span_split(text, '$');
    size_t size = 0;
    while (size < text->size && !is_space(text->bytes[size]) && !strchr(",[]", text->bytes[size]))
        size++;
    return text->size
               ? table_get(&catalog->variables, span_first(*text, size), sizeof(range_variable))
               : NULL;
}

static void note_uses(range_catalog *catalog, span text, int depth)
{
    for (range_variable *each;
         depth <= DEEPEST_NESTING && (each = take_variable(catalog, &text));) {
        if (each->is_used)
            continue;
        each->is_used = each->is_named = true;
        note_uses(catalog, each->value, depth + 1);
    }
}

void catalog_note_uses(range_catalog *catalog, span header)
{
    note_uses(catalog, header, 0);
}

range_variable catalog_find(const range_catalog *catalog, span name)
{
    const range_variable *found = table_find(&catalog->variables, name);
    return found ? *found : (range_variable){0};
}

void catalog_define(range_catalog *catalog, span name, span value, variable_origin origin)
{
    range_variable *named = table_get(&catalog->variables, name, sizeof *named);
    named->is_stock |= origin == FROM_DEFAULTS;
    named->is_named |= origin == FROM_RULE_FILE;
    span rest = value;
    for (range_variable *each; (each = take_variable(catalog, &rest));)
        each->is_named = true;
    if (origin < named->origin)
        return;
    named->value = (span){arena_copy(&catalog->storage, value.bytes, value.size), value.size};
    named->origin = origin;
    named->is_used = false;
    table_free(&catalog->parsed[ADDRESSES]);
    table_free(&catalog->parsed[PORTS]);
}

void catalog_init(range_catalog *catalog)
{
    *catalog = (range_catalog){0};
    for (size_t i = 0; i < COUNT_OF(stock_variables); i++) {
        span value = span_of(stock_variables[i]);
        for (span names = span_split(&value, '='); names.size;)
            catalog_define(catalog, span_split(&names, ','), value, FROM_DEFAULTS);
    }
}

void catalog_free(range_catalog *catalog)
{
    table_free(&catalog->variables);
    table_free(&catalog->parsed[ADDRESSES]);
    table_free(&catalog->parsed[PORTS]);
    arena_free(&catalog->storage);
}
