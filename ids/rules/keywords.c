/* Finds a keyword's parser; and the keywords that describe a rule. */
#include "ids/rules/draft.h"

enum { GID, SID, REV, PRIORITY };

static bool parse_message(draft *self, span value, int detail)
{
    (void)detail;
    value = unquote(value);
    char *text = arena_allocate(&self->set->storage, value.size + 1);
    self->rule.message = text;
    for (size_t i = 0; i < value.size; i++) {
        i += value.bytes[i] == '\\' && i + 1 < value.size && strchr("\\\";:", value.bytes[i + 1]);
        *text++ = (char)value.bytes[i];
    }
    *text = '\0';
    return true;
}

static bool parse_identity(draft *self, span value, int detail)
{
    rule *result = &self->rule;
    uint32_t *const places[] = {&result->gid, &result->sid, &result->rev, &result->priority};
    return read_count(self, unquote(value), detail == SID, places[detail]);
}

static bool parse_class(draft *self, span value, int detail)
{
    (void)detail;
    self->rule.class_name = (const char *)keep_bytes(self, value).bytes;
    return true;
}

static bool parse_silence(draft *self, span value, int detail)
{
    (void)value;
    self->rule.is_silent = detail;
    return true;
}

static bool parse_metadata(draft *self, span value, int detail)
{
    (void)detail;
    buffer joined = {0};
    append_span(&joined, self->rule.metadata);
    append_text(&joined, joined.size ? "," : "");
    for (size_t i = 0; i < value.size; i++) {
        i += value.bytes[i] == '\\' && i + 1 < value.size && strchr("\";", value.bytes[i + 1]);
        append_byte(&joined, value.bytes[i]);
    }
    self->rule.metadata = keep_bytes(self, buffer_span(&joined));
    buffer_free(&joined);
    return true;
}

static bool parse_target(draft *self, span value, int detail)
{
    (void)detail;
    int word;
    if (!read_word(self, value, "src_ip|dest_ip|dst_ip", &word))
        return false;
    self->rule.target = word ? TARGETS_DESTINATION : TARGETS_SOURCE;
    return true;
}

static bool parse_remark(draft *self, span value, int detail)
{
    (void)self, (void)value, (void)detail;
    return true;
}

const keyword general_keywords[] = {
    {"msg", parse_message, 0, "the alert's signature"},
    {"sid", parse_identity, SID, "the rule's number"},
    {"gid", parse_identity, GID, "its group"},
    {"rev", parse_identity, REV, "its revision; of two with one number, the later runs"},
    {"classtype", parse_class, 0, "the alert's category and default severity"},
    {"priority", parse_identity, PRIORITY, "the alert's severity"},
    {"noalert", parse_silence, true, "match without an alert"},
    {"alert", parse_silence, false, "match with one"},
    {"requires", parse_remark, 0,
     "leave the rule out unless it suits Suricata 8, with JA3 and JA4"},
    {"metadata", parse_metadata, 0, "keys and values for the alert"},
    {"target", parse_target, 0, "which end the alert names as the victim"},
    {"reference", parse_remark, 0, "accepted; no effect on matching or output"},
    {"tag", parse_remark, 0, NULL},
    {"service", parse_remark, 0, NULL},
    {"rem", parse_remark, 0, NULL},
    {"prefilter", parse_remark, 0, NULL},
    {"rawbytes", parse_remark, 0, NULL},
    {0}};

static const keyword *const keyword_tables[] = {
    general_keywords, content_keywords, byte_keywords,  transform_keywords, field_keywords,
    message_keywords, packet_keywords,  state_keywords, set_keywords};

static bool is_named(span name, const char *known)
{
    return known && to_lower(name.bytes[0]) == (uint8_t)known[0] && span_is_like(name, known);
}

