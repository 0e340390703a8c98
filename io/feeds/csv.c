/* Entries and labels from named columns: CSV, TSV, and the files of Zeek's intelligence framework.
 */
#include "io/feeds/formats.h"
#include "lib/base/bytes.h"

#include <stdio.h>

typedef struct table_reader {
    const gillnet_list_options *options;
    table_header header;
    size_t label_column; /* or NO_COLUMN */
    bool starts_with_comment;
    bool has_expressions;
    csv_splitter splitter;
    gn_byte_vector entry_scratch, label_scratch;
} table_reader;

typedef struct feed_row {
    gillnet_bytes entry, label;
    size_t cells;
    bool has_text;
    bool has_text_past_header;
} feed_row;

static bool is_between_rows(const table_reader *table, gillnet_bytes line)
{
    const gillnet_bytes text = gn_trim_spaces(line), header = table->header.line;
    if (table->options->flags & GILLNET_LIST_INDICATORS && line_starts_with(line, "#") &&
        (table->starts_with_comment || !memchr(line.bytes, table->header.delimiter, line.length)))
        return true;
    /* Feeds joined with cat repeat the header. */
    return (table->options->comment && line_starts_with(line, table->options->comment)) ||
           (table->header.is_comment && line_starts_with(line, "#")) ||
           (text.length == header.length && memcmp(text.bytes, header.bytes, text.length) == 0);
}

/* Points the splitter at the next row, and takes that row's first line. False at the end. */
static bool start_row(table_reader *table, line_cursor *lines)
{
    gillnet_bytes line;
    while (next_table_line(lines, true, &line))
        if (!is_between_rows(table, line)) {
            table->splitter.at = (size_t)((const char *)line.bytes - table->splitter.text);
            return true;
        }
    return false;
}

/* Takes the further lines of the row that has been split. */
static void finish_row(const table_reader *table, line_cursor *lines)
{
    for (gillnet_bytes line; lines->at < table->splitter.text + table->splitter.at;)
        next_table_line(lines, false, &line);
}

/* Spreadsheets quote TSV cells as they do CSV; other programs write quotes as plain text. */
static bool follows_quoting_rules(table_reader *table, line_cursor lines)
{
    for (; start_row(table, &lines); finish_row(table, &lines))
        for (csv_cell cell = {0}; !cell.ends_row;) {
            csv_next_cell(&table->splitter, &cell);
            if (cell.has_stray_quote || cell.is_unclosed)
                return false;
        }
    return true;
}

/* Zeek writes - for a value that is not set, and \xNN for a byte. In its input, unlike its logs,
 * two backslashes are two. */
static bool decode_zeek_cell(gillnet_bytes *value, gn_byte_vector *scratch)
{
    if (is_among(*value, "- (empty)"))
        value->length = 0;
    if (!has_any_of(*value, "\\"))
        return true;
    if (!gn_vector_reserve(scratch, value->length))
        return false;
    const char *raw = value->bytes;
    size_t length = 0;
    for (size_t at = 0; at < value->length; length++) {
        const bool has_mark = raw[at] == '\\' && at + 3 < value->length && raw[at + 1] == 'x';
        const int byte = has_mark ? gn_hex_pair(raw + at + 2) : -1;
        scratch->items[length] = (char)(byte < 0 ? raw[at] : byte);
        at += byte < 0 ? 1 : 4;
    }
    *value = (gillnet_bytes){scratch->items, length};
    return true;
}

static bool take_value(const table_reader *table, const csv_cell *cell, gn_byte_vector *scratch,
                       gillnet_bytes *value)
{
    const bool keeps_spaces = table->has_expressions && scratch == &table->entry_scratch;
    return (keeps_spaces ? whole_cell_value : cell_value)(&table->splitter, cell, scratch, value) &&
           (!table->header.is_zeek || decode_zeek_cell(value, scratch));
}

static gillnet_status split_row(table_reader *table, feed_row *row, gillnet_error *error)
{
    const table_header *header = &table->header;
    csv_splitter *splitter = &table->splitter;
    for (csv_cell cell = {0}; !cell.ends_row; row->cells++) {
        csv_next_cell(splitter, &cell);
        if (cell.has_stray_quote)
            return refuse(error,
                          "a double quote is out of place; inside a quoted cell, write \"\"");
        if (cell.is_unclosed)
            return refuse(error, "a quoted cell is never closed");
        if ((row->cells == header->column &&
             !take_value(table, &cell, &table->entry_scratch, &row->entry)) ||
            (row->cells == table->label_column &&
             !take_value(table, &cell, &table->label_scratch, &row->label)))
            return gn_fail_memory(error, "this row");

        const bool is_past_header = row->cells >= header->column_count;
        const gillnet_bytes raw = {splitter->text + cell.start, cell.end - cell.start};
        if ((!row->has_text || is_past_header) && gn_trim_spaces(raw).length) {
            row->has_text = true;
            row->has_text_past_header = is_past_header;
        }
    }
    return GILLNET_OK;
}

