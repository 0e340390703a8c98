/* Memory that a call fills without the GIL, and then shares with Python and Arrow. */
#ifndef GILLNET_PYTHON_VECTOR_H
#define GILLNET_PYTHON_VECTOR_H

#include <Python.h>

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

/* It counts its own references, since Arrow may release it on any thread, even after the
 * interpreter has gone. It may grow only until it is shared. NULL is an empty one. */
struct storage {
    atomic_size_t references;
    size_t size;
    size_t capacity;
    alignas(16) unsigned char bytes[];
};

struct storage *storage_zeroed(size_t size);
struct storage *storage_retain(struct storage *storage);
void storage_release(struct storage *storage);

/* Makes room for `more` bytes. On failure *storage is unchanged. */
bool storage_grow(struct storage **storage, size_t more);

/* Adds `more` bytes for the caller to fill. NULL when memory has run out. */
static inline void *storage_extend(struct storage **storage, size_t more)
{
    if ((!*storage || more > (*storage)->capacity - (*storage)->size) &&
        !storage_grow(storage, more))
        return NULL;
    void *end = (*storage)->bytes + (*storage)->size;
    (*storage)->size += more;
    return end;
}

static inline size_t storage_size(const struct storage *storage)
{
    return storage ? storage->size : 0;
}

/* gillnet._native.Vector: a read-only buffer of int64 ('q'), bool ('?') or bytes ('B'). */
extern PyType_Spec vector_spec;
extern PyTypeObject *vector_type;

/* Moves *storage into a new Vector. On failure the caller still owns it. */
PyObject *vector_take(struct storage **storage, char format);

/* Borrows a Vector's memory; raises TypeError for anything else. */
struct storage *vector_storage(PyObject *vector);

#endif
