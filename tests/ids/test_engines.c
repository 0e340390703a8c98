/* `--engine auto` sends blocks to the GPU once that would pay, and takes them back if it fails. */
#include "ids/pipeline/engines.h"
#include "tests/standin/standin.h"

#include <pcap/dlt.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

enum { FRAMES = 40, FRAME_SIZE = 1000, WITH_WORD = 7 };

static uint8_t frames[FRAMES][FRAME_SIZE];

static frame_block *block_of_datagrams(void)
{
    frame_block *made = block_create(1);
    for (size_t i = 0; i < FRAMES; i++) {
        const uint8_t header[20] = {0x45, 0, FRAME_SIZE >> 8, FRAME_SIZE & 255, [9] = IPPROTO_UDP};
        memcpy(frames[i], header, sizeof header);
        PUSH(made->frames, (frame){DLT_RAW, 0, {frames[i], FRAME_SIZE}, FRAME_SIZE});
    }
    memcpy(frames[WITH_WORD] + FRAME_SIZE / 2, "needle", sizeof "needle");
    made->copies.bytes = frames[0];
    return made;
}

static void search(engines *opened, frame_block *searched, bool succeeds)
{
    block_decode(searched, false);
    engines_search_block(opened, 0, searched);
    assert_true(engines_learn(opened, searched, 0));
    for (size_t i = 0; i < FRAMES; i++)
        assert_int_equal(searched->packets.items[i].has_no_word, succeeds && i != WITH_WORD);
}

/* Tells of a gigabyte of a mapped file that took the CPU this long, with as much to come. */
static void report_search(engines *opened, double seconds)
{
    const frame_block timed = {.file.mapping = &(mapped_file){0},
                               .times.searching = seconds,
                               .searched_bytes = 1000000000};
    assert_true(engines_learn(opened, &timed, timed.searched_bytes));
    gn_task_wait(&opened->gpu_starter);
}

static uint64_t bytes_on_gpu(const engines *opened)
{
    gillnet_stats stats = {.struct_size = sizeof stats};
    if (opened->threads->blocks_on_gpu)
        gillnet_scanner_stats(opened->threads->blocks_on_gpu, &stats);
    return stats.gpu_bytes;
}

TEST(the_gpu_takes_blocks_while_it_pays_and_works)
{
    if (!standin() && !getenv("GILLNET_REQUIRE_GPU"))
        skip();
    static const literal_index no_rules;
    gillnet_dict *words;
    assert_int_equal(gillnet_dict_compile(&(gillnet_bytes){"needle", 6}, 1, NULL, &words, NULL),
                     GILLNET_OK);
    engines *opened = engines_open(&(compute_options){.threads = 1}, 1, &no_rules, words, true);
    frame_block *searched = block_of_datagrams();

    report_search(opened, 0.2);
    search(opened, searched, true);
    assert_int_equal(bytes_on_gpu(opened), 0);
    report_search(opened, 5);
    search(opened, searched, true);
    assert_int_equal(bytes_on_gpu(opened), searched->searched_bytes);

    if (standin()) {
        standin()->configure("fail=1");
        search(opened, searched, false);
        assert_true(*opened->gpu_failure.message);
        search(opened, searched, true);
        assert_int_equal(bytes_on_gpu(opened), searched->searched_bytes);
    }
    searched->copies.bytes = NULL;
    block_free(searched);
    engines_free(opened);
    gillnet_dict_free(words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gpu_takes_blocks_while_it_pays_and_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
