# A libcuda.so.1 that runs the project's kernels on the host. README.md says how to use it.

enable_language(CXX)
file(GLOB kernel_files CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/lib/engine/*/*.cu
     ${PROJECT_SOURCE_DIR}/io/gpu/*.cu
     ${PROJECT_SOURCE_DIR}/tests/*/*kernels.cu
     ${PROJECT_SOURCE_DIR}/examples/*/*kernel.cu)

add_library(standin SHARED driver.cpp fiber.cpp memory.cpp modules.cpp streams.cpp threads.cpp)
set_target_properties(standin PROPERTIES
                      OUTPUT_NAME cuda
                      SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${GILLNET_STANDIN_DIRECTORY}
                      CXX_STANDARD 17
                      CXX_EXTENSIONS OFF
                      CXX_VISIBILITY_PRESET hidden)
set(include_directories ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_include_directories(standin PRIVATE ${include_directories})
# ThreadSanitizer cannot follow fibers cheaply; it still sees the stand-in's lock and copies.
# The vptr and function checks need a C++ runtime that the C programs under test do not link.
target_compile_options(standin PRIVATE -fno-strict-aliasing -fno-sanitize=thread,vptr -fcf-protection=none
                                       $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>
                                       -Wno-unknown-pragmas)

list(TRANSFORM include_directories PREPEND -I)
foreach(source ${kernel_files})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${name} name)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_custom_command(
        OUTPUT ${stem}.cpp
        COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -E -P -DSTANDIN_LISTING ${include_directories}
                -include cuda_shim.hpp -MD -MF ${stem}.d -MT ${stem}.cpp -x c++ ${source} -o ${stem}.ii
        COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/list_kernels.py ${source} ${stem}.ii ${stem}.cpp
        DEPENDS ${source} list_kernels.py
        DEPFILE ${stem}.d)
    target_sources(standin PRIVATE ${stem}.cpp)
    # nvcc has its own warnings for kernels, and C's partial initializers are at home in them.
    set_source_files_properties(${stem}.cpp PROPERTIES COMPILE_OPTIONS "-w")
endforeach()

gillnet_add_gpu_test(cuda_model SOURCES test_cuda_model.c)
gillnet_embed_kernels(test_cuda_model kernels.cu standin_test_kernels)
