/* HTTP/1: where messages begin and end, and which response answers which request. Nothing is an
 * error: after bytes that make no sense, or a gap, it looks for the next message. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/body.h"
#include "ids/protocols/http_fields.h"
#include "ids/protocols/parser.h"
#include "lib/base/bytes.h"

enum { LONGEST_HEAD = 256 * 1024 }; /* Chrome's limit, and more than servers take */

#define UNTIL_CLOSE UINT64_MAX

typedef enum http_method { METHOD_OTHER, METHOD_HEAD, METHOD_CONNECT, METHOD_UPLOAD } http_method;

/* A request and its response, until both have ended. */
typedef struct exchange {
    struct exchange *next_unanswered;
    transaction *published;
    bool has_ended[2];
    http_method method;
    size_t path_size;
    uint8_t path[]; /* it names a file that has no other name */
} exchange;

typedef enum http_stage {
    STAGE_FIRST_LINE,
    STAGE_HEADERS,
    STAGE_BODY,
    STAGE_CHUNK_SIZE,
    STAGE_CHUNK,
    STAGE_CHUNK_END,
    STAGE_TRAILERS,
    STAGE_EXCESS, /* what comes with a message's end, and begins no other, is more of its body */
    STAGE_LOST    /* the same, for as long as it takes */
} http_stage;

typedef struct http_side {
    http_stage stage;
    exchange *current;
    uint64_t left;   /* of the body or chunk */
    uint64_t length; /* of the body so far, as it was sent */
    /* The lines that are being read are copied only if they span two pieces. */
    buffer held;
    size_t first_line_size, line_start;
    bool has_version, expects_continue;
    bool may_lack_body; /* whatever its headers say */
    bool is_collecting, is_published;
    http_body body;
    buffer labels; /* its Content-Type, then its Content-Disposition */
    size_t type_size, published_early;
} http_side;

typedef struct http_state {
    http_side sides[2];
    exchange *first_unanswered, *last_unanswered;
    /* While requests wait behind a hole, their responses are read first. */
    size_t early_responses;
    bool has_gap, is_catching_up, awaits_tunnel;
} http_state;

/* One call's reading of one direction. */
typedef struct reader {
    session *owner;
    http_state *state;
    http_side *side;
    direction dir;
    span rest;
    span text; /* the lines so far: in `held`, or just before `rest` */
} reader;

static reader reader_of(session *owner, direction dir, span data)
{
    http_state *state = owner->state;
    http_side *side = &state->sides[dir];
    return (reader){owner, state, side, dir, data, buffer_span(&side->held)};
}

static field_sink sink_of(const reader *in)
{
    return (field_sink){in->owner, in->side->current->published, in->dir, false};
}

/* ---- Lines ---- */

static void append_counted(session *owner, buffer *out, span data)
{
    owner->parser_memory -= out->capacity;
    append_span(out, data);
    owner->parser_memory += out->capacity;
}

/* Adds to the text. True, with the line and its end, once it is complete or the text is full. */
static bool take_line(reader *in, span *line)
{
    http_side *side = in->side;
    const span offered = span_first(in->rest, LONGEST_HEAD - in->text.size);
    const uint8_t *end = memchr(offered.bytes, '\n', offered.size);
    const span taken = span_first(offered, end ? (size_t)(end + 1 - offered.bytes) : SIZE_MAX);
    if (side->held.size) {
        append_counted(in->owner, &side->held, taken);
        in->text = buffer_span(&side->held);
    } else {
        in->text = (span){taken.bytes - in->text.size, in->text.size + taken.size};
    }
    in->rest = span_after(in->rest, taken.size);
    if (!end && in->text.size < LONGEST_HEAD)
        return false;
    *line = span_after(in->text, side->line_start);
    side->line_start = in->text.size;
    return true;
}

/* Keeps only the text's last `size` bytes, which are whole lines. */
static void keep_text(reader *in, size_t size)
{
    buffer *held = &in->side->held;
    in->text = span_after(in->text, in->text.size - size);
    in->side->line_start = size;
    if (held->size && size) {
        in->text.bytes = memmove(held->bytes, in->text.bytes, size);
        held->size = size;
    } else if (held->size) {
        release_body(in->owner, held);
        in->text = span_of("");
    }
}

