#include "patterns/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PIECE = 1024 };

backslashes backslashes_for(const pattern_set *patterns)
{
    return patterns->traits & PATTERNS_HAD_ESCAPES ? DOUBLE_BACKSLASHES : KEEP_BACKSLASHES;
}

static void print_escaped(gillnet_bytes text, bool json, backslashes style)
{
    char escaped[PIECE * JSON_TEXT_GROWTH];
    for (size_t at = 0, size; at < text.length; at += size) {
        const char *piece = (const char *)text.bytes + at;
        size = whole_characters(piece, text.length - at, PIECE);
        const char *end =
            json ? escape_json(escaped, piece, size) : escape_text(escaped, piece, size, style);
        fwrite_unlocked(escaped, 1, (size_t)(end - escaped), stdout);
    }
}

static bool stdout_is_terminal(void)
{
    static int known = -1;
    if (known < 0)
        known = isatty(STDOUT_FILENO);
    return known;
}

void list_pattern(const pattern_set *patterns, size_t id, uint64_t count, listing_style style)
{
    const gillnet_bytes pattern = gillnet_dict_pattern(patterns->dict, id);
    const gillnet_bytes label = gillnet_dict_label(patterns->dict, id);
    const backslashes slashes = backslashes_for(patterns);
    if (style == LISTING_ENTRIES) {
        if (slashes == DOUBLE_BACKSLASHES || stdout_is_terminal() ||
            memchr(pattern.bytes, '\n', pattern.length))
            print_escaped(pattern, false, slashes);
        else
            fwrite_unlocked(pattern.bytes, 1, pattern.length, stdout);
    } else if (style == LISTING_COUNTS) {
        printf("%" PRIu64 "\t", count);
        print_escaped(pattern, false, slashes);
        if (patterns->info.has_labels)
            putchar_unlocked('\t');
        print_escaped(label, false, KEEP_BACKSLASHES);
    } else {
        putchar_unlocked('{');
        if (style == LISTING_JSON_COUNTS)
            printf("\"count\":%" PRIu64 ",", count);
        printf("\"id\":%zu,\"pattern\":\"", id);
        print_escaped(pattern, true, slashes);
        if (label.length)
            fputs_unlocked("\",\"label\":\"", stdout);
        print_escaped(label, true, slashes);
        fputs_unlocked("\"}", stdout);
    }
    putchar_unlocked('\n');
}
