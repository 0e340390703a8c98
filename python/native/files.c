/* Searches one file as `gillnet scan` does, and hands its matches to Python in batches. */
#include "searcher.h"
#include "string_table.h"

#include "io/excerpts.h"
#include "io/records/records.h"
#include "lib/base/threads.h"

#include <errno.h>

enum { LINE, OFFSET, LENGTH, PATTERN, COLUMNS };
enum { FIELD, MATCHED_TEXT, LINE_TEXT, STRING_COLUMNS };

/* A batch goes when it is this long, or this old. Both are guesses. */
enum { BATCH_MATCHES = 1 << 16 };
#define BATCH_SECONDS 0.1

struct file_search {
    struct search search;
    PyObject *receiver; /* see gillnet._files.FileScan */
    const char *path;
    input_options options;
    field_paths fields;
    int wants_text, checks_utf16, checks_utf8;

    record_scanner *records;
    uint64_t paths_seen;
    bool has_records;
    const input *in;         /* the file or member that is being searched */
    uint64_t done, reported; /* its bytes */
    double deadline;
    struct storage *columns[COLUMNS];
    struct string_table strings[STRING_COLUMNS];
    excerpts lines;
    bool has_failed; /* the call has the reason */
};

static struct call *call_of(struct file_search *self)
{
    return &self->search.consumer.call;
}

/* Takes what a call of the receiver gave, and lets go of the GIL. */
static bool resume(struct file_search *self, PyObject *answer)
{
    const bool ok = answer || call_keep_exception(call_of(self));
    Py_XDECREF(answer);
    call_release_gil(call_of(self));
    return ok;
}

static bool refuse(struct file_search *self, const input *in, uint64_t line, const char *why)
{
    /* That is no fault of the file's, so it must not be passed over. */
    if (strstr(why, "out of memory"))
        return call_out_of_memory(call_of(self));
    call_hold_gil(call_of(self));
    return resume(self, PyObject_CallMethod(self->receiver, "refuse", "yKy", in->member,
                                            (unsigned long long)line, why));
}

static bool hand_over(struct file_search *self)
{
    const unsigned long long step = self->done - self->reported;
    self->reported = self->done;
    call_hold_gil(call_of(self));
    enum { ITEMS = COLUMNS + STRING_COLUMNS };
    PyObject *batch = PyTuple_New(ITEMS);
    for (Py_ssize_t i = 0; batch && i < ITEMS; i++) {
        PyObject *item = i < COLUMNS ? vector_take(&self->columns[i], 'q')
                                     : string_table_take(&self->strings[i - COLUMNS], true);
        if (!item || PyTuple_SetItem(batch, i, item) < 0)
            Py_CLEAR(batch);
    }
    PyObject *answer =
        batch ? PyObject_CallMethod(self->receiver, "take", "yKO", self->in->member, step, batch)
              : NULL;
    Py_XDECREF(batch);
    self->deadline = gn_seconds() + BATCH_SECONDS;
    return resume(self, answer);
}

static bool advance(void *context, uint64_t bytes_done)
{
    struct file_search *self = context;
    self->done = bytes_done;
    return gn_seconds() < self->deadline || hand_over(self);
}

static bool add_string(struct string_table *table, gillnet_bytes string)
{
    return string_table_add(table, (struct row){string.bytes, string.length, ROW_BYTES});
}

static bool add_match(struct file_search *self, const scan_match *found)
{
    const gillnet_match *match = &found->match;
    const uint64_t values[COLUMNS] = {match->line, match->start, match->length, match->pattern};
    for (size_t i = 0; i < COLUMNS; i++) {
        uint64_t *place = storage_extend(&self->columns[i], sizeof *place);
        if (!place)
            return call_out_of_memory(call_of(self));
        *place = values[i];
    }
    const gillnet_bytes strings[STRING_COLUMNS] = {found->field, found->text, found->line};
    size_t bytes = 0;
    for (size_t i = 0; i < STRING_COLUMNS; i++) {
        const bool is_wanted = i == FIELD ? self->fields.count != 0 : self->wants_text;
        if (is_wanted && !add_string(&self->strings[i], strings[i]))
            return call_out_of_memory(call_of(self));
        bytes += storage_size(self->strings[i].bytes);
    }
    const bool is_full = storage_size(self->columns[LINE]) >= BATCH_MATCHES * sizeof(uint64_t) ||
                         bytes >= BATCH_BYTES;
    return !is_full || hand_over(self);
}

