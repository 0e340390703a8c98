#include "dictionary.h"

#include "lists.h"
#include "string_table.h"

#include "io/feeds/idn.h"
#include "io/whole_file.h"

#include <stdio.h>
#include <stdlib.h>

PyTypeObject *dictionary_type;

/* Ends the call that made `dict`, and takes it over. */
static PyObject *wrap(struct call *call, bool ok, gillnet_dict *dict)
{
    struct dictionary *self = NULL;
    if (call_end(call, ok))
        self = (struct dictionary *)PyType_GenericAlloc(dictionary_type, 0);
    if (!self) {
        gillnet_dict_free(dict);
        return NULL;
    }
    self->dict = dict;
    self->info.struct_size = sizeof self->info;
    gillnet_dict_describe(dict, &self->info);
    self->count = self->info.pattern_count;
    while (self->count && gillnet_dict_kind(dict, self->count - 1) == GILLNET_PATTERN_ALLOW)
        self->count--;
    return &self->base;
}

/* An "O&" converter from (ignore_case, boundary, forms, normalization, threads, kind). The kind is
 * 0, or that of an expression. */
static int parse_options(PyObject *tuple, void *out)
{
    int ignore_case, boundary, forms, normalization, kind;
    Py_ssize_t threads;
    if (!PyArg_ParseTuple(tuple, "piiini", &ignore_case, &boundary, &forms, &normalization,
                          &threads, &kind))
        return 0;
    *(gillnet_compile_options *)out = (gillnet_compile_options){
        .struct_size = sizeof(gillnet_compile_options),
        .letter_case = ignore_case ? GILLNET_CASE_FOLD : GILLNET_CASE_SENSITIVE,
        .boundary = (gillnet_boundary)boundary,
        .threads = (size_t)threads,
        .kind = (uint64_t)kind,
        .forms = (uint64_t)forms,
        .normalization = (uint64_t)normalization,
        .respell_name = respell_name,
    };
    return 1;
}

static gillnet_bytes bytes_of_row(const struct batch *batch, size_t index)
{
    const struct row row = batch_row(batch, index);
    return (gillnet_bytes){row.bytes, row.length};
}

/* There are no labels, or one for each pattern that is to be found. */
static bool compile_rows(struct call *call, const struct batch *found, const struct batch *labelled,
                         const struct batch *allowed, gillnet_compile_options options,
                         gillnet_dict **out)
{
    const size_t count = found->rows.count + allowed->rows.count;
    gillnet_bytes *patterns = malloc((count + 1) * sizeof *patterns);
    gillnet_bytes *labels = labelled->rows.count ? calloc(count + 1, sizeof *labels) : NULL;
    uint8_t *kinds = malloc(count + 1);
    bool ok = patterns && kinds && (labels || !labelled->rows.count);
    for (size_t id = 0; ok && id < found->rows.count; id++) {
        patterns[id] = bytes_of_row(found, id);
        const bool is_bytes = batch_row(found, id).kind == ROW_BYTES;
        kinds[id] = options.kind ? (uint8_t)options.kind
                    : is_bytes   ? GILLNET_PATTERN_BYTES
                                 : GILLNET_PATTERN_TEXT;
        if (options.kind && is_bytes)
            options.characters = GILLNET_CHARACTERS_BYTES;
        if (labels && id < labelled->rows.count)
            labels[id] = bytes_of_row(labelled, id);
    }
    for (size_t id = found->rows.count; ok && id < count; id++) {
        patterns[id] = bytes_of_row(allowed, id - found->rows.count);
        kinds[id] = GILLNET_PATTERN_ALLOW;
    }
    options.kinds = kinds;
    options.labels = labels;
    ok = ok ? call_check(call, gillnet_dict_compile(patterns, count, &options, out, &call->error))
            : call_out_of_memory(call);
    free(patterns);
    free(labels);
    free(kinds);
    return ok;
}

/* A line for each: its id, its column and the reason, parted by spaces. */
static bool note_refusal(void *lines, size_t id, size_t column, const char *reason)
{
    char line[sizeof(gillnet_error)];
    snprintf(line, sizeof line, "%zu %zu %.900s\n", id, column, reason);
    return gn_vector_append((gn_byte_vector *)lines, line, strlen(line));
}

