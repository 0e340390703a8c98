/* Timing several ways to get one answer, in turns. */
#ifndef GILLNET_BENCH_CONTEST_H
#define GILLNET_BENCH_CONTEST_H

#include <gillnet/gillnet.h>

#include <err.h>
#include <stdlib.h>

enum { MAX_RUNS = 101, MAX_CONTENDERS = 24 };

typedef struct workload {
    const char *name;
    const gillnet_bytes *patterns;
    size_t count;
    gillnet_compile_options options;
    gillnet_query query;
    gillnet_dict *dict;
    unsigned char *haystack;
    size_t size;
    uint64_t matches;     /* in the haystack */
    int64_t seam_matches; /* what joining two copies of it adds */
} workload;

typedef struct contender contender;
struct contender {
    char name[32];
    /* Returns the number of matches. It may replace the measured time through `own_seconds`. */
    uint64_t (*run)(contender *self);
    const workload *workload;
    gillnet_scanner *scanner;
    const void *input;
    int fd;
    size_t bytes;
    uint64_t expected;

    double own_seconds;
    bool gave_up; /* a peer that cannot do the job gets no row */
    double seconds[MAX_RUNS];
    double best_cpu_seconds;
    double spent;
    size_t runs;
    uint64_t answer;
};

typedef struct contest {
    size_t runs;
    double budget; /* seconds after which a contender takes no more turns */
    contender contenders[MAX_CONTENDERS];
    size_t count;
    bool refused;
} contest;

contender *enter(contest *c, const char *name, contender entry);

/* Times the contenders, prints a row for each, frees their scanners and forgets them. A contender
 * whose answer is ever not `expected` gets no figures. */
void hold_contest(contest *c);
void print_heading(void);

double wall_seconds(void);

static inline bool has_expressions(const workload *w)
{
    return w->options.kind >= GILLNET_PATTERN_REGEX;
}

static inline uint64_t matches_in_copies(const workload *w, size_t copies)
{
    return copies * w->matches + (copies - 1) * (uint64_t)w->seam_matches;
}

static inline size_t copies_for(const workload *w, size_t bytes)
{
    return (bytes + w->size - 1) / w->size;
}

void *allocate(size_t size);
unsigned char *repeat_haystack(const workload *w, size_t copies);
gillnet_scanner *open_scanner(const workload *w, gillnet_engine engine, size_t threads,
                              const char *instruction_set);
uint64_t count_buffer(contender *self);

/* Runs a call of the library, which finds `error` in scope, and exits if it fails. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        gillnet_error error;                                                                       \
        if ((call) != GILLNET_OK)                                                                  \
            errx(2, "%s", error.message);                                                          \
    } while (0)

#endif
