#include "io/records/columns.h"

#include "io/records/escapes.h"
#include "io/table.h"
#include "lib/base/bytes.h"
#include "lib/unicode/text.h"

#include <stdio.h>
#include <strings.h>

/* One call of read_rows(). */
typedef struct table_pass {
    table_layout *table;
    const record_query *query;
    record_batch *batch;
    pending_text text;
    csv_splitter splitter;
    size_t names_start; /* where the batch has the layout's names */
} table_pass;

typedef struct row {
    size_t end;
    uint64_t line_count; /* of the LFs inside its cells */
    const char *problem;
    bool has_text;
    bool has_quotes, has_bad_quote;
    bool is_cut;
} row;

/* ---- Headers ---- */

static bool leads_to_column(const char *path, gillnet_bytes name)
{
    const size_t length = strlen(path);
    return is_path_of_all(path) ||
           (length <= name.length && strncasecmp(name.bytes, path, length) == 0 &&
            (length == name.length || ((const char *)name.bytes)[length] == '.'));
}

static bool add_column(table_layout *table, const field_paths *paths, gillnet_bytes name)
{
    table_column column = {.name_start = (uint32_t)table->names.count};
    for (size_t i = 0; i < paths->count; i++)
        if (leads_to_column(paths->names[i], name)) {
            column.is_wanted = true;
            column.name_length = (uint16_t)GN_MIN(name.length, (size_t)FIELD_NAME_SIZE);
            table->paths_seen |= UINT64_C(1) << i;
        }
    if (name.length)
        table->named_count = table->columns.count + 1;
    return gn_vector_append(&table->names, name.bytes, column.name_length) &&
           gn_vector_push(&table->columns, column);
}

static void forget_columns(table_layout *table)
{
    table->columns.count = table->names.count = table->header.count = table->named_count = 0;
    table->paths_seen = 0;
}

static gillnet_bytes without_line_end(const char *row_text, size_t size)
{
    size -= size && row_text[size - 1] == '\n';
    size -= size && row_text[size - 1] == '\r';
    return (gillnet_bytes){row_text, size};
}

bool read_header(table_layout *table, const field_paths *paths, gillnet_bytes text, char delimiter,
                 size_t *size)
{
    forget_columns(table);
    table->delimiter = delimiter;
    csv_splitter splitter = {text.bytes, text.length, .dialect = {delimiter, true}};
    size_t spaces = 0;
    for (csv_cell cell = {0}; !cell.ends_row;) {
        spaces += table->columns.count && splitter.text[splitter.at] == ' ';
        csv_next_cell(&splitter, &cell);
        gillnet_bytes name;
        if (!cell_value(&splitter, &cell, &table->header, &name) || !add_column(table, paths, name))
            return false;
    }
    table->skips_spaces = spaces && spaces + 1 == table->columns.count;
    *size = splitter.at;
    const gillnet_bytes header = without_line_end(splitter.text, splitter.at);
    return gn_vector_append(&table->header, header.bytes, header.length);
}

void start_zeek_log(table_layout *table)
{
    forget_columns(table);
    table->is_zeek = table->has_comments = true;
    table->skips_spaces = false;
    table->delimiter = '\t';
    table->set_separator = ',';
    strcpy(table->unset_field, "-");
    strcpy(table->empty_field, "(empty)");
}

void table_layout_free(table_layout *table)
{
    gn_vector_free(&table->columns);
    gn_vector_free(&table->names);
    gn_vector_free(&table->header);
}

static void use_layout(table_pass *pass)
{
    const table_layout *table = pass->table;
    record_batch *batch = pass->batch;
    pass->splitter = (csv_splitter){pass->text.bytes, pass->text.size,
                                    .dialect = {table->delimiter, !table->is_zeek}};
    batch->text.delimiter = table->delimiter;
    batch->text.separator = table->set_separator;
    batch->paths_seen |= table->paths_seen;
}

static void copy_names(table_pass *pass)
{
    const gn_byte_vector *names = &pass->table->names;
    pass->names_start = pass->batch->names.count;
    if (pass->query->names_fields &&
        !gn_vector_append(&pass->batch->names, names->items, names->count))
        pass->batch->is_out_of_memory = true;
}

/* If the line is this directive, drops its name and the separator after it. */
static bool take_directive(gillnet_bytes *line, const char *name, char separator)
{
    const size_t length = strlen(name);
    const char *bytes = line->bytes;
    if (line->length <= length + 1 || memcmp(bytes, name, length) != 0 ||
        bytes[length] != separator)
        return false;
    *line = (gillnet_bytes){bytes + length + 1, line->length - length - 1};
    return true;
}