/* A row that cannot be used is GILLNET_BAD_FORMAT. Messages do not give the place. */
static gillnet_status add_row(const feed *self, table_reader *table, gillnet_error *error)
{
    feed_row row = {0};
    const gillnet_status status = split_row(table, &row, error);
    if (status != GILLNET_OK)
        return status;
    const gillnet_bytes entry = row.entry;
    if (row.has_text_past_header)
        return refuse(error,
                      "this row has more cells than the header; quote those with a delimiter");
    /* Zeek would refuse it too. Its tabs have most likely become spaces. */
    if (row.has_text && table->header.is_zeek && row.cells == 1 && table->header.column_count > 1)
        return refuse(error, "this row has no tab; Zeek's cells need one between them");
    if (row.has_text && row.cells <= table->header.column)
        return refuse(error,
                      "this row ends before the entries' column; if it is a note, use --comment");
    if (!entry.length)
        return GILLNET_OK;
    if (memchr(entry.bytes, '\n', entry.length) || memchr(entry.bytes, '\r', entry.length))
        return refuse(error, "the entry runs over several lines; is a closing quote missing?");
    return add_entry(self, entry, row.label, error);
}

static gillnet_status add_rows(const feed *self, table_reader *table, line_cursor lines,
                               gillnet_error *error)
{
    gillnet_status status = GILLNET_OK;
    while (status == GILLNET_OK && start_row(table, &lines)) {
        gillnet_error cause;
        status = add_row(self, table, &cause);
        /* Only a bad row's first line is skipped: an open quote may have swallowed good rows. */
        if (status == GILLNET_OK)
            finish_row(table, &lines);
        status = settle_line(self, lines.number, status, &cause, error);
    }
    return status;
}

/* Writes 'a' or 'b'. */
static const char *quote_names(column_names columns, char *text, size_t size)
{
    *text = '\0';
    for (size_t i = 0; i < columns.count; i++)
        snprintf(text + strlen(text), size - strlen(text), "%s'%s'", i ? " or " : "",
                 columns.names[i]);
    return text;
}

static gillnet_status refuse_headless(const feed *self, gillnet_error *error)
{
    gillnet_bytes first = {"", 0}, line;
    for (line_cursor lines = lines_of(self->text);
         !first.length && next_table_line(&lines, true, &line);)
        if (!line_starts_with(line, "#"))
            first = gn_trim_spaces(line);
    if (memchr(first.bytes, '\0', first.length))
        return gn_fail(error, GILLNET_BAD_FORMAT,
                       "%.800s: not UTF-8 text, nor UTF-16 with a BOM; save it as CSV", self->name);
    if (self->format == FORMAT_ZEEK)
        return refuse(
            error, "%.800s: no #fields line names a column 'indicator'; for another, add --column",
            self->name);
    if (!self->options->columns.count)
        return refuse(error, "%.800s: a table needs --column, with the name of the entries' column",
                      self->name);
    char names[200];
    return gn_fail(
        error, GILLNET_BAD_FORMAT, "%.600s: no header names a column %s; the first row is: %.*s",
        self->name, quote_names(self->options->columns, names, sizeof names),
        (int)gn_whole_characters(first.bytes, first.length, 300), (const char *)first.bytes);
}

static size_t find_label_column(const feed *self, const table_header *header, size_t line)
{
    const column_names wanted = self->options->label_columns;
    const size_t column = find_column(header, wanted);
    if (!wanted.count || self->is_allowlist)
        return NO_COLUMN;
    char names[200];
    self->labels->is_found |= column != NO_COLUMN;
    if (column == NO_COLUMN && !*self->labels->first_miss.message)
        gn_write_error(&self->labels->first_miss, "%.700s:%zu: the header names no column %s",
                       self->name, line, quote_names(wanted, names, sizeof names));
    return column;
}

gillnet_status read_table(const feed *self, gillnet_error *error)
{
    line_cursor lines = lines_of(self->text);
    table_reader table = {.options = &self->options->list,
                          .has_expressions = self->origins != NULL,
                          .header = find_table_header(&lines, self->options->columns),
                          .starts_with_comment = line_starts_with(self->text, "# ") ||
                                                 line_starts_with(self->text, "##")};
    const table_header *header = &table.header;
    if (self->format == FORMAT_ZEEK && !header->is_zeek) {
        lines = lines_of(self->text);
        table.header = find_table_header(&lines, (column_names){(const char *[]){"indicator"}, 1});
    }
    if (!header->column_count)
        return refuse_headless(self, error);
    if (header->has_equal_names)
        return gn_fail(error, GILLNET_BAD_FORMAT, "%.800s:%zu: two columns are named '%s'",
                       self->name, lines.number, header->column_name);
    table.label_column = find_label_column(self, header, lines.number);
    if (table.label_column == NO_COLUMN && self->format == FORMAT_ZEEK)
        table.label_column = find_column(header, (column_names){(const char *[]){"meta.desc"}, 1});

    const csv_splitter start = {self->text.bytes, self->text.length,
                                .dialect = {header->delimiter, true}};
    table.splitter = start;
    if (header->delimiter == '\t' && memchr(lines.at, '"', (size_t)(lines.end - lines.at)) &&
        !follows_quoting_rules(&table, lines)) {
        table.splitter = start;
        table.splitter.dialect.has_quoting = false;
    }
    const gillnet_status status = add_rows(self, &table, lines, error);
    gn_vector_free(&table.entry_scratch);
    gn_vector_free(&table.label_scratch);
    return status;
}
