#include "expression_oracle.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "lib/unicode/unicode.h"

#define NO_MATCH SIZE_MAX

typedef struct oracle {
    const expression_case *c;
    const plan *how;
    unsigned char terminator;
    pcre2_code *codes[MOST_EXPRESSIONS];
    pcre2_match_data *data;
    pcre2_match_context *limits;
    selected candidates; /* by unit, then pattern, then start */
} oracle;

void add_selected(selected *to, gillnet_match match)
{
    to->matches = with_room(to->matches, &to->capacity, to->count + 1, sizeof match);
    to->matches[to->count++] = match;
}

static pcre2_code *compile(const oracle *o, const expression *e)
{
    const expression_case *c = o->c;
    const bool is_fixed = e->kind == GILLNET_PATTERN_BYTES;
    const bool has_wide_words = (c->is_utf8 || is_fixed) && !(o->how->flags & GILLNET_ASCII_WORDS);
    const char *word = has_wide_words ? "[\\p{L}\\p{Nd}_]" : "(?-i:\\w)";
    const char *other = o->terminator ? "[^\\n]" : "[^\\0]";
    char before[64] = "", after[96] = "";
    if (c->boundary != GILLNET_BOUNDARY_NONE) {
        const char *neighbour = c->boundary == GILLNET_BOUNDARY_WORD ? word : other;
        const bool skips_cr =
            c->boundary == GILLNET_BOUNDARY_LINE && !(o->how->flags & GILLNET_CR_IS_TEXT);
        snprintf(before, sizeof before, "(?<!%s)", neighbour);
        snprintf(after, sizeof after, skips_cr ? "(?=\\r?(?!%s))" : "(?!%s)", neighbour);
    }
    buffer source = {0};
    append_string(&source, before);
    append_string(&source, "(?:");
    append(&source, e->for_pcre2.bytes, e->for_pcre2.size);
    append_string(&source, ")");
    append_string(&source, after);
    const uint32_t options = PCRE2_ANCHORED | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE |
                             (c->is_utf8 || is_fixed ? PCRE2_UTF : 0) |
                             (c->ignores_case ? PCRE2_CASELESS : 0) |
                             (e->has_perl_ends ? 0 : PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX);
    int error;
    PCRE2_SIZE column;
    pcre2_code *code = pcre2_compile(source.bytes, source.size, options, &error, &column, NULL);
    free(source.bytes);
    return code;
}

/* A unit as PCRE2 can take it: each byte that is not UTF-8 has become a private character. */
typedef struct subject {
    buffer bytes;
    size_t *origins;
} subject;

static subject make_subject(const oracle *o, size_t begin, size_t end, bool is_utf8)
{
    const unsigned char *text = o->c->text.bytes;
    subject s = {.origins = zeroed(3 * (end - begin) + 1, sizeof *s.origins)};
    append(&s.bytes, "", 0);
    for (size_t at = begin; at < end;) {
        uint32_t code;
        const size_t length = is_utf8 ? gn_decode(text + at, (uint32_t)(end - at), &code) : 1;
        s.origins[s.bytes.size] = at;
        append(&s.bytes, length ? (const char *)text + at : "\uE000", length ? length : 3);
        at += length ? length : 1;
    }
    s.origins[s.bytes.size] = end;
    return s;
}

/* Sets *end to that of the match from `at`, or to NO_MATCH. */
static bool match_at(const oracle *o, size_t id, const subject *s, size_t at, size_t *end)
{
    int workspace[600];
    const int result =
        o->c->expressions[id].kind >= GILLNET_PATTERN_POSIX_EXTENDED
            ? pcre2_dfa_match(o->codes[id], s->bytes.bytes, s->bytes.size, at, PCRE2_NO_UTF_CHECK,
                              o->data, o->limits, workspace, COUNT_OF(workspace))
            : pcre2_match(o->codes[id], s->bytes.bytes, s->bytes.size, at, PCRE2_NO_UTF_CHECK,
                          o->data, o->limits);
    *end = result >= 0 ? s->origins[pcre2_get_ovector_pointer(o->data)[1]] : NO_MATCH;
    return result >= PCRE2_ERROR_NOMATCH;
}

static bool chooses(const plan *how)
{
    return how->selection == GILLNET_MATCH_FIRST || how->selection == GILLNET_MATCH_LONGEST;
}

static size_t line_start(const oracle *o, size_t begin, size_t end, size_t at)
{
    at -= at == end && at > begin;
    while (at > begin && o->c->text.bytes[at - 1] != o->terminator)
        at--;
    return at;
}

