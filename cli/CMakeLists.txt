# What gillnet, gillnet-ids and gillnet-solve share. Include it as "common/messages.h".
file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(gillnet_cli_common STATIC ${common_sources})
target_include_directories(gillnet_cli_common PUBLIC .)
target_link_libraries(gillnet_cli_common PUBLIC gillnet_static Threads::Threads)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${common_sources})
add_executable(gillnet_cli ${sources})
set_target_properties(gillnet_cli PROPERTIES OUTPUT_NAME gillnet)
target_link_libraries(gillnet_cli PRIVATE gillnet_cli_common)
set_source_files_properties(devices.c PROPERTIES COMPILE_DEFINITIONS GILLNET_HAVE_KERNELS=$<BOOL:${GILLNET_HAVE_KERNELS}>)

install(TARGETS gillnet_cli)
