/* Gives results to Arrow's consumers without a copy. */
#include "exchange.h"
#include "vector.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_BUFFERS = 3, MOST_CHILDREN = 9 };

/* A column, or a struct of columns. */
struct field {
    char name[16];
    char format[4];
    int64_t length;
    int64_t buffer_count, child_count;
    struct storage *buffers[MOST_BUFFERS];
    struct field *children[MOST_CHILDREN];
    bool streamed;
};

static void release_buffers(struct field *field)
{
    for (int64_t i = 0; i < field->buffer_count; i++)
        storage_release(field->buffers[i]);
}

static void free_field(struct field *field)
{
    release_buffers(field);
    for (int64_t i = 0; i < field->child_count; i++)
        free_field(field->children[i]);
    free(field);
}

/* Raises, and returns NULL, on failure. */
static struct field *parse_field(PyObject *description)
{
    const char *name, *format;
    Py_ssize_t length;
    PyObject *buffers, *children;
    if (!PyArg_ParseTuple(description, "ssnO!O!", &name, &format, &length, &PyTuple_Type, &buffers,
                          &PyTuple_Type, &children))
        return NULL;
    if (PyTuple_Size(buffers) > MOST_BUFFERS || PyTuple_Size(children) > MOST_CHILDREN)
        return (void *)PyErr_Format(PyExc_ValueError, "too many buffers or children");
    struct field *field = calloc(1, sizeof *field);
    if (!field)
        return (void *)PyErr_NoMemory();

    (void)snprintf(field->name, sizeof field->name, "%s", name);
    (void)snprintf(field->format, sizeof field->format, "%s", format);
    field->length = length;
    field->buffer_count = PyTuple_Size(buffers);
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < field->buffer_count; i++) {
        PyObject *buffer = PyTuple_GetItem(buffers, i);
        ok = buffer == Py_None || (field->buffers[i] = storage_retain(vector_storage(buffer)));
    }
    for (Py_ssize_t i = 0; ok && i < PyTuple_Size(children); i++) {
        ok = (field->children[i] = parse_field(PyTuple_GetItem(children, i)));
        field->child_count += ok;
    }
    if (ok)
        return field;
    free_field(field);
    return NULL;
}

/* A consumer may move a child out and keep it longer than its parent, so each owns its memory. */
struct schema_memory {
    struct field field; /* for its name and format only */
    struct ArrowSchema children[MOST_CHILDREN];
    struct ArrowSchema *child_pointers[MOST_CHILDREN];
};

struct array_memory {
    struct field field; /* for its buffers only */
    const void *buffers[MOST_BUFFERS];
    struct ArrowArray children[MOST_CHILDREN];
    struct ArrowArray *child_pointers[MOST_CHILDREN];
};

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    struct array_memory *memory = array->private_data;
    release_buffers(&memory->field);
    free(memory);
    array->release = NULL;
}

/* This and make_array() return 0 or ENOMEM, as a stream's callbacks must. */
static int make_schema(const struct field *field, struct ArrowSchema *out)
{
    struct schema_memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return ENOMEM;
    memory->field = *field;
    *out = (struct ArrowSchema){
        .format = memory->field.format,
        .name = memory->field.name,
        .flags = ARROW_FLAG_NULLABLE,
        .children = memory->child_pointers,
        .release = release_schema,
        .private_data = memory,
    };
    for (int64_t i = 0; i < field->child_count; i++) {
        if (make_schema(field->children[i], &memory->children[i]) != 0) {
            release_schema(out);
            return ENOMEM;
        }
        memory->child_pointers[out->n_children++] = &memory->children[i];
    }
    return 0;
}

static int make_array(const struct field *field, struct ArrowArray *out)
{
    struct array_memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return ENOMEM;
    memory->field = *field;
    for (int64_t i = 0; i < field->buffer_count; i++)
        if (field->buffers[i])
            memory->buffers[i] = storage_retain(field->buffers[i])->bytes;
    *out = (struct ArrowArray){
        .length = field->length,
        .null_count = field->buffers[0] ? -1 : 0,
        .n_buffers = field->buffer_count,
        .buffers = memory->buffers,
        .children = memory->child_pointers,
        .release = release_array,
        .private_data = memory,
    };
    for (int64_t i = 0; i < field->child_count; i++) {
        if (make_array(field->children[i], &memory->children[i]) != 0) {
            release_array(out);
            return ENOMEM;
        }
        memory->child_pointers[out->n_children++] = &memory->children[i];
    }
    return 0;
}

