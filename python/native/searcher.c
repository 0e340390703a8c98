#include "searcher.h"

enum { MOST_IDLE_SCANNERS = 32, NO_GPU_DATA = -1 };

struct pooled_scanner {
    gillnet_scanner *scanner;
    int data_device; /* the GPU whose memory it was made to scan */
};

/* The GIL guards the pool. A scanner in use is out of it, so a forked child never meets one
 * that another thread left half-way through a scan. */
struct searcher {
    PyObject base;
    struct dictionary *dictionary;
    gillnet_scanner_options options;
    bool has_warned;
    size_t idle_count;
    struct pooled_scanner idle[MOST_IDLE_SCANNERS];
};

static gillnet_scanner *borrow_scanner(struct searcher *self, int data_device)
{
    for (size_t i = self->idle_count; i-- > 0;) {
        if (self->idle[i].data_device == data_device) {
            gillnet_scanner *scanner = self->idle[i].scanner;
            self->idle[i] = self->idle[--self->idle_count];
            return scanner;
        }
    }

    gillnet_scanner_options options = self->options;
    if (data_device != NO_GPU_DATA) {
        if (options.engine == GILLNET_ENGINE_CPU) {
            PyErr_SetString(PyExc_ValueError, "the data is on a GPU, but the engine is 'cpu'");
            return NULL;
        }
        options.engine = GILLNET_ENGINE_GPU;
        options.device = data_device;
    }
    struct call call = {0};
    gillnet_scanner *scanner;
    if (options.engine == GILLNET_ENGINE_GPU)
        call_release_gil(&call);
    const gillnet_status status =
        gillnet_scanner_create(self->dictionary->dict, &options, &scanner, &call.error);
    return call_end(&call, call_check(&call, status)) ? scanner : NULL;
}

static void return_scanner(struct searcher *self, gillnet_scanner *scanner, int data_device)
{
    if (self->idle_count < MOST_IDLE_SCANNERS)
        self->idle[self->idle_count++] = (struct pooled_scanner){scanner, data_device};
    else
        gillnet_scanner_free(scanner);
}

static bool warn_of_lost_gpu(struct searcher *self, const gillnet_scanner *scanner)
{
    gillnet_stats stats = {.struct_size = sizeof stats};
    gillnet_scanner_stats(scanner, &stats);
    if (!stats.warning || self->has_warned)
        return true;
    self->has_warned = true;
    return PyErr_WarnFormat(PyExc_RuntimeWarning, 2, "%s", stats.warning) == 0;
}

static bool parse_selection(PyObject *name, gillnet_selection *selection)
{
    static const char *const names[] = {
        [GILLNET_MATCH_ALL] = "all",
        [GILLNET_MATCH_LONGEST] = "longest",
        [GILLNET_MATCH_FIRST] = "first",
        [GILLNET_MATCH_COVER] = "cover",
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(names) && PyUnicode_Check(name); i++) {
        if (names[i] && PyUnicode_CompareWithASCIIString(name, names[i]) == 0) {
            *selection = (gillnet_selection)i;
            return true;
        }
    }
    PyErr_Format(PyExc_ValueError, "match must be 'all', 'longest', 'first' or 'cover', not %R",
                 name);
    return false;
}

static bool parse_record_size(PyObject *input, PyObject *number, uint64_t *record_size)
{
    if (number == Py_None)
        return true;
    if (!input_is_bytes(input)) {
        PyErr_SetString(PyExc_TypeError, "record_size needs one bytes-like object or byte array");
        return false;
    }
    const long long size = PyLong_AsLongLong(number);
    if (size < 1 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "record_size must be at least 1, not %R", number);
    *record_size = (uint64_t)size;
    return size >= 1;
}

bool search_parse(struct search *search, PyObject *const *arguments, Py_ssize_t count,
                  Py_ssize_t extra_count)
{
    if (count != 3 + extra_count) {
        PyErr_Format(PyExc_TypeError, "expected %zd arguments", 3 + extra_count);
        return false;
    }
    search->query.struct_size = sizeof search->query;
    search->query.context = search;
    search->on_gpu = input_device(arguments[0]) != NO_GPU_DATA;
    return parse_selection(arguments[1], &search->query.selection) &&
           parse_record_size(arguments[0], arguments[2], &search->query.record_size);
}

bool search_run(struct search *search, PyObject *searcher, PyObject *input)
{
    return search_read(search, searcher, input, read_input);
}

