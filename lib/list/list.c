/* Splits text into entries. They stay where they were read: a file costs one allocation. */
#include <gillnet/list.h>

#include "base/status.h"
#include "list/characters.h"
#include "list/entries.h"
#include "list/rewrite.h"
#include "list/text.h"

#include <gillnet/gillnet.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SPARE_BLOCK_SIZE = 1 << 18 };
enum { KNOWN_FLAGS = GILLNET_LIST_RAW | GILLNET_LIST_ESCAPES | GILLNET_LIST_REFANG };

/* Memory that entries point into. */
typedef struct block {
    struct block *next;
    char *bytes;
} block;

struct gillnet_list {
    gn_entries entries;
    block *blocks;
    char *spare; /* room in one of the blocks, for entries that come one at a time */
    size_t spare_size;
    uint64_t flags;
    char *comment;
    size_t comment_length;
    bool has_empty;
    bool dropped_cr;
    bool warned_of_spaces;
    bool warned_of_bytes;
    char warning[2048];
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
    *out = list;
    return GILLNET_OK;
}

void gillnet_list_free(gillnet_list *list)
{
    if (!list)
        return;
    while (list->blocks) {
        block *next = list->blocks->next;
        free(list->blocks->bytes);
        free(list->blocks);
        list->blocks = next;
    }
    gn_entries_free(&list->entries);
    free(list->comment);
    free(list);
}

/* Takes over `bytes`, which may be NULL from a failed allocation, and frees it on failure. */
static bool adopt(gillnet_list *list, char *bytes)
{
    block *added = bytes ? malloc(sizeof *added) : NULL;
    if (!added) {
        free(bytes);
        return false;
    }
    *added = (block){list->blocks, bytes};
    list->blocks = added;
    return true;
}

static void add_warning(gillnet_list *list, place where, const char *problem)
{
    const size_t used = strlen(list->warning);
    snprintf(list->warning + used, sizeof list->warning - used, "%s%.800s:%zu: %s",
             used ? "; " : "", where.name, where.line, problem);
}

static const char *describe_place(place where, char *buffer, size_t size)
{
    if (!where.name)
        return "";
    snprintf(buffer, size, "%s:%zu: ", where.name, where.line);
    return buffer;
}

/* Applies escapes and refanging, which never lengthen an entry or empty it. */
static gillnet_status rewrite(const gillnet_list *list, place where, char *entry, size_t *length,
                              gillnet_error *error)
{
    char prefix[800];
    if (list->flags & GILLNET_LIST_ESCAPES && !gn_unescape(entry, length))
        return gn_fail(error, GILLNET_BAD_FORMAT,
                       "%sbad escape at byte %zu; the escapes are \\xNN, \\n, \\r, \\t and \\\\",
                       describe_place(where, prefix, sizeof prefix), *length + 1);
    if (list->flags & GILLNET_LIST_REFANG)
        *length = gn_refang(entry, *length);
    if (*length > GILLNET_MAX_PATTERN_LENGTH)
        return gn_fail(error, GILLNET_LIMIT, "%sthe entry is past the limit of %zu bytes",
                       describe_place(where, prefix, sizeof prefix), GILLNET_MAX_PATTERN_LENGTH);
    return GILLNET_OK;
}

static bool is_comment(const gillnet_list *list, const char *line, size_t length)
{
    return list->comment && length >= list->comment_length &&
           memcmp(line, list->comment, list->comment_length) == 0;
}

/* Narrows a line to its entry, and returns false if it holds none. */
static bool tidy_line(gillnet_list *list, place where, char **line, size_t *length)
{
    /* Lists joined with cat have a BOM at the start of each part. */
    while (*length >= 3 && memcmp(*line, "\xEF\xBB\xBF", 3) == 0) {
        *line += 3;
        *length -= 3;
    }
    while (*length && (*line)[*length - 1] == '\r') {
        --*length;
        list->dropped_cr = true;
    }
    size_t indent = 0;
    for (size_t step = 1; step; indent += step)
        step = gn_list_leading_space(*line + indent, *length - indent);
    if (indent == *length || is_comment(list, *line, *length))
        return false;
    if (!list->warned_of_spaces && (indent || gn_list_trailing_space(*line, *length))) {
        list->warned_of_spaces = true;
        add_warning(list, where, "the spaces round this entry are kept, and must match too");
    }
    return true;
}

static void warn_of_odd_bytes(gillnet_list *list, const char *name, gn_list_text text,
                              char terminator)
{
    if (list->warned_of_bytes)
        return;
    const size_t odd = gn_list_first_odd_byte(text.bytes, text.size);
    if (odd == text.size)
        return;
    list->warned_of_bytes = true;
    add_warning(list, (place){name, gn_list_count_byte(text.bytes, odd, terminator) + 1},
                text.bytes[odd] ? "this line is not UTF-8, and matches only the same bytes"
                                : "this line holds a NUL byte, as UTF-16 without a BOM would");
}

