/* An alert or another event as a line of text. */
#include "ids/alerts/alerts.h"

#include "app/patterns/indicators.h"

typedef struct signature {
    uint32_t gid, sid, rev, severity;
    gillnet_bytes message, label;
    const char *category;
    const gillnet_dict *words;
} signature;

static signature signature_of(const finding *found, const gillnet_dict *words)
{
    const rule *matched = found->rule;
    if (matched)
        return (signature){matched->gid,
                           matched->sid,
                           matched->rev,
                           matched->priority,
                           {matched->message, strlen(matched->message)},
                           {0},
                           matched->category,
                           NULL};
    return (signature){1,
                       FIRST_WORD_SID + found->word,
                       1,
                       3,
                       gillnet_dict_pattern(words, found->word),
                       gillnet_dict_label(words, found->word),
                       "",
                       words};
}

/* As in Suricata, each value in the metadata is an array of strings. */
static void put_lone_value(json_writer *json, const char *key, const void *bytes, size_t size)
{
    json_begin_array(json, key);
    json_put_string(json, NULL, bytes, size);
    json_end_array(json);
}

static void put_listings(json_writer *json, const gillnet_dict *words, uint32_t word, bool labels)
{
    gillnet_listing listing;
    json_begin_array(json, labels ? "feed_labels" : "feeds");
    for (size_t i = 0; gillnet_dict_listing(words, word, i, &listing); i++) {
        const gillnet_bytes text = labels ? listing.label : gillnet_dict_feed(words, listing.feed);
        json_put_string(json, NULL, text.bytes, text.length);
    }
    json_end_array(json);
}

static void put_metadata(json_writer *json, const finding *found, const gillnet_dict *words)
{
    const char *type = type_name(gillnet_dict_type(words, found->word));
    const char *form = form_name(found->form);
    json_begin_object(json, "metadata");
    if (type)
        put_lone_value(json, "type", type, strlen(type));
    put_lone_value(json, "match", found->match, found->match_size);
    if (found->field)
        put_lone_value(json, "field", found->field, strlen(found->field));
    put_lone_value(json, "form", form, strlen(form));
    if (is_in_a_feed(words, found->word)) {
        put_listings(json, words, found->word, false);
        put_listings(json, words, found->word, true);
    }
    json_end_object(json);
}

static span take_metadata(span *rest, span *value)
{
    *value = span_trim(span_split(rest, ','));
    const span key = span_split(value, ' ');
    *value = span_trim(*value);
    return key;
}