/* Suricata narrows a buffer to a direction, and Snort 3 narrows http_header with `field NAME`. */
static bool narrow_field(draft *self, field_id id, span value)
{
    const int dir = find_word(value, "to_server|to_client");
    if (dir >= 0 && id >= FIELD_FILE_DATA) {
        self->sticky.directions = (uint8_t)(1 << dir);
        return field_kinds[id].ready[dir] || reject(self, "it is never sent in that direction");
    }
    if (id != FIELD_HTTP_HEADERS || !span_is_like(next_word(&value), "field") ||
        memchr(value.bytes, ',', value.size))
        return reject(self, "its options are not supported");
    self->sticky.transforms[self->sticky.transform_count++] =
        (transform){TRANSFORM_HEADER_VALUE, .text = keep_bytes(self, value)};
    return true;
}

static bool move_content(draft *self, field_id id)
{
    draft_step *last = last_step(self, STEP_CONTENT, "content");
    if (last)
        last->clause = clause_on(self, id);
    return last;
}

static const keyword *find_keyword(span name)
{
    for (size_t i = 0; i < COUNT_OF(keyword_tables); i++) {
        for (const keyword *known = keyword_tables[i]; known->name; known++) {
            if (is_named(name, known->name))
                return known;
        }
    }
    return NULL;
}

/* Without its semicolon, a message or a remark would take the next option for more of its text, and
 * the rule would run without that. */
static bool holds_no_option(draft *self, span value)
{
    bool is_quoted = false;
    for (size_t at = 0, start = 0; at < value.size; at++) {
        const uint8_t byte = value.bytes[at];
        if (byte == ':' && !is_quoted && at > start) {
            const span word = {value.bytes + start, at - start};
            if (find_keyword(word))
                return reject(self, "a semicolon is missing before '%.*s'", QUOTED(word));
        }
        is_quoted ^= byte == '"';
        start = byte == '"' || is_space(byte) ? at + 1 : start;
        at += byte == '\\';
    }
    return true;
}

bool is_keyword(span name)
{
    bool is_field = false;
    for (const field_kind *kind = field_kinds; kind < field_kinds + FIELD_COUNT; kind++)
        is_field |= is_named(name, kind->name) || is_named(name, kind->old_name) ||
                    is_named(name, kind->modifier);
    return is_field || find_keyword(name);
}

bool apply_option(draft *self, option given)
{
    const keyword *known = find_keyword(given.name);
    if (known)
        return (!memchr(given.value.bytes, ':', given.value.size) ||
                holds_no_option(self, given.value)) &&
               known->parse(self, given.value, known->detail);
    for (field_id id = 0; id < FIELD_COUNT; id++) {
        const field_kind *kind = &field_kinds[id];
        const bool is_modifier = is_named(given.name, kind->modifier);
        if (is_modifier && !self->is_snort3)
            return move_content(self, id);
        if (is_modifier || is_named(given.name, kind->name) ||
            is_named(given.name, kind->old_name)) {
            select_field(self, id);
            return given.value.size == 0 || narrow_field(self, id, given.value);
        }
    }
    return reject(self, "this keyword is not supported");
}

void print_keywords(FILE *stream)
{
    fputs("| keyword | meaning |\n|---|---|\n", stream);
    for (size_t i = 0; i < COUNT_OF(keyword_tables); i++) {
        for (const keyword *known = keyword_tables[i]; known->name;) {
            const char *summary = known->summary;
            fprintf(stream, "| `%s`", known->name);
            for (known++; known->name && !known->summary; known++)
                fprintf(stream, ", `%s`", known->name);
            fprintf(stream, " | %s |\n", summary);
        }
    }
    fputs("\n| sticky buffer | modifier | found in |\n|---|---|---|\n", stream);
    for (const field_kind *kind = field_kinds; kind < field_kinds + FIELD_COUNT; kind++) {
        if (!kind->name)
            continue;
        fprintf(stream, kind->old_name ? "| `%s`, `%s` |" : "| `%s` |", kind->name, kind->old_name);
        if (kind->modifier)
            fprintf(stream, " `%s`", kind->modifier);
        fprintf(stream, " | %s |\n",
                !kind->protocols          ? "packets"
                : !kind->ready[TO_CLIENT] ? "what clients send"
                : !kind->ready[TO_SERVER] ? "what servers send"
                                          : "both directions");
    }
}