static gillnet_status add_lines(gillnet_list *list, const char *name, gn_list_text text,
                                gillnet_error *error)
{
    const bool raw = list->flags & GILLNET_LIST_RAW;
    const size_t newlines = gn_list_count_byte(text.bytes, text.size, '\n');
    /* Some spreadsheets still end lines with CR alone. */
    const bool only_cr = !raw && !newlines && text.size && memchr(text.bytes, '\r', text.size - 1);
    const char terminator = only_cr ? '\r' : '\n';
    if (!raw)
        warn_of_odd_bytes(list, name, text, terminator);

    /* The bound keeps a file of blank lines from reserving many times its size. */
    const size_t expected = newlines < text.size / 8 ? newlines : text.size / 8;
    gillnet_status status = gn_entries_reserve(&list->entries, expected + GN_ENTRY_BATCH, error);

    gillnet_bytes batch[GN_ENTRY_BATCH];
    size_t waiting = 0;
    place where = {name, 0};
    for (size_t at = 0; at < text.size && status == GILLNET_OK;) {
        char *line = text.bytes + at;
        const char *end = memchr(line, terminator, text.size - at);
        size_t length = end ? (size_t)(end - line) : text.size - at;
        at += length + 1;
        where.line++;
        if (raw ? is_comment(list, line, length) : !tidy_line(list, where, &line, &length))
            continue;
        if (!length) {
            list->has_empty = true;
            continue;
        }
        status = rewrite(list, where, line, &length, error);
        batch[waiting++] = (gillnet_bytes){line, length};
        if (waiting == GN_ENTRY_BATCH && status == GILLNET_OK) {
            status = gn_entries_add(&list->entries, batch, waiting, error);
            waiting = 0;
        }
    }
    return status == GILLNET_OK ? gn_entries_add(&list->entries, batch, waiting, error) : status;
}

/* Takes over the text's memory. */
static gillnet_status add_owned_text(gillnet_list *list, const char *name, gn_list_text text,
                                     gillnet_error *error)
{
    const gillnet_status status =
        list->flags & GILLNET_LIST_RAW ? GILLNET_OK : gn_list_text_decode(name, &text, error);
    if (status != GILLNET_OK) {
        free(text.bytes);
        return status;
    }
    if (!adopt(list, text.bytes))
        return gn_fail_memory(error, name);
    return add_lines(list, name, text, error);
}

gillnet_status gillnet_list_add_file(gillnet_list *list, const char *path, gillnet_error *error)
{
    if (!list || !path)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the list or the path is NULL");
    gn_list_text text;
    const gillnet_status status = gn_list_text_read(path, &text, error);
    if (status == GILLNET_OK)
        return add_owned_text(list, path, text, error);
    free(text.bytes);
    return status;
}

gillnet_status gillnet_list_add_text(gillnet_list *list, const char *name, gillnet_bytes text,
                                     gillnet_error *error)
{
    if (!list || !name || (text.length && !text.bytes))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the list, the name or the text is NULL");
    if (!text.length)
        return GILLNET_OK;
    const gn_list_text copy = {malloc(text.length), text.length};
    if (!copy.bytes)
        return gn_fail_memory(error, name);
    memcpy(copy.bytes, text.bytes, text.length);
    return add_owned_text(list, name, copy, error);
}

static bool reserve_spare(gillnet_list *list, size_t size)
{
    if (size <= list->spare_size)
        return true;
    const size_t block_size = size > SPARE_BLOCK_SIZE ? size : SPARE_BLOCK_SIZE;
    if (!adopt(list, malloc(block_size)))
        return false;
    list->spare = list->blocks->bytes;
    list->spare_size = block_size;
    return true;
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
    if (!reserve_spare(list, entry.length + label.length))
        return gn_fail_memory(error, "the list's entries");
    char *copy = memcpy(list->spare, entry.bytes, entry.length);
    size_t length = entry.length;
    const size_t id = list->entries.count;

    gillnet_status status = rewrite(list, (place){0}, copy, &length, error);
    if (status == GILLNET_OK && label.length)
        status = gn_entries_use_labels(&list->entries, error);
    if (status == GILLNET_OK)
        status = gn_entries_add(&list->entries, &(gillnet_bytes){copy, length}, 1, error);
    if (list->entries.count == id)
        return status;

    if (label.length)
        list->entries.labels[id] =
            (gillnet_bytes){memcpy(copy + length, label.bytes, label.length), label.length};
    list->spare += length + label.length;
    list->spare_size -= length + label.length;
    return status;
}

gillnet_status gillnet_list_view(gillnet_list *list, gillnet_list_contents *contents,
                                 gillnet_error *error)
{
    if (!list || !contents || contents->struct_size < sizeof(size_t))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the list or its contents is NULL, or struct_size is not set");
    /* Compiling comes next, and is when memory peaks. */
    gn_entries_shrink(&list->entries);
    const gillnet_list_contents ours = {.patterns = list->entries.patterns,
                                        .labels = list->entries.labels,
                                        .count = list->entries.count,
                                        .warning = list->warning[0] ? list->warning : NULL,
                                        .has_empty = list->has_empty,
                                        .dropped_cr = list->dropped_cr};
    gn_export_struct(contents, &ours, sizeof ours);
    return GILLNET_OK;
}
