/* Splits text into entries. They stay where they were read: a file costs one allocation. */
#include <gillnet/list.h>

#include "lib/base/bytes.h"
#include "lib/base/huge_pages.h"
#include "lib/base/status.h"
#include "lib/base/text_file.h"
#include "lib/base/whole_file.h"
#include "lib/indicator/comment.h"
#include "lib/list/entries.h"
#include "lib/list/feeds.h"
#include "lib/list/meaning.h"
#include "lib/list/rewrite.h"
#include "lib/unicode/loose.h"
#include "lib/unicode/text.h"

#include <gillnet/gillnet.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Entries that come one at a time are copied into blocks of this size, which is a guess. */
enum { SPARE_BLOCK_SIZE = 1 << 18 };
enum {
    KNOWN_FLAGS = GILLNET_LIST_RAW | GILLNET_LIST_ESCAPES | GILLNET_LIST_REFANG |
                  GILLNET_LIST_EXACT | GILLNET_LIST_INDICATORS
};

enum doubt { HAS_SPACES, IS_NOT_TEXT, MAY_BE_COMMENT, DOUBTS };

/* Entries that have been read and checked, and wait to be added together. */
typedef struct batch {
    gillnet_bytes entries[GN_ENTRY_BATCH], labels[GN_ENTRY_BATCH];
    uint32_t hashes[GN_ENTRY_BATCH];
    size_t count;
    bool has_labels;
} batch;

struct gillnet_list {
    gn_entries entries;
    gn_feeds feeds;
    batch waiting;
    gillnet_bytes last_label; /* a feed often gives many entries in a row the same one */
    GN_VECTOR(char *) blocks; /* the memory that entries point into */
    char *spare;              /* room in one of the blocks, for entries that come one at a time */
    size_t spare_size;
    uint64_t flags;
    uint32_t normalization;
    char *comment;
    size_t comment_length;
    bool has_empty;
    bool dropped_cr;
    bool (*on_bad_line)(void *context, const char *message);
    void *context;
    bool has_warned[DOUBTS];
    char warning[DOUBTS * 1024];
};

/* Where an entry was written, for messages. */
typedef struct place {
    const char *name; /* NULL for an entry that came alone */
    size_t line;
} place;

gillnet_status gillnet_list_create(const gillnet_list_options *options, gillnet_list **out,
                                   gillnet_error *error)
{
    if (!out)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "out is NULL");
    *out = NULL;
    gillnet_list_options chosen;
    const gillnet_status status =
        gn_import_struct(&chosen, sizeof chosen, options, "gillnet_list_options", error);
    if (status != GILLNET_OK)
        return status;
    if (chosen.flags & ~(uint64_t)KNOWN_FLAGS)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "unknown list flags");
    if (chosen.normalization > GN_ALL_NORMALIZATIONS)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the normalization is not a gillnet_normalization");
    if (chosen.comment && !*chosen.comment)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the comment marker is empty");

    gillnet_list *list = calloc(1, sizeof *list);
    if (list && chosen.comment)
        list->comment = strdup(chosen.comment);
    if (!list || (chosen.comment && !list->comment)) {
        free(list);
        return gn_fail_memory(error, "a list");
    }
    list->comment_length = chosen.comment ? strlen(chosen.comment) : 0;
    list->flags = chosen.flags;
    list->normalization = (uint32_t)chosen.normalization;
    list->entries.holds_indicators = chosen.flags & GILLNET_LIST_INDICATORS;
    list->on_bad_line = chosen.on_bad_line;
    list->context = chosen.context;
    *out = list;
    return GILLNET_OK;
}

void gillnet_list_free(gillnet_list *list)
{
    if (!list)
        return;
    for (size_t i = 0; i < list->blocks.count; i++)
        free(list->blocks.items[i]);
    gn_vector_free(&list->blocks);
    gn_entries_free(&list->entries);
    gn_feeds_free(&list->feeds);
    free(list->comment);
    free(list);
}

/* Takes over `bytes`, which may be NULL from a failed allocation, and frees it on failure. */
static bool adopt(gillnet_list *list, char *bytes)
{
    if (bytes && gn_vector_push(&list->blocks, bytes))
        return true;
    free(bytes);
    return false;
}