bool search_read(struct search *search, PyObject *searcher, PyObject *input,
                 bool (*read)(struct consumer *consumer, PyObject *input))
{
    struct searcher *self = (struct searcher *)searcher;
    const int device = search->on_gpu ? input_device(input) : NO_GPU_DATA;
    search->scanner = borrow_scanner(self, device);
    if (!search->scanner)
        return false;
    search->has_expressions = self->dictionary->info.has_expressions;
    search->consumer.may_wait = search->on_gpu || self->options.engine == GILLNET_ENGINE_GPU;

    bool ok = call_end(&search->consumer.call, read(&search->consumer, input));
    if (ok && search->consumer.call.has_suspended)
        ok = warn_of_lost_gpu(self, search->scanner);
    return_scanner(self, search->scanner, device);
    return ok;
}

static bool on_progress(void *context, uint64_t bytes_done)
{
    (void)bytes_done;
    return call_poll(&((struct search *)context)->consumer.call);
}

bool search_batch(struct consumer *consumer, const struct batch *batch)
{
    struct search *search = (struct search *)consumer;
    gillnet_error error; /* apart from the call's, where a callback leaves its own failure */
    search->batch = batch;
    search->stopped_on_purpose = false;
    search->query.on_progress = consumer->call.suspended ? on_progress : NULL;

    const struct row first = batch_row(batch, 0);
    gillnet_query query = search->query;
    if (search->has_expressions && search->only_flags) {
        query.selection = GILLNET_MATCH_PER_LINE;
        query.flags |= GILLNET_ANY_IN_LINE;
    }
    /* A string is one unit for an expression, as a row is, whatever line ends it holds. */
    if (search->has_expressions && batch->rows.count == 1 && !query.record_size)
        query.record_size = first.length;
    uint64_t total = 0;
    gillnet_status status;
    if (batch->rows.count > 1 ||
        batch_offset(batch, 0) > batch_offset(batch, 1) /* refused there */)
        status = gillnet_scan_rows(search->scanner, &batch->rows, &query, &total, &error);
    else if (search->on_gpu && first.length > 0)
        status = gillnet_scan_device(search->scanner, first.bytes, first.length, batch->stream,
                                     &query, &total, &error);
    else
        status =
            gillnet_scan_buffer(search->scanner, first.bytes, first.length, &query, &total, &error);
    search->total += total;
    if (status == GILLNET_STOPPED) /* by a callback, which recorded any failure */
        return search->stopped_on_purpose;
    if (status != GILLNET_OK)
        consumer->call.error = error;
    return call_check(&consumer->call, status);
}

const struct dictionary *searcher_dictionary(PyObject *searcher)
{
    return ((struct searcher *)searcher)->dictionary;
}

const gillnet_scanner_options *searcher_options(PyObject *searcher)
{
    return &((struct searcher *)searcher)->options;
}

/* Searcher(dictionary, engine, device, threads) */
static PyObject *searcher_new(PyTypeObject *type, PyObject *arguments,
                              PyObject *Py_UNUSED(keywords))
{
    PyObject *dictionary;
    int engine, device;
    Py_ssize_t threads;
    if (!PyArg_ParseTuple(arguments, "O!iin", dictionary_type, &dictionary, &engine, &device,
                          &threads))
        return NULL;
    struct searcher *self = (struct searcher *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->dictionary = (struct dictionary *)Py_NewRef(dictionary);
    self->options = (gillnet_scanner_options){
        .struct_size = sizeof self->options,
        .engine = (gillnet_engine)engine,
        .device = device,
        .threads = (size_t)threads,
    };
    return &self->base;
}

static void searcher_dealloc(PyObject *searcher)
{
    struct searcher *self = (struct searcher *)searcher;
    PyTypeObject *type = Py_TYPE(searcher);
    for (size_t i = 0; i < self->idle_count; i++)
        gillnet_scanner_free(self->idle[i].scanner);
    Py_DECREF(self->dictionary);
    PyObject_Free(self);
    Py_DECREF(type);
}

#define FASTCALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

static PyMethodDef searcher_methods[] = {
    {"count", FASTCALL(searcher_count), NULL},
    {"count_by_pattern", FASTCALL(searcher_count_by_pattern), NULL},
    {"count_by_row", FASTCALL(searcher_count_by_row), NULL},
    {"contains", FASTCALL(searcher_contains), NULL},
    {"contains_any", FASTCALL(searcher_contains_any), NULL},
    {"find", FASTCALL(searcher_find), NULL},
    {"replace", FASTCALL(searcher_replace), NULL},
    {"scan_file", FASTCALL(searcher_scan_file), NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot searcher_slots[] = {
    {Py_tp_new, searcher_new},
    {Py_tp_dealloc, searcher_dealloc},
    {Py_tp_methods, searcher_methods},
    {0, NULL},
};

PyType_Spec searcher_spec = {
    .name = "gillnet._native.Searcher",
    .basicsize = sizeof(struct searcher),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = searcher_slots,
};
