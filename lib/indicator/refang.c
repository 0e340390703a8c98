#include "lib/indicator/indicator.h"

#include "lib/base/bytes.h"

#include <string.h>

typedef struct spelling {
    const char *defanged; /* in lower case, and no shorter than `real` */
    const char *real;
} spelling;

static const spelling bracketed[] = {
    {"[.]", "."}, {"(.)", "."}, {"{.}", "."}, {"[dot]", "."}, {"(dot)", "."},   {"{dot}", "."},
    {"[:]", ":"}, {"[/]", "/"}, {"[@]", "@"}, {"[at]", "@"},  {"[://]", "://"}, {NULL, NULL},
};

static const spelling schemes[] = {
    {"hxxp://", "http://"}, {"hxxps://", "https://"}, {"fxp://", "ftp://"}, {NULL, NULL}};

/* strncasecmp() would depend on the caller's locale. */
static bool starts_with(const char *text, size_t size, const char *lower_case)
{
    for (size_t i = 0; lower_case[i]; i++) {
        if (i == size)
            return false;
        const int lowered = gn_ascii_lower((uint8_t)text[i]);
        if (lowered != lower_case[i])
            return false;
    }
    return true;
}

static size_t respell(char *entry, size_t length, const spelling *spellings, const char *openers)
{
    bool opens[256] = {false};
    for (; *openers; openers++)
        opens[(unsigned char)*openers] = true;

    size_t kept = 0;
    for (size_t at = 0; at < length;) {
        const spelling *found = opens[(unsigned char)entry[at]] ? spellings : NULL;
        while (found && found->defanged && !starts_with(entry + at, length - at, found->defanged))
            found++;
        if (!found || !found->defanged) {
            entry[kept++] = entry[at++];
            continue;
        }
        at += strlen(found->defanged);
        for (const char *real = found->real; *real; real++)
            entry[kept++] = *real;
    }
    return kept;
}

bool gn_may_be_defanged(gillnet_bytes entry)
{
    const uint8_t *bytes = entry.bytes;
    uint8_t has_bracket = 0, has_colon = 0;
    for (size_t i = 0; i < entry.length; i++) {
        has_bracket |= (bytes[i] == '(') | ((bytes[i] | 0x20) == '{');
        has_colon |= bytes[i] == ':';
    }
    for (size_t i = 2; has_colon && i < entry.length; i++)
        if ((bytes[i - 2] | 0x20) == 'x' && (bytes[i - 1] | 0x20) == 'p')
            return true;
    return has_bracket;
}

size_t gn_refang(char *entry, size_t length)
{
    if (!gn_may_be_defanged((gillnet_bytes){entry, length}))
        return length;
    /* Brackets go first, for hxxp[:]// and hxxps[://]. */
    return respell(entry, respell(entry, length, bracketed, "[({"), schemes, "hHfF");
}
