erecord_tests(report_tests report)
add_dependencies(report_tests erecord ereport)
