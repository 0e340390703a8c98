#include "hyperscan.h"

#ifndef HAVE_HYPERSCAN

void enter_hyperscan(contest *c, const workload *w, const char *cache)
{
    (void)c, (void)w, (void)cache;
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

static hs_database_t *database;
static hs_scratch_t *scratch;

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

static bool compile(const workload *w, double *seconds)
{
    const char **literals = allocate(w->count * sizeof *literals);
    size_t *lengths = allocate(w->count * sizeof *lengths);
    unsigned *flags = allocate(w->count * sizeof *flags), *ids = allocate(w->count * sizeof *ids);
    const bool as_expressions = needs_expressions(w);
    for (size_t i = 0; i < w->count; i++) {
        literals[i] = as_expressions ? as_expression(w->patterns[i]) : w->patterns[i].bytes;
        lengths[i] = w->patterns[i].length;
        flags[i] = w->options.letter_case == GILLNET_CASE_SENSITIVE ? 0 : HS_FLAG_CASELESS;
        flags[i] |= as_expressions ? HS_FLAG_UTF8 | HS_FLAG_UCP : 0;
        ids[i] = (unsigned)i;
    }
    hs_compile_error_t *error = NULL;
    const double start = wall_seconds();
    const bool compiled =
        (as_expressions
             ? hs_compile_multi(literals, flags, ids, (unsigned)w->count, HS_MODE_BLOCK, NULL,
                                &database, &error)
             : hs_compile_lit_multi(literals, flags, ids, lengths, (unsigned)w->count,
                                    HS_MODE_BLOCK, NULL, &database, &error)) == HS_SUCCESS;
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

static bool load(const char *path, double *seconds)
{
    FILE *file = fopen(path, "rb");
    struct stat status;
    if (!file)
        return false;
    const size_t room = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    char *bytes = allocate(room);
    const size_t size = fread(seconds, sizeof *seconds, 1, file) ? fread(bytes, 1, room, file) : 0;
    const bool loaded = hs_deserialize_database(bytes, size, &database) == HS_SUCCESS;
    free(bytes);
    fclose(file);
    return loaded;
}

static void save(const char *path, double seconds)
{
    char *bytes;
    size_t size;
    FILE *file = fopen(path, "wb");
    if (!file || hs_serialize_database(database, &bytes, &size) != HS_SUCCESS ||
        !fwrite(&seconds, sizeof seconds, 1, file) || !fwrite(bytes, size, 1, file) || fclose(file))
        err(2, "%s", path);
    free(bytes);
}

void enter_hyperscan(contest *c, const workload *w, const char *cache)
{
    if (w->size > UINT_MAX) {
        warnx("Hyperscan scans less than 4 GiB at once");
        return;
    }
    char path[PATH_MAX];
    double seconds;
    if (cache) {
        mkdir(cache, 0777);
        snprintf(path, sizeof path, "%s/%016" PRIx64 ".hyperscan", cache, cache_key(w));
    }
    if (!cache || !load(path, &seconds)) {
        if (!compile(w, &seconds))
            return;
        if (cache)
            save(path, seconds);
    }
    if (hs_alloc_scratch(database, &scratch) != HS_SUCCESS)
        errx(2, "hs_alloc_scratch failed");
    printf("%-14s\t%-16s\t%10.4g\n", w->name, "hs-compile", seconds);
    enter(c, "hyperscan",
          (contender){.run = run_hyperscan,
                      .workload = w,
                      .input = w->haystack,
                      .bytes = w->size,
                      .expected = w->matches});
}

#endif
