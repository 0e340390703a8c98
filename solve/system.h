/* Solves Ax = b: scales A, factors it, estimates its condition and refines x. */
#ifndef GILLNET_SOLVE_SYSTEM_H
#define GILLNET_SOLVE_SYSTEM_H

#include "lu.h"
#include "matrix.h"

/* All norms are infinity norms. */
typedef struct solution {
    double *x;              /* the caller frees it; NULL if A is singular to working precision */
    double condition;       /* of A once scaled: an estimate from below, or infinity */
    double residual;        /* |Ax - b|; not finite if x overflows */
    double scaled_residual; /* |Ax - b| / (|A| |x| N epsilon) */
} solution;

/* False only if the engine failed or memory ran out. Uses up the engine's one factorization. */
bool solve_system(const matrix *system, lu_engine *engine, size_t threads, solution *out,
                  gillnet_error *error);

#endif
