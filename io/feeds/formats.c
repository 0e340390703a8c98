#include "io/feeds/formats.h"

#include <stdio.h>

gillnet_status settle_line(const feed *self, size_t line, gillnet_status status,
                           const gillnet_error *cause, gillnet_error *error)
{
    if (self->origins)
        origins_set_line(self->origins, line);
    if (status == GILLNET_OK)
        return status;
    const gillnet_list_options *options = &self->options->list;
    gillnet_error placed;
    gn_write_error(&placed, "%.600s:%zu: %s", self->name, line, cause->message);
    if (status == GILLNET_BAD_FORMAT && options->on_bad_line &&
        options->on_bad_line(options->context, placed.message))
        return GILLNET_OK;
    return gn_fail(error, status, "%s", placed.message);
}

static bool is_text(gillnet_bytes text)
{
    return !text.length || gn_text_prefix(text.bytes, text.length) == text.length;
}

gillnet_status add_entry(const feed *self, gillnet_bytes entry, gillnet_bytes label,
                         gillnet_error *cause)
{
    if (!entry.length)
        return refuse(cause, "the entry is empty");
    if (has_any_of(entry, "\n\r"))
        return refuse(cause, "the entry runs over several lines");
    if (!(self->options->list.flags & (GILLNET_LIST_RAW | GILLNET_LIST_ESCAPES)) &&
        !(is_text(entry) && is_text(label)))
        return refuse(cause, "this line is not UTF-8, or holds a NUL; save the file as UTF-8, or "
                             "use --raw-patterns to match its bytes");
    return add_exact_entry(self, entry, label, cause);
}

gillnet_status add_exact_entry(const feed *self, gillnet_bytes entry, gillnet_bytes label,
                               gillnet_error *cause)
{
    const gillnet_status status = gillnet_list_add(self->list, entry, label, cause);
    return status == GILLNET_OK && self->origins && entry.length
               ? origins_add(self->origins, entry, self->name, cause)
               : status;
}

gillnet_status add_typed_entry(const feed *self, gillnet_bytes entry, gillnet_bytes label,
                               gillnet_error *cause)
{
    if (gn_type_as_written(entry) == GILLNET_TYPE_STRING && is_text(entry))
        return refuse(cause, "'%.*s' is not an address, a domain, a URL or a hash", EXCERPT(entry));
    return add_entry(self, entry, label, cause);
}

gillnet_status add_endpoint(const feed *self, gillnet_bytes host, gillnet_bytes port,
                            gillnet_bytes label, gillnet_error *cause)
{
    const bool needs_brackets = has_any_of(host, ":") && byte_at(host, 0) != '[';
    char endpoint[300];
    const size_t expected = host.length + port.length + (needs_brackets ? 3 : 1);
    if (expected >= sizeof endpoint || !has_only(port, "0123456789") ||
        (size_t)snprintf(endpoint, sizeof endpoint, "%s%.*s%s:%.*s", needs_brackets ? "[" : "",
                         (int)host.length, (const char *)host.bytes, needs_brackets ? "]" : "",
                         (int)port.length, (const char *)port.bytes) != expected)
        return refuse(cause, "this is not a host and a port");
    if (gn_type_as_written(text_of(endpoint)) != GILLNET_TYPE_ENDPOINT)
        return refuse(cause, "'%.*s' is not one address or name, so it cannot have a port",
                      EXCERPT(host));
    return add_entry(self, text_of(endpoint), label, cause);
}

bool next_line(const feed *self, line_cursor *lines, gillnet_bytes *line)
{
    const char *comment = self->options->list.comment;
    for (gillnet_bytes whole; next_table_line(lines, true, &whole);) {
        *line = gn_trim_spaces(whole);
        if (line->length &&
            !(comment && (line_starts_with(whole, comment) || line_starts_with(*line, comment))))
            return true;
    }
    return false;
}

gillnet_status read_lines(const feed *self, line_reader *read, void *context, gillnet_error *error)
{
    gillnet_status status = GILLNET_OK;
    gillnet_error cause;
    gillnet_bytes line;
    for (line_cursor lines = lines_of(self->text);
         status == GILLNET_OK && next_line(self, &lines, &line);)
        status = settle_line(self, lines.number, read(self, line, context, &cause), &cause, error);
    return status;
}
