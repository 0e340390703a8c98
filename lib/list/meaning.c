#include "lib/list/meaning.h"

#include "lib/base/bytes.h"
#include "lib/base/portable.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct meaning {
    gillnet_bytes caseless, exact;
    struct {
        gn_address first, last;
        int32_t type, port, is_wildcard, unused;
    } numbers;
} meaning;

static meaning meaning_of(gillnet_bytes entry, const struct gn_indicator *parts)
{
    meaning found = {.numbers = {.type = (int32_t)parts->type}};
    if (parts->type == GILLNET_TYPE_STRING) {
        /* Inside base64, each case of a string is sought apart. */
        found.exact = entry;
    } else if (parts->type == GILLNET_TYPE_URL) {
        found.caseless = (gillnet_bytes){entry.bytes, entry.length - parts->path.length};
        found.exact = parts->path;
    } else if (parts->has_addresses) {
        found.numbers.first = parts->first;
        found.numbers.last = parts->last;
        found.numbers.port = parts->port;
    } else {
        found.caseless = parts->host.length ? parts->host : entry;
        found.numbers.port = parts->port;
        found.numbers.is_wildcard = parts->is_wildcard;
    }
    return found;
}

uint32_t gn_hash_meaning(gillnet_bytes entry, const struct gn_indicator *parts, uint64_t seed)
{
    const meaning found = meaning_of(entry, parts);
    uint64_t hash = XXH3_64bits_withSeed(&found.numbers, sizeof found.numbers, seed);
    uint8_t lowered[128];
    for (size_t at = 0; at < found.caseless.length; at += sizeof lowered) {
        const size_t length = GN_MIN(found.caseless.length - at, sizeof lowered);
        for (size_t i = 0; i < length; i++)
            lowered[i] = gn_ascii_lower(((const uint8_t *)found.caseless.bytes)[at + i]);
        hash = XXH3_64bits_withSeed(lowered, length, hash);
    }
    if (found.exact.length)
        hash = XXH3_64bits_withSeed(found.exact.bytes, found.exact.length, hash);
    return (uint32_t)hash;
}

bool gn_same_meaning(gillnet_bytes one, gillnet_bytes other)
{
    struct gn_indicator parts;
    gn_parse_indicator(one, &parts);
    const meaning a = meaning_of(one, &parts);
    gn_parse_indicator(other, &parts);
    const meaning b = meaning_of(other, &parts);
    if (memcmp(&a.numbers, &b.numbers, sizeof a.numbers) != 0 ||
        a.caseless.length != b.caseless.length || a.exact.length != b.exact.length)
        return false;
    for (size_t i = 0; i < a.caseless.length; i++)
        if (gn_ascii_lower(((const uint8_t *)a.caseless.bytes)[i]) !=
            gn_ascii_lower(((const uint8_t *)b.caseless.bytes)[i]))
            return false;
    return !a.exact.length || memcmp(a.exact.bytes, b.exact.bytes, a.exact.length) == 0;
}