static void warn_once(gillnet_list *list, enum doubt doubt, place where, const char *problem)
{
    const size_t used = strlen(list->warning);
    if (!list->has_warned[doubt])
        snprintf(list->warning + used, sizeof list->warning - used, "%s%.800s:%zu: %s",
                 used ? "; " : "", where.name, where.line, problem);
    list->has_warned[doubt] = true;
}

static const char *describe_place(place where, char *buffer, size_t size)
{
    if (!where.name)
        return "";
    snprintf(buffer, size, "%s:%zu: ", where.name, where.line);
    return buffer;
}

/* Applies escapes and refanging, which never lengthen an entry or empty it, and checks it. */
static gillnet_status rewrite(const gillnet_list *list, place where, char *entry, size_t *length,
                              gillnet_error *error)
{
    char prefix[800];
    if (list->flags & GILLNET_LIST_ESCAPES && !gn_unescape(entry, length))
        return gn_fail(error, GILLNET_BAD_FORMAT,
                       "%sbad escape at byte %zu; the escapes are \\xNN, \\n, \\r, \\t and \\\\",
                       describe_place(where, prefix, sizeof prefix), *length + 1);
    if (list->flags & (GILLNET_LIST_REFANG | GILLNET_LIST_INDICATORS))
        *length = gn_refang(entry, *length);
    if (*length > GILLNET_MAX_PATTERN_LENGTH)
        return gn_fail(error, GILLNET_LIMIT, "%sthe entry is past the limit of %zu bytes",
                       describe_place(where, prefix, sizeof prefix), GILLNET_MAX_PATTERN_LENGTH);
    if (list->normalization && *length &&
        gn_loose_leaves_nothing(list->normalization, (const uint8_t *)entry, (uint32_t)*length))
        return gn_fail(error, GILLNET_BAD_FORMAT, "%snormalizing leaves nothing of the entry",
                       describe_place(where, prefix, sizeof prefix));
    return GILLNET_OK;
}

/* Returns a copy that lasts as long as the list, or NULL if memory ran out. */
static char *keep(gillnet_list *list, gillnet_bytes text)
{
    if (text.length > list->spare_size) {
        const size_t block_size = GN_MAX(text.length, (size_t)SPARE_BLOCK_SIZE);
        if (!adopt(list, malloc(block_size)))
            return NULL;
        list->spare = list->blocks.items[list->blocks.count - 1];
        list->spare_size = block_size;
    }
    char *copy = memcpy(list->spare, text.bytes, text.length);
    list->spare += text.length;
    list->spare_size -= text.length;
    return copy;
}

static gillnet_status add_waiting(gillnet_list *list, gillnet_error *error)
{
    gn_entries *entries = &list->entries;
    batch *waiting = &list->waiting;
    const size_t count = waiting->count;
    const bool has_labels = waiting->has_labels;
    waiting->count = 0;
    waiting->has_labels = false;

    size_t next_id = entries->count;
    uint32_t ids[GN_ENTRY_BATCH];
    gillnet_status status =
        count ? gn_entries_add(entries, waiting->entries, waiting->hashes, count, ids, error)
              : GILLNET_OK;
    for (size_t i = 0; i < count && (has_labels || list->feeds.is_open) && status == GILLNET_OK;
         i++) {
        const gillnet_bytes label = waiting->labels[i];
        const bool is_new = ids[i] == next_id;
        next_id += is_new;
        gillnet_listing *listing =
            list->feeds.is_open ? gn_feeds_listing(&list->feeds, ids[i]) : NULL;
        if (list->feeds.is_open && !listing)
            return gn_fail_memory(error, "the feeds' entries");
        if (!label.length || !(is_new || listing || entries->holds_indicators))
            continue;
        if (listing && !listing->label.length)
            listing->label = label;
        status = gn_entries_use_labels(entries, error);
        if (status == GILLNET_OK && !entries->labels[ids[i]].length)
            entries->labels[ids[i]] = label;
    }
    return status;
}

