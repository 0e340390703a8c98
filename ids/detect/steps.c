#include "ids/detect/steps.h"

#include "ids/util/encodings.h"

#include <errno.h>
#include <math.h>

/* After HOPELESS, no other choice for the earlier steps is tried. */
typedef enum outcome { MISSED, MATCHED, HOPELESS } outcome;

typedef struct place {
    span data;
    int64_t cursor; /* the end of the last match */
} place;

static outcome run_steps(step_runner *self, const step *next, const step *end, place at);

void step_runner_init(step_runner *self, counters *counts)
{
    *self = (step_runner){counts, .transformer.regexes = regex_runner_create(counts)};
}

void step_runner_free(step_runner *self)
{
    regex_runner_free(self->transformer.regexes);
    buffer_free(&self->transformer.results[0]);
    buffer_free(&self->transformer.results[1]);
    buffer_free(&self->decoded);
    buffer_free(&self->postponed);
}

void step_runner_start_rule(step_runner *self)
{
    memset(self->variables, 0, sizeof self->variables);
    self->postponed.size = 0;
}

static bool spend(step_runner *self, size_t bytes)
{
    self->work += 1 + bytes / 64;
    return self->work <= MAX_MATCH_WORK;
}

static int64_t value_of(const step_runner *self, operand given)
{
    return given.variable ? (int64_t)MIN(self->variables[given.variable], INT32_MAX)
                          : given.constant;
}

/* The part of the buffer in which the content must lie. */
static span window_of(const step_runner *self, const step *current, place at)
{
    const content *wanted = &current->content;
    int64_t from = value_of(self, wanted->offset);
    int64_t to = (int64_t)at.data.size;
    if (wanted->depth.is_set)
        to = MIN(to, (current->relative ? at.cursor : 0) + from + value_of(self, wanted->depth));
    if (current->relative) {
        const int64_t origin = at.cursor + value_of(self, wanted->distance);
        from = MAX(from, origin);
        if (wanted->within.is_set)
            to = MIN(to, origin + value_of(self, wanted->within));
    }
    return span_after(span_first(at.data, (size_t)MAX(to, 0)), (size_t)from);
}

static bool depends_on_earlier(const step *current)
{
    const content *wanted = &current->content;
    return current->relative || wanted->offset.variable || wanted->depth.variable;
}

/* If this is not found after one place, it is not found after a later one either. */
static bool only_follows(const step *next)
{
    return next->kind == STEP_CONTENT && next->relative && !next->negated &&
           !next->content.within.is_set && !next->content.depth.is_set &&
           !next->content.distance.variable;
}

static outcome run_content(step_runner *self, const step *current, const step *end, place at)
{
    const content *wanted = &current->content;
    const outcome failure = depends_on_earlier(current) ? MISSED : HOPELESS;
    span window = window_of(self, current, at);
    if (wanted->at_end) {
        const bool reaches_end = window.bytes + window.size == at.data.bytes + at.data.size;
        window = span_after(window, reaches_end && window.size >= wanted->bytes.size
                                        ? window.size - wanted->bytes.size
                                        : window.size);
    }
    for (;;) {
        const size_t found = span_find(window, wanted->bytes, wanted->ignore_case);
        if (!spend(self, MIN(found, window.size)))
            return HOPELESS;
        if (current->negated)
            return found == NOT_FOUND ? run_steps(self, current + 1, end, at) : failure;
        if (found == NOT_FOUND)
            return failure;
        at.cursor = window.bytes - at.data.bytes + (int64_t)(found + wanted->bytes.size);
        const outcome rest = run_steps(self, current + 1, end, at);
        if (rest != MISSED)
            return rest;
        if (!current->retries || only_follows(current + 1))
            return failure;
        window = span_after(window, found + 1);
    }
}

static outcome run_regex(step_runner *self, const step *current, const step *end, place at)
{
    const span subject = span_after(at.data, current->relative ? (size_t)at.cursor : 0);
    for (size_t start = 0; start <= subject.size;) {
        span found = span_after(subject, subject.size);
        const regex_result result =
            regex_search(self->transformer.regexes, current->regex, subject, start, 0, &found);
        const size_t found_at = (size_t)(found.bytes - subject.bytes);
        self->gave_up |= result == REGEX_GAVE_UP;
        if (result == REGEX_GAVE_UP || !spend(self, (found_at - MIN(start, found_at)) / 8))
            return HOPELESS;
        if (current->negated && result == REGEX_MISSED)
            return run_steps(self, current + 1, end, at);
        if (current->negated || result == REGEX_MISSED)
            break;
        at.cursor = found.bytes + found.size - at.data.bytes;
        const outcome rest = run_steps(self, current + 1, end, at);
        if (rest != MISSED || !current->retries)
            return rest;
        start = MAX(start, found_at) + 1;
    }
    return MISSED;
}

