/* Shares out the threads and the scanners. */
#ifndef GILLNET_CLI_SEARCH_SEATS_H
#define GILLNET_CLI_SEARCH_SEATS_H

#include "cli/search/run.h"

/* What a thread that takes inputs needs. There is a fixed number, and each keeps its scanner. */
typedef struct seat {
    bool is_taken;
    gillnet_scanner *scanner; /* for that thread alone, made when first needed */
} seat;

bool make_seats(search_run *run, size_t count);
void free_seats(search_run *run);

/* Keeps its statistics and its warning. */
void free_scanner(search_run *run, gillnet_scanner *scanner);

/* NULL if none is free. Leaving takes NULL. */
seat *take_seat(search_run *run);
void leave_seat(search_run *run, seat *taken);

static inline size_t seat_number(const search_run *run, const seat *taken)
{
    return (size_t)(taken - run->seats);
}

typedef struct thread_share {
    size_t threads;
    bool waits_for_turn; /* and then has the scanner with every core */
    size_t borrowed;     /* from its archive, to which they go back */
} thread_share;

/* For an input that is open, and not yet unpacked. `archive` is NULL, or the job that holds it. */
thread_share share_of_threads(const search_job *job, search_job *archive);
void return_threads(thread_share share, search_job *archive);

/* Sets job->scanner. False if there is none, which was reported, or the output has closed. */
bool lend_scanner(seat *taken, search_job *job, thread_share share);
void return_scanner(const seat *taken, search_job *job);

#endif
