if(NOT TARGET gillnet_app)
    return()
endif()

gillnet_add_pytest(io_files test_files.py)
gillnet_add_test(gzip SOURCES test_gzip.c LIBRARIES gillnet_io z LABELS threads)
gillnet_add_test(json SOURCES test_json.c fuzz_json.c LIBRARIES gillnet_app jansson)
gillnet_add_test(csv SOURCES test_csv.c LIBRARIES gillnet_io csv)

gillnet_add_fuzzer(json SEEDS seeds/json SOURCES fuzz_json.c LIBRARIES gillnet_app jansson OPTIONS -max_len=600)
gillnet_add_fuzzer(fields SEEDS seeds/fields SOURCES fuzz_fields.c LIBRARIES gillnet_io OPTIONS -max_len=600)
gillnet_add_fuzzer(feed SEEDS seeds/feed SOURCES fuzz_feed.c LIBRARIES gillnet_io OPTIONS -max_len=1500)
gillnet_add_fuzzer(origins SEEDS seeds/origins SOURCES fuzz_origins.c LIBRARIES gillnet_io OPTIONS -max_len=300)
gillnet_add_fuzzer(gzip SEEDS seeds/gzip SOURCES fuzz_gzip.c LIBRARIES gillnet_io z OPTIONS -max_len=4000)
gillnet_add_fuzzer(input SEEDS seeds/input SOURCES fuzz_input.c LIBRARIES gillnet_io
                   OPTIONS -max_len=4000 -malloc_limit_mb=8192 -rss_limit_mb=8192)
