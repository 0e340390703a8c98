/* Adds two vectors with a kernel from a PTX file, which may lie beside the program.
 *
 *     nvcc -ptx vector_add_kernel.cu && cc vector_add.c -lgillnet -o vector_add && ./vector_add */
#include <gillnet/gpu.h>

#include <stdio.h>

enum { COUNT = 50000, THREADS = 256 };

static gillnet_status launch(const gillnet_gpu_kernel *kernel, gillnet_gpu_buffer *a,
                             gillnet_gpu_buffer *b, gillnet_gpu_buffer *sum, gillnet_error *error)
{
    const float *a_address = gillnet_gpu_buffer_address(a);
    const float *b_address = gillnet_gpu_buffer_address(b);
    float *sum_address = gillnet_gpu_buffer_address(sum);
    const unsigned count = COUNT; /* a size_t here would be refused: the kernel takes 4 bytes */
    const gillnet_bytes arguments[] = {
        GILLNET_GPU_ARGUMENT(a_address), GILLNET_GPU_ARGUMENT(b_address),
        GILLNET_GPU_ARGUMENT(sum_address), GILLNET_GPU_ARGUMENT(count)};
    const gillnet_gpu_grid grid = {.struct_size = sizeof grid,
                                   .blocks = {(COUNT + THREADS - 1) / THREADS},
                                   .threads = {THREADS}};
    return gillnet_gpu_launch(kernel, &grid, arguments, 4, error);
}

int main(int argc, char **argv)
{
    static float a[COUNT], b[COUNT], sum[COUNT];
    for (int i = 0; i < COUNT; i++) {
        a[i] = (float)i;
        b[i] = (float)(2 * i);
    }
    const char *path = argc > 1 ? argv[1] : "vector_add_kernel.ptx";
    gillnet_error error;
    gillnet_gpu *gpu;
    gillnet_gpu_module *module = NULL;
    const gillnet_gpu_kernel *kernel;
    gillnet_gpu_buffer *gpu_a = NULL, *gpu_b = NULL, *gpu_sum = NULL;

    /* GILLNET_OK is 0, so the chain stops at the first failure. */
    const bool failed = gillnet_gpu_open(0, &gpu, &error) ||
                        gillnet_gpu_module_load_file(gpu, path, NULL, &module, &error) ||
                        gillnet_gpu_module_kernel(module, "vector_add", &kernel, &error) ||
                        gillnet_gpu_buffer_create(gpu, COUNT, sizeof *a, &gpu_a, &error) ||
                        gillnet_gpu_buffer_create(gpu, COUNT, sizeof *b, &gpu_b, &error) ||
                        gillnet_gpu_buffer_create(gpu, COUNT, sizeof *sum, &gpu_sum, &error) ||
                        gillnet_gpu_buffer_upload(gpu_a, a, sizeof a, &error) ||
                        gillnet_gpu_buffer_upload(gpu_b, b, sizeof b, &error) ||
                        launch(kernel, gpu_a, gpu_b, gpu_sum, &error) ||
                        gillnet_gpu_buffer_download(gpu_sum, sum, sizeof sum, &error);
    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += sum[i] == a[i] + b[i];
    if (failed)
        fprintf(stderr, "vector_add: %s\n", error.message);
    else
        printf("%d of %d sums are right\n", right, COUNT);

    gillnet_gpu_buffer_free(gpu_sum);
    gillnet_gpu_buffer_free(gpu_b);
    gillnet_gpu_buffer_free(gpu_a);
    gillnet_gpu_module_free(module);
    return right == COUNT ? 0 : 2;
}
