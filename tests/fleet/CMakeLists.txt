erecord_tests(fleet_tests)
add_dependencies(fleet_tests workloads erecord ereport)
