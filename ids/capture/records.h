/* Reads the ordinary records of pcap and pcapng files from memory. */
#ifndef IDS_CAPTURE_RECORDS_H
#define IDS_CAPTURE_RECORDS_H

#include "ids/capture/capture.h"
#include "ids/capture/pcapng.h"

typedef struct layout {
    pcapng_section *section; /* for pcapng; the rest are for pcap */
    int link_type;
    bool has_nanoseconds;
    uint32_t largest_frame;
    size_t first_record; /* 0 if the file is left to libpcap */
} layout;

/* `head` begins the pcap file that `source` has opened. */
layout layout_of(span head, pcap_t *source);

/* These two are as record_file describes them, for a `layout`. A block that declares a section or
 * an interface is not an ordinary record. */
size_t read_record(const void *form, span rest, frame *out);
size_t guess_record(const void *form, span file, size_t from, size_t to);

/* Takes the declarations that begin `rest` into the layout's section, and returns their size. */
size_t read_declarations(const layout *form, span rest);

#endif