static int compare_metadata(const void *left, const void *right)
{
    const span *a = left, *b = right;
    const int order = memcmp(a->bytes, b->bytes, MIN(a->size, b->size));
    if (order || a->size != b->size)
        return order ? order : a->size < b->size ? -1 : 1;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* Each key once, in order, with all its values, the last first as in Suricata. */
static void put_rule_metadata(json_writer *json, span text)
{
    typedef struct pair {
        span key, value;
    } pair;
    GN_VECTOR(pair) pairs = {0};
    for (pair next; text.size;) {
        next.key = take_metadata(&text, &next.value);
        if (next.value.size)
            PUSH(pairs, next);
    }
    SORT(pairs, compare_metadata);
    for (size_t i = 0; i < pairs.count; i++) {
        const span key = pairs.items[i].key, last = i ? pairs.items[i - 1].key : (span){0};
        if (i == 0 || key.size != last.size || memcmp(key.bytes, last.bytes, key.size) != 0) {
            if (i)
                json_end_array(json);
            else
                json_begin_object(json, "metadata");
            json_put_any_key(json, key);
            json_begin_array(json, NULL);
        }
        json_put_span(json, NULL, pairs.items[i].value);
    }
    if (pairs.count) {
        json_end_array(json);
        json_end_object(json);
    }
    free(pairs.items);
}

/* Who attacks whom, where the rule says so. */
static void put_roles(json_writer *json, const finding *found)
{
    const endpoints *ends = &found->ends;
    for (int is_target = 0; is_target < 2; is_target++) {
        const int end = is_target == (found->rule->target == TARGETS_DESTINATION);
        short_text text;
        json_begin_object(json, is_target ? "target" : "source");
        json_put_text(json, "ip", spell_address(text, ends->addresses[end], ends->ip_version));
        if (has_ports(ends))
            json_put_number(json, "port", ends->ports[end]);
        json_end_object(json);
    }
}

static void put_signature(json_writer *json, const finding *found, const signature *named)
{
    json_begin_object(json, "alert");
    json_put_text(json, "action", "allowed");
    json_put_number(json, "gid", named->gid);
    json_put_number(json, "signature_id", named->sid);
    json_put_number(json, "rev", named->rev);
    json_put_string(json, "signature", named->message.bytes, named->message.length);
    json_put_text(json, "category", named->category);
    json_put_number(json, "severity", named->severity);
    if (named->label.length)
        json_put_string(json, "label", named->label.bytes, named->label.length);
    if (found->rule && found->rule->target != NO_TARGET)
        put_roles(json, found);
    if (found->rule)
        put_rule_metadata(json, found->rule->metadata);
    else if (found->match)
        put_metadata(json, found, named->words);
    json_end_object(json);
}

void printer_add_capture(printer *self, const char *name, uint64_t frames_before)
{
    PUSH(self->captures, (capture_name){frames_before, allocated(strdup(name))});
}

void printer_free(printer *self)
{
    for (size_t i = 0; i < self->captures.count; i++)
        free(self->captures.items[i].name);
    free(self->captures.items);
}

/* NULL if it came from no file. */
static const capture_name *capture_of(const printer *self, uint64_t frame_number)
{
    size_t low = 0, high = self->captures.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (self->captures.items[middle].frames_before < frame_number)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &self->captures.items[low - 1] : NULL;
}

static void put_alert(json_writer *json, const finding *found, const gillnet_dict *words)
{
    const signature named = signature_of(found, words);
    json_put_text(json, "event_type", "alert");
    put_endpoints(json, &found->ends);
    put_signature(json, found, &named);
    if (found->app_proto != PROTOCOL_UNKNOWN)
        json_put_text(json, "app_proto", protocol_names[found->app_proto]);
    if (found->flow_id)
        json_put_text(json, "direction", found->direction == TO_SERVER ? "to_server" : "to_client");
}

static void print_eve(const printer *self, const finding *found, const gillnet_dict *words)
{
    const capture_name *file = capture_of(self, found->frame_number);
    stream_writer out;
    json_writer json = {.out = stream_writer_start(&out, self->stream)};
    json_begin_object(&json, NULL);
    put_time(&json, "timestamp", found->time);
    if (found->flow_id)
        json_put_number(&json, "flow_id", found->flow_id);
    if (self->interface)
        json_put_text(&json, "in_iface", self->interface);
    if (found->event != EVENT_FLOW)
        json_put_number(&json, "pcap_cnt", found->frame_number - (file ? file->frames_before : 0));
    if (found->event == EVENT_ALERT)
        put_alert(&json, found, words);
    for (span rest = span_of(found->members ? found->members : ""); rest.size;) {
        const span piece = span_first(rest, WRITER_ROOM);
        char *room = writer_reserve(json.out, piece.size);
        json.out->at = mempcpy(room, piece.bytes, piece.size);
        rest = span_after(rest, piece.size);
    }
    if (file)
        json_put_text(&json, "pcap_filename", file->name);
    json_end_object(&json);
    json_end_line(&json);
    stream_writer_flush(&out);
}

static void print_fast(FILE *stream, const finding *found, const signature *named)
{
    short_text time;
    const char *month = strchr(spell_time(time, found->time), '-') + 1;
    const endpoints *ends = &found->ends;
    const char *category = *named->category ? named->category : "(null)";
    short_text text, source, destination;
    fprintf(stream, "%.2s/%.2s/%.*s-%.15s  [**] [%u:%u:%u] ", month, month + 3,
            (int)(month - 1 - time), time, month + 6, named->gid, named->sid, named->rev);
    print_as_text(stream, named->message.bytes, named->message.length, KEEP_BACKSLASHES);
    fputs(" [**] [Classification: ", stream);
    print_as_text(stream, category, strlen(category), KEEP_BACKSLASHES);
    fprintf(stream, "] [Priority: %u] {%s} %s:%u -> %s:%u\n", named->severity,
            spell_ip_protocol(text, ends->protocol),
            spell_address(source, ends->addresses[0], ends->ip_version), ends->ports[0],
            spell_address(destination, ends->addresses[1], ends->ip_version), ends->ports[1]);
}

bool print_finding(const printer *self, const finding *found, const gillnet_dict *words)
{
    FILE *stream = self->stream;
    flockfile(stream); /* see exit_out_of_memory() */
    if (self->format == FORMAT_EVE) {
        print_eve(self, found, words);
    } else {
        const signature named = signature_of(found, words);
        print_fast(stream, found, &named);
    }
    const bool ok = !ferror_unlocked(stream);
    funlockfile(stream);
    return ok;
}
