/* The methods that need no positions: the counts, and contains. */
#include "searcher.h"

#include <string.h>

PyObject *searcher_count(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    struct search search = {.consumer.take = search_batch};
    if (!search_parse(&search, arguments, count, 0) || !search_run(&search, self, arguments[0]))
        return NULL;
    return PyLong_FromUnsignedLongLong(search.total);
}

PyObject *searcher_count_by_pattern(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    struct search search = {.consumer.take = search_batch};
    if (!search_parse(&search, arguments, count, 0))
        return NULL;
    const struct dictionary *dictionary = searcher_dictionary(self);
    struct storage *counts = storage_zeroed(dictionary->info.pattern_count * sizeof(uint64_t));
    if (!counts)
        return PyErr_NoMemory();
    counts->size = dictionary->count * sizeof(uint64_t);
    search.query.pattern_counts = (uint64_t *)counts->bytes;
    PyObject *result = search_run(&search, self, arguments[0]) ? vector_take(&counts, 'q') : NULL;
    storage_release(counts);
    return result;
}

static bool stop_at_a_match(void *context, const gillnet_results *results)
{
    struct search *search = context;
    search->stopped_on_purpose = results->count > 0;
    return !search->stopped_on_purpose;
}

/* For a single row: a bool, as soon as it is known. */
PyObject *searcher_contains_any(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    struct search search = {
        .consumer.take = search_batch, .query.on_results = stop_at_a_match, .only_flags = true};
    if (!search_parse(&search, arguments, count, 0) || !search_run(&search, self, arguments[0]))
        return NULL;
    return PyBool_FromLong(search.stopped_on_purpose);
}

static size_t count_rows(const struct search *search, const struct batch *batch)
{
    const uint64_t size = search->query.record_size;
    return size ? (batch_row(batch, 0).length + size - 1) / size : batch->rows.count;
}

struct flagger {
    struct search search;
    struct storage *hits;
};

static bool flag_batch(struct consumer *consumer, const struct batch *batch)
{
    struct flagger *flagger = (struct flagger *)consumer;
    gillnet_query *query = &flagger->search.query;
    query->row_capacity = count_rows(&flagger->search, batch);
    query->row_hits = storage_extend(&flagger->hits, query->row_capacity);
    if (!query->row_hits)
        return call_out_of_memory(&consumer->call);
    memset(query->row_hits, 0, query->row_capacity);
    return search_batch(consumer, batch);
}

PyObject *searcher_contains(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    struct flagger flagger = {.search = {.consumer.take = flag_batch, .only_flags = true}};
    PyObject *result = NULL;
    if (search_parse(&flagger.search, arguments, count, 0) &&
        search_run(&flagger.search, self, arguments[0]))
        result = vector_take(&flagger.hits, '?');
    storage_release(flagger.hits);
    return result;
}

struct row_counter {
    struct search search;
    struct storage *counts;
    uint64_t *of_batch;
};

static bool count_in_rows(void *context, const gillnet_results *results)
{
    struct row_counter *counter = context;
    for (size_t i = 0; i < results->count; i++)
        counter->of_batch[results->matches[i].row]++;
    return call_poll(&counter->search.consumer.call);
}

static bool count_batch(struct consumer *consumer, const struct batch *batch)
{
    struct row_counter *counter = (struct row_counter *)consumer;
    const size_t size = count_rows(&counter->search, batch) * sizeof(uint64_t);
    counter->of_batch = storage_extend(&counter->counts, size);
    if (!counter->of_batch)
        return call_out_of_memory(&consumer->call);
    memset(counter->of_batch, 0, size);
    return search_batch(consumer, batch);
}

PyObject *searcher_count_by_row(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    struct row_counter counter = {
        .search = {.consumer.take = count_batch, .query.on_results = count_in_rows},
    };
    PyObject *result = NULL;
    if (search_parse(&counter.search, arguments, count, 0) &&
        search_run(&counter.search, self, arguments[0]))
        result = vector_take(&counter.counts, 'q');
    storage_release(counter.counts);
    return result;
}
