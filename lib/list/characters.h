/* Finds bytes and characters in a list's text. */
#ifndef GILLNET_LIST_CHARACTERS_H
#define GILLNET_LIST_CHARACTERS_H

#include <stddef.h>

/* The position of the first byte that is NUL or not UTF-8, or `size`. */
size_t gn_list_first_odd_byte(const char *bytes, size_t size);

/* The length of the space character, visible or not, that starts or ends `bytes`; else 0. */
size_t gn_list_leading_space(const char *bytes, size_t size);
size_t gn_list_trailing_space(const char *bytes, size_t size);

size_t gn_list_count_byte(const char *bytes, size_t size, char byte);

#endif
