#include "app/compute.h"

#include "app/messages.h"

#include <gillnet/gpu.h>

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, LAST_GPU_IN_A_SET = 63 };
#define ALL_GPUS UINT64_MAX

/* `list` is a copy of what follows "gpu:". */
static bool take_devices(const option_use *use, char *list, compute_options *options)
{
    if (strcmp(list, "all") == 0) {
        options->devices = ALL_GPUS;
        return true;
    }
    option_row row = *use->row;
    row.most = strchr(list, ',') ? LAST_GPU_IN_A_SET : INT_MAX;
    for (const char *item; (item = strsep(&list, ","));) {
        uint64_t device = 0;
        if (!option_number(&(option_use){&row, "--engine gpu", item, NULL}, &device))
            return false;
        options->device = options->devices ? options->device : (int)device;
        options->devices |= list || options->devices ? UINT64_C(1) << device : 0;
    }
    return true;
}

static bool take_engine(const option_use *use)
{
    compute_options *options = use->place;
    int engine = GILLNET_ENGINE_GPU;
    options->device = 0;
    options->devices = 0;
    const bool names_gpus = strncmp(use->value, "gpu:", 4) == 0;
    char *list = names_gpus ? strdup(use->value + 4) : NULL;
    const bool is_valid = !names_gpus ? option_choice(use, &engine)
                          : list      ? take_devices(use, list, options)
                                      : out_of_memory();
    free(list);
    options->engine = (gillnet_engine)engine;
    return is_valid;
}

void add_compute_options(option_table *table, compute_options *options)
{
    ADD_OPTIONS(
        table, HEADING("Engine"),
        {"--engine ENGINE", "auto (default), cpu, gpu, gpu:N, gpu:N,M or gpu:all",
         CALLS(take_engine, *options), .choices = {"auto", "cpu", "gpu", "gpu:N"}},
        {"--threads N", "CPU threads (default: one for each core)",
         NUMBER(options->threads, 1, MOST_THREADS)},
        {"--stats", "report the engine, bytes, times and rate on stderr", FLAG(options->stats)});
}

/* Without any GPU this is 0, and making the scanner says why. */
static uint64_t all_gpus(void)
{
    int count = 0;
    gillnet_gpu_count(&count, NULL);
    return count > LAST_GPU_IN_A_SET ? ALL_GPUS : (UINT64_C(1) << count) - 1;
}

gillnet_scanner_options scanner_options_for(const compute_options *options)
{
    const char *block_size = getenv("GILLNET_BLOCK_SIZE");
    return (gillnet_scanner_options){.struct_size = sizeof(gillnet_scanner_options),
                                     .engine = options->engine,
                                     .device = options->device,
                                     .devices = options->devices == ALL_GPUS ? all_gpus()
                                                                             : options->devices,
                                     .threads = options->threads,
                                     .block_size = block_size ? strtoull(block_size, NULL, 10) : 0};
}
