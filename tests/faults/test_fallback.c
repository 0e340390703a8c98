/* GILLNET_ENGINE_AUTO with a GPU that fails: the CPU takes over, with one warning, and no match is
 * lost or doubled. The input claims to be huge, so that the GPU is wanted whatever the tuning. */
#include "process.h"
#include "rounds.h"
#include "tests/engine/trial.h"
#include "tests/standin/standin.h"

#include <gillnet/gpu.h>

#include <pthread.h>

enum { PERIOD = 4099, BLOCK = 6000, LAST_PERIODS = 3 };
enum { LAUNCHES_WANTED = 3 }; /* the first two only prepare the dictionary */

/* The input repeats this, and no match crosses from one copy to the next. */
static unsigned char period[PERIOD];
static match_list in_period;
static gillnet_dict *dict;

/* It ends soon after the GPU has done some of it or failed, or else at `end`. */
typedef struct input {
    bool in_order;
    size_t threads;
    uint64_t end;
    bool watches_gpu;

    pthread_mutex_t lock;
    uint64_t furthest, position;
    uint64_t covered, found;
} input;

static ptrdiff_t read_at(void *context, void *into, size_t size, uint64_t offset)
{
    input *in = context;
    pthread_mutex_lock(&in->lock);
    if (in->watches_gpu && (fault_has_struck() || standin()->launches() >= LAUNCHES_WANTED)) {
        in->end = (in->furthest / PERIOD + LAST_PERIODS) * PERIOD;
        in->watches_gpu = false;
    }
    size = offset < in->end ? smaller(size, PERIOD - offset % PERIOD) : 0;
    if (size && offset + size > in->furthest)
        in->furthest = offset + size;
    pthread_mutex_unlock(&in->lock);
    memcpy(into, period + offset % PERIOD, size);
    return (ptrdiff_t)size;
}

static ptrdiff_t read_next(void *context, void *into, size_t size)
{
    input *in = context;
    const ptrdiff_t got = read_at(in, into, size, in->position);
    in->position += (uint64_t)got;
    return got;
}

static bool follow(void *context, const gillnet_results *results)
{
    input *in = context;
    assert_int_equal(results->offset, in->covered);
    in->covered += results->size;
    for (size_t i = 0; i < results->count; i++, in->found++) {
        const occurrence o = in_period.items[in->found % in_period.count];
        gillnet_match want = {o.start, o.row, o.line, o.length, o.pattern};
        want.start += in->found / in_period.count * PERIOD;
        assert_memory_equal(&results->matches[i], &want, sizeof want);
    }
    return true;
}

static gillnet_status scan(gillnet_scanner *scanner, input in)
{
    const gillnet_source source = {sizeof source, &in, .read = in.in_order ? read_next : NULL,
                                   .read_at = in.in_order ? NULL : read_at,
                                   .expected_size = 1ull << 50};
    const gillnet_query query = {.struct_size = sizeof query, .on_results = follow, .context = &in};
    uint64_t total;
    pthread_mutex_init(&in.lock, NULL);
    const gillnet_status status = gillnet_scan_source(scanner, &source, &query, &total, NULL);
    if (status == GILLNET_OK) {
        assert_int_equal(in.covered, in.end);
        assert_int_equal(in.found, in.end / PERIOD * in_period.count);
        assert_int_equal(total, in.found);
    }
    return status;
}

static gillnet_stats stats_of(const gillnet_scanner *scanner)
{
    gillnet_stats stats = {.struct_size = sizeof stats};
    gillnet_scanner_stats(scanner, &stats);
    return stats;
}

static void assert_warned(const gillnet_scanner *scanner, const char *cause)
{
    const char *warning = stats_of(scanner).warning;
    if (!warning || !strstr(warning, cause) || !strstr(warning, "the CPU does the work"))
        fail_msg("the warning is \"%s\", and should say \"%s\"", warning ? warning : "", cause);
}