static bool is_blank(span line)
{
    return line.size <= 2 && (span_starts(line, "\n") || span_starts(line, "\r\n"));
}

static bool has_colon(span text)
{
    return memchr(text.bytes, ':', text.size);
}

/* ---- Exchanges ---- */

static exchange *open_exchange(session *owner, span path)
{
    exchange *opened = allocated(malloc(sizeof *opened + path.size));
    *opened = (exchange){.published = open_transaction(owner), .path_size = path.size};
    if (path.size)
        memcpy(opened->path, path.bytes, path.size);
    owner->parser_memory += sizeof *opened + path.size;
    return opened;
}

static void end_half(session *owner, exchange *current, direction dir)
{
    current->has_ended[dir] = true;
    if (!current->has_ended[!dir])
        return;
    owner->parser_memory -= sizeof *current + current->path_size;
    free(current);
}

/* For an exchange whose other half is still open. */
static void leave_out_half(session *owner, exchange *current, direction dir)
{
    set_progress((field_sink){owner, current->published, dir, false}, PROGRESS_DONE);
    current->published->halves[dir].lacks_head = current->has_ended[dir] = true;
}

static void open_request(reader *in, const request_line *line)
{
    http_state *state = in->state;
    const bool needs_path = is_wanted(in->owner, FIELD_FILE_NAME);
    exchange *opened =
        open_exchange(in->owner, needs_path ? split_uri(line->target).path : (span){0});
    opened->method = span_is_like(line->method, "HEAD")      ? METHOD_HEAD
                     : span_is_like(line->method, "CONNECT") ? METHOD_CONNECT
                     : span_is_like(line->method, "POST") || span_is_like(line->method, "PUT")
                         ? METHOD_UPLOAD
                         : METHOD_OTHER;
    in->side->current = opened;
    state->is_catching_up &= state->early_responses > 0;
    if (state->is_catching_up) {
        state->early_responses--;
        opened->published->halves[TO_CLIENT].absent = opened->has_ended[TO_CLIENT] = true;
        return;
    }
    state->early_responses = 0;
    *(state->first_unanswered ? &state->last_unanswered->next_unanswered
                              : &state->first_unanswered) = opened;
    state->last_unanswered = opened;
}

static void open_response(reader *in, bool is_final)
{
    http_state *state = in->state;
    if (is_final && state->first_unanswered) {
        in->side->current = state->first_unanswered;
        state->first_unanswered = state->first_unanswered->next_unanswered;
        return;
    }
    in->side->current = open_exchange(in->owner, (span){0});
    leave_out_half(in->owner, in->side->current, TO_SERVER);
    state->early_responses += is_final;
    if (is_final)
        publish_anomaly(sink_of(in), HTTP_UNMATCHED_RESPONSE);
}

/* ---- Bodies ---- */

static void publish_file(const reader *in, field_sink to, span body)
{
    const http_side *side = in->side;
    const span labels = buffer_span(&side->labels);
    if (body.size == 0)
        return;
    if (in->dir == TO_SERVER) {
        publish(to, FIELD_HTTP_REQUEST_BODY, body);
        if (publish_multipart(to, span_first(labels, side->type_size), body, 0) ||
            side->current->method != METHOD_UPLOAD)
            return;
    }
    if (!publish_file_names(to, span_after(labels, side->type_size), "filename") &&
        side->current->path_size) {
        buffer *name = empty_scratch(in->owner);
        append_normal_path(name, (span){side->current->path, side->current->path_size});
        publish(to, FIELD_FILE_NAME, buffer_span(name));
    }
    publish(to, FIELD_FILE_DATA, body);
}

static struct transaction_half *half_of(const reader *in)
{
    return &in->side->current->published->halves[in->dir];
}

/* After this, the message's transaction is not to be touched. */
static void publish_body(const reader *in)
{
    http_side *side = in->side;
    if (side->is_published)
        return;
    const field_sink to = sink_of(in);
    publish_number(to, FIELD_HTTP_LENGTH, (uint32_t)MIN(side->length, UINT32_MAX));
    publish_file(in, to, keep_body(to, &side->body.decoded));
    publish_file(in, to, body_if_plain(&side->body));
    set_progress(to, PROGRESS_DONE);
    body_free(in->owner, &side->body);
    release_body(in->owner, &side->labels);
    side->type_size = side->published_early = 0;
    side->is_published = true;
    side->is_collecting = false;
}