/* NUL if the text is not one byte. */
static char separator_in(gillnet_bytes text)
{
    const char *at = text.bytes;
    char byte[4];
    decode_next(ZEEK_CELL, &at, byte);
    return at == (const char *)text.bytes + text.length ? *byte : '\0';
}

static void read_zeek_columns(table_pass *pass, gillnet_bytes line, bool has_names)
{
    table_layout *table = pass->table;
    csv_splitter splitter = {line.bytes, line.length, .dialect = {table->delimiter, false}};
    if (has_names)
        forget_columns(table);
    size_t index = 0;
    for (csv_cell cell = {0}; !cell.ends_row; index++) {
        csv_next_cell(&splitter, &cell);
        const gillnet_bytes text = {splitter.text + cell.start, cell.end - cell.start};
        if (has_names && !add_column(table, pass->query->paths, text))
            pass->batch->is_out_of_memory = true;
        if (!has_names && index < table->columns.count)
            table->columns.items[index].is_set = memchr(text.bytes, '[', text.length) != NULL;
    }
    if (has_names)
        copy_names(pass);
}

static void read_directive(table_pass *pass, gillnet_bytes line)
{
    table_layout *table = pass->table;
    const char delimiter = table->delimiter;
    if (take_directive(&line, "#separator", ' ')) {
        start_zeek_log(table);
        const char given = separator_in(line);
        table->delimiter = given && !strchr("\"\r\n", given) ? given : '\t';
    } else if (take_directive(&line, "#set_separator", delimiter)) {
        table->set_separator = separator_in(line);
    } else if (take_directive(&line, "#unset_field", delimiter)) {
        snprintf(table->unset_field, sizeof table->unset_field, "%.*s", (int)line.length,
                 (const char *)line.bytes);
    } else if (take_directive(&line, "#empty_field", delimiter)) {
        snprintf(table->empty_field, sizeof table->empty_field, "%.*s", (int)line.length,
                 (const char *)line.bytes);
    } else if (take_directive(&line, "#fields", delimiter)) {
        read_zeek_columns(pass, line, true);
    } else if (take_directive(&line, "#types", delimiter)) {
        read_zeek_columns(pass, line, false);
    }
    use_layout(pass);
}

/* ---- Cells ---- */

static void add_value(table_pass *pass, const table_column *column, size_t start, size_t end,
                      value_syntax syntax, bool has_escapes)
{
    batch_add_value(pass->batch,
                    (field_value){(uint32_t)start, (uint32_t)(end - start),
                                  .name_start = (uint32_t)pass->names_start + column->name_start,
                                  .name_length = column->name_length, .syntax = syntax,
                                  .has_escapes = has_escapes});
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return *text == *word && length == strlen(word) && memcmp(text, word, length) == 0;
}

static void add_zeek_values(table_pass *pass, const table_column *column, const csv_cell *cell)
{
    const table_layout *table = pass->table;
    for (size_t start = cell->start, end; start < cell->end; start = end + 1) {
        const char *text = pass->text.bytes + start;
        const char *next =
            column->is_set ? memchr(text, table->set_separator, cell->end - start) : NULL;
        end = next ? start + (size_t)(next - text) : cell->end;
        if (end > start && !is_word(text, end - start, table->unset_field) &&
            !is_word(text, end - start, table->empty_field))
            add_value(pass, column, start, end, ZEEK_CELL, memchr(text, '\\', end - start) != NULL);
    }
}

static void add_cell(table_pass *pass, const table_column *column, const csv_cell *cell)
{
    if (pass->table->is_zeek) {
        add_zeek_values(pass, column, cell);
        return;
    }
    size_t start = cell->start;
    while (pass->table->skips_spaces && !cell->is_quoted && start < cell->end &&
           pass->text.bytes[start] == ' ')
        start++;
    if (start < cell->end || pass->query->selects_empty_values)
        add_value(pass, column, start, cell->end, cell->is_quoted ? QUOTED_CELL : BARE_CELL,
                  cell->has_doubled_quotes);
}

/* ---- Rows ---- */

/* Whether the text's end may have cut a row that seems to end at `end`. */
static bool may_be_cut(const table_pass *pass, size_t end)
{
    return end == pass->text.size && !pass->text.is_last && pass->text.bytes[end - 1] != '\n';
}

