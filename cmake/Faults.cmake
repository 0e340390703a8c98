# Tests that make things go wrong: failing calls, and fuzzing.

# gillnet_inject_faults(TARGET)
# Lets any one allocation, mapping or thread start of a program fail: see tests/faults/inject.h.
function(gillnet_inject_faults target)
    set(calls malloc calloc realloc reallocarray aligned_alloc posix_memalign strdup strndup
              mmap64 mremap munmap pthread_create)
    list(TRANSFORM calls PREPEND LINKER:--wrap=)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests/faults/inject.c)
    target_link_options(${target} PRIVATE ${calls})
endfunction()

# gillnet_add_faulty_program(NAME TARGET)
# Links the objects of the program TARGET again, as bin/NAME, with injected faults and the
# misbehaving files of tests/faults/stutter.c.
function(gillnet_add_faulty_program name target)
    add_executable(${name} $<TARGET_OBJECTS:${target}>)
    target_link_libraries(${name} PRIVATE $<TARGET_PROPERTY:${target},LINK_LIBRARIES>)
    gillnet_inject_faults(${name})
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/faults/stutter.c)
    target_link_options(${name} PRIVATE LINKER:--wrap=read,--wrap=pread64,--wrap=write)
endfunction()

if(GILLNET_TESTS)
    set(GILLNET_FUZZ_SECONDS 1 CACHE STRING "How long each fuzz test runs")
    add_custom_target(fuzzers)
endif()

# gillnet_add_fuzzer(NAME SEEDS folder SOURCES file... [LIBRARIES target...] [OPTIONS -max_len=N...])
# A program that defines LLVMFuzzerTestOneInput(), and the test fuzz_NAME. Under the fuzz preset
# libFuzzer drives it; otherwise it runs once on each seed. Keep each finding as a seed.
function(gillnet_add_fuzzer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" SEEDS "SOURCES;LIBRARIES;OPTIONS")
    cmake_path(ABSOLUTE_PATH arg_SEEDS)
    add_executable(fuzz_${name} ${arg_SOURCES})
    add_dependencies(fuzzers fuzz_${name})
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES} gillnet_static)

    if(GILLNET_SANITIZE MATCHES fuzzer)
        set(found ${PROJECT_BINARY_DIR}/corpus/${name})
        file(MAKE_DIRECTORY ${found})
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        add_test(NAME fuzz_${name}
                 COMMAND fuzz_${name} -seed=1 -max_total_time=${GILLNET_FUZZ_SECONDS} -timeout=30
                         -artifact_prefix=${found}- ${arg_OPTIONS} ${found} ${arg_SEEDS})
    else()
        target_sources(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/fuzz/replay.c)
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${arg_SEEDS})
    endif()
    set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz)
endfunction()