/* At the limit on its size. The rest is not waited for, so its length is the one announced. */
static void cut_body(const reader *in, uint64_t last_size)
{
    http_side *side = in->side;
    if (side->stage == STAGE_BODY && side->left != UNTIL_CLOSE)
        side->length += side->left - MIN(last_size, side->left);
    half_of(in)->is_truncated = true;
    publish_body(in);
}

static void take_body(const reader *in, span piece)
{
    in->side->length += piece.size;
    if (in->side->is_collecting && piece.size &&
        (is_overfull(in->owner) || !body_add(in->owner, &in->side->body, piece)))
        cut_body(in, piece.size);
}

static void skip_body(const reader *in, uint64_t size)
{
    in->side->length += size;
    if (!in->side->is_collecting)
        return;
    half_of(in)->has_gaps = true;
    if (is_overfull(in->owner) || !body_skip(in->owner, &in->side->body, size))
        cut_body(in, size);
}

static void start_collecting(const reader *in)
{
    in->side->is_collecting =
        is_wanted(in->owner, FIELD_FILE_DATA) || is_wanted(in->owner, FIELD_FILE_NAME) ||
        (in->dir == TO_SERVER && is_wanted(in->owner, FIELD_HTTP_REQUEST_BODY));
}

static void end_message(const reader *in)
{
    http_side *side = in->side;
    side->stage = STAGE_FIRST_LINE;
    if (side->current) {
        publish_body(in);
        end_half(in->owner, side->current, in->dir);
        side->current = NULL;
        side->is_published = side->may_lack_body = side->expects_continue = false;
        in->owner->message_ended[in->dir] = true;
    }
    side->length = 0;
    side->is_collecting = false;
}

/* ---- Heads ---- */

static bool starts_message(span data, direction dir)
{
    return dir == TO_SERVER ? starts_with_http_method(data) : span_starts_like(data, "HTTP");
}

static void reach_end_of_body(const reader *in)
{
    http_side *side = in->side;
    if (in->rest.size == 0 || starts_message(in->rest, in->dir)) {
        end_message(in);
        return;
    }
    side->stage = STAGE_EXCESS;
    if (in->dir == TO_CLIENT && side->body.decoded.size) /* a client saves only this much */
        publish_digests(sink_of(in), buffer_span(&side->body.decoded));
}

/* The first number in the text, in base 10 or 16; UNTIL_CLOSE if there is none. */
static uint64_t read_size(span text, unsigned base)
{
    size_t i = 0;
    while (i < text.size && base == 10 && (unsigned)gn_hex_value(text.bytes[i]) >= base)
        i++;
    const size_t start = i;
    uint64_t size = 0;
    for (; i < text.size && (unsigned)gn_hex_value(text.bytes[i]) < base; i++) {
        if (size >> 58)
            return UNTIL_CLOSE;
        size = size * base + (unsigned)gn_hex_value(text.bytes[i]);
    }
    return i > start ? size : UNTIL_CLOSE;
}

static void lose_place(const reader *in)
{
    in->owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
    in->side->stage = STAGE_LOST;
}

static void start_body(const reader *in, const header_list *headers)
{
    http_side *side = in->side;
    const span transfer = header_value(headers, "transfer-encoding");
    const span length = header_value(headers, "content-length");
    side->left = length.bytes ? read_size(length, 10) : in->dir == TO_SERVER ? 0 : UNTIL_CLOSE;
    side->stage = STAGE_BODY;
    if (span_find(transfer, span_of("chunked"), true) != NOT_FOUND) {
        side->stage = STAGE_CHUNK_SIZE;
    } else if (side->left == 0) {
        reach_end_of_body(in);
        return;
    } else if (side->left == UNTIL_CLOSE && length.bytes) {
        lose_place(in);
    }
    side->expects_continue = header_value(headers, "expect").size;
    if (!side->is_collecting)
        return;
    body_add_codings(in->owner, &side->body, header_value(headers, "content-encoding"));
    body_add_codings(in->owner, &side->body, transfer);
    if (in->dir == TO_SERVER)
        append_counted(in->owner, &side->labels, header_value(headers, "content-type"));
    side->type_size = side->labels.size;
    append_counted(in->owner, &side->labels, header_value(headers, "content-disposition"));
}