static int stream_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    return make_schema(stream->private_data, out);
}

static int stream_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    struct field *source = stream->private_data;
    *out = (struct ArrowArray){0};
    if (source->streamed)
        return 0;
    const int code = make_array(source, out);
    source->streamed = code == 0;
    return code;
}

static const char *stream_get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    free_field(stream->private_data);
    stream->release = NULL;
}

static void destroy_schema_capsule(PyObject *capsule)
{
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, ARROW_SCHEMA_CAPSULE);
    if (schema->release)
        schema->release(schema);
    free(schema);
}

static void destroy_array_capsule(PyObject *capsule)
{
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, ARROW_ARRAY_CAPSULE);
    if (array->release)
        array->release(array);
    free(array);
}

static void destroy_stream_capsule(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, ARROW_STREAM_CAPSULE);
    if (stream->release)
        stream->release(stream);
    free(stream);
}

/* Holds a zeroed struct, which Arrow takes to be a released one. */
static PyObject *new_capsule(size_t size, const char *name, PyCapsule_Destructor destroy)
{
    void *contents = calloc(1, size);
    if (!contents)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(contents, name, destroy);
    if (!capsule)
        free(contents);
    return capsule;
}

PyObject *export_arrow_array(PyObject *Py_UNUSED(module), PyObject *description)
{
    struct field *source = parse_field(description);
    if (!source)
        return NULL;
    PyObject *schema =
        new_capsule(sizeof(struct ArrowSchema), ARROW_SCHEMA_CAPSULE, destroy_schema_capsule);
    PyObject *array =
        new_capsule(sizeof(struct ArrowArray), ARROW_ARRAY_CAPSULE, destroy_array_capsule);
    PyObject *pair = NULL;
    if (schema && array &&
        make_schema(source, PyCapsule_GetPointer(schema, ARROW_SCHEMA_CAPSULE)) == 0 &&
        make_array(source, PyCapsule_GetPointer(array, ARROW_ARRAY_CAPSULE)) == 0)
        pair = PyTuple_Pack(2, schema, array);
    Py_XDECREF(schema);
    Py_XDECREF(array);
    free_field(source);
    return pair ? pair : PyErr_NoMemory();
}

PyObject *export_arrow_stream(PyObject *Py_UNUSED(module), PyObject *description)
{
    struct field *source = parse_field(description);
    if (!source)
        return NULL;
    PyObject *capsule =
        new_capsule(sizeof(struct ArrowArrayStream), ARROW_STREAM_CAPSULE, destroy_stream_capsule);
    if (!capsule) {
        free_field(source);
        return NULL;
    }
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, ARROW_STREAM_CAPSULE);
    *stream = (struct ArrowArrayStream){stream_get_schema, stream_get_next, stream_get_last_error,
                                        release_stream, source};
    return capsule;
}

/* Arrow's bitmap of a Vector's nonzero bytes. */
PyObject *pack_bits(PyObject *Py_UNUSED(module), PyObject *vector)
{
    const struct storage *flags = vector_storage(vector);
    if (!flags)
        return NULL;
    struct storage *bits = storage_zeroed((flags->size + 63) / 64 * 8);
    if (!bits)
        return PyErr_NoMemory();
    size_t i = 0;
    for (; i + 8 <= flags->size; i += 8) {
        unsigned byte = 0;
        for (unsigned bit = 0; bit < 8; bit++)
            byte |= (unsigned)(flags->bytes[i + bit] != 0) << bit;
        bits->bytes[i / 8] = (unsigned char)byte;
    }
    for (; i < flags->size; i++)
        bits->bytes[i / 8] |= (flags->bytes[i] != 0) << i % 8;
    PyObject *packed = vector_take(&bits, 'B');
    storage_release(bits);
    return packed;
}
