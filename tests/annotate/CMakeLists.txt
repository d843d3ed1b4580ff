# A build for the other CPU has no use for them: they read the files of both.
if(NOT CMAKE_CROSSCOMPILING)
  erecord_tests(annotate_tests report_annotate)
  add_dependencies(annotate_tests erecord ereport)
endif()