static void start_response_body(const reader *in, const header_list *headers, int status)
{
    http_state *state = in->state;
    const exchange *current = in->side->current;
    /* A client that asked before sending its body, and was refused, sends none. */
    if (status >= 400 && state->sides[TO_SERVER].current == current &&
        state->sides[TO_SERVER].expects_continue)
        state->sides[TO_SERVER].may_lack_body = true;
    state->awaits_tunnel &= current->method != METHOD_CONNECT;
    const bool has_size = header_value(headers, "content-length").bytes ||
                          header_value(headers, "transfer-encoding").bytes;
    const bool should_be_empty = status / 100 == 1 || status == 204 || status == 304;
    if ((status == 101 && !has_size) || (current->method == METHOD_CONNECT && status / 100 == 2)) {
        const span named = status == 101 ? header_value(headers, "upgrade") : (span){0};
        in->owner->upgrade.app_proto = span_is_like(named, "h2c")         ? PROTOCOL_HTTP2
                                       : span_is_like(named, "websocket") ? PROTOCOL_WEBSOCKET
                                                                          : PROTOCOL_UNKNOWN;
        in->owner->phase = PHASE_SWITCHING;
        end_message(in);
    } else if (current->method == METHOD_HEAD || (should_be_empty && !has_size)) {
        reach_end_of_body(in);
    } else {
        /* Without its request, it may be the answer to a HEAD. */
        in->side->may_lack_body = should_be_empty || state->has_gap || state->early_responses;
        start_body(in, headers);
    }
}

typedef enum head_end { AT_BLANK_LINE, AT_CLOSE, AT_GAP } head_end;

/* The text is a first line, and all the headers or some of them. */
static void end_head(reader *in, head_end where)
{
    http_side *side = in->side;
    const span first_line = span_first(in->text, side->first_line_size);
    const span lines = span_after(in->text, first_line.size);
    const int status = in->dir == TO_CLIENT ? read_status(first_line) : 0;
    side->stage = where == AT_BLANK_LINE ? STAGE_FIRST_LINE : STAGE_LOST;
    if (status == 100) /* Suricata shows no rule this response */
        return;
    if (in->dir == TO_CLIENT)
        open_response(in, status / 100 != 1 || status == 101);
    const header_list *headers =
        split_headers(in->owner, in->dir, span_first(lines, side->line_start - first_line.size));
    publish_head(sink_of(in), first_line, lines, headers, where != AT_GAP);
    half_of(in)->lacks_head = where == AT_GAP;
    set_progress(sink_of(in), PROGRESS_HEADERS);
    if (where != AT_BLANK_LINE)
        return;
    if (in->dir == TO_SERVER && span_is_like(header_value(headers, "upgrade"), "h2c")) {
        release_body(in->owner, &in->owner->upgrade.request);
        append_counted(in->owner, &in->owner->upgrade.request, in->text);
    }
    start_collecting(in);
    if (in->dir == TO_CLIENT) {
        start_response_body(in, headers, status);
    } else if (side->current->method == METHOD_CONNECT && !side->current->has_ended[TO_CLIENT]) {
        in->state->awaits_tunnel = true;
        end_message(in);
    } else {
        start_body(in, headers);
    }
}

/* The text is this one line. */
static void take_first_line(reader *in)
{
    http_side *side = in->side;
    const span trimmed = span_trim(in->text);
    if (trimmed.size == 0) {
        keep_text(in, 0);
        return;
    }
    side->stage = STAGE_HEADERS;
    side->first_line_size = side->line_start = in->text.size;
    if (in->dir == TO_SERVER) {
        const request_line line = split_request_line(in->text);
        side->has_version = line.version.size;
        open_request(in, &line);
        publish_request_line(sink_of(in), &line);
        set_progress(sink_of(in), PROGRESS_START);
    } else if (!starts_message(trimmed, TO_CLIENT)) { /* HTTP/0.9, or no HTTP at all */
        open_response(in, true);
        start_collecting(in);
        take_body(in, in->text);
        keep_text(in, 0);
        side->stage = STAGE_LOST;
    }
}

