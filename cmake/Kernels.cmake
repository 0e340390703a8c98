# Compiles CUDA kernels to fat binaries and embeds them. Nothing links against CUDA.

if(GILLNET_CUDA)
    find_program(GILLNET_NVCC nvcc HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
endif()
set(GILLNET_GPU_ARCHITECTURES "" CACHE STRING "Such as 80;90. Empty: all from 75 on that nvcc knows")

if(GILLNET_CUDA AND GILLNET_NVCC)
    set(GILLNET_HAVE_KERNELS ON)
    set(architectures ${GILLNET_GPU_ARCHITECTURES})
    if(NOT architectures)
        execute_process(COMMAND ${GILLNET_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
        string(REGEX MATCHALL "[0-9]+" architectures "${known}")
        list(FILTER architectures INCLUDE REGEX "^(7[5-9]|[89][0-9]|[1-9][0-9][0-9])$")
    endif()
    list(SORT architectures COMPARE NATURAL)
    # One virtual architecture serves them all, so the front end runs once; its PTX serves later GPUs.
    list(GET architectures 0 oldest)
    list(TRANSFORM architectures PREPEND sm_)
    list(JOIN architectures , machine_codes)
    set(GILLNET_NVCC_TARGETS -arch=compute_${oldest} -code=${machine_codes},compute_${oldest})
else()
    set(GILLNET_HAVE_KERNELS OFF)
    message(STATUS "No nvcc: building for the CPU only")
endif()

# Defines `const unsigned char SYMBOL[]` and `const size_t SYMBOL_size` in `target`: the fat
# binary of `source`, or a size of 0 without nvcc.
function(gillnet_embed_kernels target source symbol)
    set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.fatbin)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    set(include_bytes "")
    if(GILLNET_HAVE_KERNELS)
        add_custom_command(
            OUTPUT ${fatbin}
            COMMAND ${GILLNET_NVCC} -fatbin ${GILLNET_NVCC_TARGETS} -std=c++17 -O3
                    -Xfatbin=-compress-all $<$<BOOL:${GILLNET_WERROR}>:-Werror=all-warnings>
                    -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/lib
                    -MD -MF ${fatbin}.d -o ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            DEPENDS ${source}
            DEPFILE ${fatbin}.d
            COMMAND_EXPAND_LISTS)
        set(include_bytes ".incbin \\\"${fatbin}\\\"\\n")
        set_source_files_properties(${wrapper} PROPERTIES OBJECT_DEPENDS ${fatbin})
    endif()
    configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.c.in ${wrapper} @ONLY)
    target_sources(${target} PRIVATE ${wrapper})
endfunction()
