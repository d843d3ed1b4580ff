erecord_proto(capture_proto capture.proto)

erecord_room(base LIBRARIES fmt::fmt)
erecord_room(elf/x86_64 USES format/base)
erecord_room(elf/arm64 USES format/base)
erecord_room(elf USES format/base format/elf/x86_64 format/elf/arm64
             LIBRARIES PkgConfig::elf PkgConfig::zlib)
erecord_room(elf/go USES format/base format/elf)
erecord_room(capture USES format/base format/elf
             LIBRARIES capture_proto PkgConfig::zstd PkgConfig::zlib)
erecord_room(perf_data USES format/base LIBRARIES PkgConfig::zstd)
