/* A list's text: reading it, and its encoding. */
#ifndef GILLNET_LIST_TEXT_H
#define GILLNET_LIST_TEXT_H

#include <gillnet/status.h>

/* `bytes` comes from malloc(), and the caller frees it even after a failure. */
typedef struct gn_list_text {
    char *bytes;
    size_t size;
} gn_list_text;

gillnet_status gn_list_text_read(const char *path, gn_list_text *text, gillnet_error *error);

/* Turns UTF-16 or UTF-32 with a BOM into UTF-8, and refuses what is plainly no text at all. */
gillnet_status gn_list_text_decode(const char *name, gn_list_text *text, gillnet_error *error);

/* The position of the first byte that is NUL or not UTF-8, or `size`. */
size_t gn_list_first_odd_byte(const char *bytes, size_t size);

/* The length of the space character, visible or not, that starts or ends `bytes`; else 0. */
size_t gn_list_leading_space(const char *bytes, size_t size);
size_t gn_list_trailing_space(const char *bytes, size_t size);

size_t gn_list_count_byte(const char *bytes, size_t size, char byte);

#endif
