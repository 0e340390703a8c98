/* Captures in files, pipes and archives. */
#include "app/messages.h"
#include "ids/capture/mapped.h"
#include "io/contents.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio_ext.h>

enum { READ_SIZE = 128 * 1024 };

typedef struct capture_reader {
    capture *owner;
    input *in;
    const char *name;
    uint64_t packets_before; /* of earlier files */
    char buffered[READ_SIZE];
} capture_reader;

static ssize_t read_some(void *context, char *bytes, size_t size)
{
    capture_reader *self = context;
    if (input_would_block(self->in))
        self->owner->is_refused |= !pipeline_flush(self->owner->destination, false);
    const ssize_t count = self->owner->is_refused ? -1 : input_read(self->in, bytes, size);
    self->owner->is_refused |= !self->owner->attend(self->owner->context);
    return count;
}

static void complain_of_format(const capture_reader *self, const char *reason)
{
    if (*self->in->failure)
        complain("%s: %s", self->name, self->in->failure);
    else if (!self->owner->is_refused)
        complain("%s: not a pcap or pcapng capture: %s", self->name,
                 self->in->position ? reason : "it is empty");
}

static void complain_of_damage(const capture_reader *self, const char *reason)
{
    if (!self->owner->is_refused)
        complain("%s: after packet %" PRIu64 ": %s", self->name,
                 pipeline_frame_count(self->owner->destination) - self->packets_before,
                 *self->in->failure ? self->in->failure : reason);
}

/* Takes what it can from a mapping, and leaves `stream` at the rest. */
static void start_reading(capture_reader *self, FILE *stream, const layout *form)
{
    if (pump_mapped_frames(self->owner, form, self->in))
        __fpurge(stream);
    if (self->owner->threads > 1 && !*self->in->failure)
        input_read_ahead(self->in);
}

static bool read_pcap(capture_reader *self, FILE *stream)
{
    char message[PCAP_ERRBUF_SIZE];
    pcap_t *source = pcap_fopen_offline(stream, message);
    if (!source) {
        complain_of_format(self, message);
        fclose(stream);
        return false;
    }
    bool ok = capture_prepare(self->owner, source, self->name);
    if (ok) {
        const layout form = layout_of((span){self->in->head, self->in->head_size}, source);
        start_reading(self, stream, &form);
        ok = capture_pump(self->owner, source, SIZE_MAX) != PCAP_ERROR;
        if (!ok)
            complain_of_damage(self, pcap_geterr(source));
    }
    pcap_close(source);
    return ok;
}

/* How the frames of one link type in a pcapng file are treated. */
typedef struct link_reader {
    int link_type;
    bool is_readable;
    struct bpf_program filter;
} link_reader;

typedef GN_VECTOR(link_reader) link_list;

static const link_reader *find_link(const capture_reader *self, link_list *links, int link_type)
{
    for (size_t i = 0; i < links->count; i++) {
        if (links->items[i].link_type == link_type)
            return &links->items[i];
    }
    link_reader added = {link_type, .is_readable = capture_check_link(link_type, self->name)};
    if (added.is_readable && self->owner->filter) {
        pcap_t *compiler = allocated(pcap_open_dead(link_type, UINT16_MAX));
        added.is_readable =
            capture_compile_filter(self->owner, compiler, self->name, &added.filter);
        pcap_close(compiler);
    }
    PUSH(*links, added);
    return &links->items[links->count - 1];
}

static bool passes(const link_reader *link, const frame *next)
{
    const struct pcap_pkthdr header = {.caplen = (uint32_t)next->bytes.size,
                                       .len = next->original_size};
    return link->is_readable && (!link->filter.bf_insns ||
                                 pcap_offline_filter(&link->filter, &header, next->bytes.bytes));
}

/* Returns NULL, or what is wrong. At the end of the file, the block is left empty. */
static const char *fetch_block(FILE *stream, const pcapng_section *section, buffer *block)
{
    block->size = 0;
    block->size = fread(reserve_bytes(block, SMALLEST_BLOCK), 1, SMALLEST_BLOCK, stream);
    if (block->size == 0 && !ferror(stream))
        return NULL;
    if (block->size < SMALLEST_BLOCK)
        return "truncated within a block";
    const size_t size = pcapng_block_size(section, buffer_span(block));
    if (size == 0)
        return section->is_open ? "a block's length is impossible" : "unknown file format";
    block->size += fread(reserve_bytes(block, size), 1, size - SMALLEST_BLOCK, stream);
    return block->size < size ? "truncated within a block" : NULL;
}

static bool read_pcapng(capture_reader *self, FILE *stream)
{
    capture *owner = self->owner;
    pcapng_section section = {0};
    link_list links = {0};
    buffer block = {0};
    const char *damage = NULL;
    start_reading(self, stream, &(layout){.section = &section});
    for (size_t i = 0; !owner->is_refused; i++) {
        frame next;
        if ((damage = fetch_block(stream, &section, &block)) || block.size == 0 ||
            (damage = pcapng_read_block(&section, buffer_span(&block), &next)))
            break;
        if (next.bytes.bytes && passes(find_link(self, &links, next.link_type), &next))
            owner->is_refused |= !pipeline_add(owner->destination, &next);
        if (i % FRAMES_PER_PROGRESS == 0)
            progress_update(&owner->meter, owner->counts->of[COUNT_BYTES]);
    }
    if (damage)
        (section.is_open ? complain_of_damage : complain_of_format)(self, damage);
    bool ok = !damage;
    for (size_t i = 0; i < links.count; i++) {
        ok &= links.items[i].is_readable;
        pcap_freecode(&links.items[i].filter);
    }
    free(links.items);
    free(section.interfaces.items);
    buffer_free(&block);
    fclose(stream);
    return ok;
}

static bool read_frames(capture_reader *self, const char *name)
{
    self->name = name;
    pipeline_name_capture(self->owner->destination, name);
    self->packets_before = pipeline_frame_count(self->owner->destination);
    FILE *stream = allocated(fopencookie(self, "r", (cookie_io_functions_t){.read = read_some}));
    setvbuf(stream, self->buffered, _IOFBF, sizeof self->buffered);
    __fsetlocking(stream, FSETLOCKING_BYCALLER);
    const bool is_pcapng = ungetc(getc(stream), stream) == PCAPNG_FIRST_BYTE;
    return (is_pcapng ? read_pcapng : read_pcap)(self, stream) && !self->owner->is_refused;
}

bool capture_file(capture *self, const char *path)
{
    file_contents files = {
        .options = {.unpacks = true, .has_no_lines = true, .threads = self->threads}};
    if (!contents_open(&files, path)) {
        complain("%s: %s", files.name, strerror(errno));
        return false;
    }
    capture_reader *reader = allocate_zeroed(sizeof *reader);
    reader->owner = self;
    reader->in = contents_next(&files);
    bool ok = reader->in != NULL;
    if (!ok)
        complain("%s: this archive has no files", files.name);
    for (; reader->in && !self->is_refused; reader->in = contents_next(&files))
        ok &= read_frames(reader, files.name);
    contents_close(&files);
    free(reader);
    return ok;
}
