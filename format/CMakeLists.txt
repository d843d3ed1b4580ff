erecord_proto(capture_proto capture.proto)
erecord_room(format)
target_link_libraries(format PUBLIC capture_proto fmt::fmt
                      PRIVATE PkgConfig::zstd PkgConfig::zlib PkgConfig::elf)
