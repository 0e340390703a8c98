/* A capture file: each frame that the inspector reads for itself must be libpcap's next one. Of
 * pcapng, the inspector may read more than libpcap does. */
#include "ids/capture/records.h"

#include <stdio.h>
#include <stdlib.h>

/* libpcap rewrites some headers of the other byte order, and overflows on very fine clocks. */
static bool is_comparable(const pcapng_section *section)
{
    bool ok = !section->is_swapped;
    for (size_t i = 0; i < section->interfaces.count; i++)
        ok &= section->interfaces.items[i].ticks_per_second < UINT64_MAX / SECONDS(1);
    return ok;
}

static bool is_same(pcap_t *source, const struct pcap_pkthdr *header, const uint8_t *bytes,
                    const frame *ours)
{
    return header->caplen == ours->bytes.size && header->len == ours->original_size &&
           memcmp(bytes, ours->bytes.bytes, header->caplen) == 0 &&
           header_time(source, header) == ours->time;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char message[PCAP_ERRBUF_SIZE];
    FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!file)
        return 0;
    pcap_t *source = pcap_fopen_offline(file, message);
    const span all = {data, size};
    pcapng_section section = {0};
    layout form = {.section = data[0] == PCAPNG_FIRST_BYTE ? &section : NULL};
    if (!form.section && source && is_known_link_type(pcap_datalink(source)))
        form = layout_of(all, source);
    bool is_followed = source;
    frame ours = {0};
    if ((form.first_record || form.section) && size > 8 && guess_record(&form, all, 8, size) > size)
        abort();
    for (size_t at = form.first_record, taken; at || form.section; at += taken) {
        at += read_declarations(&form, span_after(all, at));
        if (!(taken = read_record(&form, span_after(all, at), &ours)))
            break;
        if (!is_followed || !ours.bytes.bytes)
            continue;
        struct pcap_pkthdr *header;
        const uint8_t *bytes;
        is_followed = is_comparable(&section) && pcap_next_ex(source, &header, &bytes) == 1;
        if (is_followed ? !is_same(source, header, bytes, &ours) : !form.section)
            abort();
    }
    free(section.interfaces.items);
    if (source)
        pcap_close(source);
    else
        fclose(file);
    return 0;
}
