erecord_tests(node_tests PkgConfig::re2)
add_dependencies(node_tests workloads erecord ereport)

add_library(workload_addon MODULE programs/addon.c)
target_compile_options(workload_addon PRIVATE -O2 -g -Wall -Wextra)
set_target_properties(workload_addon PROPERTIES OUTPUT_NAME addon PREFIX "" SUFFIX .node)
add_dependencies(node_tests workload_addon)
