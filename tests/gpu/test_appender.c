#include "layer.h"

static int compare_bytes(const void *left, const void *right)
{
    const gillnet_bytes *a = left;
    const gillnet_bytes *b = right;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->bytes, b->bytes, a->length);
}

static gillnet_bytes *sorted(const gillnet_strings *strings)
{
    const size_t count = gillnet_strings_count(strings);
    gillnet_bytes *array = zeroed(count, sizeof *array);
    for (size_t i = 0; i < count; i++)
        array[i] = gillnet_strings_get(strings, i);
    qsort(array, count, sizeof *array, compare_bytes);
    return array;
}

static gillnet_gpu_appender *append_all(const gillnet_gpu_strings *strings, size_t capacity)
{
    gillnet_gpu_appender *appender;
    assert_ok(gillnet_gpu_appender_create(gpu, capacity, &appender, &error));
    const gillnet_strings_view from = gillnet_gpu_strings_view(strings);
    const gillnet_append_view to = gillnet_gpu_appender_view(appender);
    launch("layer_append", from.count,
           (gillnet_bytes[]){GILLNET_GPU_ARGUMENT(from), GILLNET_GPU_ARGUMENT(to)}, 2);
    return appender;
}

static void every_record_arrives_once_in_the_room_that_an_overflow_asked_for(void **state)
{
    (void)state;
    enum { COUNT = 30000 };
    gillnet_strings *sent = random_strings(COUNT);
    size_t room = 0;
    for (size_t i = 0; i < COUNT; i++)
        room += GILLNET_RECORD_ROOM(gillnet_strings_get(sent, i).length);
    gillnet_gpu_strings *on_gpu;
    assert_ok(gillnet_gpu_strings_upload(gpu, sent, &on_gpu, &error));

    gillnet_strings *records;
    size_t needed;
    const size_t too_small[] = {0, room / 2, room - 1};
    for (size_t i = 0; i < COUNT_OF(too_small); i++) {
        gillnet_gpu_appender *appender = append_all(on_gpu, too_small[i]);
        assert_refused(gillnet_gpu_appender_read(appender, &records, &needed, &error),
                       GILLNET_LIMIT, "overflowed");
        assert_null(records);
        assert_int_equal(needed, room);
        gillnet_gpu_appender_free(appender);
    }

    gillnet_gpu_appender *appender = append_all(on_gpu, needed);
    assert_ok(gillnet_gpu_appender_read(appender, &records, NULL, &error));
    assert_int_equal(gillnet_strings_count(records), COUNT);
    gillnet_bytes *expected = sorted(sent);
    gillnet_bytes *found = sorted(records);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(compare_bytes(&found[i], &expected[i]), 0);
    free(found);
    free(expected);
    gillnet_strings_free(records);
    gillnet_gpu_appender_free(appender);
    gillnet_gpu_strings_free(on_gpu);
    gillnet_strings_free(sent);
}

static void reserve(gillnet_gpu_appender *appender, size_t length)
{
    const gillnet_append_view to = gillnet_gpu_appender_view(appender);
    launch("layer_reserve", 1,
           (gillnet_bytes[]){GILLNET_GPU_ARGUMENT(to), GILLNET_GPU_ARGUMENT(length)}, 2);
}

static void a_negative_length_overflows_and_clearing_forgets_it(void **state)
{
    (void)state;
    gillnet_gpu_appender *appender;
    gillnet_strings *records;
    assert_ok(gillnet_gpu_appender_create(gpu, 64, &appender, &error));
    reserve(appender, (size_t)-8);
    assert_refused(gillnet_gpu_appender_read(appender, &records, NULL, &error), GILLNET_LIMIT,
                   "capacity is 64 bytes");

    assert_ok(gillnet_gpu_appender_clear(appender, &error));
    reserve(appender, 3);
    reserve(appender, 0);
    assert_ok(gillnet_gpu_appender_read(appender, &records, NULL, &error));
    assert_int_equal(gillnet_strings_count(records), 2);
    assert_int_equal(gillnet_strings_get(records, 0).length, 3);
    assert_memory_equal(gillnet_strings_get(records, 0).bytes, "\0\0", 3);
    gillnet_strings_free(records);
    gillnet_gpu_appender_free(appender);
}

static void an_overwritten_length_is_noticed(void **state)
{
    (void)state;
    gillnet_gpu_appender *appender;
    gillnet_strings *records;
    assert_ok(gillnet_gpu_appender_create(gpu, 64, &appender, &error));
    reserve(appender, 8);
    const unsigned char *header = gillnet_gpu_appender_view(appender).bytes;
    const unsigned value = 9;
    launch("layer_store", 1,
           (gillnet_bytes[]){GILLNET_GPU_ARGUMENT(header), GILLNET_GPU_ARGUMENT(value)}, 2);
    assert_refused(gillnet_gpu_appender_read(appender, &records, NULL, &error), GILLNET_BAD_FORMAT,
                   "damaged at record 0");
    gillnet_gpu_appender_free(appender);
}

int test_appender(void)
{
    const struct CMUnitTest appender[] = {
        cmocka_unit_test(every_record_arrives_once_in_the_room_that_an_overflow_asked_for),
        cmocka_unit_test(a_negative_length_overflows_and_clearing_forgets_it),
        cmocka_unit_test(an_overwritten_length_is_noticed),
    };
    return cmocka_run_group_tests(appender, NULL, NULL);
}