static gillnet_status hash_indicator(gillnet_list *list, place where, gillnet_bytes entry,
                                     gillnet_error *error)
{
    struct gn_indicator parts;
    const char *fault = gn_parse_indicator(entry, &parts);
    char prefix[600];
    if (fault)
        return gn_fail(error, GILLNET_BAD_FORMAT, "%s'%.*s': %s",
                       describe_place(where, prefix, sizeof prefix),
                       (int)gn_whole_characters(entry.bytes, entry.length, 100),
                       (const char *)entry.bytes, fault);
    /* The list's address seeds the hash, so that no feed can be written to collide. */
    list->waiting.hashes[list->waiting.count] = gn_hash_meaning(entry, &parts, (uintptr_t)list);
    return GILLNET_OK;
}

/* The entry has been rewritten. It and the label lie in the list's memory. */
static inline gillnet_status add_entry(gillnet_list *list, place where, gillnet_bytes entry,
                                       gillnet_bytes label, gillnet_error *error)
{
    const gillnet_status status =
        list->entries.holds_indicators ? hash_indicator(list, where, entry, error) : GILLNET_OK;
    if (status != GILLNET_OK)
        return status;
    batch *waiting = &list->waiting;
    waiting->entries[waiting->count] = entry;
    waiting->labels[waiting->count++] = label;
    waiting->has_labels |= label.length != 0;
    return waiting->count == GN_ENTRY_BATCH ? add_waiting(list, error) : GILLNET_OK;
}

/* ---- Lines ---- */

typedef struct line_reader {
    char *at, *end;
    char *next_lf; /* or `end`; remembered, so that a text of CRs alone is not searched again */
    bool splits_at_cr;
    bool is_text; /* all of it is UTF-8 without a NUL, so no line needs that check */
    place where;
} line_reader;

static gillnet_bytes take_line(gillnet_list *list, line_reader *lines)
{
    char *start = lines->at;
    if (!lines->next_lf || lines->next_lf < start) {
        char *lf = memchr(start, '\n', (size_t)(lines->end - start));
        lines->next_lf = lf ? lf : lines->end;
    }
    char *cr = lines->splits_at_cr ? memchr(start, '\r', (size_t)(lines->next_lf - start)) : NULL;
    char *stop = cr ? cr : lines->next_lf;
    const bool is_crlf = cr && cr + 1 == lines->next_lf;
    list->dropped_cr |= is_crlf;
    lines->at = is_crlf ? lines->next_lf : stop;
    lines->at += lines->at < lines->end;
    lines->where.line++;
    return (gillnet_bytes){start, (size_t)(stop - start)};
}

static bool starts_with(gillnet_bytes line, const char *start, size_t length)
{
    return length && line.length >= length && memcmp(line.bytes, start, length) == 0;
}

static const char *why_not_text(const line_reader *lines, gillnet_bytes line)
{
    const size_t odd = lines->is_text ? line.length : gn_text_prefix(line.bytes, line.length);
    return odd == line.length ? NULL
           : ((const char *)line.bytes)[odd]
               ? "this line is not UTF-8"
               : "this line holds a NUL byte, as UTF-16 without a BOM would";
}

/* Each of these narrows a line to its entry, or to nothing if it holds none. */
static void find_exact_entry(gillnet_list *list, const line_reader *lines, gillnet_bytes *line)
{
    /* Lists joined with cat have a BOM at the start of each part. */
    while (starts_with(*line, "\xEF\xBB\xBF", 3))
        *line = (gillnet_bytes){(const char *)line->bytes + 3, line->length - 3};
    for (; line->length && ((const char *)line->bytes)[line->length - 1] == '\r'; line->length--)
        list->dropped_cr = true;
    const size_t trimmed = gn_trim_spaces(*line).length;
    if (!trimmed || starts_with(*line, list->comment, list->comment_length)) {
        line->length = 0;
        return;
    }
    if (trimmed < line->length && !(list->normalization & GN_CHANGES_SPACE))
        warn_once(list, HAS_SPACES, lines->where,
                  "the spaces round this entry are kept, and must match too");
    if (why_not_text(lines, *line))
        warn_once(list, IS_NOT_TEXT, lines->where, why_not_text(lines, *line));
    if (!list->comment && !(list->flags & GILLNET_LIST_EXACT) && gn_may_be_comment(*line))
        warn_once(list, MAY_BE_COMMENT, lines->where,
                  "this line is an entry; if it is a comment, use --comment '#'");
}

