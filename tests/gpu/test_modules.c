/* test_ptx.py has the cases that the command can show too. */
#include "layer.h"

#include <sys/mman.h>
#include <unistd.h>

static char ptx[1024];
static size_t ptx_size; /* up to the last brace */

static int read_ptx(void **state)
{
    (void)state;
    FILE *file = fopen(STORE_PTX, "r");
    require(file != NULL, STORE_PTX);
    ptx_size = fread(ptx, 1, sizeof ptx, file) - 1;
    return fclose(file);
}

/* Frees the module. */
static void assert_stores(gillnet_gpu_module *module)
{
    const gillnet_gpu_kernel *kernel;
    gillnet_gpu_buffer *array;
    assert_ok(gillnet_gpu_module_kernel(module, "layer_store", &kernel, &error));
    assert_ok(gillnet_gpu_buffer_create(gpu, 1, sizeof(unsigned), &array, &error));
    void *to = gillnet_gpu_buffer_address(array);
    unsigned value = 0xC0D;
    const gillnet_bytes arguments[] = {GILLNET_GPU_ARGUMENT(to), GILLNET_GPU_ARGUMENT(value)};
    const gillnet_gpu_grid grid = {.struct_size = sizeof grid, .blocks = {1}, .threads = {1}};
    assert_ok(gillnet_gpu_launch(kernel, &grid, arguments, 2, &error));
    value = 0;
    assert_ok(gillnet_gpu_buffer_download(array, &value, sizeof value, &error));
    assert_int_equal(value, 0xC0D);
    gillnet_gpu_buffer_free(array);
    gillnet_gpu_module_free(module);
}

static void ptx_loads_before_garbage_or_the_end_of_memory(void **state)
{
    (void)state;
    const size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    static const size_t garbage[] = {0, 1, 1001};
    for (size_t i = 0; i < COUNT_OF(garbage); i++) {
        memset(pages, '\xA7', page);
        const char *image = memcpy(pages + page - garbage[i] - ptx_size, ptx, ptx_size);
        gillnet_gpu_module *module;
        assert_ok(gillnet_gpu_module_load(gpu, image, ptx_size, NULL, &module, &error));
        assert_null(gillnet_gpu_module_path(module));
        assert_stores(module);
    }
    munmap(pages, 2 * page);
}

static void ptx_that_is_cut_anywhere_is_called_truncated(void **state)
{
    (void)state;
    gillnet_gpu_module *module;
    for (size_t size = 1; size < ptx_size; size += standin() ? 1 : 7) {
        assert_refused(gillnet_gpu_module_load(gpu, ptx, size, NULL, &module, &error),
                       GILLNET_BAD_FORMAT, "truncated");
        assert_null(module);
    }
}

static void the_jit_takes_options_and_returns_its_log(void **state)
{
    (void)state;
    gillnet_gpu_log log;
    gillnet_gpu_module_options options = {.struct_size = sizeof options,
                                          .search_path = "absent::tests/gpu",
                                          .log = &log,
                                          .optimization = GILLNET_JIT_O1,
                                          .max_registers = 32,
                                          .line_info = true};
    gillnet_gpu_module *module;
    assert_ok(gillnet_gpu_module_load_file(gpu, "store.ptx", &options, &module, &error));
    assert_string_equal(gillnet_gpu_module_path(module), STORE_PTX);
    assert_non_null(strstr(log.info, "layer_store"));
    gillnet_gpu_log_free(&log);
    assert_stores(module);

    options.optimization = GILLNET_JIT_O4 + 1;
    assert_refused(gillnet_gpu_module_load(gpu, ptx, ptx_size, &options, &module, &error),
                   GILLNET_INVALID_ARGUMENT, "optimization");
}

static void a_launch_is_checked_against_its_kernel(void **state)
{
    (void)state;
    const gillnet_gpu_kernel *kernel = kernel_named("layer_store");
    void *to = NULL;
    const unsigned value = 0;
    const gillnet_bytes right[] = {GILLNET_GPU_ARGUMENT(to), GILLNET_GPU_ARGUMENT(value), {"", 1}};
    const gillnet_bytes wide[] = {GILLNET_GPU_ARGUMENT(to), GILLNET_GPU_ARGUMENT(to)};
    const struct {
        gillnet_gpu_grid grid;
        const gillnet_bytes *arguments;
        size_t count;
        const char *words;
    } cases[] = {
        {{.blocks = {1}, .threads = {1}}, right, 1, "takes 2 arguments, not 1"},
        {{.blocks = {1}, .threads = {1}}, right, 3, "takes 2 arguments, not 3"},
        {{.blocks = {1}, .threads = {1}}, wide, 2, "has 8 bytes, but the parameter has 4"},
        {{.blocks = {1}, .threads = {1}}, NULL, 2, "argument 1 of layer_store is NULL"},
        {{.blocks = {0}, .threads = {1}}, right, 2, "0 x 1 x 1 blocks"},
        {{.blocks = {1, 65536}, .threads = {1}}, right, 2, "1 x 65536 x 1 blocks"},
        {{.blocks = {1}, .threads = {33, 32}}, right, 2, "33 x 32 x 1 threads"},
        {{.blocks = {1}, .threads = {1}, .shared_bytes = 1 << 30}, right, 2, "shared memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gillnet_gpu_grid grid = cases[i].grid;
        grid.struct_size = sizeof grid;
        assert_refused(
            gillnet_gpu_launch(kernel, &grid, cases[i].arguments, cases[i].count, &error),
            GILLNET_INVALID_ARGUMENT, cases[i].words);
    }
}

static void a_grid_has_three_dimensions_and_all_the_shared_memory(void **state)
{
    (void)state;
    const gillnet_gpu_kernel *kernel = kernel_named("layer_mark");
    const gillnet_gpu_grid grid = {.struct_size = sizeof grid,
                                   .blocks = {2, 3, 4},
                                   .threads = {5, 6, 7},
                                   .shared_bytes = kernel->max_dynamic_shared_bytes};
    static unsigned marks[2 * 3 * 4 * 5 * 6 * 7];
    gillnet_gpu_buffer *array;
    assert_ok(gillnet_gpu_buffer_create(gpu, COUNT_OF(marks), sizeof *marks, &array, &error));
    void *to = gillnet_gpu_buffer_address(array);
    const unsigned words = (unsigned)(grid.shared_bytes / sizeof words);
    const gillnet_bytes arguments[] = {GILLNET_GPU_ARGUMENT(to), GILLNET_GPU_ARGUMENT(words)};
    assert_ok(gillnet_gpu_launch(kernel, &grid, arguments, 2, &error));
    assert_ok(gillnet_gpu_buffer_download(array, marks, sizeof marks, &error));
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        assert_int_equal(marks[i], 1);
    gillnet_gpu_buffer_free(array);
}

int test_modules(void)
{
    const struct CMUnitTest modules[] = {
        cmocka_unit_test(ptx_loads_before_garbage_or_the_end_of_memory),
        cmocka_unit_test(ptx_that_is_cut_anywhere_is_called_truncated),
        cmocka_unit_test(the_jit_takes_options_and_returns_its_log),
        cmocka_unit_test(a_launch_is_checked_against_its_kernel),
        cmocka_unit_test(a_grid_has_three_dimensions_and_all_the_shared_memory),
    };
    return cmocka_run_group_tests(modules, read_ptx, NULL);
}
