erecord_tests(perl_tests record_session PkgConfig::re2)
target_sources(perl_tests PRIVATE ../runtimes/support.cpp)
add_dependencies(perl_tests workloads erecord ereport)
