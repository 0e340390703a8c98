# Finds the libraries that go into the wheel. pip cannot install them, so where one is missing,
# Debian's packages are unpacked in the build folder. That needs no root, and changes nothing else.

option(GILLNET_FETCH_LIBRARIES "Unpack the wheel's libraries even if the system has them" OFF)

set(missing "")
foreach(header archive.h bzlib.h idn2.h isa-l/igzip_lib.h jansson.h libdeflate.h lz4frame.h lzma.h
               nettle/aes.h unistr.h xxhash.h zlib.h zstd.h)
    unset(folder)
    find_path(folder ${header} NO_CACHE)
    if(NOT folder)
        list(APPEND missing ${header})
    endif()
endforeach()

# libisal-dev has only a link to its library, and libbz2-dev only one to its licence.
file(STRINGS io/packages.txt wheel_packages REGEX "^[^#]")
list(APPEND wheel_packages libisal2 libbz2-1.0)
set(wheel_libraries_prefix /usr)

if(missing OR GILLNET_FETCH_LIBRARIES)
    set(unpacked ${PROJECT_BINARY_DIR}/libraries)
    message(NOTICE "Unpacking Debian's packages of the wheel's libraries in ${unpacked}")
    execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/unpack-packages ${unpacked} ${wheel_packages}
                    RESULT_VARIABLE failed)
    if(failed)
        list(JOIN missing ", " missing)
        message(FATAL_ERROR "These headers are missing, and apt could not fetch them: ${missing}. "
                            "Install the packages in io/packages.txt or your system's equivalents, or use a built wheel.")
    endif()
    set(wheel_libraries_prefix ${unpacked}/usr)
    list(PREPEND CMAKE_PREFIX_PATH ${wheel_libraries_prefix})
    include_directories(SYSTEM ${wheel_libraries_prefix}/include ${wheel_libraries_prefix}/include/${CMAKE_LIBRARY_ARCHITECTURE})
endif()