/* Leaves the values in the batch, even those of a bad row. */
static row split_row(table_pass *pass, csv_splitter *splitter, size_t start)
{
    const table_layout *table = pass->table;
    const uint64_t first_line = pass->batch->line_count;
    row found = {0};
    size_t index = 0;
    splitter->at = start;
    for (csv_cell cell = {0}; !cell.ends_row; index++) {
        csv_next_cell(splitter, &cell);
        found.has_text |= cell.end > cell.start;
        if (index >= table->columns.count && cell.end > cell.start)
            found.problem = "this row has more cells than the header";
        else if (index < table->columns.count && table->columns.items[index].is_wanted)
            add_cell(pass, &table->columns.items[index], &cell);
        if (!cell.is_quoted)
            continue;
        found.has_quotes = true;
        if (cell.has_stray_quote || cell.is_unclosed) {
            found.problem = cell.has_stray_quote
                                ? "a double quote is out of place; inside a quoted cell, write \"\""
                                : "a quoted cell is never closed";
            found.is_cut = cell.end == pass->text.size && !pass->text.is_last;
            found.has_text = found.has_bad_quote = true;
            break;
        }
        const char *text = pass->text.bytes + cell.start;
        if (memchr(text, '\n', cell.end - cell.start))
            pass->batch->line_count += gn_count_byte(text, cell.end - cell.start, '\n');
    }
    found.end = splitter->at;
    found.is_cut |= may_be_cut(pass, found.end);
    found.line_count = pass->batch->line_count - first_line;
    pass->batch->line_count = first_line;
    if (!found.problem && found.has_text && index < table->named_count)
        found.problem = "this row has fewer cells than the header";
    if (found.has_text && !table->columns.count)
        found.problem = "no #fields line comes before this row";
    return found;
}

static size_t end_of_first_line(const table_pass *pass, size_t start)
{
    line_cursor lines = {pass->text.bytes + start, pass->text.bytes + pass->text.size, 0};
    gillnet_bytes line;
    next_table_line(&lines, false, &line);
    return start + line.length;
}

/* Two quotes that are only text can pass for the ends of one cell, and hide the rows between them.
 * A real cell is unlikely to have just a row's tabs on each line, unless they are its indents. */
static bool hides_rows(const table_pass *pass, size_t start, size_t end)
{
    line_cursor lines = {pass->text.bytes + start, pass->text.bytes + end, 0};
    enum { MOST_TABS_BY_CHANCE = 3 }; /* a guess */
    const size_t row_tabs = pass->table->columns.count - 1;
    size_t hidden_tabs = 0;
    for (gillnet_bytes line; next_table_line(&lines, false, &line);) {
        const char *text = line.bytes;
        if (!without_line_end(text, line.length).length)
            continue;
        if (gn_count_byte(text, line.length, '\t') != row_tabs)
            return false;
        if (*text != '\t' && !memchr(text, '"', line.length))
            hidden_tabs += row_tabs;
    }
    return hidden_tabs > MOST_TABS_BY_CHANCE;
}

/* Spreadsheets quote TSV cells as they do CSV; other programs write quotes as plain text. A quote
 * that is out of place may have swallowed good rows, so only its own line is lost. */
static row split_any_row(table_pass *pass, size_t start)
{
    const size_t values_before = pass->batch->values.count;
    row found = split_row(pass, &pass->splitter, start);
    const bool overflows = found.is_cut && start <= 3 && is_full(pass->text);
    const bool is_tsv = pass->table->delimiter == '\t';
    if (!found.has_quotes || (found.is_cut && !overflows))
        return found;
    if (!found.is_cut && !found.problem &&
        !(is_tsv && found.line_count && hides_rows(pass, start, found.end)))
        return found;
    if (is_tsv) {
        csv_splitter plain = {pass->text.bytes, pass->text.size, .dialect = {'\t', false}};
        pass->batch->values.count = values_before;
        const row unquoted = split_row(pass, &plain, start);
        if (!unquoted.problem)
            return unquoted;
    }
    if (overflows)
        found.problem = "a quoted cell is not closed within the limit of 8 MiB for a row";
    else if (!found.has_bad_quote)
        return found;
    found.end = end_of_first_line(pass, start);
    found.line_count = 0;
    found.is_cut = may_be_cut(pass, found.end);
    return found;
}

/* In CSV, #1 is more likely to be a cell. */
static bool starts_comment(const table_layout *table, const char *line)
{
    return table->has_comments && *line == '#' &&
           (table->is_zeek || (line[1] && strchr(" #\r\n", line[1])));
}

