/* What each instruction set provides. */
#ifndef GILLNET_ENGINE_CPU_ISA_H
#define GILLNET_ENGINE_CPU_ISA_H

#include "lib/engine/cpu/state.h"

/* Rough cycles, by which a scan weighs the shift-or filter against the passes that it replaces.
 * They are estimates, adjusted by hand on the lists of `make bench`. */
struct gn_costs {
    double probe;                               /* of a Bloom filter */
    double teddy_position, shift_or, pair_test; /* for each byte */
};

struct gn_isa {
    const char *name;
    struct gn_costs costs;
    uint32_t pair_bits; /* of the hashes for Teddy on pairs */
    /* How many bytes of a key Teddy should test; 0 if the Bloom filter is faster. */
    uint32_t (*teddy_positions)(const struct gn_teddy *teddy);
    /* Fills cpu->passed. */
    void (*shift_or_tile)(struct gn_cpu *cpu, const struct gn_tile *tile);
    /* Reports to cpu->sink the literals of one class whose keys begin in the tile. */
    void (*search_class)(struct gn_cpu *cpu, uint32_t class_number, const struct gn_tile *tile);
    /* The same for all literals, by their tokens. False if it ran out of sink.token_budget. */
    bool (*search_tokens)(struct gn_cpu *cpu, const struct gn_tokens *tokens,
                          const struct gn_tile *tile);
    /* Reports the networks' matches among cpu->sink's starts. */
    void (*search_addresses)(struct gn_cpu *cpu);
    /* Applies gn_fold_in_place() to every character beyond ASCII, and copies the rest. */
    void (*fold)(const struct gn_unicode *unicode, const uint8_t *bytes, uint32_t size,
                 uint8_t *to);
    /* The first variable fold that begins in `span`, or its end. */
    uint32_t (*next_variable_fold)(const struct gn_unicode *unicode, const struct gn_text *text,
                                   struct gn_span span);
    void (*number_lines)(const struct gn_text *text, struct gn_findings *found);
};

extern const struct gn_isa gn_avx512, gn_avx2, gn_neon, gn_portable;

/* The instruction set with that name, or the best one for NULL. */
gillnet_status gn_isa_choose(const char *name, const struct gn_isa **out, gillnet_error *error);

#endif
