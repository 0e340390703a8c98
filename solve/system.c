/* The engine reads our rows as its columns, so what it factors is M = transpose(R A C), where the
 * diagonal R and C bring the largest number of each row and column near 1. They are powers of
 * two, which round nothing. Without them, equations in very different units would look singular. */
#include "system.h"

#include "parallel.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS_AT_ONCE = 64,
    COLUMNS_AT_ONCE = 256,
    MAX_ESTIMATES = 5,
    MAX_REFINEMENTS = 10,
    VECTORS = 6
};

typedef struct solver {
    const matrix *system;
    size_t order;
    size_t threads;
    lu_engine *engine;
    gillnet_error *error;
    double *scaled; /* N by N */
    double *row_scales;
    double *column_scales;
    double *row_sums;        /* of |R A| */
    double *scaled_row_sums; /* of |R A C| */
    double *trial;           /* the x being refined */
    double *vector;          /* what the engine solves for */
} solver;

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double scale_for(double largest)
{
    const int exponent = largest > 0 ? ilogb(largest) : 0;
    return ldexp(1, exponent < DBL_MIN_EXP ? -DBL_MIN_EXP : -exponent);
}

static void find_row_scales(void *context, size_t first, size_t end)
{
    const solver *work = context;
    for (size_t i = first; i < end; i++) {
        const double *row = matrix_row(work->system, i);
        double largest = 0;
        for (size_t j = 0; j < work->order; j++)
            largest = larger(fabs(row[j]), largest);
        work->row_scales[i] = scale_for(largest);
    }
}

static void find_column_scales(void *context, size_t first, size_t end)
{
    const solver *work = context;
    double largest[COLUMNS_AT_ONCE] = {0};
    for (size_t i = 0; i < work->order; i++) {
        const double *row = matrix_row(work->system, i) + first;
        for (size_t j = 0; j < end - first; j++)
            largest[j] = larger(fabs(row[j]) * work->row_scales[i], largest[j]);
    }
    for (size_t j = first; j < end; j++)
        work->column_scales[j] = scale_for(largest[j - first]);
}

static void copy_scaled_rows(void *context, size_t first, size_t end)
{
    const solver *work = context;
    for (size_t i = first; i < end; i++) {
        const double *row = matrix_row(work->system, i);
        double *copy = work->scaled + i * work->order;
        const double row_scale = work->row_scales[i];
        double sum = 0;
        double scaled_sum = 0;
        for (size_t j = 0; j < work->order; j++) {
            const double value = row[j] * row_scale;
            copy[j] = value * work->column_scales[j];
            sum += fabs(value);
            scaled_sum += fabs(copy[j]);
        }
        work->row_sums[i] = sum;
        work->scaled_row_sums[i] = scaled_sum;
    }
}

/* The first NaN, if there is one. */
static size_t index_of_largest(const double *vector, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count && !isnan(vector[best]); i++)
        if (!(fabs(vector[i]) <= fabs(vector[best])))
            best = i;
    return best;
}

static double norm_of(const double *vector, size_t count)
{
    return fabs(vector[index_of_largest(vector, count)]);
}

/* Applies M's inverse to work->vector, and gives the result's 1-norm. */
static bool apply_inverse(const solver *work, double *norm)
{
    if (!work->engine->solve(work->engine, false, work->vector, work->error))
        return false;
    *norm = 0;
    for (size_t i = 0; i < work->order; i++)
        *norm += isnan(work->vector[i]) ? INFINITY : fabs(work->vector[i]);
    return true;
}

/* Hager's estimate of the 1-norm of M's inverse, with Higham's extra trial: the method of
 * LAPACK's dgecon. It needs only solves, so the factors can stay on the GPU. */
static bool estimate_inverse_norm(const solver *work, double *estimate)
{
    const size_t n = work->order;
    double *vector = work->vector;
    double norm;
    for (size_t i = 0; i < n; i++)
        vector[i] = 1 / (double)n;
    *estimate = 0;
    for (size_t round = 0, column = n; round < MAX_ESTIMATES; round++) {
        if (!apply_inverse(work, &norm))
            return false;
        if (norm <= *estimate)
            break;
        *estimate = norm;
        for (size_t i = 0; i < n; i++)
            vector[i] = copysign(1, vector[i]);
        if (!work->engine->solve(work->engine, true, vector, work->error))
            return false;
        const size_t steepest = index_of_largest(vector, n);
        if (steepest == column)
            break;
        column = steepest;
        memset(vector, 0, n * sizeof *vector);
        vector[column] = 1;
    }
    for (size_t i = 0; i < n; i++)
        vector[i] = (i % 2 ? -1 : 1) * (1 + (double)i / (double)n) / (1.5 * (double)n);
    if (!apply_inverse(work, &norm))
        return false;
    *estimate = larger(norm, *estimate);
    return true;
}