static bool read_text_number(span text, int base, uint64_t *number, size_t *used)
{
    char terminated[32] = "";
    char *after;
    memcpy(terminated, text.bytes, MIN(text.size, sizeof terminated - 1));
    errno = 0;
    *number = strtoull(terminated, &after, base);
    *used = (size_t)(after - terminated);
    return *used > 0 && errno != ERANGE;
}

/* Reads the number that a byte_ keyword names, and gives the offset after it. */
static bool read_number(const step_runner *self, const step *current, place at, uint64_t *number,
                        int64_t *after)
{
    const byte_reading *how = &current->bytes;
    const int64_t start = (current->relative ? at.cursor : 0) + value_of(self, how->offset);
    size_t size = (size_t)value_of(self, how->size);
    if (start < 0 || (size_t)start + size > at.data.size || (!how->is_text && size > 8))
        return false;
    const span rest = span_after(at.data, (size_t)start);
    *number = 0;
    if (how->is_text &&
        !read_text_number(size ? span_first(rest, size) : rest, how->base, number, &size))
        return false;
    const bool is_little = how->has_field_order ? self->is_little_endian : how->is_little_endian;
    for (size_t i = 0; !how->is_text && i < size; i++)
        *number = *number << 8 | rest.bytes[is_little ? size - 1 - i : i];
    if (how->mask && current->kind != STEP_BYTE_MATH)
        *number = (*number & how->mask) >> __builtin_ctz(how->mask);
    *number *= how->multiplier;
    if (how->alignment)
        *number = roundup(*number, how->alignment);
    *after = start + (int64_t)size;
    return true;
}

static bool compare(char operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case '<':
        return left < right;
    case '>':
        return left > right;
    case 'l':
        return left <= right;
    case 'g':
        return left >= right;
    case '&':
        return left & right;
    case '^':
        return left ^ right;
    default:
        return left == right;
    }
}

static uint64_t calculate(char operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
        return left / right;
    case 'l':
        return right < 64 ? left << right : 0;
    default:
        return right < 64 ? left >> right : 0;
    }
}

static bool run_bytes(step_runner *self, const step *current, place *at)
{
    const byte_reading *how = &current->bytes;
    const uint64_t given = how->value_variable ? self->variables[how->value_variable] : how->value;
    uint64_t number;
    int64_t after;
    if (!read_number(self, current, *at, &number, &after))
        return false;
    if (current->kind == STEP_BYTE_TEST)
        return compare(how->operation, number, given) != current->negated;
    if (current->kind == STEP_BYTE_JUMP) {
        const int64_t size = (int64_t)at->data.size;
        const int64_t origin = how->origin == FROM_HERE  ? after
                               : how->origin == FROM_END ? size
                                                         : 0;
        at->cursor =
            MAX(0, origin + (int64_t)MIN(number, UINT32_MAX) + value_of(self, how->post_offset));
        return at->cursor <= size;
    }
    if (current->kind == STEP_BYTE_MATH) {
        if (how->operation == '/' && given == 0)
            return false;
        number = calculate(how->operation, number, given);
        if (how->mask)
            number = (number & how->mask) >> __builtin_ctz(how->mask);
    }
    self->variables[how->result_variable] = number;
    at->cursor = after;
    return true;
}

static bool has_entropy(const step *current, span data)
{
    data = span_after(data, current->entropy.offset);
    data = current->entropy.size ? span_first(data, current->entropy.size) : data;
    size_t counts[256] = {0};
    for (size_t i = 0; i < data.size; i++)
        counts[data.bytes[i]]++;
    double bits = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const double share = counts[i] ? (double)counts[i] / (double)data.size : 1;
        bits -= share * log2(share);
    }
    const bool is_inside =
        current->entropy.low <= (float)bits && (float)bits <= current->entropy.high;
    return data.size && is_inside != current->negated;
}

