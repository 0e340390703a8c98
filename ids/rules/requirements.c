/* `requires`, by which a rule says that it is meant only for some engines. */
#include "ids/rules/draft.h"

#define VERSION(major, minor, patch) ((uint64_t)(major) << 40 | (uint64_t)(minor) << 20 | (patch))

/* The release of Suricata whose alerts gillnet gives. */
static const uint64_t own_version = VERSION(8, 0, 9);

static span take_any_of(span *text, const char *bytes)
{
    size_t size = 0;
    while (size < text->size && text->bytes[size] && strchr(bytes, text->bytes[size]))
        size++;
    const span taken = span_first(*text, size);
    *text = span_trim(span_after(*text, size));
    return taken;
}

/* As in ">= 7.0.4 < 8". */
static bool read_bounds(draft *self, span text, bool *are_met)
{
    *are_met = true;
    do {
        int relation;
        int64_t parts[3] = {0};
        if (!read_word(self, take_any_of(&text, "<>="), "<|<=|>|>=", &relation))
            return false;
        span digits = take_any_of(&text, "0123456789.");
        for (size_t i = 0; i == 0 || digits.size; i++) {
            if (i == COUNT_OF(parts))
                return reject(self, "a version has at most three numbers");
            if (!read_integer(self, span_split(&digits, '.'), 0, UINT16_MAX, &parts[i]))
                return false;
        }
        const uint64_t bound = VERSION(parts[0], parts[1], parts[2]);
        *are_met &= own_version == bound ? relation % 2 : (own_version > bound) == (relation >= 2);
    } while (text.size);
    return true;
}

/* A kind of requirement that is not known is not met. */
static bool read_requirement(draft *self, span text, bool *is_met)
{
    *is_met = false;
    if (take_prefix(&text, "version")) {
        do {
            bool are_met;
            if (!read_bounds(self, span_trim(span_split(&text, '|')), &are_met))
                return false;
            *is_met |= are_met;
        } while (text.size);
        return true;
    }
    const span kind = next_word(&text);
    if (text.size == 0)
        return reject(self, "a requirement is a word and a value, such as 'version >= 8'");
    *is_met = (span_is_like(kind, "feature") && find_word(text, "ja3|ja4") >= 0) ||
              (span_is_like(kind, "keyword") && is_keyword(text));
    return true;
}

bool check_requirements(draft *self)
{
    for (size_t i = 0; i < self->options.count; i++) {
        if (!span_is_like(self->options.items[i].name, "requires"))
            continue;
        span rest = self->options.items[i].value;
        do {
            const span text = next_argument(&rest);
            bool is_met;
            if (!read_requirement(self, text, &is_met))
                return false;
            self->is_for_others = !is_met;
            if (!is_met)
                return reject(self, "it requires %.*s", QUOTED(text));
        } while (rest.size);
    }
    return true;
}
