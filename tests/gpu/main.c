#include "layer.h"

enum { SKIPPED = 77 };

extern const unsigned char layer_test_kernels[];
extern const size_t layer_test_kernels_size;

gillnet_gpu *gpu;
gillnet_error error;
gillnet_gpu_module *kernels;

const gillnet_gpu_kernel *kernel_named(const char *name)
{
    const gillnet_gpu_kernel *kernel;
    assert_ok(gillnet_gpu_module_kernel(kernels, name, &kernel, &error));
    return kernel;
}

void launch(const char *name, size_t threads, const gillnet_bytes *arguments, size_t count)
{
    const unsigned width = threads == 1 ? 1 : 128;
    const gillnet_gpu_grid grid = {.struct_size = sizeof grid,
                                   .blocks = {threads > 1 ? (unsigned)threads / width + 1 : 1},
                                   .threads = {width}};
    assert_ok(gillnet_gpu_launch(kernel_named(name), &grid, arguments, count, &error));
}

gillnet_strings *random_strings(size_t count)
{
    rng r = {count};
    unsigned char noise[8192];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (unsigned char)next_random(&r);
    gillnet_bytes *array = zeroed(count, sizeof *array);
    for (size_t i = 0; i < count; i++)
        array[i] = (gillnet_bytes){noise + below(&r, 4096), below(&r, one_in(&r, 500) ? 4096 : 24)};
    gillnet_strings *strings;
    assert_ok(gillnet_strings_from_array(array, count, &strings, &error));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(gillnet_strings_get(strings, i).length, array[i].length);
        assert_memory_equal(gillnet_strings_get(strings, i).bytes, array[i].bytes, array[i].length);
    }
    free(array);
    return strings;
}

/* Runs last, since nothing works after it. */
static void a_kernels_fault_is_reported_and_remembered(void **state)
{
    (void)state;
    gillnet_gpu_buffer *word;
    assert_ok(gillnet_gpu_buffer_create(gpu, 1, sizeof(unsigned), &word, &error));
    if (standin())
        standin()->configure("lose_launch=1");
    unsigned *nowhere = NULL;
    unsigned value = 1;
    launch("layer_store", 1,
           (gillnet_bytes[]){GILLNET_GPU_ARGUMENT(nowhere), GILLNET_GPU_ARGUMENT(value)}, 2);
    assert_refused(gillnet_gpu_buffer_download(word, &value, sizeof value, &error),
                   GILLNET_DEVICE_ERROR, "CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_refused(gillnet_gpu_synchronize(gpu, &error), GILLNET_DEVICE_ERROR, "earlier error");
    gillnet_gpu_buffer_free(word);
}

/* --no-fault leaves out the kernel that is meant to fault, for compute-sanitizer. */
int main(int argc, char **argv)
{
    /* The stand-in finds its own build of the kernels in any fat binary. */
    static const char empty_fatbin[16] = "\x50\xED\x55\xBA\x01\x00\x10";
    const bool built = layer_test_kernels_size || !standin();
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    if (gillnet_gpu_open(0, &gpu, &error) != GILLNET_OK ||
        gillnet_gpu_module_load(gpu, built ? (const void *)layer_test_kernels : empty_fatbin,
                                built ? layer_test_kernels_size : sizeof empty_fatbin, NULL,
                                &kernels, &error) != GILLNET_OK) {
        printf("cannot run: %s\n", error.message);
        return getenv("GILLNET_REQUIRE_GPU") || (gpu && layer_test_kernels_size) || standin()
                   ? 1
                   : SKIPPED;
    }
    int failures = test_buffers() + test_strings() + test_appender() + test_modules();
    const struct CMUnitTest last[] = {cmocka_unit_test(a_kernels_fault_is_reported_and_remembered)};
    if (argc < 2 || strcmp(argv[1], "--no-fault") != 0)
        failures += cmocka_run_group_tests(last, NULL, NULL);
    gillnet_gpu_module_free(kernels);
    return failures;
}
