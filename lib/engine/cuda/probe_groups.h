/* Chooses how the GPU probes for a dictionary's keys. */
#ifndef GILLNET_ENGINE_CUDA_PROBE_GROUPS_H
#define GILLNET_ENGINE_CUDA_PROBE_GROUPS_H

#include "lib/engine/cuda/arguments.h"
#include "lib/engine/engine.h"

/* A pass that would be of no use has no groups. */
enum gn_pass_kind {
    GN_PLAIN_PASS,    /* over the folded text */
    GN_BLANKING_PASS, /* in its place, for a text without rows, whose edges would be boundaries */
    GN_RAW_PASS,      /* over the text as given, for a raw class */
    GN_PASS_KINDS
};

/* Their filters are yet to be allocated. */
void gn_plan_passes(const gillnet_dict *dict, const gillnet_gpu_info *gpu,
                    struct gn_pass passes[GN_PASS_KINDS]);

/* The shared memory that a block needs for it. */
size_t gn_pass_shared_bytes(const struct gn_pass *pass);

#endif
