/* A list of expressions. Spaces can be part of one, so no line is trimmed. */
#include "io/feeds/formats.h"

/* As in grep's lists of strings, a CR ends a line only where LF does not. */
static bool take_line(const feed *self, line_cursor *lines, bool splits_at_cr, gillnet_bytes *line)
{
    const bool is_raw = self->options->list.flags & GILLNET_LIST_RAW;
    if (lines->at == lines->end)
        return false;
    if (splits_at_cr) {
        next_table_line(lines, true, line);
    } else {
        const char *lf = memchr(lines->at, '\n', (size_t)(lines->end - lines->at));
        const char *next = lf ? lf + 1 : lines->end;
        *line = (gillnet_bytes){lines->at, (size_t)(next - lines->at)};
        lines->at = next;
        lines->number++;
    }
    const bool has_lf = drop_end(line, '\n');
    while (!is_raw && drop_end(line, '\r'))
        self->origins->dropped_cr |= has_lf;
    /* Lists joined with cat have a BOM at the start of each part. */
    while (!is_raw && drop_start(line, "\xEF\xBB\xBF"))
        continue;
    return true;
}

gillnet_status read_expressions(const feed *self, gillnet_error *error)
{
    const gillnet_list_options *options = &self->options->list;
    const bool is_raw = options->flags & GILLNET_LIST_RAW;
    const bool is_exact = is_raw || options->flags & GILLNET_LIST_EXACT;
    const bool splits_at_cr = !is_exact || (!is_raw && !has_any_of(self->text, "\n"));
    gillnet_status status = GILLNET_OK;
    gillnet_bytes line;
    for (line_cursor lines = lines_of(self->text);
         status == GILLNET_OK && take_line(self, &lines, splits_at_cr, &line);) {
        if ((!line.length && !is_raw) ||
            (options->comment && line_starts_with(line, options->comment)))
            continue;
        if (!is_exact && gn_may_be_comment(line) && options->comment && *options->comment == '#')
            continue;
        if (!is_exact && gn_may_be_comment(line) && !options->comment)
            return refuse(error,
                          "%.800s:%zu: this line could be a comment or an expression; use "
                          "--comment '#' to drop such lines, or write \\# to keep it",
                          self->name, lines.number);
        gillnet_error cause;
        status = is_exact ? add_exact_entry(self, line, (gillnet_bytes){0}, &cause)
                          : add_entry(self, line, (gillnet_bytes){0}, &cause);
        status = settle_line(self, lines.number, status, &cause, error);
    }
    return status;
}
