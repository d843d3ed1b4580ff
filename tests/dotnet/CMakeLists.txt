erecord_tests(dotnet_tests record_stack PkgConfig::re2)
add_dependencies(dotnet_tests workloads erecord ereport)
