/* The readers of the formats, and what they share. */
#ifndef GILLNET_IO_FEEDS_FORMATS_H
#define GILLNET_IO_FEEDS_FORMATS_H

#include "io/feeds/feed.h"
#include "io/feeds/words.h"
#include "lib/base/status.h"
#include "lib/indicator/comment.h"
#include "lib/unicode/text.h"

/* A `cause` is a message that does not give the place. */
#define refuse(cause, ...) gn_fail(cause, GILLNET_BAD_FORMAT, __VA_ARGS__)

/* The arguments of %.*s, for the start of a feed's text. */
#define EXCERPT(text)                                                                              \
    (int)gn_whole_characters((text).bytes, (text).length, 100), (const char *)(text).bytes

/* Takes the outcome of one line. on_bad_line may turn GILLNET_BAD_FORMAT into GILLNET_OK. */
gillnet_status settle_line(const feed *self, size_t line, gillnet_status status,
                           const gillnet_error *cause, gillnet_error *error);

/* Refuses an entry of several lines, and text that is not UTF-8. */
gillnet_status add_entry(const feed *self, gillnet_bytes entry, gillnet_bytes label,
                         gillnet_error *cause);

gillnet_status add_exact_entry(const feed *self, gillnet_bytes entry, gillnet_bytes label,
                               gillnet_error *cause);

/* For an entry that the feed calls an address, a name or a hash. It refuses one that is a string.
 */
gillnet_status add_typed_entry(const feed *self, gillnet_bytes entry, gillnet_bytes label,
                               gillnet_error *cause);

gillnet_status add_endpoint(const feed *self, gillnet_bytes host, gillnet_bytes port,
                            gillnet_bytes label, gillnet_error *cause);

static inline bool is_typed(gillnet_bytes text)
{
    return gn_type_as_written(text) > GILLNET_TYPE_STRING;
}

/* Takes the next line that is neither blank nor dropped by --comment, without the spaces round it.
 */
bool next_line(const feed *self, line_cursor *lines, gillnet_bytes *line);

typedef gillnet_status line_reader(const feed *self, gillnet_bytes line, void *context,
                                   gillnet_error *cause);
gillnet_status read_lines(const feed *self, line_reader *read, void *context, gillnet_error *error);

gillnet_status read_plain(const feed *self, gillnet_error *error);
gillnet_status read_expressions(const feed *self, gillnet_error *error);
gillnet_status read_hosts(const feed *self, gillnet_error *error);
gillnet_status read_adblock(const feed *self, gillnet_error *error);
gillnet_status read_dshield(const feed *self, gillnet_error *error);
gillnet_status read_table(const feed *self, gillnet_error *error);  /* CSV, or Zeek's */
gillnet_status read_json(const feed *source, gillnet_error *error); /* MISP, STIX or records */

/* Signs of a format. Each takes a line from next_line(). */
bool is_plain_line(gillnet_bytes line); /* one indicator that is not a string */
bool is_hosts_line(gillnet_bytes line);
bool is_adblock_line(gillnet_bytes line);
bool is_dshield_line(gillnet_bytes line);

/* Whether one of the columns is named in a header, and not just in a plain list's comment. */
bool has_header(const feed *self);

/* Leaves FORMAT_AUTO for a feed that on_bad_line has let pass unread. */
gillnet_status detect_format(const feed *self, list_format *format, gillnet_error *error);

#endif
