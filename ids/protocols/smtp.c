/* SMTP. Each mail, with its envelope, is a transaction. */
#include "ids/protocols/parser.h"

/* A message holds several encoded files, so it may be larger than the body limit. The factor is
 * a guess. */
enum { MESSAGE_FACTOR = 10, LONGEST_LINE = 64 * 1024, LONGEST_NAME = 255 };

typedef struct smtp_state {
    field_sink mail; /* its transaction is NULL between mails */
    buffer message;
    size_t helo_size;
    uint8_t helo[LONGEST_NAME];
    uint64_t chunk_left; /* of BDAT */
    size_t published_early;
    bool has_gap;        /* in this mail: it may have taken DATA, or the closing dot */
    bool follows_gap;    /* the next line may lack its start */
    bool is_within_line; /* one so long that it is taken in pieces */
    bool in_data, is_last_chunk, is_cut, awaits_tls;
} smtp_state;

static void end_mail(session *owner)
{
    smtp_state *state = owner->state;
    if (!state->mail.transaction)
        return;
    state->mail.transaction->halves[TO_SERVER].is_truncated = state->is_cut;
    publish_email(state->mail, buffer_span(&state->message));
    set_progress(state->mail, PROGRESS_DONE);
    buffer_free(&state->message);
    owner->parser_memory = 0;
    state->mail.transaction = NULL;
    state->in_data = state->is_cut = state->has_gap = false;
    state->published_early = 0;
    owner->message_ended[TO_SERVER] = true;
}

static field_sink current_mail(session *owner)
{
    smtp_state *state = owner->state;
    if (!state->mail.transaction) {
        state->mail = open_message(owner, TO_SERVER);
        if (state->helo_size)
            publish(state->mail, FIELD_SMTP_HELO, (span){state->helo, state->helo_size});
    }
    return state->mail;
}

static void collect_message(session *owner, span text)
{
    smtp_state *state = owner->state;
    const size_t room = owner->shared->body_limit * MESSAGE_FACTOR - state->message.size;
    append_span(&state->message, span_first(text, room));
    owner->parser_memory = state->message.capacity;
    owner->shared->counts->of[COUNT_BODY_LIMIT] += text.size > room && !state->is_cut;
    state->is_cut |= text.size > room;
}

static span address_in(span arguments)
{
    span_split(&arguments, ':');
    arguments = span_trim(arguments);
    return span_split(&arguments, ' ');
}

static void start_chunk(smtp_state *state, span arguments)
{
    const span size = span_split(&arguments, ' ');
    for (size_t i = 0; i < size.size; i++)
        state->chunk_left = state->chunk_left * 10 + (size.bytes[i] & 15);
    state->is_last_chunk = span_starts_like(arguments, "LAST");
}

static void parse_command(session *owner, span line)
{
    smtp_state *state = owner->state;
    const span command = span_split(&line, ' ');
    if (span_is_like(command, "EHLO") || span_is_like(command, "HELO")) {
        state->helo_size = MIN(line.size, LONGEST_NAME);
        memcpy(state->helo, line.bytes, state->helo_size);
        current_mail(owner);
    } else if (span_is_like(command, "MAIL")) {
        publish(current_mail(owner), FIELD_SMTP_SENDER, address_in(line));
        set_progress(state->mail, PROGRESS_START);
    } else if (span_is_like(command, "RCPT")) {
        publish(current_mail(owner), FIELD_SMTP_RECIPIENT, address_in(line));
    } else if (span_is_like(command, "DATA")) {
        set_progress(current_mail(owner), PROGRESS_HEADERS);
        state->in_data = true;
    } else if (span_is_like(command, "BDAT")) {
        set_progress(current_mail(owner), PROGRESS_HEADERS);
        start_chunk(state, line);
    } else if (span_is_like(command, "RSET")) {
        end_mail(owner);
    }
    state->awaits_tls = span_is_like(command, "STARTTLS");
    owner->message_ended[TO_SERVER] = true;
}

/* Whether a line that follows a gap is a command. Within a message, only a few are believed. */
static bool is_command(span line, bool in_data)
{
    static const char *const others[] = {"RCPT TO:", "DATA",  "BDAT ",    "EHLO ",
                                         "HELO ",    "AUTH ", "STARTTLS", "NOOP"};
    bool found = span_starts_like(line, "MAIL FROM:") || span_is_like(line, "QUIT") ||
                 span_is_like(line, "RSET");
    for (size_t i = 0; i < COUNT_OF(others) && !in_data; i++)
        found |= span_starts_like(line, others[i]);
    return found;
}