/* vector = R (b - A trial). Summed in long double, so that it is the residual that is measured,
 * not the rounding of the sum. */
static void find_residuals(void *context, size_t first, size_t end)
{
    const solver *work = context;
    const size_t n = work->order;
    const double *x = work->trial;
    for (size_t i = first; i < end; i++) {
        const double *row = matrix_row(work->system, i);
        long double even = n % 2 ? (long double)row[n - 1] * x[n - 1] : 0;
        long double odd = 0;
        for (size_t j = 0; j + 1 < n; j += 2) {
            even += (long double)row[j] * x[j];
            odd += (long double)row[j + 1] * x[j + 1];
        }
        work->vector[i] = (double)((row[n] - (even + odd)) * work->row_scales[i]);
    }
}

/* The largest of the rows' values, without their scales. */
static long double unscaled_norm(const solver *work, const double *values)
{
    long double norm = 0;
    for (size_t i = 0; i < work->order; i++)
        norm = fmaxl(norm, fabsl((long double)values[i] / work->row_scales[i]));
    return norm;
}

/* Solves from x = 0, then for the residual again while that helps: always once, which often makes
 * a small system's answer exact, and more if pivoting let the factors grow. */
static bool refine(const solver *work, solution *out)
{
    const size_t n = work->order;
    const long double matrix_norm = unscaled_norm(work, work->row_sums);
    for (size_t i = 0; i < n; i++) {
        work->trial[i] = 0;
        work->vector[i] = matrix_row(work->system, i)[n] * work->row_scales[i];
    }
    out->residual = out->scaled_residual = INFINITY;
    for (int round = 0; round <= MAX_REFINEMENTS; round++) {
        if (!work->engine->solve(work->engine, true, work->vector, work->error))
            return false;
        for (size_t j = 0; j < n; j++)
            work->trial[j] += work->vector[j] * work->column_scales[j];
        const double x_norm = norm_of(work->trial, n);
        if (!isfinite(x_norm))
            break;
        run_on_ranges(work->threads, n, ROWS_AT_ONCE, find_residuals, (void *)work);
        const long double residual = unscaled_norm(work, work->vector);
        const double roundings =
            residual == 0 ? 0 : (double)(residual / (matrix_norm * x_norm * DBL_EPSILON));
        if (roundings / (double)n > out->scaled_residual)
            break;
        memcpy(out->x, work->trial, n * sizeof *out->x);
        out->residual = (double)residual;
        out->scaled_residual = roundings / (double)n;
        if (residual == 0 || (round > 0 && roundings < 1))
            break;
    }
    return true;
}

static bool factor_and_solve(solver *work, solution *out)
{
    const size_t n = work->order;
    run_on_ranges(work->threads, n, ROWS_AT_ONCE, find_row_scales, work);
    run_on_ranges(work->threads, n, COLUMNS_AT_ONCE, find_column_scales, work);
    run_on_ranges(work->threads, n, ROWS_AT_ONCE, copy_scaled_rows, work);

    bool singular = false;
    double inverse_norm = INFINITY;
    if (!work->engine->factor(work->engine, work->scaled, (int)n, &singular, work->error) ||
        (!singular && !estimate_inverse_norm(work, &inverse_norm)))
        return false;
    out->condition = singular ? INFINITY : inverse_norm * norm_of(work->scaled_row_sums, n);
    if (!(out->condition < 1 / DBL_EPSILON))
        return true;
    out->x = allocate_doubles(n);
    return out->x ? refine(work, out) : fail_with(work->error, "out of memory");
}

bool solve_system(const matrix *system, lu_engine *engine, size_t threads, solution *out,
                  gillnet_error *error)
{
    const size_t n = system->order;
    *out = (solution){0};
    double *memory = allocate_doubles(n * (n + VECTORS));
    if (!memory)
        return fail_with(error, "out of memory for the factors of %zu equations", n);
    double *vectors = memory + n * n;
    solver work = {.system = system,
                   .order = n,
                   .threads = threads,
                   .engine = engine,
                   .error = error,
                   .scaled = memory,
                   .row_scales = vectors,
                   .column_scales = vectors + n,
                   .row_sums = vectors + 2 * n,
                   .scaled_row_sums = vectors + 3 * n,
                   .trial = vectors + 4 * n,
                   .vector = vectors + 5 * n};
    const bool finished = factor_and_solve(&work, out);
    free(memory);
    if (!finished) {
        free(out->x);
        out->x = NULL;
    }
    return finished;
}
