/* Comments in a list of indicators. */
#ifndef GILLNET_INDICATOR_COMMENT_H
#define GILLNET_INDICATOR_COMMENT_H

#include "lib/indicator/indicator.h"

/* The type of text that may be defanged. One that is malformed has the type that it starts as. */
gillnet_type gn_type_as_written(gillnet_bytes text);

/* Returns a line's entry, and gives the text of its comment. Either may be empty, and neither has
 * spaces round it. A comment starts at a `#` or `;` that is first, follows a space, or follows an
 * indicator that it cannot be part of. */
gillnet_bytes gn_split_comment(gillnet_bytes line, gillnet_bytes *comment);

/* A hashtag is an entry. A banner, or a remark after a space, more likely is not. */
static inline bool gn_may_be_comment(gillnet_bytes line)
{
    const char *text = line.bytes;
    size_t marks = 0;
    while (marks < line.length && text[marks] == '#')
        marks++;
    return marks && (marks == line.length || text[marks] == ' ' || text[marks] == '\t');
}

#endif