static void take_with_line(void *context, const scan_match *found)
{
    struct file_search *self = context;
    self->has_failed = self->has_failed || !add_match(self, found);
}

static bool goes_on(struct file_search *self, bool has_memory)
{
    return !self->has_failed && (has_memory || call_out_of_memory(call_of(self)));
}

/* In these two, `text` is the input from `offset` on. */
static bool take_match(struct file_search *self, const void *text, uint64_t offset,
                       scan_match found)
{
    return self->wants_text ? goes_on(self, excerpts_add_match(&self->lines, text, offset, &found))
                            : add_match(self, &found);
}

static bool take_text(struct file_search *self, const void *text, uint64_t offset, size_t size)
{
    return !self->wants_text ||
           goes_on(self, excerpts_add_text(&self->lines, text, offset, offset + size));
}

static bool take_results(void *self, const gillnet_results *results)
{
    for (size_t i = 0; i < results->count; i++)
        if (!take_match(self, results->bytes, results->offset, match_among(results, i)))
            return false;
    return take_text(self, results->bytes, results->offset, results->size);
}

static bool take_field_match(void *self, const record_text *text, const field_match *found)
{
    return take_match(self, text->bytes, text->offset,
                      (scan_match){found->match, found->form, found->text, .field = found->field});
}

static bool take_bad_record(void *context, const record_text *Py_UNUSED(text), const record *bad)
{
    struct file_search *self = context;
    return refuse(self, self->in, bad->line, bad->problem);
}

static bool take_field_text(void *context, const record_text *text)
{
    return take_text(context, text->bytes, text->offset, text->size) &&
           advance(context, text->offset + text->size);
}

static gillnet_status scan_fields(struct file_search *self, input *in, record_outcome *outcome,
                                  gillnet_error *error)
{
    const record_query query = {&self->fields,
                                self->paths_seen,
                                self->search.query.selection,
                                .names_fields = true,
                                .decodes_matches = self->wants_text,
                                .on_match = take_field_match,
                                .on_bad_record = take_bad_record,
                                .on_text = take_field_text,
                                .context = self};
    const gillnet_status status =
        scan_records(self->records, self->search.scanner, in, &query, outcome, error);
    self->paths_seen |= outcome->paths_seen;
    self->has_records |= outcome->has_records && !outcome->has_no_fields;
    return status;
}

/* Binary files have NULs at every other byte too, so the bytes between them must be text. */
static bool lacks_utf16_bom(const input *in)
{
    const size_t size = Py_MIN(in->head_size, 64);
    bool is_text = size >= 8 && gn_looks_like_utf16(in->head, size, size);
    for (size_t i = 0; is_text && i < size; i++)
        is_text = in->head[i] >= ' ' || strchr("\t\n\r", in->head[i]);
    return is_text;
}

static bool search_text(struct file_search *self, input *in)
{
    if (self->checks_utf16 && !in->encoding && lacks_utf16_bom(in) &&
        !refuse(self, in, 0, "this looks like UTF-16 without a BOM; name it with --encoding"))
        return false;
    if (self->checks_utf8 && !in->encoding && !memchr(in->head, '\0', in->head_size))
        input_check_utf8(in, UTF8_CHECKED);
    self->in = in;
    self->done = self->reported = 0;
    self->deadline = gn_seconds() + BATCH_SECONDS;
    self->lines = (excerpts){take_with_line, .context = self};
    record_outcome outcome = {0};
    gillnet_error error;
    const gillnet_status status =
        self->fields.count
            ? scan_fields(self, in, &outcome, &error)
            : input_scan(in, self->search.scanner, &self->search.query, NULL, &error);
    self->has_failed |= status == GILLNET_STOPPED; /* a callback recorded the failure */
    excerpts_finish(&self->lines);
    if (self->has_failed || !hand_over(self))
        return false;
    if (outcome.has_no_fields)
        return refuse(self, in, 0, "this is neither JSON nor a table with such a column");
    if (status == GILLNET_OUT_OF_MEMORY)
        return call_out_of_memory(call_of(self));
    if (status != GILLNET_OK)
        return refuse(self, in, outcome.failure_line, *in->failure ? in->failure : error.message);
    if (in->utf8 != UTF8_CHECKED || in->first_not_utf8 == NOWHERE)
        return true;
    input_note_bad_utf8(in);
    return refuse(self, in, 0, in->failure);
}