/* Tables joined with cat repeat the header. */
static bool is_header(const table_layout *table, gillnet_bytes text)
{
    if (table->has_comments && line_starts_with(text, "#"))
        text = (gillnet_bytes){(const char *)text.bytes + 1, text.length - 1};
    return text.length == table->header.count && text.length &&
           memcmp(text.bytes, table->header.items, text.length) == 0;
}

static bool has_cell(gillnet_bytes row_text, char delimiter, gillnet_bytes wanted)
{
    csv_splitter splitter = {row_text.bytes, row_text.length, .dialect = {delimiter, true}};
    for (csv_cell cell = {0}; !cell.ends_row;) {
        csv_next_cell(&splitter, &cell);
        if (cell.end - cell.start == wanted.length &&
            memcmp(splitter.text + cell.start, wanted.bytes, wanted.length) == 0)
            return true;
    }
    return false;
}

/* Whether a row that is not the header has all of its names, and a wanted one in another place. */
static bool moves_column(const table_layout *table, gillnet_bytes text)
{
    if (text.length != table->header.count || table->is_zeek || table->searches_header)
        return false;
    csv_splitter header = {table->header.items, text.length, .dialect = {table->delimiter, true}};
    csv_splitter other = {text.bytes, text.length, .dialect = header.dialect};
    bool moves = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        csv_cell name, cell;
        csv_next_cell(&header, &name);
        csv_next_cell(&other, &cell);
        const gillnet_bytes written = {header.text + name.start, name.end - name.start};
        if (!has_cell(text, table->delimiter, written))
            return false;
        moves |= table->columns.items[i].is_wanted &&
                 (cell.end - cell.start != written.length ||
                  memcmp(other.text + cell.start, written.bytes, written.length) != 0);
    }
    return moves;
}

/* Returns the row's end, or `start` if the text's end cuts it. */
static size_t read_row(table_pass *pass, size_t start)
{
    record_batch *batch = pass->batch;
    const char *text = pass->text.bytes;
    const size_t first = start + (starts_with_bom(text + start) ? 3 : 0);
    const size_t values_before = batch->values.count;
    const bool is_comment = starts_comment(pass->table, text + first);
    row found = {0};
    if (is_comment) {
        found.end = end_of_first_line(pass, first);
        found.is_cut = may_be_cut(pass, found.end);
    } else {
        found = split_any_row(pass, first);
    }
    const gillnet_bytes written = without_line_end(text + first, found.end - first);
    const bool may_be_header = !found.is_cut && is_header(pass->table, written);
    const bool is_new_header = !found.is_cut && !is_comment && moves_column(pass->table, written);
    const bool is_record = !found.is_cut && found.has_text && !is_new_header &&
                           (!may_be_header || pass->table->searches_header) &&
                           (!found.problem || gn_trim_spaces(written).length);
    if (!is_record || found.problem)
        batch->values.count = values_before;
    if (found.is_cut)
        return start;
    if (is_comment && pass->table->is_zeek)
        read_directive(pass, written);

    const uint64_t offset = batch->text.offset;
    /* The rows after it are misread too, so a copy must end here. */
    if (is_new_header)
        batch_add_record(batch,
                         (record){offset + start, offset + start, offset + start, batch->line_count,
                                  .problem = "this header has the columns in another order; "
                                             "search each table on its own",
                                  .problem_byte = 1, .is_partial = true});
    if (is_record && (found.problem || wants_good_records(pass->query)))
        batch_add_record(batch, (record){offset + start, offset + found.end, offset + start,
                                         batch->line_count, .problem = found.problem,
                                         .may_be_header = may_be_header});
    batch->has_records |= is_record && !found.problem && !may_be_header;
    batch->line_count += found.line_count + (text[found.end - 1] == '\n');
    return found.end;
}

bool has_only_plain_rows(const table_layout *table, const char *text, size_t size)
{
    if (!table->is_zeek)
        return !memchr(text, '"', size);
    /* A directive follows a line end or a BOM. */
    for (const char *at = text; (at = memchr(at, '#', size - (size_t)(at - text))); at++)
        if (at == text || at[-1] == '\n' || at[-1] == '\r' || at[-1] == '\xBF')
            return false;
    return true;
}

size_t read_rows(table_layout *table, const record_query *query, record_batch *batch,
                 pending_text text, size_t limit)
{
    table_pass pass = {table, query, batch, .text = text};
    use_layout(&pass);
    copy_names(&pass);
    size_t at = 0;
    for (size_t next; at < GN_MIN(limit, text.size) && (next = read_row(&pass, at)) > at;)
        at = next;
    return at;
}
