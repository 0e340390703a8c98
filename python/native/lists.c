#include "lists.h"

#include "lib/base/status.h"

/* An "O&" converter from a tuple of bytes to a name_list. */
static int parse_names(PyObject *tuple, void *out)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    for (Py_ssize_t i = 0; i < count; i++) {
        const char *name;
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &name))
            return 0;
        if (!gn_vector_push((name_list *)out, name)) {
            PyErr_NoMemory();
            return 0;
        }
    }
    return count >= 0;
}

bool list_request_parse(struct list_request *request, PyObject *tuple)
{
    return PyArg_ParseTuple(tuple, "O&O&O&O&zippp", parse_names, &request->paths[TO_FIND],
                            parse_names, &request->paths[TO_ALLOW], parse_names, &request->columns,
                            parse_names, &request->label_columns, &request->comment,
                            &request->format, &request->escapes, &request->refang,
                            &request->skips_unsupported);
}

static bool add_warning(void *context, const char *message)
{
    struct list_request *request = context;
    return gn_vector_append(&request->warnings, message, strlen(message) + 1);
}

static feed_options feed_options_for(struct list_request *request,
                                     const gillnet_compile_options *rules)
{
    const bool has_indicators = rules->boundary == GILLNET_BOUNDARY_INDICATOR;
    return (feed_options){
        .list = {.comment = request->comment,
                 .flags = (request->escapes ? GILLNET_LIST_ESCAPES : 0) |
                          (request->refang ? GILLNET_LIST_REFANG : 0) |
                          (has_indicators ? GILLNET_LIST_INDICATORS : 0),
                 .on_bad_line = request->skips_unsupported ? add_warning : NULL,
                 .context = request,
                 .normalization = rules->normalization},
        .format = (list_format)request->format,
        .columns = {request->columns.items, request->columns.count},
        .label_columns = {request->label_columns.items, request->label_columns.count}};
}

static gillnet_status read_lists(struct list_request *request, list_loader *loader,
                                 gillnet_error *error)
{
    gillnet_status status = GILLNET_OK;
    for (list_role role = 0; role < LIST_ROLES; role++)
        for (size_t i = 0; i < request->paths[role].count && status == GILLNET_OK; i++) {
            const char *path = request->paths[role].items[i];
            /* That is a file's name here, and not stdin. */
            status = load_list(loader, role, strcmp(path, "-") == 0 ? "./-" : path, error);
        }
    if (status == GILLNET_OK)
        status = finish_loading(loader, error);
    for (list_role role = 0; role < LIST_ROLES && status == GILLNET_OK; role++)
        if (loader->contents[role].warning && !add_warning(request, loader->contents[role].warning))
            status = gn_fail_memory(error, "a warning");
    return status;
}

typedef struct compilation {
    struct list_request *request;
    list_loader loader;
    gillnet_status status; /* unless it is GILLNET_OK, an expression ended the work */
    gillnet_error error;
} compilation;

static bool take_refusal(void *context, size_t id, size_t column, const char *reason)
{
    compilation *self = context;
    describe_refusal(&self->loader.origins, id, column, reason, &self->error);
    if (!self->request->skips_unsupported)
        self->status = GILLNET_BAD_FORMAT;
    else if (!add_warning(self->request, self->error.message))
        self->status = gn_fail_memory(&self->error, "a warning");
    return self->status == GILLNET_OK;
}

gillnet_status list_request_compile(struct list_request *request, gillnet_compile_options rules,
                                    gillnet_dict **out, gillnet_error *error)
{
    compilation work = {request, .loader.options = feed_options_for(request, &rules)};
    work.loader.options.has_expressions = rules.kind >= GILLNET_PATTERN_REGEX;
    if (!work.loader.options.has_expressions)
        rules.kind = request->escapes ? GILLNET_PATTERN_BYTES : GILLNET_PATTERN_TEXT;
    rules.on_refusal = take_refusal;
    rules.context = &work;
    gillnet_status status = read_lists(request, &work.loader, error);
    if (status == GILLNET_OK)
        status = compile_loaded(&work.loader, &rules, out, error);
    list_loader_free(&work.loader);
    return work.status == GILLNET_OK ? status
                                     : gn_fail(error, work.status, "%s", work.error.message);
}

void list_request_free(struct list_request *request)
{
    for (list_role role = 0; role < LIST_ROLES; role++)
        gn_vector_free(&request->paths[role]);
    gn_vector_free(&request->columns);
    gn_vector_free(&request->label_columns);
    gn_vector_free(&request->warnings);
}
