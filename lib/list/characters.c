#include "list/characters.h"

#include "unicode/unicode.h"

#include <string.h>

/* No-break, zero-width and ideographic spaces come along when text is copied from a page. */
static const char *const wide_spaces[] = {"\xC2\xA0", "\xE2\x80\x8B", "\xE2\x80\xAF",
                                          "\xE3\x80\x80"};

size_t gn_list_first_odd_byte(const char *bytes, size_t size)
{
    const uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    while (at < size) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        size_t length = 1;
        uint32_t code;
        if (!((word | (word - ones)) & ones << 7))
            length = sizeof word; /* eight bytes from 1 to 127 */
        else if (!bytes[at])
            length = 0;
        else if ((signed char)bytes[at] < 0)
            length = gn_decode((const uint8_t *)bytes + at,
                               (uint32_t)GN_MIN(size - at, (size_t)GN_LONGEST_CHARACTER), &code);
        if (!length)
            break;
        at += length;
    }
    return at;
}

static size_t space_at_edge(const char *bytes, size_t size, bool at_end)
{
    const unsigned char edge = (unsigned char)bytes[at_end ? size - 1 : 0];
    if (edge < 0x80)
        return edge == ' ' || (edge >= '\t' && edge <= '\r');
    for (size_t i = 0; i < sizeof wide_spaces / sizeof *wide_spaces; i++) {
        const size_t length = strlen(wide_spaces[i]);
        if (length <= size &&
            memcmp(bytes + (at_end ? size - length : 0), wide_spaces[i], length) == 0)
            return length;
    }
    return 0;
}

size_t gn_list_leading_space(const char *bytes, size_t size)
{
    return size ? space_at_edge(bytes, size, false) : 0;
}

size_t gn_list_trailing_space(const char *bytes, size_t size)
{
    return size ? space_at_edge(bytes, size, true) : 0;
}

size_t gn_list_count_byte(const char *bytes, size_t size, char byte)
{
    /* A byte-wide sum over a fixed run compiles to a few vector instructions. */
    enum { RUN = 128 };
    size_t count = 0;
    size_t at = 0;
    for (; size - at >= RUN; at += RUN) {
        unsigned char in_run = 0;
        for (size_t i = 0; i < RUN; i++)
            in_run += bytes[at + i] == byte;
        count += in_run;
    }
    for (; at < size; at++)
        count += bytes[at] == byte;
    return count;
}
