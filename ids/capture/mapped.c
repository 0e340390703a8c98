#include "capture/mapped.h"

#include "capture/pager.h"
#include "common/messages.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALLEST_MAPPED_FILE = 1024 * 1024,
    LARGEST_BLOCK = 1024 * 1024,
    LARGEST_FRAME = 256 * 1024, /* libpcap's, for all of our link types */
    FETCHED_AHEAD = 4096
};

/* The offsets and sizes of both formats, in this machine's byte order. */
enum { PCAP_HEADER = 24, PCAP_RECORD_HEADER = 16 };
enum { INTERFACE_OPTIONS = 16, PACKET_BLOCK_HEADER = 28 };
enum { INTERFACE_BLOCK = 1, PACKET_BLOCK = 6, OPTION_RESOLUTION = 9, OPTION_TIME_OFFSET = 14 };

typedef struct layout {
    bool is_pcapng, has_nanoseconds;
    uint32_t largest_frame;
    size_t first_record; /* 0 if the file is left to libpcap */
} layout;

static atomic_bool has_lost_pages;
static size_t page_size;

/* A file that is truncated takes its pages with it. Zeros let the run end in good order. */
static void replace_lost_page(int number, siginfo_t *fault, void *context)
{
    (void)context;
    uint8_t *page = (uint8_t *)fault->si_addr - (uintptr_t)fault->si_addr % page_size;
    has_lost_pages = true;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

bool check_mapped_frames(void)
{
    if (has_lost_pages)
        complain("a capture was truncated, or became unreadable, while it was being inspected");
    return !has_lost_pages;
}

/* 0 beyond the end. */
static uint32_t word_at(span data, size_t at)
{
    uint32_t word = 0;
    if (at + sizeof word <= data.size)
        memcpy(&word, data.bytes + at, sizeof word);
    return word;
}

/* False for a clock that is not in plain micro- or nanoseconds. */
static bool read_clock(span options, layout *out)
{
    for (uint16_t head[2]; options.size > sizeof head;) {
        memcpy(head, options.bytes, sizeof head);
        const uint8_t digits = options.bytes[sizeof head];
        if (head[0] == 0)
            break;
        if (head[0] == OPTION_TIME_OFFSET ||
            (head[0] == OPTION_RESOLUTION && digits != 6 && digits != 9))
            return false;
        out->has_nanoseconds |= head[0] == OPTION_RESOLUTION && digits == 9;
        options = span_after(options, sizeof head + roundup((size_t)head[1], 4));
    }
    return true;
}

static layout layout_of(span head, pcap_t *source)
{
    layout found = {.largest_frame = MIN((uint32_t)pcap_snapshot(source), LARGEST_FRAME)};
    const uint32_t magic = word_at(head, 0);
    if (pcap_is_swapped(source))
        return found;
    if (magic == 0xa1b2c3d4 || magic == 0xa1b23c4d) {
        found.has_nanoseconds = magic == 0xa1b23c4d;
        if (pcap_major_version(source) == 2 && pcap_minor_version(source) == 4)
            found.first_record = PCAP_HEADER;
    } else if (magic == 0x0a0d0d0a) {
        const span interface = span_after(head, word_at(head, 4));
        const size_t size = word_at(interface, 4);
        found.is_pcapng = true;
        if (word_at(interface, 0) == INTERFACE_BLOCK && size <= interface.size &&
            read_clock(span_after(span_first(interface, size - 4), INTERFACE_OPTIONS), &found))
            found.first_record = head.size - interface.size + size;
    }
    return found;
}

/* Both return the size of the record that begins `rest`, or 0 unless it is an ordinary frame. */
static size_t read_pcap_record(const layout *form, span rest, frame *out)
{
    const uint32_t seconds = word_at(rest, 0), fraction = word_at(rest, 4), size = word_at(rest, 8);
    out->time = frame_time(seconds, form->has_nanoseconds ? fraction / 1000 : fraction);
    out->bytes = span_first(span_after(rest, PCAP_RECORD_HEADER), size);
    out->original_size = word_at(rest, 12);
    const bool is_ordinary = (seconds | fraction) <= INT32_MAX && out->bytes.size == size && size &&
                             size <= form->largest_frame;
    return is_ordinary ? PCAP_RECORD_HEADER + size : 0;
}

static size_t read_pcapng_block(const layout *form, span rest, frame *out)
{
    const size_t total = word_at(rest, 4), size = word_at(rest, 20);
    const uint64_t ticks = (uint64_t)word_at(rest, 12) << 32 | word_at(rest, 16);
    const uint64_t time = form->has_nanoseconds ? ticks / 1000 : ticks;
    out->time = frame_time(time / SECONDS(1), (uint32_t)(time % SECONDS(1)));
    out->bytes = span_first(span_after(rest, PACKET_BLOCK_HEADER), size);
    out->original_size = word_at(rest, 24);
    const bool is_ordinary = word_at(rest, 0) == PACKET_BLOCK && word_at(rest, 8) == 0 &&
                             size <= form->largest_frame && total % 4 == 0 &&
                             total >= PACKET_BLOCK_HEADER + size + 4 && total <= LARGEST_BLOCK &&
                             word_at(rest, total - 4) == total;
    return is_ordinary ? total : 0;
}

/* Returns where it stopped. The whole mapping has then been given to the pipeline. */
static size_t pump_records(capture *self, span file, const layout *form, int link_type)
{
    size_t at = form->first_record, fetched = 0, given = 0;
    pager pages;
    pager_start(&pages, file, self->has_workers);
    pager_advance(&pages, 0);
    for (frame next = {.link_type = link_type}; !self->is_refused && !has_lost_pages;) {
        /* Only a record tells where the next one is, so each would otherwise wait for memory. */
        for (; fetched < MIN(at + FETCHED_AHEAD, file.size); fetched += CACHE_LINE)
            __builtin_prefetch(file.bytes + fetched, 0, 2);
        const span rest = span_after(file, at);
        const size_t size = form->is_pcapng ? read_pcapng_block(form, rest, &next)
                                            : read_pcap_record(form, rest, &next);
        if (size == 0)
            break;
        self->is_refused |= !pipeline_add_in_place(self->destination, &next);
        at += size;
        for (; given + PAGER_STEP <= at; given += PAGER_STEP) {
            pipeline_unmap_later(self->destination, (span){file.bytes + given, PAGER_STEP});
            pager_advance(&pages, at);
            progress_update(&self->meter, self->counts->of[COUNT_BYTES]);
        }
    }
    pager_stop(&pages);
    pipeline_unmap_later(self->destination, span_after(file, given));
    return at;
}

bool pump_mapped_frames(capture *self, pcap_t *source, input *in)
{
    const size_t size = (size_t)in->info.st_size;
    if (self->filter || !input_is_random_access(in) || in->start || size < SMALLEST_MAPPED_FILE)
        return false;
    const layout form = layout_of((span){in->head, in->head_size}, source);
    const uint8_t *bytes =
        form.first_record ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, in->fd, 0) : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return false;
    if (page_size == 0) {
        page_size = (size_t)sysconf(_SC_PAGESIZE);
        sigaction(SIGBUS,
                  &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO},
                  NULL);
    }
    in->position = pump_records(self, (span){bytes, size}, &form, pcap_datalink(source));
    in->bytes_read = MAX(in->position, in->head_size);
    lseek(in->fd, (off_t)in->bytes_read, SEEK_SET);
    input_has_shrunk(in);
    return true;
}
