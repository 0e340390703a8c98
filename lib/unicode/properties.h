/* The sets of characters that Unicode names: general categories, scripts and a few properties. */
#ifndef GILLNET_UNICODE_PROPERTIES_H
#define GILLNET_UNICODE_PROPERTIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls `add` for each range of the characters that have a property, such as `Lu`, `Greek` or
 * `script=greek`. Case, spaces, `-` and `_` do not count in its name. False if there is none. */
bool gn_list_property(const char *name, size_t length,
                      void (*add)(void *context, uint32_t first, uint32_t last), void *context);

#endif