/* Gives the dictionary, and the patterns that it refused. */
static PyObject *compile(PyObject *Py_UNUSED(unused), PyObject *arguments)
{
    struct batch patterns, labels, allowed;
    gillnet_compile_options options;
    const char *metadata;
    Py_ssize_t metadata_length;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&y#", string_table_borrow, &patterns,
                          string_table_borrow, &labels, string_table_borrow, &allowed,
                          parse_options, &options, &metadata, &metadata_length))
        return NULL;
    options.metadata = (gillnet_bytes){metadata, (size_t)metadata_length};
    gn_byte_vector refusals = {0};
    options.on_refusal = note_refusal;
    options.context = &refusals;
    struct call call = {0};
    gillnet_dict *dict = NULL;
    call_release_gil(&call);
    const bool ok = compile_rows(&call, &patterns, &labels, &allowed, options, &dict);
    PyObject *self = wrap(&call, ok, dict);
    PyObject *result =
        self ? Py_BuildValue("Ny#", self, refusals.items, (Py_ssize_t)refusals.count) : NULL;
    gn_vector_free(&refusals);
    return result;
}

static PyObject *compile_files(PyObject *Py_UNUSED(unused), PyObject *arguments)
{
    struct list_request request = {0};
    PyObject *lists, *result = NULL;
    gillnet_compile_options options;
    if (PyArg_ParseTuple(arguments, "O!O&", &PyTuple_Type, &lists, parse_options, &options) &&
        list_request_parse(&request, lists)) {
        struct call call = {0};
        gillnet_dict *dict = NULL;
        call_release_gil(&call);
        const bool ok =
            call_check(&call, list_request_compile(&request, options, &dict, &call.error));
        PyObject *self = wrap(&call, ok, dict);
        if (self)
            result = Py_BuildValue("Ny#", self, request.warnings.items,
                                   (Py_ssize_t)request.warnings.count);
    }
    list_request_free(&request);
    return result;
}

static PyObject *load(PyObject *Py_UNUSED(unused), PyObject *arguments)
{
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    struct call call = {0};
    gillnet_dict *dict;
    call_release_gil(&call);
    const bool ok = call_check(&call, load_index_file(path, &dict, &call.error));
    return wrap(&call, ok, dict);
}

static PyObject *deserialize(PyObject *Py_UNUSED(unused), PyObject *index)
{
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(index, &bytes, &size) < 0)
        return NULL;
    struct call call = {0};
    gillnet_dict *dict;
    call_release_gil(&call);
    const bool ok =
        call_check(&call, gillnet_dict_deserialize(bytes, (size_t)size, &dict, &call.error));
    return wrap(&call, ok, dict);
}

static const gillnet_dict *dict_of(PyObject *self)
{
    return ((struct dictionary *)self)->dict;
}

static PyObject *save(PyObject *self, PyObject *arguments)
{
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    struct call call = {0};
    call_release_gil(&call);
    if (!call_end(&call, call_check(&call, gillnet_dict_save(dict_of(self), path, &call.error))))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *serialize(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const size_t size = gillnet_dict_serialized_size(dict_of(self));
    PyObject *index = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!index)
        return NULL;
    char *bytes = PyBytes_AsString(index);
    struct call call = {0};
    call_release_gil(&call);
    const gillnet_status status = gillnet_dict_serialize(dict_of(self), bytes, size, &call.error);
    if (!call_end(&call, call_check(&call, status)))
        Py_CLEAR(index);
    return index;
}

/* A string table of the patterns or the labels, marked as bytes or as text. */
static PyObject *strings(PyObject *self, PyObject *is_binary,
                         gillnet_bytes (*get)(const gillnet_dict *, size_t))
{
    const enum row_kind kind = is_binary == Py_True ? ROW_BYTES : ROW_TEXT;
    struct string_table table = {0};
    bool ok = true;
    for (size_t id = 0; ok && id < ((struct dictionary *)self)->count; id++) {
        const gillnet_bytes string = get(dict_of(self), id);
        ok = string_table_add(&table, (struct row){string.bytes, string.length, kind});
    }
    PyObject *result = ok ? string_table_take(&table, kind == ROW_BYTES) : PyErr_NoMemory();
    string_table_free(&table);
    return result;
}

static PyObject *list_patterns(PyObject *self, PyObject *is_binary)
{
    return strings(self, is_binary, gillnet_dict_pattern);
}