static void find_place(session *owner, span line)
{
    smtp_state *state = owner->state;
    const bool was_in_data = state->in_data;
    state->in_data = !is_command(line, was_in_data);
    if (state->in_data)
        set_progress(current_mail(owner), PROGRESS_HEADERS);
    else if (was_in_data)
        end_mail(owner);
}

/* A line, or a piece of one that is too long to wait for. */
static bool take_line(smtp_state *state, span *rest, span *line)
{
    const bool is_whole = span_take_line(rest, line);
    if (!is_whole && rest->size <= LONGEST_LINE)
        return false;
    if (!is_whole)
        *rest = span_after(*rest, rest->size);
    state->is_within_line = !is_whole;
    return true;
}

static void parse_client(session *owner, span *rest)
{
    smtp_state *state = owner->state;
    for (span line; !state->awaits_tls;) {
        const span chunk = span_first(*rest, state->chunk_left);
        collect_message(owner, chunk);
        *rest = span_after(*rest, chunk.size);
        state->chunk_left -= chunk.size;
        if (state->is_last_chunk && state->chunk_left == 0) {
            state->is_last_chunk = false;
            end_mail(owner);
        }
        const span before = *rest;
        const bool goes_on = state->is_within_line;
        if (!take_line(state, rest, &line))
            return;
        const span taken = span_first(before, before.size - rest->size);
        if (goes_on) {
            collect_message(owner, span_first(taken, state->in_data ? SIZE_MAX : 0));
            continue;
        }
        if (state->has_gap)
            find_place(owner, line);
        /* Base64 comes in fours, counted from the line's end. */
        const bool is_cut_base64 = state->follows_gap && !memchr(line.bytes, ' ', line.size);
        const size_t dropped = is_cut_base64 ? line.size % 4 : span_starts(line, ".");
        state->follows_gap = false;
        if (!state->in_data)
            parse_command(owner, line);
        else if (span_is_like(line, "."))
            end_mail(owner);
        else
            collect_message(owner, span_after(taken, dropped));
    }
}

static void parse_server(session *owner, span *rest)
{
    smtp_state *state = owner->state;
    for (span line; owner->phase == PHASE_PARSING && span_take_line(rest, &line);) {
        if (state->awaits_tls && span_starts(line, "220"))
            owner->phase = PHASE_SWITCHING;
        if (span_starts(line, "4") || span_starts(line, "5"))
            state->awaits_tls = false;
        owner->message_ended[TO_CLIENT] = true;
    }
    if (owner->phase == PHASE_PARSING && rest->size > LONGEST_LINE) /* it is no reply */
        rest->size = 0;
}

static size_t parse_smtp(session *owner, direction dir, span data)
{
    span rest = data;
    (dir == TO_SERVER ? parse_client : parse_server)(owner, &rest);
    return rest.size > LONGEST_LINE ? PARSE_FAILED : data.size - rest.size;
}

static bool skip_smtp(session *owner, direction dir, uint64_t size)
{
    smtp_state *state = owner->state;
    state->awaits_tls = false;
    if (dir == TO_CLIENT)
        return true;
    if (state->in_data || state->chunk_left) {
        current_mail(owner).transaction->halves[TO_SERVER].has_gaps = true;
        collect_message(owner, span_of("\x1a\r\n")); /* so that nothing matches across it */
    }
    state->is_within_line = false;
    state->has_gap |= size > state->chunk_left;
    state->follows_gap = size > state->chunk_left;
    state->chunk_left -= MIN(size, state->chunk_left);
    return true;
}

static void publish_smtp_early(session *owner)
{
    smtp_state *state = owner->state;
    if (state->message.size > state->published_early && state->mail.transaction)
        publish_email(start_provisional(state->mail), buffer_span(&state->message));
    state->published_early = state->message.size;
}

static void finish_smtp(session *owner)
{
    smtp_state *state = owner->state;
    state->is_cut |= state->in_data || state->chunk_left;
    end_mail(owner);
}

const parser smtp_parser = {sizeof(smtp_state), parse_smtp, skip_smtp, publish_smtp_early,
                            .finish = finish_smtp};
