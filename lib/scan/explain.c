/* Says how a dictionary would be searched. */
#include "lib/base/status.h"
#include "lib/dictionary/expressions.h"
#include "lib/engine/engine.h"

gillnet_status gillnet_dict_explain(const gillnet_dict *dict, char *text, size_t capacity,
                                    gillnet_error *error)
{
    struct gn_cpu_engine cpu;
    const gillnet_status status =
        capacity ? gn_cpu_open(dict, NULL, &cpu, error)
                 : gn_fail(error, GILLNET_INVALID_ARGUMENT, "there is no room for the text");
    if (status != GILLNET_OK)
        return status;
    struct gn_writer out = {text, capacity};
    GN_WRITE(&out, "Classes\n");
    for (uint32_t i = 0; i < dict->view.traits.class_count; i++) {
        const struct gn_class *c = &dict->view.classes[i];
        GN_WRITE(&out, "  class %u: %u literals of %u bytes or more; key %u%s\n", i, c->count,
                 GN_MAX(c->shortest, 1u), c->key_length,
                 c->is_direct ? ", direct"
                 : c->is_raw  ? ", raw"
                              : "");
    }
    if (dict->view.traits.network_count)
        GN_WRITE(&out, "  by value: %u networks and addresses\n", dict->view.traits.network_count);
    if (dict->expressions) {
        const struct gn_regexes *regexes = &dict->expressions->regexes;
        GN_WRITE(&out, "Expressions\n  %zu with %zu branches, in %zu instructions\n",
                 regexes->expressions.count, regexes->branches.count, regexes->program.count);
        GN_WRITE(&out, "  found by %zu literals and %zu class sequences; %zu tried on each unit\n",
                 regexes->literals.ends.count, regexes->sequences.ends.count,
                 regexes->starters.count);
    }
    gn_cpu_write_plan(&cpu, &out);
    gillnet_gpu_info gpu = {.struct_size = sizeof gpu};
    if (gillnet_gpu_describe(0, &gpu, NULL) != GILLNET_OK)
        gpu = (gillnet_gpu_info){.name = "none here; as for an H100",
                                 .l2_bytes = 50 << 20,
                                 .shared_bytes_per_block = 227 << 10};
    gn_cuda_write_plan(dict, &gpu, &out);
    return GILLNET_OK;
}
