#include "lib/engine/cuda/expression_tables.h"

#include "lib/base/memory.h"
#include "lib/base/status.h"
#include "lib/engine/cuda/resident.h"

enum { ALIGNMENT = 256 };

typedef GN_VECTOR(struct gn_sequence_group) group_vector;

static uint32_t bits_used(uint32_t lasts)
{
    return lasts ? gn_highest_bit(lasts) + 1 : 0;
}

/* Each sequence goes in the first word with room for it, among those of the latest groups. */
static bool add_sequence(group_vector *groups, const struct gn_regexes *regexes, uint32_t number,
                         uint32_t longest)
{
    enum { OPEN_GROUPS = 4 };
    uint32_t length;
    const uint32_t *sets = gn_interned(&regexes->sequences, number, &length);
    length = GN_MIN(length, longest);
    size_t slot = (groups->count - GN_MIN(groups->count, (size_t)OPEN_GROUPS)) * GN_SEQUENCE_WORDS;
    while (slot < groups->count * GN_SEQUENCE_WORDS &&
           bits_used(groups->items[slot / GN_SEQUENCE_WORDS].lasts[slot % GN_SEQUENCE_WORDS]) +
                   length >
               32)
        slot++;
    if (slot == groups->count * GN_SEQUENCE_WORDS &&
        !gn_vector_push(groups, (struct gn_sequence_group){0}))
        return false;
    struct gn_sequence_group *group = &groups->items[slot / GN_SEQUENCE_WORDS];
    const uint32_t word = slot % GN_SEQUENCE_WORDS, first = bits_used(group->lasts[word]);
    for (uint32_t i = 0; i < length; i++)
        for (uint32_t byte = 0; byte < 256; byte++)
            group->places[byte][word] |=
                (uint32_t)gn_has_byte(&gn_byte_sets(&regexes->byte_sets)[sets[i]], byte)
                << (first + i);
    const uint32_t last = (first + length - 1) % 32;
    group->longest = GN_MAX(group->longest, length);
    group->firsts[word] |= 1u << first;
    group->lasts[word] |= 1u << last;
    group->factors[word][last] = (uint32_t)regexes->literals.ends.count + number;
    return true;
}

static bool add_sequences(group_vector *groups, const struct gn_regexes *regexes, uint32_t longest)
{
    groups->count = 0;
    for (uint32_t i = 0; i < regexes->sequences.ends.count; i++)
        if (!add_sequence(groups, regexes, i, longest))
            return false;
    return true;
}

/* Each group is a pass over the text, which costs more than the hits that a shorter sequence adds.
 */
static bool make_groups(group_vector *groups, const struct gn_regexes *regexes)
{
    if (!add_sequences(groups, regexes, GN_LONGEST_SEQUENCE))
        return false;
    const size_t whole = groups->count;
    return add_sequences(groups, regexes, GN_LONGEST_SEQUENCE / 2) &&
           (groups->count < whole || add_sequences(groups, regexes, GN_LONGEST_SEQUENCE));
}

enum part_name { FIRST_TRIGGERS, TRIGGERS, LEAD_SETS, STARTERS, START_TABLE, GROUPS, IDS, PARTS };

static gillnet_status upload(gillnet_gpu *gpu, CUstream stream, const gillnet_bytes *parts,
                             struct gn_cuda_buffer *memory, void **addresses, gillnet_error *error)
{
    size_t size = 0;
    for (int part = 0; part < PARTS; part++)
        size += gn_round_up(parts[part].length, ALIGNMENT);
    const gillnet_status status = gn_cuda_reserve(gpu, memory, size, false, error);
    if (status != GILLNET_OK)
        return status;
    CUresult result = CUDA_SUCCESS;
    CUdeviceptr to = memory->address;
    for (int part = 0; part < PARTS; to += gn_round_up(parts[part++].length, ALIGNMENT)) {
        addresses[part] = gn_device_pointer(to);
        if (result == CUDA_SUCCESS && parts[part].length)
            result =
                gpu->cu->copy_to_device_async(to, parts[part].bytes, parts[part].length, stream);
    }
    const CUresult waited = gpu->cu->stream_synchronize(stream);
    return gn_gpu_check(gpu, result == CUDA_SUCCESS ? waited : result, error,
                        "copying expressions to it");
}

gillnet_status gn_upload_expressions(gillnet_gpu *gpu, CUstream stream,
                                     const struct gn_regexes *regexes,
                                     struct gn_cuda_buffer *memory,
                                     struct gn_expression_tables *out, gillnet_error *error)
{
    group_vector groups = {0};
    uint32_t *ids = malloc((regexes->branches.count + 1) * sizeof *ids);
    bool has_memory = ids != NULL;
    for (uint32_t i = 0; has_memory && i < regexes->branches.count; i++) {
        const struct gn_expression *expression =
            &regexes->expressions.items[regexes->branches.items[i].expression];
        ids[i] = expression->id | (expression->is_nullable ? GN_NOT_SURE : 0);
    }
    has_memory = has_memory && make_groups(&groups, regexes);
    const size_t factors = regexes->literals.ends.count + regexes->sequences.ends.count;
    const gillnet_bytes parts[PARTS] = {
        {regexes->first_triggers, (factors + 1) * sizeof *regexes->first_triggers},
        {regexes->triggers, regexes->trigger_count * sizeof *regexes->triggers},
        {regexes->lead_sets.words.items, regexes->lead_sets.words.count * sizeof(uint32_t)},
        {regexes->starters.items, regexes->starters.count * sizeof *regexes->starters.items},
        {regexes->start_table, sizeof(uint64_t) * GN_START_PLACES * 256 * regexes->starter_words},
        {groups.items, groups.count * sizeof *groups.items},
        {ids, regexes->branches.count * sizeof *ids}};
    void *at[PARTS] = {0};
    const gillnet_status status = has_memory ? upload(gpu, stream, parts, memory, at, error)
                                             : gn_fail_memory(error, "the expressions' copy");
    *out = (struct gn_expression_tables){at[FIRST_TRIGGERS],
                                         at[TRIGGERS],
                                         at[LEAD_SETS],
                                         at[STARTERS],
                                         at[START_TABLE],
                                         at[GROUPS],
                                         at[IDS],
                                         (uint32_t)regexes->starters.count,
                                         (uint32_t)groups.count,
                                         regexes->sets.characters != GILLNET_CHARACTERS_BYTES};
    gn_vector_free(&groups);
    free(ids);
    return status;
}