static bool search_unit(oracle *o, size_t id, size_t begin, size_t end)
{
    const bool is_fixed = o->c->expressions[id].kind == GILLNET_PATTERN_BYTES;
    const bool is_utf8 = o->c->is_utf8 || is_fixed;
    const subject s = make_subject(o, begin, end, is_utf8);
    bool has_answer = true;
    for (size_t at = 0, free_from = 0, stop; has_answer && at <= s.bytes.size; at++) {
        const size_t start = s.origins[at];
        if ((is_utf8 && at < s.bytes.size && gn_is_continuation(s.bytes.bytes[at])) ||
            start < free_from || !(has_answer = match_at(o, id, &s, at, &stop)) || stop == NO_MATCH)
            continue;
        gillnet_match match = {start, .length = (uint32_t)(stop - start), .pattern = (uint32_t)id};
        const bool is_for_line =
            o->how->selection == GILLNET_MATCH_PER_LINE && o->how->flags & GILLNET_EMPTY_MATCHES;
        if (!match.length && is_for_line)
            match.start = line_start(o, begin, end, start);
        if (match.length || is_for_line ||
            (o->how->selection == GILLNET_MATCH_FIRST && start < end))
            add_selected(&o->candidates, match);
        free_from = is_fixed || chooses(o->how) ? 0 : stop;
    }
    free(s.bytes.bytes);
    free(s.origins);
    return has_answer;
}

static bool search_row(oracle *o, size_t id, size_t begin, size_t end)
{
    const unsigned char *text = o->c->text.bytes;
    if (o->how->form == FORM_ROWS || o->how->record_size ||
        o->c->expressions[id].kind == GILLNET_PATTERN_BYTES)
        return begin == end || search_unit(o, id, begin, end);
    for (size_t stop; begin < end; begin = stop + 1) {
        const unsigned char *found = memchr(text + begin, o->terminator, end - begin);
        stop = found ? (size_t)(found - text) : end;
        const bool drops_cr = found && *found == '\n' && stop > begin && found[-1] == '\r' &&
                              !(o->how->flags & GILLNET_CR_IS_TEXT);
        if (!search_unit(o, id, begin, stop - drops_cr))
            return false;
    }
    return true;
}

static int by_start_and_pattern(const void *a, const void *b)
{
    const gillnet_match *x = a, *y = b;
    return x->start != y->start       ? (x->start > y->start) - (x->start < y->start)
           : x->pattern != y->pattern ? (int)x->pattern - (int)y->pattern
                                      : (int)x->length - (int)y->length;
}

static void select_in_row(oracle *o, size_t row_end, selected *out)
{
    const gillnet_selection selection = o->how->selection;
    const gillnet_match *all = o->candidates.matches;
    const size_t count = o->candidates.count;
    if (count)
        qsort(o->candidates.matches, count, sizeof *all, by_start_and_pattern);
    for (size_t i = 0, free_from = 0; i < count; i++) {
        gillnet_match best = all[i];
        const bool takes_longest =
            selection == GILLNET_MATCH_LONGEST || selection == GILLNET_MATCH_COVER;
        for (size_t j = i; takes_longest && j < count && all[j].start == best.start; j++)
            best = all[j].length > best.length ? all[j] : best;
        if (selection != GILLNET_MATCH_ALL &&
            (selection == GILLNET_MATCH_COVER ? best.start + best.length <= free_from
                                              : best.start < free_from))
            continue;
        free_from = best.start + (best.length ? best.length : 1);
        if (selection == GILLNET_MATCH_PER_LINE) {
            for (free_from = best.start + 1;
                 free_from < row_end && o->c->text.bytes[free_from - 1] != o->terminator;)
                free_from++;
        }
        if (best.length || selection == GILLNET_MATCH_PER_LINE)
            add_selected(out, best);
    }
    o->candidates.count = 0;
}

bool select_by_pcre2(const expression_case *c, const plan *how, selected *out)
{
    oracle o = {c, how, how->flags & GILLNET_NUL_ENDS_LINES ? '\0' : '\n',
                .data = pcre2_match_data_create(1, NULL),
                .limits = pcre2_match_context_create(NULL)};
    pcre2_set_match_limit(o.limits, 2000);
    bool has_answer = true;
    for (size_t id = 0; id < c->count; id++)
        has_answer &= (o.codes[id] = compile(&o, &c->expressions[id])) != NULL;
    const row_edges rows = plan_rows(how, c->text.size);
    for (size_t row = 0; has_answer && row < rows.count; row++) {
        for (size_t id = 0; has_answer && id < c->count; id++)
            has_answer = search_row(&o, id, rows.offsets[row], rows.offsets[row + 1]);
        select_in_row(&o, rows.offsets[row + 1], out);
    }
    for (size_t id = 0; id < c->count; id++)
        pcre2_code_free(o.codes[id]);
    pcre2_match_data_free(o.data);
    pcre2_match_context_free(o.limits);
    free(o.candidates.matches);
    free(rows.offsets);
    return has_answer;
}
