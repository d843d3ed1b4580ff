# erecord_static: the same objects as erecord, linked into one file that needs no library.
add_executable(erecord_static EXCLUDE_FROM_ALL ../record/main.cpp static_fmt.cpp static_omissions.c
               static_users.c)
erecord_product_target(erecord_static)
target_compile_definitions(erecord_static PRIVATE FMT_SHARED)
target_compile_options(erecord_static PRIVATE $<$<CONFIG:Release>:-Os>)

# An archive, so that it is left out where elfutils has its own.
add_library(static_search_trees STATIC EXCLUDE_FROM_ALL static_search_trees.c)
erecord_product_target(static_search_trees)
target_compile_definitions(static_search_trees PRIVATE _GNU_SOURCE)

# The rooms are named by file, as their targets would bring the shared libraries along.
get_property(rooms GLOBAL PROPERTY ERECORD_LIBRARY_ROOMS)
list(FILTER rooms EXCLUDE REGEX "^report_")
add_dependencies(erecord_static ${rooms})
list(REVERSE rooms)
list(TRANSFORM rooms REPLACE ".+" "$<TARGET_FILE:\\0>")
target_link_libraries(erecord_static PRIVATE ${rooms} $<TARGET_FILE:capture_proto> -lprotobuf-lite
                      -lbpf -ldw -lelf -lzstd -lz static_search_trees)
# It relocates itself, so packed relocations ask nothing of the machine that it runs on.
target_link_options(erecord_static PRIVATE -static-pie LINKER:--gc-sections
                    LINKER:-z,pack-relative-relocs
                    LINKER:-Map=${CMAKE_CURRENT_BINARY_DIR}/erecord_static.map)

install(FILES ../include/erecord/labels.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/erecord)
