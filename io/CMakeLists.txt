# Reading files as people keep them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(gillnet_io STATIC ${sources})
gillnet_embed_kernels(gillnet_io gpu/kernels.cu io_kernels)
target_link_libraries(gillnet_io PUBLIC gillnet_static Threads::Threads)
# Static libraries are preferred: loading shared ones would be much of the time of a small search.
# libarchive comes first, as it needs most of the others; it decrypts with nettle.
# libidn2 needs libunistring.
foreach(name archive nettle deflate z lzma zstd bz2 lz4 idn2 unistring jansson)
    find_library(GILLNET_LIB_${name} NAMES lib${name}.a ${name})
    if(NOT GILLNET_LIB_${name})
        message(FATAL_ERROR "lib${name} is missing: install the packages in io/packages.txt, or your system's equivalents")
    endif()
    target_link_libraries(gillnet_io PRIVATE ${GILLNET_LIB_${name}})
endforeach()
target_link_options(gillnet_io INTERFACE
    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>:LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/feeds/idn2.map>)

# Only these files may use the wider instructions: records/outline.h picks one that the machine has.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 -mavx2 -mbmi -mbmi2 -mpopcnt -mlzcnt -mpclmul)
    set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512vl -mavx512vbmi2)
    set_source_files_properties(records/outline_avx2.c PROPERTIES COMPILE_OPTIONS "${avx2}")
    set_source_files_properties(records/outline_avx512.c PROPERTIES COMPILE_OPTIONS "${avx512}")
endif()
