erecord_tests(dwp_tests)
add_dependencies(dwp_tests ereport)
