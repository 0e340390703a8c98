/* LU through LAPACKE. It is opened at run time because OpenBLAS, which is behind it, takes its
 * settings from the environment and starts its threads as it loads. */
#include "lu.h"
#include "shared_library.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { LAPACK_COLUMN_MAJOR = 102, ORDER_FOR_EACH_THREAD = 128 };

/* The address space that OpenBLAS takes: its code, then a buffer, stack and heap for a thread. */
#define OPENBLAS_CODE ((size_t)64 << 20)
#define OPENBLAS_THREAD ((size_t)208 << 20)

typedef struct cpu_engine {
    lu_engine base;
    size_t threads;
    int (*getrf)(int layout, int rows, int columns, double *matrix, int stride, int *pivots);
    int (*getrs)(int layout, char operation, int order, int vectors, const double *factors,
                 int stride, const int *pivots, double *vector, int vector_stride);
    const double *factors;
    int *pivots;
    int order;
} cpu_engine;

static bool has_address_space(size_t size)
{
    void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, size) == 0;
}

/* OpenBLAS goes by the CPU's model, and gives one newer than itself its slowest kernels. */
static void choose_openblas_kernels(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))
        setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        setenv("OPENBLAS_CORETYPE", "Haswell", 0);
#endif
}

static bool load_lapacke(cpu_engine *cpu, gillnet_error *error)
{
    size_t threads = 1 + (size_t)cpu->order / ORDER_FOR_EACH_THREAD;
    threads = threads < cpu->threads ? threads : cpu->threads;
    /* Refused a buffer, as under ulimit -v, OpenBLAS asks again for ever. */
    while (threads && !has_address_space(OPENBLAS_CODE + threads * OPENBLAS_THREAD))
        threads--;
    if (!threads)
        return fail_with(error, "out of memory: OpenBLAS needs %zu MiB more of address space",
                         (OPENBLAS_CODE + OPENBLAS_THREAD) >> 20);
    char count[24];
    snprintf(count, sizeof count, "%zu", threads);
    setenv("OPENBLAS_NUM_THREADS", count, 1);
    /* Idle threads sleep after 2^20 cycles. The default spin takes cores from our own. */
    setenv("OPENBLAS_THREAD_TIMEOUT", "20", 0);
    choose_openblas_kernels();

    /* Outside Debian, OpenBLAS has LAPACKE inside it. */
    static const char *const files[] = {"liblapacke.so.3", "libopenblas.so.0", NULL};
    const wanted_symbol symbols[] = {
        {"LAPACKE_dgetrf_work", &cpu->getrf}, {"LAPACKE_dgetrs_work", &cpu->getrs}, {0}};
    return open_shared_library(
        files, symbols, "install LAPACKE and OpenBLAS (Debian: liblapacke libopenblas0)", error);
}

static bool factor(lu_engine *engine, double *values, int order, bool *singular,
                   gillnet_error *error)
{
    cpu_engine *cpu = (cpu_engine *)engine;
    cpu->factors = values;
    cpu->order = order;
    cpu->pivots = malloc((size_t)order * sizeof *cpu->pivots);
    if (!cpu->pivots)
        return fail_with(error, "out of memory");
    if (!load_lapacke(cpu, error))
        return false;
    const int info = cpu->getrf(LAPACK_COLUMN_MAJOR, order, order, values, order, cpu->pivots);
    *singular = info > 0;
    return info >= 0 || fail_with(error, "LAPACKE_dgetrf failed with code %d", info);
}

static bool solve(lu_engine *engine, bool transposed, double *vector, gillnet_error *error)
{
    const cpu_engine *cpu = (cpu_engine *)engine;
    const int info = cpu->getrs(LAPACK_COLUMN_MAJOR, transposed ? 'T' : 'N', cpu->order, 1,
                                cpu->factors, cpu->order, cpu->pivots, vector, cpu->order);
    return info == 0 || fail_with(error, "LAPACKE_dgetrs failed with code %d", info);
}

static void free_engine(lu_engine *engine)
{
    free(((cpu_engine *)engine)->pivots);
    free(engine);
}

lu_engine *open_cpu_engine(size_t threads, gillnet_error *error)
{
    cpu_engine *cpu = malloc(sizeof *cpu);
    if (!cpu) {
        *error = (gillnet_error){"out of memory"};
        return NULL;
    }
    *cpu = (cpu_engine){.base = {factor, solve, free_engine}, .threads = threads};
    return &cpu->base;
}
