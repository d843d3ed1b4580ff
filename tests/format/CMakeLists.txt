erecord_tests(format_tests PkgConfig::zstd)
