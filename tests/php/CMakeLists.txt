erecord_tests(php_tests PkgConfig::re2)
add_dependencies(php_tests workloads erecord ereport)
