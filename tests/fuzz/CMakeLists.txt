gillnet_add_fuzzer(list SEEDS seeds/list SOURCES fuzz_list.c OPTIONS -max_len=2000)
gillnet_add_fuzzer(module SEEDS seeds/module SOURCES fuzz_module.c OPTIONS -max_len=600)
gillnet_add_fuzzer(matcher SEEDS seeds/matcher SOURCES fuzz_matcher.c LIBRARIES engine_oracle
                   OPTIONS -max_len=1500)
gillnet_add_fuzzer(index SEEDS seeds/index SOURCES fuzz_index.c LIBRARIES engine_oracle OPTIONS -max_len=41)
if(NOT GILLNET_SANITIZE MATCHES fuzzer)
    add_dependencies(fuzz_index standin)
    gillnet_use_standin(fuzz_index)
endif()