static const engine automatic = {"auto", GILLNET_ENGINE_AUTO, NULL};
static const input few_megabytes = {.end = 1000 * PERIOD};

static void scan_until_the_fault(fault kind, const void *context)
{
    input in = *(const input *)context;
    in.end = (uint64_t)PERIOD << 20;
    in.watches_gpu = true;
    gillnet_scanner *scanner = open_scanner(dict, &automatic, in.threads, BLOCK);
    arm_fault();
    const gillnet_status status = scan(scanner, in);
    const gillnet_stats stats = stats_of(scanner);
    if (status != GILLNET_OK)
        assert_true(kind == HOST_MEMORY && fault_has_struck() && status == GILLNET_OUT_OF_MEMORY);
    /* It may have been lost after its last block. */
    if (kind == LOST_GPU && fault_has_struck() && !stats.warning)
        assert_int_equal(scan(scanner, few_megabytes), GILLNET_OK);
    if (!fault_has_struck())
        assert_true(stats.cpu_bytes && stats.gpu_bytes && !stats.warning);
    else if (stats.warning || kind == LOST_GPU)
        assert_warned(scanner, kind == HOST_MEMORY ? "memory"
                               : kind == LOST_GPU  ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                                   : "CUDA_ERROR");
    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
}

static void each_call_fails_on_one_thread(void **state)
{
    (void)state;
    fail_each_call(HOST_MEMORY, scan_until_the_fault, &(input){.threads = 1, .in_order = true});
    fail_each_call(DRIVER_CALL, scan_until_the_fault, &(input){.threads = 1, .in_order = true});
    fail_each_call(LOST_GPU, scan_until_the_fault, &(input){.threads = 1});
}

static void each_call_fails_among_threads(void **state)
{
    (void)state;
    fail_each_call(GPU_MEMORY, scan_until_the_fault, &(input){.threads = 3});
    fail_each_call(LOST_GPU, scan_until_the_fault, &(input){.threads = 2, .in_order = true});
}

/* The second scan must neither try the GPU again nor warn anew. */
static void assert_only_auto_goes_on(gillnet_status refusal, const char *cause)
{
    const gillnet_scanner_options options = {sizeof options, GILLNET_ENGINE_GPU, .threads = 1};
    gillnet_scanner *scanner;
    assert_refused(gillnet_scanner_create(dict, &options, &scanner, &error), refusal, cause);

    scanner = open_scanner(dict, &automatic, 1, BLOCK);
    assert_int_equal(scan(scanner, few_megabytes), GILLNET_OK);
    assert_warned(scanner, cause);
    const double starting = stats_of(scanner).gpu_start_seconds;
    assert_int_equal(scan(scanner, few_megabytes), GILLNET_OK);
    assert_true(stats_of(scanner).gpu_start_seconds == starting);
    assert_int_equal(stats_of(scanner).gpu_bytes, 0);
    gillnet_scanner_free(scanner);
}

typedef struct unusable {
    const char *settings;
    gillnet_status refusal;
    const char *cause;
} unusable;

static int scan_with_unusable_gpu(const void *context)
{
    const unusable *gpu = context;
    standin()->configure(gpu->settings);
    assert_only_auto_goes_on(gpu->refusal, gpu->cause);
    return 0;
}

static void the_gpu_is_missing_old_or_small(void **state)
{
    static const unusable gpus[] = {{"devices=0", GILLNET_NO_DEVICE, "CUDA_ERROR_NO_DEVICE"},
                                    {"driver=11080", GILLNET_NO_DEVICE, "too old"},
                                    {"memory=1000", GILLNET_OUT_OF_MEMORY, "OUT_OF_MEMORY"}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(gpus); i++)
        assert_int_equal(run_in_child(scan_with_unusable_gpu, &gpus[i]), 0);
}

