#include "cli/search/diagnose.h"

#include "cli/search/run.h"
#include "lib/unicode/text.h"

/* Binary files have such runs too, so the bytes between the NULs must be text. */
static bool is_utf16_without_bom(const input *in)
{
    enum { LEAST_SAMPLE = 8, SAMPLE = 64 };
    const size_t size = GN_MIN(in->head_size, (size_t)SAMPLE);
    if (size < LEAST_SAMPLE || !gn_looks_like_utf16(in->head, size, size))
        return false;
    for (size_t i = 0; i < size; i++)
        if (in->head[i] && in->head[i] < ' ' && !strchr("\t\n\r", in->head[i]))
            return false;
    return true;
}

/* Whether the head, which is UTF-16, is in the byte order that --also utf16 finds. */
static bool is_found_as_utf16(const input *in, const pattern_set *patterns)
{
    return patterns->info.forms & GILLNET_FORM_UTF16 &&
           (input_has_wide_bom(in) ? strcmp(in->format->name, "UTF-16LE") == 0
                                   : in->head[0] && !in->head[1]);
}

/* Once it is normalized, text beyond ASCII can equal any entry. */
static bool matches_wide_text(const pattern_set *patterns)
{
    return patterns->traits & PATTERNS_HAVE_WIDE_TEXT || patterns->info.normalization;
}

bool check_encoding(search_job *job, const search_plan *plan, const pattern_set *patterns)
{
    input *in = job->input;
    /* Binary signatures are meant for any bytes. */
    if (!plan->input.obeys_bom || plan->input.encoding || in->encoding ||
        patterns->traits & (PATTERNS_HAD_ESCAPES | PATTERNS_HAVE_STRAY_BYTES))
        return true;
    const bool is_copied = plan->rewrites || plan->output_folder;
    if (is_utf16_without_bom(in) && (is_copied || !is_found_as_utf16(in, patterns))) {
        job_refuse(
            job,
            "this looks like UTF-16 without a BOM; pass --encoding UTF-16LE, UTF-16BE or bytes");
        return !is_copied;
    }
    if (matches_wide_text(patterns) && (is_copied || !memchr(in->head, '\0', in->head_size)))
        input_check_utf8(in, is_copied ? UTF8_REQUIRED : UTF8_CHECKED);
    return true;
}

/* For matches beyond ASCII, which have more than one spelling in bytes. */
static const char *find_spelling_problem(const input *in, const pattern_set *patterns, bool is_raw)
{
    const size_t size = in->head_size;
    if (gn_ascii_prefix(in->head, size) == size)
        return NULL;
    /* The head may stop inside a character. */
    if (is_raw && gn_utf8_prefix(in->head, size) + (in->bytes->has_ended ? 0 : 3) < size)
        return "not all of this is UTF-8, so patterns beyond ASCII may be missed; see --encoding";
    const bool in_patterns = patterns->traits & PATTERNS_HAVE_SEPARATE_ACCENTS;
    if (patterns->info.has_text || !(patterns->traits & PATTERNS_HAVE_WIDE_TEXT) ||
        patterns->info.normalization &
            (GILLNET_NORMALIZE_ACCENTS | GILLNET_NORMALIZE_COMPATIBILITY) ||
        in_patterns == gn_has_separate_accent(in->head, size))
        return NULL;
    return in_patterns ? "some patterns have accents as separate characters (NFD), but this does "
                         "not; the two forms do not match"
                       : "this has accents as separate characters (NFD), but the patterns do not; "
                         "the two forms do not match";
}

static const char *find_packing(const input *in, const pattern_set *patterns)
{
    const gn_format_kind kind = in->format->kind;
    if (kind == GN_COMPRESSED || (kind == GN_ARCHIVE && strcmp(in->format->name, "tar") != 0))
        return "this is compressed, and is searched as it is; see --decompress";
    if (kind == GN_OPAQUE)
        return "what this holds cannot be searched; convert or unpack it";
    if ((input_has_wide_bom(in) || is_utf16_without_bom(in)) && !is_found_as_utf16(in, patterns))
        return "this looks like UTF-16, in which patterns do not match; see --encoding";
    return NULL;
}

static const char *find_problem(const search_job *job, const pattern_set *patterns, line_kind lines)
{
    const input *in = job->input;
    const input_options *options = &job->run->plan->input;
    const bool is_raw = !options->unpacks && !options->obeys_bom;
    const size_t size = in->head_size;
    const unsigned char *newline = memchr(in->head, '\n', size);
    const bool whole_lines = patterns->info.boundary == GILLNET_BOUNDARY_LINE &&
                             lines != LINES_ARE_JSON &&
                             !normalizes_space(patterns->info.normalization);
    if (patterns->traits & PATTERNS_HAD_ESCAPES)
        return NULL;
    if (is_raw && find_packing(in, patterns))
        return find_packing(in, patterns);
    if (whole_lines && strcmp(in->format->name, "UTF-8") == 0)
        return "a UTF-8 BOM starts the first line, so that line cannot match whole";
    if (whole_lines && lines == LINES_END_IN_LF && newline && newline > in->head &&
        newline[-1] == '\r')
        return "lines end in CRLF, and the CR keeps them from matching whole";
    if (memchr(in->head, '\0', size))
        return NULL;
    if (!newline && size > 1 && memchr(in->head, '\r', size - 1))
        return "lines seem to end in CR alone, but lines are counted and selected by LF";
    return matches_wide_text(patterns) ? find_spelling_problem(in, patterns, is_raw) : NULL;
}

void warn_of_hidden_text(search_job *job, const pattern_set *patterns, line_kind lines)
{
    const char *problem = job->in_folder ? NULL : find_problem(job, patterns, lines);
    if (problem)
        job_warn(job, problem);
}
