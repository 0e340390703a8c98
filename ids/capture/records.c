#include "ids/capture/records.h"

enum { LARGEST_FRAME = 256 * 1024 }; /* libpcap's, for all of our link types */
enum { PCAP_HEADER = 24, PCAP_RECORD_HEADER = 16 };

/* 0 beyond the end. */
static uint32_t word_at(span data, size_t at)
{
    uint32_t word = 0;
    if (at + sizeof word <= data.size)
        memcpy(&word, data.bytes + at, sizeof word);
    return word;
}

layout layout_of(span head, pcap_t *source)
{
    const uint32_t magic = word_at(head, 0);
    const bool is_usual = (magic == 0xa1b2c3d4 || magic == 0xa1b23c4d) &&
                          pcap_major_version(source) == 2 && pcap_minor_version(source) == 4;
    return (layout){NULL, pcap_datalink(source), magic == 0xa1b23c4d,
                    MIN((uint32_t)pcap_snapshot(source), LARGEST_FRAME),
                    is_usual ? PCAP_HEADER : 0};
}

static size_t read_pcap_record(const layout *form, span rest, frame *out)
{
    const uint32_t seconds = word_at(rest, 0), fraction = word_at(rest, 4), size = word_at(rest, 8);
    out->link_type = form->link_type;
    out->time = frame_time(seconds, form->has_nanoseconds ? fraction / 1000 : fraction);
    out->bytes = span_first(span_after(rest, PCAP_RECORD_HEADER), size);
    out->original_size = word_at(rest, 12);
    const bool is_ordinary =
        fraction <= INT32_MAX && out->bytes.size == size && size && size <= form->largest_frame;
    return is_ordinary ? PCAP_RECORD_HEADER + size : 0;
}

/* 0 if it is damaged, or of the other kind. */
static size_t read_pcapng_block(const layout *form, span rest, bool is_declaration, frame *out)
{
    const size_t size = pcapng_block_size(form->section, rest);
    if (size == 0 || size > rest.size ||
        pcapng_is_declaration(form->section, rest) != is_declaration ||
        pcapng_read_block(form->section, span_first(rest, size), out))
        return 0;
    return !out->bytes.bytes || is_known_link_type(out->link_type) ? size : 0;
}

size_t read_record(const void *form, span rest, frame *out)
{
    const layout *known = form;
    return known->section ? read_pcapng_block(known, rest, false, out)
                          : read_pcap_record(known, rest, out);
}

size_t read_declarations(const layout *form, span rest)
{
    size_t at = 0, size;
    frame none;
    while (form->section && (size = read_pcapng_block(form, span_after(rest, at), true, &none)))
        at += size;
    return at;
}

/* Whether several records follow one another from here, with sizes and times that are likely. */
static bool seems_to_begin_records(const layout *form, span file, size_t at)
{
    enum { CHAIN = 6, MOST_SECONDS_APART = 366 * 24 * 3600 };
    microseconds before = 0;
    for (int i = 0; i < CHAIN && at < file.size; i++) {
        const span rest = span_after(file, at);
        frame next;
        const size_t size = read_record(form, rest, &next);
        if (size == 0)
            return false;
        at += size;
        if (form->section) /* a block's two lengths agree, which is evidence enough */
            continue;
        if (word_at(rest, 4) >= (form->has_nanoseconds ? 1000 : 1) * SECONDS(1) ||
            (i && llabs(next.time - before) > SECONDS(MOST_SECONDS_APART)))
            return false;
        before = next.time;
    }
    return true;
}

size_t guess_record(const void *form, span file, size_t from, size_t to)
{
    enum { FIELD = 4 };
    const bool is_pcapng = ((const layout *)form)->section;
    for (size_t at = is_pcapng ? roundup(from, FIELD) : from; at < to;
         at += is_pcapng ? FIELD : 1) {
        /* One field into a pcap record, its second size looks like the first, and so in the next.
         */
        if (seems_to_begin_records(form, file, at) &&
            (is_pcapng || !seems_to_begin_records(form, file, at - FIELD)))
            return at;
    }
    return to;
}
