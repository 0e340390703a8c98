/* What a scan needs of an engine. lib/scan knows the CPU and the GPU only through this header. */
#ifndef GILLNET_ENGINE_ENGINE_H
#define GILLNET_ENGINE_ENGINE_H

#include "lib/dictionary/dict.h"
#include "lib/match/findings.h"

#include <gillnet/gpu.h>

#include <stdio.h>

enum gn_text_memory { GN_IN_HOST_MEMORY, GN_IN_PINNED_MEMORY, GN_ON_DEVICE };

/* An engine that is ready for one dictionary. Threads share it. */
struct gn_engine {
    const struct gn_engine_ops *ops;
    const gillnet_dict *dict;
};

/* A `context` is one thread's working memory. It holds one text at a time. */
struct gn_engine_ops {
    bool is_gpu;
    gillnet_status (*create_context)(const struct gn_engine *engine, void **out,
                                     gillnet_error *error);
    void (*free_context)(void *context);

    /* Takes the text for the calls below. It need not wait for a copy; `find` does. */
    gillnet_status (*load)(void *context, const struct gn_text *text, enum gn_text_memory memory,
                           void *cuda_stream, gillnet_error *error);
    /* Adds the matches that start in `starts`, in any order, but for those with a variable fold. At
     * found->limit it sets found->room, and found->count may say how many there would have been. */
    gillnet_status (*find)(void *context, struct gn_span starts, struct gn_findings *found,
                           gillnet_error *error);
    /* After `find`: the first run of `starts` from which a match could reach a variable fold. It is
     * empty if there is none. gn_cpu_find_variable_folds() searches those. */
    struct gn_span (*next_fold_run)(void *context, struct gn_span starts);

    /* Only an engine with memory of its own has the rest. */

    /* Starts what the next call, `find` with the same starts, will wait for. */
    gillnet_status (*begin)(void *context, struct gn_span starts, enum gn_detail detail,
                            gillnet_error *error);
    /* Copies part of a text on the device to memory that lasts until the next call. */
    gillnet_status (*fetch)(void *context, struct gn_span part, const uint8_t **bytes,
                            gillnet_error *error);
    /* As gn_cpu_number_lines(), for a text on the device. */
    gillnet_status (*number_lines)(void *context, struct gn_findings *found, gillnet_error *error);
    /* Host memory that the engine can copy from at its full rate. NULL if there is none. */
    void *(*alloc_pinned)(const struct gn_engine *engine, size_t size);
    void (*free_pinned)(const struct gn_engine *engine, void *memory);
    /* Fails unless the engine can read all of these bytes on its device. */
    gillnet_status (*check_input)(const struct gn_engine *engine, const void *bytes, size_t size,
                                  gillnet_error *error);
    /* Copies such bytes to the host, after the work that is queued on `cuda_stream`. */
    gillnet_status (*copy_to_host)(const struct gn_engine *engine, void *to, const void *from,
                                   size_t size, void *cuda_stream, gillnet_error *error);
};

/* Text that is cut short where it does not fit. */
struct gn_writer {
    char *at;
    size_t room;
};

#define GN_WRITE(out, ...) gn_advance((out), snprintf((out)->at, (out)->room, __VA_ARGS__))

static inline void gn_advance(struct gn_writer *out, int length)
{
    const size_t step = GN_MIN((size_t)length, out->room - 1);
    out->at += step;
    out->room -= step;
}

/* ---- The CPU, which also does on the host what the GPU leaves ---- */

struct gn_cpu_engine {
    struct gn_engine engine;
    const struct gn_isa *isa;
    const char *name; /* of that instruction set */
};

/* `instruction_set` is as in gillnet_scanner_options. There is nothing to free. */
gillnet_status gn_cpu_open(const gillnet_dict *dict, const char *instruction_set,
                           struct gn_cpu_engine *out, gillnet_error *error);
void gn_cpu_write_plan(const struct gn_cpu_engine *engine, struct gn_writer *out);

/* These two take a CPU context, and any text in host memory. The second sets found->terminators,
 * and the line of each of the ordered hits. */
void gn_cpu_find_variable_folds(void *context, const struct gn_text *text, struct gn_span owned,
                                struct gn_findings *found);
void gn_cpu_number_lines(void *context, const struct gn_text *text, struct gn_findings *found);

/* ---- The GPU ---- */

/* Copies the dictionary to the GPU, once. The engine lasts as long as the dictionary. */
gillnet_status gn_cuda_open(const gillnet_dict *dict, int ordinal, const struct gn_engine **out,
                            gillnet_error *error);
void gn_cuda_write_plan(const gillnet_dict *dict, const gillnet_gpu_info *gpu,
                        struct gn_writer *out);

bool gn_cuda_is_installed(void);
/* Whether the process has paid for starting this GPU already. */
bool gn_cuda_is_started(int ordinal);

#endif
