# Puts the licences of the wheel's libraries in its metadata, with the version of each one's source.
# `license` in pyproject.toml sums them up.

option(GILLNET_REQUIRE_LICENSES "Fail if the licence of a library in the wheel is missing" OFF)

set(destination ${SKBUILD_METADATA_DIR}/licenses/bundled)
set(missing "")

function(install_license path name)
    if(EXISTS ${path})
        file(REAL_PATH ${path} path)
        install(FILES ${path} DESTINATION ${destination} RENAME ${name} COMPONENT python)
    else()
        set(missing ${missing} ${path} PARENT_SCOPE)
    endif()
endfunction()

foreach(package ${wheel_packages})
    install_license(${wheel_libraries_prefix}/share/doc/${package}/copyright ${package})
endforeach()
# Debian's files only refer to these. The LGPL is a supplement to the GPL.
foreach(name GPL-2 GPL-3 LGPL-3)
    install_license(/usr/share/common-licenses/${name} ${name})
endforeach()

if(unpacked)
    set(sources ${unpacked}/sources)
else()
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/sources)
    execute_process(COMMAND dpkg-query --show [[--showformat=${Package} ${source:Package}=${source:Version}\n]]
                            ${wheel_packages}
                    OUTPUT_FILE ${sources} ERROR_QUIET RESULT_VARIABLE failed)
    if(failed)
        file(REMOVE ${sources})
    endif()
endif()
install_license(${sources} SOURCES)

if(missing AND GILLNET_REQUIRE_LICENSES)
    list(JOIN missing ", " missing)
    message(FATAL_ERROR "A wheel for others needs its libraries' licences, and these are missing: ${missing}. "
                        "Build it on Debian or Ubuntu.")
endif()
