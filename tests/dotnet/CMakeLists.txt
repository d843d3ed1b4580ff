erecord_tests(dotnet_tests PkgConfig::re2)
add_dependencies(dotnet_tests workloads erecord ereport)
