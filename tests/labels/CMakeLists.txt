erecord_tests(labels_tests)
add_dependencies(labels_tests workloads erecord ereport)
