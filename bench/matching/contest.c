#include "contest.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static double seconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double wall_seconds(void)
{
    return seconds_of(CLOCK_MONOTONIC);
}

contender *enter(contest *c, const char *name, contender entry)
{
    if (c->count == MAX_CONTENDERS)
        errx(2, "too many contenders");
    snprintf(entry.name, sizeof entry.name, "%s", name);
    entry.best_cpu_seconds = INFINITY;
    entry.answer = entry.expected;
    c->contenders[c->count] = entry;
    return &c->contenders[c->count++];
}

static void take_turn(contender *one)
{
    const double cpu_start = seconds_of(CLOCK_PROCESS_CPUTIME_ID), start = wall_seconds();
    one->answer = one->run(one);
    const double seconds = wall_seconds() - start;
    const double cpu_seconds = seconds_of(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;
    one->seconds[one->runs++] = one->own_seconds > 0 ? one->own_seconds : seconds;
    one->best_cpu_seconds = fmin(one->best_cpu_seconds, cpu_seconds);
    one->spent += seconds;
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

void print_heading(void)
{
    printf("%-14s\t%-16s\t%10s\t%10s\t%10s\t%10s\t%11s\t%s\n", "workload", "measure", "seconds",
           "GB/s", "best GB/s", "GB/CPU-s", "bytes", "matches");
}

static void print_row(contender *one)
{
    printf("%-14s\t%-16s\t", one->workload->name, one->name);
    if (one->answer != one->expected) {
        printf("REFUSED: %" PRIu64 " matches, not %" PRIu64 "\n", one->answer, one->expected);
        return;
    }
    /* The first run warms caches and starts threads. */
    const size_t skipped = one->runs > 1, runs = one->runs - skipped;
    double *seconds = one->seconds + skipped;
    qsort(seconds, runs, sizeof *seconds, ascending);
    const double median = (seconds[runs / 2] + seconds[(runs - 1) / 2]) / 2;
    const double gigabytes = (double)one->bytes * 1e-9;
    printf("%10.4g\t%10.4g\t%10.4g\t%10.4g\t%11zu\t%" PRIu64 "\n", median, gigabytes / median,
           gigabytes / seconds[0], one->own_seconds > 0 ? NAN : gigabytes / one->best_cpu_seconds,
           one->bytes, one->answer);
}

void hold_contest(contest *c)
{
    contender *end = c->contenders + c->count;
    for (size_t run = 0; run <= c->runs; run++)
        for (contender *one = c->contenders; one < end; one++)
            if (!one->gave_up && one->answer == one->expected &&
                (run == 0 || one->spent < c->budget))
                take_turn(one);
    for (contender *one = c->contenders; one < end; one++) {
        if (!one->gave_up) {
            print_row(one);
            c->refused |= one->answer != one->expected;
        }
        gillnet_scanner_free(one->scanner);
    }
    fflush(stdout);
    c->count = 0;
}

void *allocate(size_t size)
{
    void *memory = malloc(size ? size : 1);
    if (!memory)
        err(2, "allocating %zu bytes", size);
    return memory;
}

unsigned char *repeat_haystack(const workload *w, size_t copies)
{
    unsigned char *bytes = allocate(copies * w->size);
    for (size_t i = 0; i < copies; i++)
        memcpy(bytes + i * w->size, w->haystack, w->size);
    return bytes;
}

gillnet_scanner *open_scanner(const workload *w, gillnet_engine engine, size_t threads,
                              const char *instruction_set)
{
    const gillnet_scanner_options options = {.struct_size = sizeof options,
                                             .engine = engine,
                                             .threads = threads,
                                             .instruction_set = instruction_set};
    gillnet_scanner *scanner;
    MUST(gillnet_scanner_create(w->dict, &options, &scanner, &error));
    return scanner;
}

uint64_t count_buffer(contender *self)
{
    uint64_t total;
    MUST(gillnet_scan_buffer(self->scanner, self->input, self->bytes, &self->workload->query,
                             &total, &error));
    return total;
}