static PyObject *list_labels(PyObject *self, PyObject *is_binary)
{
    if (!((struct dictionary *)self)->info.has_labels)
        return Py_NewRef(Py_None);
    return strings(self, is_binary, gillnet_dict_label);
}

/* A gillnet_type in a byte for each pattern, or None. */
static PyObject *list_types(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const struct dictionary *dictionary = (struct dictionary *)self;
    if (!dictionary->info.has_indicators)
        return Py_NewRef(Py_None);
    PyObject *types = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)dictionary->count);
    char *bytes = types ? PyBytes_AsString(types) : NULL;
    for (size_t id = 0; bytes && id < dictionary->count; id++)
        bytes[id] = (char)gillnet_dict_type(dictionary->dict, id);
    return types;
}

/* One pattern's: a feed's name and its label for each. */
static PyObject *list_listings(PyObject *self, PyObject *number)
{
    const size_t id = PyLong_AsSize_t(number);
    PyObject *pairs = PyErr_Occurred() ? NULL : PyList_New(0);
    gillnet_listing listing;
    for (size_t i = 0; pairs && gillnet_dict_listing(dict_of(self), id, i, &listing); i++) {
        const gillnet_bytes name = gillnet_dict_feed(dict_of(self), listing.feed);
        PyObject *pair = Py_BuildValue("y#y#", name.bytes, (Py_ssize_t)name.length,
                                       listing.label.bytes, (Py_ssize_t)listing.label.length);
        if (!pair || PyList_Append(pairs, pair) < 0)
            Py_CLEAR(pairs);
        Py_XDECREF(pair);
    }
    return pairs;
}

static PyObject *describe(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const gillnet_dict_info *info = &((struct dictionary *)self)->info;
    return Py_BuildValue("nNiiy#", (Py_ssize_t)((struct dictionary *)self)->count,
                         PyBool_FromLong(info->letter_case != GILLNET_CASE_SENSITIVE),
                         (int)info->boundary, (int)info->normalization, info->metadata.bytes,
                         (Py_ssize_t)info->metadata.length);
}

/* A gillnet_pattern_kind in a byte for each pattern, or None if none is an expression. */
static PyObject *list_kinds(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const struct dictionary *dictionary = (struct dictionary *)self;
    if (!dictionary->info.has_expressions)
        return Py_NewRef(Py_None);
    PyObject *kinds = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)dictionary->count);
    char *bytes = kinds ? PyBytes_AsString(kinds) : NULL;
    for (size_t id = 0; bytes && id < dictionary->count; id++)
        bytes[id] = (char)gillnet_dict_kind(dictionary->dict, id);
    return kinds;
}

/* Whether any pattern is text, and not exact bytes. */
static PyObject *has_text(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const gillnet_dict_info *info = &((struct dictionary *)self)->info;
    if (info->has_expressions)
        return PyBool_FromLong(info->characters != GILLNET_CHARACTERS_BYTES);
    return PyBool_FromLong(info->has_text || info->has_indicators);
}

static void dictionary_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    gillnet_dict_free(((struct dictionary *)self)->dict);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyMethodDef dictionary_methods[] = {
    {"compile", compile, METH_VARARGS | METH_STATIC, NULL},
    {"compile_files", compile_files, METH_VARARGS | METH_STATIC, NULL},
    {"load", load, METH_VARARGS | METH_STATIC, NULL},
    {"deserialize", deserialize, METH_O | METH_STATIC, NULL},
    {"save", save, METH_VARARGS, NULL},
    {"serialize", serialize, METH_NOARGS, NULL},
    {"patterns", list_patterns, METH_O, NULL},
    {"labels", list_labels, METH_O, NULL},
    {"types", list_types, METH_NOARGS, NULL},
    {"kinds", list_kinds, METH_NOARGS, NULL},
    {"listings", list_listings, METH_O, NULL},
    {"has_text", has_text, METH_NOARGS, NULL},
    {"describe", describe, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot dictionary_slots[] = {
    {Py_tp_dealloc, dictionary_dealloc},
    {Py_tp_methods, dictionary_methods},
    {0, NULL},
};

PyType_Spec dictionary_spec = {
    .name = "gillnet._native.Dictionary",
    .basicsize = sizeof(struct dictionary),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = dictionary_slots,
};
