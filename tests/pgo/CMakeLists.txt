erecord_tests(pgo_tests)
add_dependencies(pgo_tests erecord ereport)