static gillnet_status find_text_entry(const gillnet_list *list, const line_reader *lines,
                                      gillnet_bytes *line, gillnet_bytes *label,
                                      gillnet_error *error)
{
    const gillnet_bytes whole = *line;
    *line = gn_trim_spaces(whole);
    if (starts_with(whole, list->comment, list->comment_length) ||
        starts_with(*line, list->comment, list->comment_length) ||
        (list->comment && *list->comment == '#' && gn_may_be_comment(*line)))
        line->length = 0;
    if (list->entries.holds_indicators)
        *line = gn_split_comment(*line, label);
    if (list->comment || !gn_may_be_comment(*line))
        return GILLNET_OK;
    return gn_fail(
        error, GILLNET_BAD_FORMAT,
        "%.800s:%zu: this line could be a comment or an entry; use --comment '#' to drop "
        "such lines, or --raw-patterns to keep them",
        lines->where.name, lines->where.line);
}

static gillnet_status add_line(gillnet_list *list, const line_reader *lines, gillnet_bytes *line,
                               gillnet_error *error)
{
    const char *problem = NULL;
    gillnet_bytes label = {0};
    gillnet_status status = GILLNET_OK;
    if (list->flags & GILLNET_LIST_RAW) {
        list->has_empty |= !line->length;
        line->length *= !starts_with(*line, list->comment, list->comment_length);
    } else if (list->flags & (GILLNET_LIST_EXACT | GILLNET_LIST_ESCAPES)) {
        find_exact_entry(list, lines, line);
    } else {
        status = find_text_entry(list, lines, line, &label, error);
        problem = why_not_text(lines, *line);
        if (!problem && label.length)
            problem = why_not_text(lines, label);
    }
    if (status != GILLNET_OK || !line->length)
        return status;
    status = problem ? gn_fail(error, GILLNET_BAD_FORMAT,
                               "%.800s:%zu: %s; save the list as UTF-8, or use --raw-patterns to "
                               "match its bytes",
                               lines->where.name, lines->where.line, problem)
                     : rewrite(list, lines->where, (char *)line->bytes, &line->length, error);
    if (status == GILLNET_OK)
        status = add_entry(list, lines->where, *line, label, error);
    if (status != GILLNET_BAD_FORMAT || !list->on_bad_line ||
        !list->on_bad_line(list->context, error->message))
        return status;
    return GILLNET_OK;
}

static gillnet_status add_lines(gillnet_list *list, const char *name, gn_byte_vector text,
                                gillnet_error *error)
{
    const bool is_raw = list->flags & GILLNET_LIST_RAW;
    const size_t newlines = gn_count_byte(text.items, text.count, '\n');
    line_reader lines = {text.items, text.items + text.count, .where = {name, 0}};
    lines.splits_at_cr = !is_raw && (!newlines || !(list->flags & GILLNET_LIST_EXACT)) &&
                         memchr(text.items, '\r', text.count);
    lines.is_text = is_raw || gn_text_prefix(text.items, text.count) == text.count;

    /* The bound keeps a file of blank lines from reserving many times its size. */
    const size_t expected = newlines < text.count / 8 ? newlines : text.count / 8;
    gillnet_status status = gn_entries_reserve(&list->entries, expected + GN_ENTRY_BATCH, error);

    while (lines.at < lines.end && status == GILLNET_OK) {
        gillnet_error ours;
        gillnet_bytes line = take_line(list, &lines);
        status = add_line(list, &lines, &line, &ours);
        if (status != GILLNET_OK)
            return gn_fail(error, status, "%s", ours.message);
    }
    return status == GILLNET_OK ? add_waiting(list, error) : status;
}

/* Takes over the text's memory. */
static gillnet_status add_owned_text(gillnet_list *list, const char *name, gn_byte_vector text,
                                     gillnet_error *error)
{
    const gillnet_status status =
        list->flags & GILLNET_LIST_RAW ? GILLNET_OK : gn_decode_list(name, &text, error);
    if (status != GILLNET_OK) {
        free(text.items);
        return status;
    }
    if (!adopt(list, text.items))
        return gn_fail_memory(error, name);
    return add_lines(list, name, text, error);
}

