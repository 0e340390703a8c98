#include "io/feeds/formats.h"

static bool is_known_by_content(const feed *self)
{
    const uint64_t flags = self->options->list.flags;
    return self->format == FORMAT_AUTO && flags & GILLNET_LIST_INDICATORS &&
           !(flags & (GILLNET_LIST_RAW | GILLNET_LIST_ESCAPES));
}

bool is_read_by_library(const feed *self)
{
    return self->format <= FORMAT_LIST && !is_known_by_content(self) &&
           !self->options->columns.count && !self->origins;
}

static gillnet_status read_as(const feed *self, list_format format, gillnet_error *error)
{
    feed known = *self;
    known.format = format;
    switch (format) {
    case FORMAT_AUTO:
        return GILLNET_OK;
    case FORMAT_LIST:
        return read_plain(&known, error);
    case FORMAT_HOSTS:
        return read_hosts(&known, error);
    case FORMAT_ADBLOCK:
        return read_adblock(&known, error);
    case FORMAT_DSHIELD:
        return read_dshield(&known, error);
    case FORMAT_CSV:
    case FORMAT_ZEEK:
        return read_table(&known, error);
    default:
        return read_json(&known, error);
    }
}

gillnet_status read_feed(const feed *self, gillnet_error *error)
{
    list_format format = self->format;
    if (is_known_by_content(self)) {
        const gillnet_status status = detect_format(self, &format, error);
        return status == GILLNET_OK ? read_as(self, format, error) : status;
    }
    if (format > FORMAT_LIST)
        return read_as(self, format, error);
    const bool may_be_plain = format == FORMAT_LIST || self->is_allowlist;
    if (self->options->columns.count && (!may_be_plain || has_header(self)))
        return read_as(self, FORMAT_CSV, error);
    if (self->origins)
        return read_expressions(self, error);
    return gillnet_list_add_text(self->list, self->name, self->text, error);
}
