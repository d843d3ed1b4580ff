erecord_tests(firefox_tests)
add_dependencies(firefox_tests erecord ereport)
