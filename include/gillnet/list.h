/* Pattern lists as people save them, read into the arrays that
 * gillnet_dict_compile() takes. */
#ifndef GILLNET_LIST_H
#define GILLNET_LIST_H

#include <gillnet/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Distinct entries, in the order in which they first came. One thread at a time. */
typedef struct gillnet_list gillnet_list;

enum gillnet_list_flags {
    /* Split at LF and change nothing, as GNU grep does. Without it, a UTF-8 BOM, the
     * CR of CRLF and blank or all-space lines are dropped, UTF-16 with a BOM is
     * decoded, and a text without any LF is split at CR. */
    GILLNET_LIST_RAW = 1 << 0,
    GILLNET_LIST_ESCAPES = 1 << 1, /* read \xNN, \n, \r, \t and \\ */
    GILLNET_LIST_REFANG = 1 << 2   /* turn evil[.]com and hxxp:// back */
};

typedef struct gillnet_list_options {
    size_t struct_size;
    const char *comment; /* lines that start with this are dropped; NULL for none */
    uint64_t flags;      /* gillnet_list_flags */
} gillnet_list_options;

GILLNET_API gillnet_status gillnet_list_create(const gillnet_list_options *options,
                                               gillnet_list **out, gillnet_error *error);
GILLNET_API void gillnet_list_free(gillnet_list *list);

/* Each adds a line an entry. An entry that cannot be read is GILLNET_BAD_FORMAT,
 * with `path` or `name` and its line number in the message. After a failure the
 * list may hold some of the text's entries. */
GILLNET_API gillnet_status gillnet_list_add_file(gillnet_list *list, const char *path,
                                                 gillnet_error *error);
GILLNET_API gillnet_status gillnet_list_add_text(gillnet_list *list, const char *name,
                                                 gillnet_bytes text, gillnet_error *error);

/* Adds one entry, which is not split or trimmed; escapes and refanging apply.
 * A repeated entry keeps its first label. The label may be empty. */
GILLNET_API gillnet_status gillnet_list_add(gillnet_list *list, gillnet_bytes entry,
                                            gillnet_bytes label, gillnet_error *error);

/* The pointers are valid until the list changes or is freed. */
typedef struct gillnet_list_contents {
    size_t struct_size;
    const gillnet_bytes *patterns;
    const gillnet_bytes *labels; /* NULL if no entry has one */
    size_t count;
    const char *warning; /* NULL, or names the first line with spaces round its entry,
                            and the first that is not UTF-8 text */
    uint32_t has_empty;  /* an empty entry came, by GILLNET_LIST_RAW or gillnet_list_add();
                            it is not among the patterns */
    uint32_t dropped_cr; /* some line ended in CRLF */
} gillnet_list_contents;

/* Fills `contents`, whose struct_size the caller has set. */
GILLNET_API gillnet_status gillnet_list_view(gillnet_list *list, gillnet_list_contents *contents,
                                             gillnet_error *error);

#ifdef __cplusplus
}
#endif

#endif
