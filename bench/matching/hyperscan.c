#include "hyperscan.h"

#ifndef HAVE_HYPERSCAN

void enter_hyperscan(contest *c, const workload *w, const char *cache, bool on_all_lines)
{
    (void)c, (void)w, (void)cache, (void)on_all_lines;
    warnx("built without Hyperscan");
}

#else

#define XXH_INLINE_ALL
#include <hs/hs.h>
#include <xxhash.h>

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <wchar.h>
#include <wctype.h>

static hs_database_t *database, *multiline_database;
static hs_scratch_t *scratch, *multiline_scratch;

typedef struct tally {
    const workload *workload;
    uint64_t count;
} tally;

static int count_match(unsigned id, unsigned long long from, unsigned long long to, unsigned flags,
                       void *context)
{
    (void)id, (void)from, (void)to, (void)flags;
    ((tally *)context)->count++;
    return 0;
}

static bool word_starts_at(const unsigned char *at, const unsigned char *end)
{
    wchar_t code = *at;
    if (*at >= 0x80 &&
        (ptrdiff_t)mbrtowc(&code, (const char *)at, (size_t)(end - at), &(mbstate_t){0}) < 0)
        return false;
    return code == '_' || iswalnum((wint_t)code);
}

/* Hyperscan's literal interface has no word boundaries. */
static int count_word(unsigned id, unsigned long long from, unsigned long long to, unsigned flags,
                      void *context)
{
    (void)from, (void)flags;
    tally *t = context;
    const unsigned char *text = t->workload->haystack, *end = text + to;
    const unsigned char *start = end - t->workload->patterns[id].length, *before = start;
    if (to < t->workload->size && word_starts_at(end, text + t->workload->size))
        return 0;
    while (before > text && *--before >> 6 == 2 && start - before < 4)
        continue;
    t->count += before == start || !word_starts_at(before, start);
    return 0;
}

static uint64_t run_hyperscan(contender *self)
{
    tally t = {self->workload, 0};
    const bool words = self->workload->options.boundary == GILLNET_BOUNDARY_UNICODE_WORD;
    const hs_error_t result = hs_scan(database, self->input, (unsigned)self->bytes, 0, scratch,
                                      words ? count_word : count_match, &t);
    self->gave_up = result != HS_SUCCESS;
    if (self->gave_up)
        warnx("Hyperscan cannot scan %s: its error %d", self->workload->name, result);
    return t.count;
}

static bool has_case_beyond_ascii(gillnet_bytes pattern)
{
    const char *bytes = pattern.bytes;
    for (size_t at = 0; at < pattern.length; at++) {
        wchar_t code;
        if (bytes[at] & 0x80 &&
            (ptrdiff_t)mbrtowc(&code, bytes + at, pattern.length - at, &(mbstate_t){0}) > 0 &&
            towupper((wint_t)code) != towlower((wint_t)code))
            return true;
    }
    return false;
}

/* Hyperscan's literal interface knows only ASCII case. */
static bool needs_expressions(const workload *w)
{
    for (size_t i = 0; w->options.letter_case != GILLNET_CASE_SENSITIVE && i < w->count; i++)
        if (has_case_beyond_ascii(w->patterns[i]))
            return true;
    return false;
}

static char *as_expression(gillnet_bytes pattern)
{
    char *expression = allocate(4 * pattern.length + 1), *to = expression;
    for (size_t at = 0; at < pattern.length; at++) {
        const unsigned char byte = ((const unsigned char *)pattern.bytes)[at];
        to += byte & 0x80 ? snprintf(to, 2, "%c", byte) : snprintf(to, 5, "\\x%02x", byte);
    }
    return expression;
}

/* ---- Expressions: the lines that have a match ---- */

static int stop(unsigned id, unsigned long long from, unsigned long long to, unsigned flags,
                void *context)
{
    (void)id, (void)from, (void)to, (void)flags, (void)context;
    return 1;
}

static bool line_matches(const char *line, const char *end)
{
    return hs_scan(database, line, (unsigned)(end - line), 0, scratch, stop, NULL) ==
           HS_SCAN_TERMINATED;
}

static uint64_t run_on_each_line(contender *self)
{
    uint64_t count = 0;
    for (const char *line = self->input, *end = line + self->bytes, *next; line < end;
         line = next + 1) {
        next = rawmemchr(line, '\n');
        count += line_matches(line, next);
    }
    return count;
}

typedef struct line_tally {
    const char *text, *next_line;
    uint64_t count;
} line_tally;

/* A match in the whole haystack may have crossed lines, so its line is tried alone. */
static int count_line(unsigned id, unsigned long long from, unsigned long long to, unsigned flags,
                      void *context)
{
    (void)id, (void)from, (void)flags;
    line_tally *t = context;
    const char *last = t->text + to - (to != 0);
    if (last < t->next_line)
        return 0;
    const char *before = memrchr(t->next_line, '\n', (size_t)(last - t->next_line));
    const char *line = before ? before + 1 : t->next_line, *end = rawmemchr(last, '\n');
    t->count += line_matches(line, end);
    t->next_line = end + 1;
    return 0;
}

static uint64_t run_on_all_lines(contender *self)
{
    line_tally t = {self->input, self->input, 0};
    hs_scan(multiline_database, self->input, (unsigned)self->bytes, 0, multiline_scratch,
            count_line, &t);
    return t.count;
}