/* Where a message begins in a line of unknown bytes; NOT_FOUND if none does. */
static size_t find_message(span line, direction dir)
{
    if (dir == TO_CLIENT) {
        const size_t at = span_find(line, span_of("HTTP/1."), false);
        return at != NOT_FOUND && read_status(span_after(line, at)) ? at : NOT_FOUND;
    }
    const request_line parts = split_request_line(line);
    const bool has_version = span_starts(parts.version, "HTTP/1.");
    for (size_t at = 0; at < (has_version ? line.size : 1); at++) {
        if (starts_with_http_method(span_after(line, at)))
            return at;
    }
    return has_version && span_starts(parts.target, "/") && !has_colon(parts.method) ? 0
                                                                                     : NOT_FOUND;
}

static void take_unknown_line(reader *in, span line)
{
    const size_t at = find_message(line, in->dir);
    take_body(in, span_first(line, at));
    keep_text(in, line.size - MIN(at, line.size));
    if (at != NOT_FOUND || (in->side->stage == STAGE_EXCESS && in->rest.size == 0))
        end_message(in);
    if (at != NOT_FOUND)
        take_first_line(in);
}

static void take_header(reader *in, span line)
{
    enum { LOOKAHEAD = 256 }; /* a guess */
    http_side *side = in->side;
    const bool is_second_line = in->text.size == side->first_line_size + line.size;
    if (is_blank(line)) {
        end_head(in, AT_BLANK_LINE);
        keep_text(in, 0);
    } else if (in->dir == TO_SERVER && !side->has_version && is_second_line &&
               (starts_message(line, TO_SERVER) ||
                !(has_colon(line) || has_colon(span_first(in->rest, LOOKAHEAD))))) {
        side->stage = STAGE_LOST; /* HTTP/0.9 has no headers */
        take_unknown_line(in, line);
    } else if (in->text.size == LONGEST_HEAD) {
        in->owner->shared->counts->of[COUNT_HEAD_LIMIT]++;
        end_head(in, AT_GAP);
        keep_text(in, 0);
    }
}

/* ---- The stream ---- */

static void take_chunk_size(reader *in, span line)
{
    http_side *side = in->side;
    const span text = span_trim(line);
    side->left = read_size(text, 16);
    if (text.size && side->left == UNTIL_CLOSE) {
        lose_place(in);
        take_unknown_line(in, line);
        return;
    }
    if (text.size)
        side->stage = side->left ? STAGE_CHUNK : STAGE_TRAILERS;
    keep_text(in, 0);
}

static void read_line(reader *in)
{
    http_side *side = in->side;
    span line;
    if (!take_line(in, &line))
        return;
    if (side->stage == STAGE_CHUNK_SIZE || side->stage == STAGE_CHUNK_END)
        side->length += line.size;
    switch (side->stage) {
    case STAGE_FIRST_LINE:
        take_first_line(in);
        break;
    case STAGE_HEADERS:
        take_header(in, line);
        break;
    case STAGE_CHUNK_SIZE:
        take_chunk_size(in, line);
        break;
    case STAGE_CHUNK_END:
        side->stage = STAGE_CHUNK_SIZE;
        keep_text(in, 0);
        break;
    case STAGE_TRAILERS:
        if (is_blank(line))
            reach_end_of_body(in);
        keep_text(in, 0);
        break;
    default:
        take_unknown_line(in, line);
    }
}

/* Counts bytes of a body or chunk that came, or were lost. */
static void pass_body(const reader *in, uint64_t size)
{
    http_side *side = in->side;
    side->may_lack_body = side->expects_continue = false;
    if (side->left == UNTIL_CLOSE || (side->left -= size))
        return;
    if (side->stage == STAGE_CHUNK)
        side->stage = STAGE_CHUNK_END;
    else
        reach_end_of_body(in);
}