static int scan_with_full_gpu(const void *unused)
{
    (void)unused;
    if (standin())
        standin()->configure("memory=50000000");
    gillnet_gpu *gpu;
    gillnet_gpu_buffer *taken[256];
    size_t count = 0;
    assert_ok(gillnet_gpu_open(0, &gpu, &error));
    for (size_t size = (size_t)1 << 40; size && count < COUNT_OF(taken);)
        if (gillnet_gpu_buffer_create(gpu, size, 1, &taken[count], NULL) == GILLNET_OK)
            count++;
        else
            size /= 2;
    assert_only_auto_goes_on(GILLNET_OUT_OF_MEMORY, "OUT_OF_MEMORY");
    while (count)
        gillnet_gpu_buffer_free(taken[--count]);

    gillnet_scanner *scanner = open_scanner(dict, &(engine){.kind = GILLNET_ENGINE_GPU}, 2, 0);
    assert_int_equal(scan(scanner, (input){.end = 20 * PERIOD}), GILLNET_OK);
    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
    return 0;
}

static void the_gpu_is_full_for_a_while(void **state)
{
    assert_int_equal(run_in_child(scan_with_full_gpu, state), 0);
}

static int open_with_more_and_more_memory(const void *unused)
{
    (void)unused;
    const gillnet_scanner_options options = {sizeof options, GILLNET_ENGINE_GPU, .threads = 1};
    gillnet_scanner *scanner = NULL;
    bool failed_to_launch = false;
    for (size_t memory = 4096; !scanner; memory += 4096) {
        char settings[32];
        gillnet_error error;
        snprintf(settings, sizeof settings, "memory=%zu", memory);
        standin()->configure(settings);
        const gillnet_status status = gillnet_scanner_create(dict, &options, &scanner, &error);
        assert_true(status == GILLNET_OK || status == GILLNET_OUT_OF_MEMORY);
        failed_to_launch |= status != GILLNET_OK && strstr(error.message, "launching");
    }
    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
    return !failed_to_launch;
}

static void a_launch_on_a_full_gpu_names_the_memory(void **state)
{
    assert_int_equal(run_in_child(open_with_more_and_more_memory, state), 0);
}

static int scan_small_input(const void *unused)
{
    (void)unused;
    standin()->configure("fail=1");
    gillnet_scanner *scanner = open_scanner(dict, &automatic, 0, 0);
    for (int i = 0; i < 100; i++)
        assert_ok(gillnet_scan_buffer(scanner, period, PERIOD, NULL, NULL, &error));
    gillnet_scanner_free(scanner);
    return fault_has_struck();
}

static void small_jobs_never_call_the_driver(void **state)
{
    assert_int_equal(run_in_child(scan_small_input, state), 0);
}

static int prepare(void **state)
{
    (void)state;
    rng r = {1};
    sample s = {.alphabet = ALPHABET_WORDS};
    add_random_patterns(&s, &r, 500, 6, 20);
    add_random_text(&s, &r, PERIOD, 200);
    problem p = pose(&s, &r);
    p.text = memcpy(period, p.text, p.size = PERIOD);
    period[PERIOD - 1] = '\0';
    in_period = find_occurrences(&p, SIZE_MAX);
    assert_true(in_period.count > 5);
    assert_ok(compile_problem(&p, 1, &dict, &error));
    free_sample(&s);
    return 0;
}

int main(void)
{
    if (!standin() && !getenv("GILLNET_REQUIRE_GPU")) {
        puts("Skipped: this takes all of a GPU's memory, so only `make test-gpu` runs it");
        return 77;
    }
    if (!standin())
        cmocka_set_test_filter("the_gpu_is_full_for_a_while");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_jobs_never_call_the_driver),
        cmocka_unit_test(the_gpu_is_missing_old_or_small),
        cmocka_unit_test(the_gpu_is_full_for_a_while),
        cmocka_unit_test(a_launch_on_a_full_gpu_names_the_memory),
        cmocka_unit_test(each_call_fails_on_one_thread),
        cmocka_unit_test(each_call_fails_among_threads),
    };
    return cmocka_run_group_tests_name("fallback", tests, prepare, NULL) != 0;
}