static bool decode_part(step_runner *self, const step *current, place at)
{
    const int64_t start =
        (current->relative ? at.cursor : 0) + value_of(self, current->bytes.offset);
    const size_t size = (size_t)value_of(self, current->bytes.size);
    const span text = span_after(at.data, (size_t)start);
    buffer *out = &self->decoded;
    out->size = 0;
    decode_base64(out, size ? span_first(text, size) : text, BASE64_STOPS);
    return spend(self, out->size) && out->size;
}

bool lookup_holds(const step *asked, span value)
{
    const uint32_t *reputation = dataset_find(asked->lookup.set, value, asked->lookup.subdomains);
    return (reputation && holds(&asked->lookup.reputation, *reputation)) != asked->negated;
}

static bool look_up(step_runner *self, const step *current, span value)
{
    if (!spend(self, value.size))
        return false;
    if (!current->lookup.set->is_changed)
        return lookup_holds(current, value);
    const postponed_lookup head = {current, value.size};
    append_span(&self->postponed, KEY_OF(head));
    append_span(&self->postponed, value);
    return true;
}

/* PORT's argument begins with the four bytes of an address, in decimal. */
static bool names_other_host(span argument, address client)
{
    address named = 0;
    for (int i = 0; i < 4; i++) {
        const span digits = span_trim(span_split(&argument, ','));
        uint64_t number;
        size_t used;
        if (!read_text_number(digits, 10, &number, &used) || used < digits.size ||
            number > UINT8_MAX)
            return false;
        named = named << 8 | number;
    }
    return argument.size && (IPV4_PREFIX | named) != client;
}

/* A step that has only one way to match. */
static bool run_simple(step_runner *self, const step *current, place *at)
{
    const size_t origin = current->relative ? (size_t)at->cursor : 0;
    uint32_t number;
    switch (current->kind) {
    case STEP_SIZE:
        return holds(&current->comparison, at->data.size - origin);
    case STEP_NUMBER:
        memcpy(&number, at->data.bytes, sizeof number);
        return holds(&current->comparison, number);
    case STEP_DATA_AT: /* Suricata counts from 1 after a match, and from 0 otherwise */
        return (origin + (size_t)value_of(self, current->bytes.offset) + !current->relative <=
                at->data.size) != current->negated;
    case STEP_ENTROPY:
        return spend(self, at->data.size) && has_entropy(current, at->data);
    case STEP_LOOKUP:
        return look_up(self, current, at->data);
    case STEP_ASN1:
        return (int64_t)origin + current->asn1.offset >= 0 && spend(self, at->data.size) &&
               has_asn1_fault(&current->asn1,
                              span_after(at->data, origin + (size_t)current->asn1.offset));
    case STEP_FTP_BOUNCE:
        return names_other_host(at->data, self->client);
    case STEP_BASE64_DECODE:
        return decode_part(self, current, *at);
    default:
        return run_bytes(self, current, at);
    }
}

static outcome run_steps(step_runner *self, const step *next, const step *end, place at)
{
    for (; next < end; next++) {
        if (next->kind == STEP_CONTENT)
            return run_content(self, next, end, at);
        if (next->kind == STEP_REGEX)
            return run_regex(self, next, end, at);
        if (next->kind == STEP_BASE64_DATA) {
            /* A copy, because a later step may decode again. */
            buffer decoded = {0};
            append_span(&decoded, buffer_span(&self->decoded));
            const outcome rest = run_steps(self, next + 1, end, (place){buffer_span(&decoded), 0});
            buffer_free(&decoded);
            return rest == MATCHED ? MATCHED : MISSED;
        }
        if (!run_simple(self, next, &at))
            return MISSED;
    }
    return MATCHED;
}

bool clause_matches(step_runner *self, const clause *part, span data)
{
    const view *seen = part->view;
    const place start = {
        apply_transforms(&self->transformer, seen->transforms, seen->transform_count, data), 0};
    self->work = 0;
    const size_t postponed = self->postponed.size;
    const outcome result = run_steps(self, part->steps, part->steps + part->step_count, start);
    self->is_little_endian = false;
    if (result != MATCHED)
        self->postponed.size = postponed;
    self->counts->of[COUNT_MATCH_LIMIT] += self->work > MAX_MATCH_WORK;
    self->gave_up |= self->work > MAX_MATCH_WORK;
    return result == MATCHED;
}
