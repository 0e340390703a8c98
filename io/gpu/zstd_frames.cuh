/* Carries out a frame's sequences with one block of threads, a chunk of its text at a time.
 *
 * Each byte of a chunk is a literal, a copy of earlier text, or a copy of another byte of the
 * chunk. The last kind is resolved by pointer jumping, which halves every chain in each round. */
#ifndef GILLNET_IO_GPU_ZSTD_FRAMES_CUH
#define GILLNET_IO_GPU_ZSTD_FRAMES_CUH

#include "io/gpu/zstd_blocks.cuh"

constexpr uint32_t BYTES_FOR_THREAD = 8, CHUNK = BYTES_FOR_THREAD * FRAME_THREADS;

/* An entry below this is that byte. Any other points to an earlier entry of the chunk. */
constexpr uint32_t FIRST_POINTER = 256;

struct frame_writer {
    uint8_t *text;
    int done;      /* before the block at hand */
    int recent[3]; /* the offsets that it inherits */
    bool is_bad;
};

GN_INLINE int actual_offset(const frame_writer &self, uint32_t offset)
{
    if (offset < INHERITED)
        return int(offset);
    const uint32_t index = offset / INHERITED - 1;
    const int inherited = index == 0   ? self.recent[0]
                          : index == 1 ? self.recent[1]
                                       : self.recent[2];
    return max(inherited - int(inherited_offset(index) - offset), 0);
}

/* The entries for the block's bytes from `first` on, in the chunk that starts at `chunk`. */
GN_INLINE void find_entries(const zstd_arguments &a, const zstd_block &block, frame_writer &self,
                            uint32_t chunk, uint32_t first, uint32_t entries[BYTES_FOR_THREAD])
{
    const uint64_t *sequence = a.words + block.first_word; /* the one before that of `first` */
    for (uint32_t count = block.sequence_count + 1; count > 1; count -= count / 2)
        sequence += (sequence[count / 2] & END_MASK) <= first ? count / 2 : 0;
    const uint8_t *literals =
        block.literal_kind == CODED ? decoded_literals(a, block) : a.packed + block.literals_at;
    const uint8_t *sources[BYTES_FOR_THREAD] = {};
#pragma unroll
    for (uint32_t i = 0; i < BYTES_FOR_THREAD; i++) {
        const uint32_t at = first + i;
        entries[i] = 0;
        if (at >= block.size)
            continue;
        sequence += (sequence[1] & END_MASK) <= at;
        const uint32_t literal =
            (sequence[0] >> END_BITS & END_MASK) + at - (sequence[0] & END_MASK);
        const int offset = actual_offset(self, uint32_t(sequence[1] >> 2 * END_BITS));
        const int from = int(at) - offset;
        if (literal < (sequence[1] >> END_BITS & END_MASK))
            sources[i] = literals + (block.literal_kind == ONE_VALUE ? 0 : literal);
        else if (!offset || self.done + from < 0)
            self.is_bad = true;
        else if (from < int(chunk))
            sources[i] = self.text + self.done + from;
        else
            entries[i] = FIRST_POINTER + from - chunk;
    }
#pragma unroll
    for (uint32_t i = 0; i < BYTES_FOR_THREAD; i++)
        entries[i] = sources[i] ? *sources[i] : entries[i];
}

GN_INLINE void write_chunk(const zstd_arguments &a, const zstd_block &block, frame_writer &self,
                           uint32_t chunk)
{
    __shared__ uint16_t shared[CHUNK];
    const uint32_t own = BYTES_FOR_THREAD * threadIdx.x;
    uint32_t entries[BYTES_FOR_THREAD];
    find_entries(a, block, self, chunk, chunk + own, entries);
    for (;;) {
        bool has_pointer = false;
#pragma unroll
        for (uint32_t i = 0; i < BYTES_FOR_THREAD; i++) {
            shared[own + i] = uint16_t(entries[i]);
            has_pointer |= entries[i] >= FIRST_POINTER;
        }
        if (!__syncthreads_or(has_pointer))
            break;
#pragma unroll
        for (uint32_t i = 0; i < BYTES_FOR_THREAD; i++)
            entries[i] =
                entries[i] < FIRST_POINTER ? entries[i] : shared[entries[i] - FIRST_POINTER];
        __syncthreads();
    }
    for (uint32_t i = threadIdx.x; i < min(CHUNK, block.size - chunk); i += FRAME_THREADS)
        self.text[self.done + chunk + i] = uint8_t(shared[i]);
    __syncthreads();
}

GN_INLINE void write_frame(const zstd_arguments &a, zstd_frame &frame)
{
    frame_writer self = {a.text + frame.offset, 0, {1, 4, 8}};
    for (uint32_t i = 0; i < frame.block_count; i++) {
        const zstd_block block = a.blocks[frame.first_block + i];
        for (uint32_t chunk = 0; chunk < block.size; chunk += CHUNK)
            write_chunk(a, block, self, chunk);
        self = {self.text,
                self.done + int(block.size),
                {actual_offset(self, block.recent[0]), actual_offset(self, block.recent[1]),
                 actual_offset(self, block.recent[2])},
                self.is_bad};
    }
    if (self.is_bad)
        frame.is_bad = true;
}

#endif
