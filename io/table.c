#include "io/table.h"

#include "lib/unicode/text.h"

#include <strings.h>

/* Titles and licence notes may come before the header, but not without end. */
enum { MAX_LINES_BEFORE_HEADER = 1000 };

bool next_table_line(line_cursor *lines, bool starts_row, gillnet_bytes *line)
{
    if (starts_row && lines->end - lines->at >= 3 && memcmp(lines->at, "\xEF\xBB\xBF", 3) == 0)
        lines->at += 3;
    const char *start = lines->at;
    const char *at = start;
    while (at < lines->end && *at != '\n' && *at != '\r')
        at++;
    at += at < lines->end && *at == '\r';
    at += at < lines->end && *at == '\n';
    lines->at = at;
    lines->number++;
    *line = (gillnet_bytes){start, (size_t)(at - start)};
    return at > start;
}

bool line_starts_with(gillnet_bytes line, const char *start)
{
    return line.length >= strlen(start) && memcmp(line.bytes, start, strlen(start)) == 0;
}

static bool unquote(const csv_cell *cell, gn_byte_vector *scratch, gillnet_bytes *value)
{
    if (!cell->has_doubled_quotes)
        return true;
    if (!gn_vector_reserve(scratch, value->length))
        return false;
    value->length = csv_unquote(scratch->items, value->bytes, value->length);
    value->bytes = scratch->items;
    return true;
}

bool cell_value(const csv_splitter *splitter, const csv_cell *cell, gn_byte_vector *scratch,
                gillnet_bytes *value)
{
    *value = gn_trim_spaces((gillnet_bytes){splitter->text + cell->start, cell->end - cell->start});
    return unquote(cell, scratch, value);
}

bool whole_cell_value(const csv_splitter *splitter, const csv_cell *cell, gn_byte_vector *scratch,
                      gillnet_bytes *value)
{
    *value = (gillnet_bytes){splitter->text + cell->start, cell->end - cell->start};
    return unquote(cell, scratch, value);
}

static bool is_named(const csv_splitter *splitter, const csv_cell *cell, const char *name)
{
    const gillnet_bytes value =
        gn_trim_spaces((gillnet_bytes){splitter->text + cell->start, cell->end - cell->start});
    const char *at = value.bytes, *end = at + value.length;
    for (; at < end && *name && strncasecmp(at, name, 1) == 0; name++)
        at += *at == '"' && cell->has_doubled_quotes ? 2 : 1;
    return value.length && at >= end && !*name;
}

/* Fills in the header's columns, from its names and its delimiter. */
static void read_names(table_header *header, column_names wanted)
{
    header->column = NO_COLUMN;
    header->has_equal_names = false;
    for (size_t i = 0; i < wanted.count && header->column == NO_COLUMN; i++) {
        csv_splitter splitter = {header->names.bytes, header->names.length,
                                 .dialect = {header->delimiter, true}};
        header->column_name = wanted.names[i];
        header->column_count = 0;
        for (csv_cell cell = {0}; !cell.ends_row; header->column_count++) {
            csv_next_cell(&splitter, &cell);
            if (is_named(&splitter, &cell, wanted.names[i])) {
                header->has_equal_names |= header->column != NO_COLUMN;
                header->column = header->column_count;
            }
        }
    }
}

size_t find_column(const table_header *header, column_names wanted)
{
    table_header trial = *header;
    read_names(&trial, wanted);
    return trial.column;
}

/* Of the delimiters under which the names have a wanted one, takes that with most columns. */
static table_header try_header(gillnet_bytes names, const char *delimiters, column_names wanted)
{
    table_header best = {0};
    for (; *delimiters; delimiters++) {
        table_header trial = {.names = names, .delimiter = *delimiters};
        read_names(&trial, wanted);
        if (trial.column != NO_COLUMN && trial.column_count > best.column_count)
            best = trial;
    }
    return best;
}

static gillnet_bytes after(gillnet_bytes line, const char *start)
{
    return (gillnet_bytes){(const char *)line.bytes + strlen(start), line.length - strlen(start)};
}

table_header find_table_header(line_cursor *lines, column_names columns)
{
    static const char delimiters[] = ",\t;|", zeek_start[] = "#fields\t";
    table_header header = {0};
    gillnet_bytes line;
    while (!header.column_count && lines->number < MAX_LINES_BEFORE_HEADER &&
           next_table_line(lines, true, &line)) {
        const bool is_zeek = line_starts_with(line, zeek_start);
        header = is_zeek ? try_header(after(line, zeek_start), "\t", columns)
                         : try_header(line, delimiters, columns);
        /* abuse.ch, among others, writes its header as a comment. */
        const bool drops_mark = !header.column_count && !is_zeek && line_starts_with(line, "#");
        if (drops_mark)
            header = try_header(gn_trim_spaces(after(line, "#")), delimiters, columns);
        header.line = gn_trim_spaces(line);
        header.is_zeek = is_zeek;
        header.is_comment = is_zeek || drops_mark || line_starts_with(line, "# ");
    }
    return header;
}
