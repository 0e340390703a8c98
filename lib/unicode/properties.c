#include "lib/unicode/properties.h"

#include <string.h>

struct name {
    const char *brief, *full;
};

#include "lib/unicode/properties.inc"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { LAST_CODE = 0x10FFFF, VALUES = 256 };

/* In the order of the bits in flag_runs. */
static const struct name flag_names[] = {{"Alpha", "Alphabetic"},
                                         {"Lower", "Lowercase"},
                                         {"Upper", "Uppercase"},
                                         {"Space", "White_Space"},
                                         {"Join_C", "Join_Control"}};

static bool is_ignored(char c)
{
    return c == ' ' || c == '-' || c == '_';
}

static bool is_spelled(const char *name, size_t length, const char *as)
{
    for (size_t at = 0;; at++, as++) {
        while (at < length && is_ignored(name[at]))
            at++;
        while (is_ignored(*as))
            as++;
        if (at == length || !*as)
            return at == length && !*as;
        if (name[at] != *as && (*as == '&' || (name[at] ^ 0x20) != *as))
            return false;
    }
}

static size_t find_name(const char *name, size_t length, const struct name *names, size_t count)
{
    size_t i = 0;
    while (i < count && !is_spelled(name, length, names[i].brief) &&
           !is_spelled(name, length, names[i].full))
        i++;
    return i;
}

/* A category of one letter holds all those that begin with it. */
static bool choose_categories(const char *name, size_t length, bool *is_wanted)
{
    const size_t found = find_name(name, length, category_names, COUNT(category_names));
    const char *brief = found < COUNT(category_names)    ? category_names[found].brief
                        : is_spelled(name, length, "L&") ? "LC"
                                                         : NULL;
    for (size_t i = 0; brief && i < COUNT(category_names); i++) {
        const char *other = category_names[i].brief;
        is_wanted[i] = strcmp(brief, "LC") == 0 ? other[0] == 'L' && strchr("ult", other[1])
                                                : strncmp(brief, other, strlen(brief)) == 0;
    }
    return brief != NULL;
}

bool gn_list_property(const char *name, size_t length,
                      void (*add)(void *context, uint32_t first, uint32_t last), void *context)
{
    static const struct name keys[] = {{"gc", "General_Category"}, {"sc", "Script"}};
    size_t at = 0;
    while (at < length && name[at] != '=' && name[at] != ':')
        at++;
    if (at < length) {
        if (find_name(name, at, keys, COUNT(keys)) == COUNT(keys))
            return false;
        name += at + 1;
        length -= at + 1;
    }
    if (is_spelled(name, length, "Any") || is_spelled(name, length, "ASCII")) {
        add(context, 0, is_spelled(name, length, "Any") ? LAST_CODE : 127);
        return true;
    }
    bool is_wanted[VALUES] = {0};
    const size_t script = find_name(name, length, script_names, COUNT(script_names));
    const size_t flag = find_name(name, length, flag_names, COUNT(flag_names));
    const uint32_t *runs = category_runs;
    size_t count = COUNT(category_runs);
    if (script < COUNT(script_names)) {
        is_wanted[script] = true;
        runs = script_runs;
        count = COUNT(script_runs);
    } else if (flag < COUNT(flag_names)) {
        for (size_t value = 0; value < VALUES; value++)
            is_wanted[value] = value >> flag & 1;
        runs = flag_runs;
        count = COUNT(flag_runs);
    } else if (!choose_categories(name, length, is_wanted)) {
        return false;
    }
    for (size_t i = 0; i < count; i++)
        if (is_wanted[runs[i] % VALUES])
            add(context, runs[i] / VALUES, i + 1 < count ? runs[i + 1] / VALUES - 1 : LAST_CODE);
    return true;
}
