/* Views of a file in place of copies. Should the file be cut short under one, the program ends with
 * a message and status 2. */
#ifndef GILLNET_CLI_MAPPING_H
#define GILLNET_CLI_MAPPING_H

#include "input/input.h"

bool input_can_be_mapped(const input *in);

/* All st_size bytes, for munmap() to release; or NULL. */
const char *map_file(const input *in);

/* Gives `length` bytes from `offset`, followed by `terminator`; NULL if memory ran out. */
const char *map_line(const input *in, uint64_t offset, size_t length, char terminator);
void unmap_line(const char *line, size_t length);

#endif
