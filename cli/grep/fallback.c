#include "cli/grep/fallback.h"

#include <wchar.h>
#include <wctype.h>

/* True if the character has another case, and one of the two is not ASCII. */
static bool folds_beyond_ascii(wint_t character)
{
    if (character < 0x80)
        return character && strchr("iIsS", (int)character);
    const wint_t lower = towlower(character);
    return towupper(character) != character || (lower != character && towupper(lower) == character);
}

static bool pattern_folds_beyond_ascii(gillnet_bytes pattern)
{
    for (size_t at = 0, length = 0; at < pattern.length; at += length ? length : 1) {
        wchar_t character = 0;
        length = mbrtowc(&character, (const char *)pattern.bytes + at, pattern.length - at,
                         &(mbstate_t){0});
        if (length > pattern.length - at || folds_beyond_ascii((wint_t)character))
            return true;
    }
    return false;
}

bool gnu_grep_falls_back(const grep_options *options, const pattern_set *patterns)
{
    const gillnet_dict_info *info = &patterns->info;
    if (info->has_expressions)
        return patterns->syntax != SYNTAX_REGEX;
    if (!options->is_utf8)
        return patterns->reported_count + ((patterns->traits & PATTERNS_HAVE_EMPTY) != 0) == 1;
    if (patterns->traits & PATTERNS_HAVE_STRAY_BYTES)
        return true;
    for (size_t id = 0; info->letter_case != GILLNET_CASE_SENSITIVE && id < info->pattern_count;
         id++)
        if (gillnet_dict_kind(patterns->dict, id) != GILLNET_PATTERN_ALLOW &&
            pattern_folds_beyond_ascii(gillnet_dict_pattern(patterns->dict, id)))
            return true;
    return false;
}