/* For many lines at once, the end of the text is to be the end of a line. */
static char *as_string(gillnet_bytes pattern, bool is_multiline)
{
    char *text = strndup(pattern.bytes, pattern.length);
    for (char *at = text; is_multiline && at && (at = strchr(at, '\\')) && at[1]; at++) {
        if (at[1] != 'z')
            at++;
        else
            *(char *)memmove(at, at + 1, strlen(at)) = '$';
    }
    return text;
}

/* ---- Compiling ---- */

static bool compile(const workload *w, bool is_multiline, hs_database_t **out, double *seconds)
{
    const char **literals = allocate(w->count * sizeof *literals);
    size_t *lengths = allocate(w->count * sizeof *lengths);
    unsigned *flags = allocate(w->count * sizeof *flags), *ids = allocate(w->count * sizeof *ids);
    const bool as_expressions = has_expressions(w) || needs_expressions(w);
    for (size_t i = 0; i < w->count; i++) {
        literals[i] = has_expressions(w) ? as_string(w->patterns[i], is_multiline)
                      : as_expressions   ? as_expression(w->patterns[i])
                                         : w->patterns[i].bytes;
        lengths[i] = w->patterns[i].length;
        flags[i] = w->options.letter_case == GILLNET_CASE_SENSITIVE ? 0 : HS_FLAG_CASELESS;
        if (has_expressions(w))
            flags[i] |= HS_FLAG_ALLOWEMPTY | (is_multiline ? HS_FLAG_MULTILINE : 0);
        else if (as_expressions)
            flags[i] |= HS_FLAG_UTF8 | HS_FLAG_UCP;
        ids[i] = (unsigned)i;
    }
    hs_compile_error_t *error = NULL;
    const double start = wall_seconds();
    const bool compiled =
        (as_expressions ? hs_compile_multi(literals, flags, ids, (unsigned)w->count, HS_MODE_BLOCK,
                                           NULL, out, &error)
                        : hs_compile_lit_multi(literals, flags, ids, lengths, (unsigned)w->count,
                                               HS_MODE_BLOCK, NULL, out, &error)) == HS_SUCCESS;
    *seconds = wall_seconds() - start;
    if (!compiled)
        warnx("Hyperscan cannot compile %s: %s", w->name, error->message);
    hs_free_compile_error(error);
    for (size_t i = 0; as_expressions && i < w->count; i++)
        free((void *)literals[i]);
    free(literals);
    free(lengths);
    free(flags);
    free(ids);
    return compiled;
}

/* A database suits one list, one version and one kind of CPU. */
static uint64_t cache_key(const workload *w)
{
    hs_platform_info_t platform = {0};
    hs_populate_platform(&platform);
    uint64_t key = XXH64(hs_version(), strlen(hs_version()),
                         platform.cpu_features * 2 + (w->options.letter_case != 0));
    for (size_t i = 0; i < w->count; i++)
        key = XXH64(w->patterns[i].bytes, w->patterns[i].length, key);
    return key;
}

static bool load(const char *path, hs_database_t **out, double *seconds)
{
    FILE *file = fopen(path, "rb");
    struct stat status;
    if (!file)
        return false;
    const size_t room = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    char *bytes = allocate(room);
    const size_t size = fread(seconds, sizeof *seconds, 1, file) ? fread(bytes, 1, room, file) : 0;
    const bool loaded = hs_deserialize_database(bytes, size, out) == HS_SUCCESS;
    free(bytes);
    fclose(file);
    return loaded;
}

static void save(const char *path, const hs_database_t *saved, double seconds)
{
    char *bytes;
    size_t size;
    FILE *file = fopen(path, "wb");
    if (!file || hs_serialize_database(saved, &bytes, &size) != HS_SUCCESS ||
        !fwrite(&seconds, sizeof seconds, 1, file) || !fwrite(bytes, size, 1, file) || fclose(file))
        err(2, "%s", path);
    free(bytes);
}

static bool prepare(const workload *w, const char *cache, bool is_multiline, double *seconds)
{
    hs_database_t **out = is_multiline ? &multiline_database : &database;
    char path[PATH_MAX];
    if (cache) {
        mkdir(cache, 0777);
        snprintf(path, sizeof path, "%s/%016" PRIx64 ".hyperscan", cache,
                 cache_key(w) + has_expressions(w) + is_multiline);
    }
    if (!cache || !load(path, out, seconds)) {
        if (!compile(w, is_multiline, out, seconds))
            return false;
        if (cache)
            save(path, *out, *seconds);
    }
    if (hs_alloc_scratch(*out, is_multiline ? &multiline_scratch : &scratch) != HS_SUCCESS)
        errx(2, "hs_alloc_scratch failed");
    return true;
}

void enter_hyperscan(contest *c, const workload *w, const char *cache, bool on_all_lines)
{
    if (w->size > UINT_MAX) {
        warnx("Hyperscan scans less than 4 GiB at once");
        return;
    }
    double seconds;
    if (!prepare(w, cache, false, &seconds))
        return;
    printf("%-14s\t%-16s\t%10.4g\n", w->name, "hs-compile", seconds);
    contender scan = {.run = has_expressions(w) ? run_on_each_line : run_hyperscan,
                      .workload = w,
                      .input = w->haystack,
                      .bytes = w->size,
                      .expected = w->matches};
    enter(c, "hyperscan", scan);
    scan.run = run_on_all_lines;
    if (on_all_lines && has_expressions(w) && prepare(w, cache, true, &seconds))
        enter(c, "hs-multiline", scan);
}

#endif
