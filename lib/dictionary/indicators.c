#include "lib/dictionary/indicators.h"

#include "lib/indicator/indicator.h"
#include "lib/unicode/text.h"

gillnet_pattern_kind gn_given_kind(const gillnet_compile_options *options, size_t id)
{
    const gillnet_pattern_kind kind =
        (gillnet_pattern_kind)(options->kinds ? options->kinds[id] : options->kind);
    return options->boundary == GILLNET_BOUNDARY_INDICATOR && kind < GILLNET_PATTERN_ALLOW
               ? GILLNET_PATTERN_INDICATOR
               : kind;
}

static bool is_indicator(const gillnet_compile_options *options, size_t id)
{
    const gillnet_pattern_kind kind = gn_given_kind(options, id);
    return kind == GILLNET_PATTERN_INDICATOR ||
           (kind == GILLNET_PATTERN_ALLOW && options->boundary == GILLNET_BOUNDARY_INDICATOR);
}

static bool refang(struct gn_prepared *out, const gillnet_bytes *patterns, size_t count,
                   const gillnet_compile_options *options)
{
    size_t size = 0;
    for (size_t id = 0; id < count; id++)
        if (is_indicator(options, id) && gn_may_be_defanged(patterns[id]))
            size += patterns[id].length;
    if (!size)
        return true;
    char *next = out->refanged = malloc(size);
    out->patterns = malloc(count * sizeof *out->patterns);
    for (size_t id = 0; next && out->patterns && id < count; id++) {
        out->patterns[id] = patterns[id];
        if (!is_indicator(options, id) || !gn_may_be_defanged(patterns[id]))
            continue;
        memcpy(next, patterns[id].bytes, patterns[id].length);
        out->patterns[id] = (gillnet_bytes){next, gn_refang(next, patterns[id].length)};
        out->bytes_saved += patterns[id].length - out->patterns[id].length;
        next += patterns[id].length;
    }
    return next && out->patterns;
}

/* Punycode begins with xn--. */
static bool may_be_international(gillnet_bytes text)
{
    const char *hyphens = memchr(text.bytes, '-', text.length);
    const size_t rest = hyphens ? text.length - (size_t)(hyphens - (const char *)text.bytes) : 0;
    return (rest && memmem(hyphens, rest, "--", 2)) ||
           gn_ascii_prefix(text.bytes, text.length) < text.length;
}

static bool respell(gn_byte_vector *out, gillnet_bytes pattern, uint32_t id,
                    const gillnet_compile_options *options)
{
    struct gn_indicator indicator;
    gillnet_name_spellings spellings;
    char name[sizeof spellings.unicode];
    if (gn_parse_indicator(pattern, &indicator) || !indicator.host.length ||
        indicator.host.length >= sizeof name || !may_be_international(indicator.host))
        return true;
    *(char *)mempcpy(name, indicator.host.bytes, indicator.host.length) = '\0';
    if (!options->respell_name(name, &spellings) || !*spellings.ascii || !*spellings.unicode)
        return true;
    spellings.ascii[sizeof spellings.ascii - 1] = spellings.unicode[sizeof spellings.unicode - 1] =
        '\0';
    return gn_vector_append(out, &id, sizeof id) &&
           gn_vector_append(out, spellings.ascii, strlen(spellings.ascii) + 1) &&
           gn_vector_append(out, spellings.unicode, strlen(spellings.unicode) + 1);
}

bool gn_prepare_indicators(struct gn_prepared *out, const gillnet_bytes *patterns, size_t count,
                           const gillnet_compile_options *options)
{
    if (!options->kinds && !is_indicator(options, 0))
        return true;
    if (!refang(out, patterns, count, options))
        return false;
    patterns = out->patterns ? out->patterns : patterns;
    for (uint32_t id = 0; options->respell_name && id < count; id++)
        if (is_indicator(options, id) && may_be_international(patterns[id]) &&
            !respell(&out->respellings, patterns[id], id, options))
            return false;
    return true;
}

void gn_prepared_free(struct gn_prepared *prepared)
{
    free(prepared->patterns);
    free(prepared->refanged);
    gn_vector_free(&prepared->respellings);
}

static bool take_name(gillnet_bytes *rest, gillnet_bytes *name)
{
    *name = (gillnet_bytes){rest->bytes, strnlen(rest->bytes, rest->length)};
    if (!name->length || name->length >= GN_MIN(rest->length, sizeof(gillnet_name_spellings)))
        return false;
    *rest = (gillnet_bytes){(const char *)rest->bytes + name->length + 1,
                            rest->length - name->length - 1};
    return true;
}

bool gn_take_respelling(gillnet_bytes *rest, struct gn_respelling *out)
{
    if (rest->length < sizeof out->id)
        return false;
    memcpy(&out->id, rest->bytes, sizeof out->id);
    *rest =
        (gillnet_bytes){(const char *)rest->bytes + sizeof out->id, rest->length - sizeof out->id};
    return take_name(rest, &out->ascii) && take_name(rest, &out->unicode);
}
