/* Looks through values in BER (ITU-T X.690) for what `asn1` asks about. */
#include "ids/detect/steps.h"

enum { MOST_LEVELS_AND_VALUES = 30 }; /* as in Suricata */
enum { BIT_STRING = 3, REAL = 9, CONSTRUCTED = 0x20, LONG_TAG = 0x1f, INDEFINITE = 0x80 };

static bool is_faulty(const asn1_checks *checks, uint32_t tag, span contents)
{
    enum { LONGEST_REAL = 256 }; /* a decimal one that is longer overflowed Microsoft's decoder */
    return contents.size > checks->longest ||
           (checks->bit_strings && tag == BIT_STRING && contents.size &&
            contents.bytes[0] > 8 * contents.size) ||
           (checks->reals && tag == REAL && contents.size > LONGEST_REAL &&
            contents.bytes[0] < 0x40);
}

/* Takes one value, and those within it. The answer counts only if `in` has not failed. */
static bool take_value(const asn1_checks *checks, cursor *in, int depth)
{
    const uint32_t tag = take_number(in, 1);
    while ((tag & LONG_TAG) == LONG_TAG && take_number(in, 1) >= 0x80)
        continue;
    uint64_t length = take_number(in, 1);
    in->failed |= depth == MOST_LEVELS_AND_VALUES || (length == INDEFINITE && !(tag & CONSTRUCTED));
    bool found = false;
    if (length == INDEFINITE) {
        while (!in->failed && !(in->rest.size >= 2 && load16(in->rest.bytes) == 0))
            found |= take_value(checks, in, depth + 1);
        take_bytes(in, 2);
        return found;
    }
    if (length > INDEFINITE) {
        const span digits = take_bytes(in, length - INDEFINITE);
        length = 0;
        for (size_t i = 0; i < digits.size; i++)
            length = MIN(length << 8 | digits.bytes[i], UINT32_MAX);
    }
    cursor contents = {.rest = take_bytes(in, length)};
    found = is_faulty(checks, tag, contents.rest);
    while ((tag & CONSTRUCTED) && !in->failed && contents.rest.size && !contents.failed) {
        const bool is_within = take_value(checks, &contents, depth + 1);
        found |= is_within && !contents.failed;
    }
    return found;
}

bool has_asn1_fault(const asn1_checks *checks, span data)
{
    cursor in = {.rest = data};
    for (int i = 0; i < MOST_LEVELS_AND_VALUES && in.rest.size && !in.failed; i++) {
        if (take_value(checks, &in, 0) && !in.failed)
            return true;
    }
    return false;
}