/* NOLINTNEXTLINE(misc-no-recursion): archives nest only MOST_LEVELS deep */
static bool search_input(struct file_search *self, input *in)
{
    input_unpack(in, &self->options);
    if (!in->level && !*in->compressions && strcmp(in->format->name, "Parquet") == 0) {
        call_hold_gil(call_of(self));
        return resume(self, PyObject_CallMethod(self->receiver, "note_parquet", NULL));
    }
    const bool ends_in_zip = in->kind == INPUT_TEXT && input_ends_in_zip(in);
    if (in->kind == INPUT_TEXT && !search_text(self, in))
        return false;
    if (ends_in_zip)
        input_open_zip_at_end(in);
    for (input member; in->kind == INPUT_ARCHIVE && input_next_member(in, &member);) {
        input_start_member(&member);
        const bool ok = search_input(self, &member);
        input_close(&member);
        if (!ok)
            return false;
    }
    return in->kind == INPUT_TEXT || !*in->failure || refuse(self, in, 0, in->failure);
}

static bool read_file(struct consumer *consumer, PyObject *Py_UNUSED(path))
{
    struct file_search *self = (struct file_search *)consumer;
    call_release_gil(&consumer->call);
    input in;
    if (!input_open(&in, self->path)) {
        char text[64];
        return errno == ENOMEM ? call_out_of_memory(&consumer->call)
                               : refuse(self, &(input){0}, 0, strerror_r(errno, text, sizeof text));
    }
    const bool ok = search_input(self, &in);
    input_close(&in);
    return ok;
}

static bool parse_request(struct file_search *self, PyObject *request)
{
    PyObject *fields;
    int obeys_bom;
    if (!PyArg_ParseTuple(request, "O!zpppp", &PyTuple_Type, &fields, &self->options.encoding,
                          &obeys_bom, &self->checks_utf16, &self->checks_utf8, &self->wants_text))
        return false;
    self->options.obeys_bom = obeys_bom;
    self->fields.count = (size_t)PyTuple_Size(fields);
    if (self->fields.count > MOST_FIELD_PATHS)
        PyErr_Format(PyExc_ValueError, "field is past the limit of %d paths", MOST_FIELD_PATHS);
    else if (self->options.encoding && !is_known_encoding(self->options.encoding))
        PyErr_Format(PyExc_ValueError, "iconv has no encoding '%s'", self->options.encoding);
    for (size_t i = 0; !PyErr_Occurred() && i < self->fields.count; i++)
        (void)PyArg_Parse(PyTuple_GetItem(fields, (Py_ssize_t)i), "y", &self->fields.names[i]);
    return !PyErr_Occurred();
}

/* Takes (path, match, None, request, receiver). Gives a bit for each field that some record has,
 * and whether there were any records. */
PyObject *searcher_scan_file(PyObject *searcher, PyObject *const *arguments, Py_ssize_t count)
{
    const gillnet_scanner_options *options = searcher_options(searcher);
    struct file_search self = {
        .search.query = {.flags = GILLNET_LINE_NUMBERS,
                         .on_results = take_results,
                         .on_progress = advance},
        .options = {.unpacks = true,
                    .advice = "; --encoding names another, or 'bytes'",
                    .threads = gn_thread_count(options->threads)},
    };
    if (!search_parse(&self.search, arguments, count, 2) ||
        !PyArg_Parse(arguments[0], "y", &self.path) || !parse_request(&self, arguments[3]))
        return NULL;
    self.receiver = arguments[4];
    if (self.fields.count &&
        !(self.records = record_scanner_create(searcher_dictionary(searcher)->dict, options)))
        return PyErr_NoMemory();
    const bool ok = search_read(&self.search, searcher, arguments[0], read_file);
    record_scanner_free(self.records);
    for (size_t i = 0; i < COLUMNS; i++)
        storage_release(self.columns[i]);
    for (size_t i = 0; i < STRING_COLUMNS; i++)
        string_table_free(&self.strings[i]);
    return ok ? Py_BuildValue("Ki", (unsigned long long)self.paths_seen, self.has_records) : NULL;
}