gillnet_status gillnet_list_add_file(gillnet_list *list, const char *path, gillnet_error *error)
{
    if (!list || !path)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the list or the path is NULL");
    const gn_file_limits limits = {"list", GILLNET_MAX_TOTAL_LENGTH, GILLNET_MAX_PATTERN_LENGTH};
    gn_byte_vector text = {0};
    const gillnet_status status = gn_read_file(path, &limits, &text, error);
    if (status == GILLNET_OK)
        return add_owned_text(list, path, text, error);
    free(text.items);
    return status;
}

gillnet_status gillnet_list_add_text(gillnet_list *list, const char *name, gillnet_bytes text,
                                     gillnet_error *error)
{
    if (!list || !name || (text.length && !text.bytes))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the list, the name or the text is NULL");
    if (!text.length)
        return GILLNET_OK;
    const gn_byte_vector copy = {gn_huge_realloc(NULL, text.length), text.length, text.length};
    if (!copy.items)
        return gn_fail_memory(error, name);
    memcpy(copy.items, text.bytes, text.length);
    return add_owned_text(list, name, copy, error);
}

gillnet_status gillnet_list_add(gillnet_list *list, gillnet_bytes entry, gillnet_bytes label,
                                gillnet_error *error)
{
    if (!list || (entry.length && !entry.bytes) || (label.length && !label.bytes))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the list, the entry or the label is NULL");
    if (!entry.length) {
        list->has_empty = true;
        return GILLNET_OK;
    }
    gillnet_bytes *last = &list->last_label;
    if (label.length &&
        (last->length != label.length || memcmp(last->bytes, label.bytes, label.length) != 0)) {
        const char *kept = keep(list, label);
        if (!kept)
            return gn_fail_memory(error, "the list's labels");
        *last = (gillnet_bytes){kept, label.length};
    }
    char *copy = keep(list, entry);
    if (!copy)
        return gn_fail_memory(error, "the list's entries");
    const gillnet_status status = rewrite(list, (place){0}, copy, &entry.length, error);
    entry.bytes = copy;
    return status == GILLNET_OK
               ? add_entry(list, (place){0}, entry, label.length ? *last : label, error)
               : status;
}

gillnet_status gillnet_list_set_feed(gillnet_list *list, const char *name, gillnet_error *error)
{
    if (!list || (name && !*name))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the list is NULL, or the name is empty");
    gillnet_status status = add_waiting(list, error);
    list->feeds.is_open = false;
    if (!name || status != GILLNET_OK)
        return status;
    const gillnet_bytes copy = {keep(list, (gillnet_bytes){name, strlen(name)}), strlen(name)};
    status = copy.bytes ? gn_entries_add(&list->feeds.names, &copy, &(uint32_t){0}, 1,
                                         &list->feeds.current, error)
                        : gn_fail_memory(error, "a feed's name");
    list->feeds.is_open = status == GILLNET_OK;
    return status;
}

gillnet_status gillnet_list_view(gillnet_list *list, gillnet_list_contents *contents,
                                 gillnet_error *error)
{
    if (!list || !contents || contents->struct_size < sizeof(size_t))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the list or its contents is NULL, or struct_size is not set");
    const gillnet_status status = add_waiting(list, error);
    if (status != GILLNET_OK)
        return status;
    /* Compiling comes next, and is when memory peaks. */
    gn_entries_shrink(&list->entries);
    const gillnet_list_contents ours = {.patterns = list->entries.patterns,
                                        .labels = list->entries.labels,
                                        .count = list->entries.count,
                                        .warning = list->warning[0] ? list->warning : NULL,
                                        .has_empty = list->has_empty,
                                        .dropped_cr = list->dropped_cr,
                                        .feeds = list->feeds.names.patterns,
                                        .feed_count = list->feeds.names.count,
                                        .listings = list->feeds.listings.items,
                                        .listing_count = list->feeds.listings.count};
    gn_export_struct(contents, &ours, sizeof ours);
    return GILLNET_OK;
}