/* False if it needs more bytes to tell a body from the next message. */
static bool read_body(reader *in)
{
    enum { TELLING_SIZE = 8 }; /* as in "HTTP/1.1" and "OPTIONS " */
    if (in->side->may_lack_body && in->side->stage == STAGE_BODY) {
        if (in->rest.size < MIN(TELLING_SIZE, in->side->left) && in->rest.bytes[0] >= 'A' &&
            in->rest.bytes[0] <= 'Z')
            return false;
        if (in->dir == TO_SERVER ? starts_message(in->rest, TO_SERVER)
                                 : span_starts(in->rest, "HTTP/1.")) {
            end_message(in);
            return true;
        }
    }
    const span piece = span_first(in->rest, in->side->left);
    in->rest = span_after(in->rest, piece.size);
    take_body(in, piece);
    pass_body(in, piece.size);
    return true;
}

static size_t parse_http(session *owner, direction dir, span data)
{
    reader in = reader_of(owner, dir, data);
    while (in.rest.size && owner->phase == PHASE_PARSING &&
           !(dir == TO_SERVER && in.state->awaits_tunnel)) {
        if (in.side->stage != STAGE_BODY && in.side->stage != STAGE_CHUNK)
            read_line(&in);
        else if (!read_body(&in))
            break;
    }
    if (in.side->held.size == 0)
        append_counted(owner, &in.side->held, in.text);
    return data.size - in.rest.size;
}

/* No more of the text will come. */
static void break_off_text(reader *in, head_end where)
{
    if (in->side->stage == STAGE_FIRST_LINE)
        take_first_line(in);
    if (in->side->stage == STAGE_HEADERS)
        end_head(in, where);
    else if (in->side->stage >= STAGE_EXCESS)
        take_body(in, in->text);
    keep_text(in, 0);
}

static bool skip_http(session *owner, direction dir, uint64_t size)
{
    reader in = reader_of(owner, dir, (span){0});
    http_side *side = in.side;
    http_state *state = in.state;
    const bool is_in_head =
        side->stage == STAGE_HEADERS || (side->stage == STAGE_FIRST_LINE && in.text.size);
    state->has_gap = true;
    state->awaits_tunnel = false;
    state->is_catching_up |= dir == TO_SERVER;
    break_off_text(&in, AT_GAP);
    if ((side->stage == STAGE_BODY || side->stage == STAGE_CHUNK) && size <= side->left) {
        skip_body(&in, size);
        pass_body(&in, size);
        return true;
    }
    /* Unless the message may go on past the gap, the gap took the head of the next. */
    if (!is_in_head && (side->stage <= STAGE_BODY || side->stage >= STAGE_TRAILERS) &&
        side->stage != STAGE_LOST) {
        end_message(&in);
        if (dir == TO_CLIENT) {
            open_response(&in, true);
            half_of(&in)->lacks_head = true;
            start_collecting(&in);
        } else {
            state->early_responses -= state->early_responses > 0;
        }
    }
    skip_body(&in, size);
    side->stage = STAGE_LOST;
    return true;
}

static void publish_http_early(session *owner)
{
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        const reader in = reader_of(owner, dir, (span){0});
        const span decoded = buffer_span(&in.side->body.decoded),
                   plain = body_if_plain(&in.side->body);
        if (decoded.size + plain.size == in.side->published_early)
            continue;
        in.side->published_early = decoded.size + plain.size;
        const field_sink to = start_provisional(sink_of(&in));
        publish_file(&in, to, decoded);
        publish_file(&in, to, plain);
    }
}

static void finish_http(session *owner)
{
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        reader in = reader_of(owner, dir, (span){0});
        const http_side *side = in.side;
        if (side->is_collecting && side->stage >= STAGE_BODY && side->stage < STAGE_TRAILERS)
            half_of(&in)->is_truncated =
                side->stage != STAGE_BODY || side->left != UNTIL_CLOSE || owner->is_cut_off[dir];
        break_off_text(&in, AT_CLOSE);
        end_message(&in);
    }
    http_state *state = owner->state;
    for (exchange *next; (next = state->first_unanswered); free(next))
        state->first_unanswered = next->next_unanswered;
}

const parser http_parser = {sizeof(http_state), parse_http, skip_http, publish_http_early,
                            .finish = finish_http};
