/* A libcusolver for the stand-in driver, whose device memory is the host's. The call whose number
 * is in GILLNET_CUSOLVER_FAIL fails, and says so on stderr. */
#include <lapacke.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, ALLOC_FAILED = 2, WORKSPACE_FOR_EACH_ROW = 3 };

static int next_status(void)
{
    static long calls;
    const char *failing = getenv("GILLNET_CUSOLVER_FAIL");
    if (!failing || ++calls != strtol(failing, NULL, 10))
        return SUCCESS;
    fputs("injected fault: cuSOLVER\n", stderr);
    return ALLOC_FAILED;
}

int cusolverDnCreate(void **handle)
{
    const int status = next_status();
    *handle = status == SUCCESS ? malloc(1) : NULL;
    return status;
}

int cusolverDnDestroy(void *handle)
{
    free(handle);
    return next_status();
}

int cusolverDnDgetrf_bufferSize(void *handle, int rows, int columns, double *matrix, int stride,
                                int *count)
{
    (void)handle, (void)columns, (void)matrix, (void)stride;
    *count = WORKSPACE_FOR_EACH_ROW * rows;
    return next_status();
}

int cusolverDnDgetrf(void *handle, int rows, int columns, double *matrix, int stride,
                     double *workspace, int *pivots, int *info)
{
    (void)handle;
    memset(workspace, 0xCD, WORKSPACE_FOR_EACH_ROW * (size_t)rows * sizeof *workspace);
    const int status = next_status();
    if (status == SUCCESS)
        *info = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, rows, columns, matrix, stride, pivots);
    return status;
}

int cusolverDnDgetrs(void *handle, int operation, int order, int vectors, const double *factors,
                     int stride, const int *pivots, double *vector, int vector_stride, int *info)
{
    (void)handle;
    const int status = next_status();
    if (status == SUCCESS)
        *info = LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, "NT"[operation], order, vectors, factors,
                                    stride, pivots, vector, vector_stride);
    return status;
}
