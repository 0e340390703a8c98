/* LU factorization with partial pivoting, on the CPU or a GPU. */
#ifndef GILLNET_SOLVE_LU_H
#define GILLNET_SOLVE_LU_H

#include "fail.h"

typedef struct lu_engine lu_engine;
struct lu_engine {
    /* Factors the column-major matrix M, once. `values` may be overwritten, and must last until
     * the last solve. Sets *singular at a pivot of exactly 0. */
    bool (*factor)(lu_engine *engine, double *values, int order, bool *singular,
                   gillnet_error *error);
    /* Replaces `vector` with the solution of M x = vector, or of the transpose's system. */
    bool (*solve)(lu_engine *engine, bool transposed, double *vector, gillnet_error *error);
    void (*free)(lu_engine *engine);
};

/* Each returns NULL on failure. The CPU's engine loads LAPACKE when it factors, and sets
 * environment variables then, so no other thread may be running. */
lu_engine *open_cpu_engine(size_t threads, gillnet_error *error);
lu_engine *open_gpu_engine(int device, gillnet_error *error);

#endif
