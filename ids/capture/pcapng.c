#include "ids/capture/pcapng.h"

#include "ids/capture/capture.h"

enum {
    SECTION_BLOCK = 0x0a0d0d0a,
    INTERFACE_BLOCK = 1,
    OBSOLETE_PACKET_BLOCK = 2,
    SIMPLE_PACKET_BLOCK = 3,
    PACKET_BLOCK = 6
};
enum { BYTE_ORDER_MAGIC = 0x1a2b3c4d, OPTION_RESOLUTION = 9, OPTION_TIME_OFFSET = 14 };
enum { LINKTYPE_RAW = 101 }; /* the only one of ours that has another number in libpcap */

/* The first two are libpcap's. The third is as many as the obsolete block can name. */
enum { LARGEST_BLOCK = 16 * 1024 * 1024, LARGEST_FRAME = 256 * 1024, MOST_INTERFACES = 65536 };

/* A number of 2, 4 or 8 bytes, in the section's order. All of our machines are little-endian. */
static inline uint64_t take_field(const pcapng_section *self, cursor *in, size_t size)
{
    const span taken = take_bytes(in, size);
    uint64_t number = 0;
    if (!in->failed)
        memcpy(&number, taken.bytes, size);
    return self->is_swapped ? __builtin_bswap64(number) >> (64 - 8 * size) : number;
}

size_t pcapng_block_size(const pcapng_section *self, span start)
{
    static const pcapng_section unswapped;
    cursor in = {.rest = start};
    const uint64_t type = take_field(&unswapped, &in, 4);
    const uint32_t size = (uint32_t)take_field(&unswapped, &in, 4);
    const uint32_t magic = (uint32_t)take_field(&unswapped, &in, 4);
    const bool is_swapped = type == SECTION_BLOCK ? magic != BYTE_ORDER_MAGIC : self->is_swapped;
    if (type == SECTION_BLOCK ? is_swapped && __builtin_bswap32(magic) != BYTE_ORDER_MAGIC
                              : !self->is_open)
        return 0;
    const uint32_t total = is_swapped ? __builtin_bswap32(size) : size;
    return in.failed || total < SMALLEST_BLOCK || total > LARGEST_BLOCK || total % 4 ? 0 : total;
}

bool pcapng_is_declaration(const pcapng_section *self, span start)
{
    const uint64_t type = take_field(self, &(cursor){.rest = start}, 4);
    return type == SECTION_BLOCK || type == INTERFACE_BLOCK;
}

/* 0 if there are too many to count. */
static uint64_t ticks_of_resolution(uint8_t code)
{
    uint64_t ticks = 1;
    for (int i = 0; i < (code & 0x7f); i++) {
        if (__builtin_mul_overflow(ticks, code & 0x80 ? 2 : 10, &ticks))
            return 0;
    }
    return ticks;
}

static const char *read_interface(pcapng_section *self, cursor *in)
{
    pcapng_interface added = {(int)take_field(self, in, 2), .ticks_per_second = SECONDS(1)};
    if (added.link_type == LINKTYPE_RAW)
        added.link_type = DLT_RAW;
    take_bytes(in, 2);
    added.snapshot_length = (uint32_t)take_field(self, in, 4);
    for (uint64_t code; in->rest.size && (code = take_field(self, in, 2));) {
        const size_t size = take_field(self, in, 2);
        cursor value = {.rest = span_first(take_bytes(in, roundup(size, 4)), size)};
        if (code == OPTION_RESOLUTION)
            added.ticks_per_second = ticks_of_resolution((uint8_t)take_number(&value, 1));
        if (code == OPTION_TIME_OFFSET)
            added.first_second = take_field(self, &value, 8);
    }
    if (in->failed || added.ticks_per_second == 0)
        return "an interface's description is damaged";
    if (self->interfaces.count == MOST_INTERFACES)
        return "a section has more than 65,536 interfaces";
    PUSH(self->interfaces, added);
    return NULL;
}

static microseconds time_of(const pcapng_interface *source, uint64_t ticks)
{
    const uint64_t per_second = source->ticks_per_second, fraction = ticks % per_second;
    const uint64_t millionths =
        per_second == SECONDS(1)
            ? fraction
            : (uint64_t)((unsigned __int128)fraction * SECONDS(1) / per_second);
    return frame_time(ticks / per_second + source->first_second, (uint32_t)millionths);
}

static const char *read_packet(const pcapng_section *self, uint64_t type, cursor *in, frame *out)
{
    uint64_t number = 0, ticks = 0, size = 0;
    if (type != SIMPLE_PACKET_BLOCK) {
        number = type == PACKET_BLOCK ? take_field(self, in, 4) : take_field(self, in, 2);
        take_bytes(in, type == PACKET_BLOCK ? 0 : 2);
        ticks = take_field(self, in, 4) << 32;
        ticks |= take_field(self, in, 4);
        size = take_field(self, in, 4);
    }
    if (number >= self->interfaces.count)
        return "a packet names an interface that is not described";
    const pcapng_interface *source = &self->interfaces.items[number];
    const uint32_t original_size = (uint32_t)take_field(self, in, 4);
    if (type == SIMPLE_PACKET_BLOCK)
        size = MIN(original_size, source->snapshot_length ? source->snapshot_length : UINT32_MAX);
    const span bytes = take_bytes(in, size);
    if (in->failed || size > LARGEST_FRAME)
        return "a packet's length is impossible";
    *out = (frame){source->link_type, time_of(source, ticks), bytes, original_size};
    return NULL;
}

const char *pcapng_read_block(pcapng_section *self, span block, frame *out)
{
    out->bytes = (span){0};
    if (memcmp(block.bytes + 4, block.bytes + block.size - 4, 4) != 0)
        return "a block's two lengths differ";
    cursor in = {.rest = span_first(block, block.size - 4)};
    const uint64_t type = take_field(self, &in, 4);
    take_bytes(&in, 4);
    switch (type) {
    case SECTION_BLOCK:
        self->is_swapped ^= take_field(self, &in, 4) != BYTE_ORDER_MAGIC;
        self->is_open = true;
        self->interfaces.count = 0;
        return take_field(self, &in, 2) == 1 ? NULL : "a section is of an unknown version";
    case INTERFACE_BLOCK:
        return read_interface(self, &in);
    case OBSOLETE_PACKET_BLOCK:
    case SIMPLE_PACKET_BLOCK:
    case PACKET_BLOCK:
        return read_packet(self, type, &in, out);
    default:
        return NULL;
    }
}
