/* The library's scans have no starting offset, and pass over empty matches. Where that matters, an
 * expression is compiled twice: once tied to the subject's start, and once to follow a byte. That
 * byte gives ^, \b and lookbehind their context, and keeps the match from being empty. */
#include "ids/rules/linear_regex.h"

#include "ids/util/memory.h"

#include <gillnet/gillnet.h>

#include <pthread.h>

typedef struct variant {
    const char *lead; /* goes before the expression */
    bool is_compiled;
    gillnet_dict *dict; /* NULL if it was refused */
    GN_VECTOR(gillnet_scanner *) idle;
} variant;

struct linear_regex {
    buffer text;      /* the pattern in a group that has its flags; empty if it is not to be used */
    bool is_anchored; /* it matches only where the search starts */
    bool may_match_empty;
    pthread_mutex_t lock; /* of the variants */
    variant anywhere, at_start, after_byte;
};

static bool has_byte(span text, char byte)
{
    return memchr(text.bytes, byte, text.size) != NULL;
}

/* To PCRE2, a byte has the properties of that character of Latin-1. And without (?Z), which /E
 * rules out, the engine's (?m)^ also matches after a last LF. */
static bool may_be_read_differently(span pattern, span flags)
{
    return span_find(pattern, span_of("\\p"), true) != NOT_FOUND ||
           (has_byte(flags, 'E') && has_byte(pattern, '^') &&
            (has_byte(flags, 'm') || has_byte(pattern, 'm')));
}

linear_regex *linear_regex_create(span pattern, span flags, bool may_match_empty)
{
    const bool is_anchored = has_byte(flags, 'A');
    linear_regex *self = allocate_zeroed(sizeof *self);
    *self = (linear_regex){.is_anchored = is_anchored,
                           .may_match_empty = may_match_empty,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .anywhere.lead = "",
                           .at_start.lead = "\\A",
                           .after_byte.lead = is_anchored ? "\\A(?s:.)" : "(?s:.)"};
    if (may_be_read_differently(pattern, flags))
        return self;
    static const char letters[] = "ismxG", inline_letters[] = "ismxU";
    append_span(&self->text, span_of(has_byte(flags, 'E') ? "(?" : "(?Z"));
    for (size_t i = 0; letters[i]; i++) {
        if (has_byte(flags, letters[i]))
            append_span(&self->text, span_first(span_of(inline_letters + i), 1));
    }
    append_span(&self->text, span_of(":"));
    append_span(&self->text, pattern);
    append_span(&self->text, span_of("(?x)\n)")); /* the LF only ends any comment */
    return self;
}

static void free_variant(variant *self)
{
    for (size_t i = 0; i < self->idle.count; i++)
        gillnet_scanner_free(self->idle.items[i]);
    free(self->idle.items);
    gillnet_dict_free(self->dict);
}

void linear_regex_free(linear_regex *self)
{
    free_variant(&self->anywhere);
    free_variant(&self->at_start);
    free_variant(&self->after_byte);
    buffer_free(&self->text);
    free(self);
}

static void compile_variant(variant *self, span text)
{
    const gillnet_compile_options options = {.struct_size = sizeof options,
                                             .threads = 1,
                                             .kind = GILLNET_PATTERN_REGEX,
                                             .characters = GILLNET_CHARACTERS_BYTES};
    buffer whole = {0};
    append_span(&whole, span_of(self->lead));
    append_span(&whole, text);
    const gillnet_bytes pattern = {whole.bytes, whole.size};
    if (gillnet_dict_compile(&pattern, 1, &options, &self->dict, NULL) == GILLNET_OUT_OF_MEMORY)
        exit_out_of_memory();
    buffer_free(&whole);
    self->is_compiled = true;
}

/* NULL if the engine refuses the variant. */
static gillnet_scanner *borrow_scanner(linear_regex *self, variant *of)
{
    pthread_mutex_lock(&self->lock);
    if (!of->is_compiled)
        compile_variant(of, buffer_span(&self->text));
    gillnet_scanner *scanner = of->idle.count ? of->idle.items[--of->idle.count] : NULL;
    pthread_mutex_unlock(&self->lock);
    const gillnet_scanner_options options = {sizeof options, GILLNET_ENGINE_CPU, .threads = 1};
    if (!scanner && of->dict &&
        gillnet_scanner_create(of->dict, &options, &scanner, NULL) == GILLNET_OUT_OF_MEMORY)
        exit_out_of_memory();
    return scanner;
}

static bool keep_first(void *first, const gillnet_results *results)
{
    if (results->count)
        *(gillnet_match *)first = results->matches[0];
    return !results->count;
}

/* With `takes_empty`, it only says whether there is a match. */
static regex_result find_first(linear_regex *self, variant *of, span text, bool takes_empty,
                               span *found)
{
    gillnet_scanner *scanner = borrow_scanner(self, of);
    if (!scanner)
        return REGEX_GAVE_UP;
    gillnet_match first;
    const gillnet_rows row = {text.bytes, (uint64_t[]){0, text.size}, sizeof(uint64_t), 1};
    const gillnet_query query = {
        .struct_size = sizeof query,
        .selection = takes_empty ? GILLNET_MATCH_PER_LINE : GILLNET_MATCH_FIRST,
        .flags = takes_empty ? GILLNET_ANY_IN_LINE | GILLNET_EMPTY_MATCHES : 0,
        .on_results = keep_first,
        .context = &first};
    const gillnet_status status = gillnet_scan_rows(scanner, &row, &query, NULL, NULL);
    if (status == GILLNET_OUT_OF_MEMORY)
        exit_out_of_memory();
    pthread_mutex_lock(&self->lock);
    PUSH(of->idle, scanner);
    pthread_mutex_unlock(&self->lock);
    if (status != GILLNET_STOPPED)
        return status == GILLNET_OK ? REGEX_MISSED : REGEX_GAVE_UP;
    *found =
        takes_empty ? span_first(text, 0) : span_first(span_after(text, first.start), first.length);
    return REGEX_FOUND;
}

regex_result linear_regex_search(linear_regex *self, span subject, size_t start, span *found)
{
    if (!self->text.size || !subject.size)
        return REGEX_GAVE_UP;
    if (start == 0 && !self->may_match_empty && !self->is_anchored)
        return find_first(self, &self->anywhere, subject, false, found);
    regex_result result = REGEX_MISSED;
    if (start == 0)
        result = find_first(self, &self->at_start, subject, false, found);
    if (start == 0 && result == REGEX_MISSED && self->may_match_empty)
        result = find_first(self, &self->at_start, subject, true, found);
    if (result != REGEX_MISSED || (start == 0 && self->is_anchored))
        return result;
    result = find_first(self, &self->after_byte, span_after(subject, start ? start - 1 : 0), false,
                        found);
    if (result == REGEX_FOUND)
        *found = span_after(*found, 1);
    return result;
}
