/* gillnet._native.Searcher: a dictionary, an engine, and scanners for the threads that share it. */
#ifndef GILLNET_PYTHON_SEARCHER_H
#define GILLNET_PYTHON_SEARCHER_H

#include "dictionary.h"
#include "rows.h"

extern PyType_Spec searcher_spec;

/* One search of one input. It is the first member of each method's own state. */
struct search {
    struct consumer consumer;
    gillnet_query query;       /* its context is the search */
    const struct batch *batch; /* the one being scanned */
    uint64_t total;
    bool stopped_on_purpose; /* set by a callback that has seen enough */
    bool has_expressions;
    bool only_flags; /* which rows have a match */
    bool on_gpu;
    gillnet_scanner *scanner;
};

/* Reads a method's first arguments: input, match and record_size, before `extra_count` more. */
bool search_parse(struct search *search, PyObject *const *arguments, Py_ssize_t count,
                  Py_ssize_t extra_count);

/* Feeds `input` to the search's consumer. Raises on failure. */
bool search_run(struct search *search, PyObject *searcher, PyObject *input);

/* The same, where `read` takes the place of read_input(). */
bool search_read(struct search *search, PyObject *searcher, PyObject *input,
                 bool (*read)(struct consumer *consumer, PyObject *input));

/* Scans one batch for the search's query; the consumer's `take` when nothing else is needed. */
bool search_batch(struct consumer *consumer, const struct batch *batch);

const struct dictionary *searcher_dictionary(PyObject *searcher);
const gillnet_scanner_options *searcher_options(PyObject *searcher);

/* The methods. Each takes (input, match, record_size); replace also takes a string table,
 * whether that is one replacement for all the patterns, and how it is used: None for as it is, True
 * for a mask, or else a function from (a run's bytes, whether they are text) to the new bytes. */
PyObject *searcher_count(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *searcher_count_by_pattern(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *searcher_count_by_row(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *searcher_contains(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *searcher_contains_any(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *searcher_find(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *searcher_replace(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *searcher_scan_file(PyObject *searcher, PyObject *const *arguments, Py_ssize_t count);

/* Of the module: row_offsets(each match's row, row_count) -> where each row's matches start, and
 * where the last end. */
PyObject *row_offsets(PyObject *module, PyObject *arguments);

#endif
