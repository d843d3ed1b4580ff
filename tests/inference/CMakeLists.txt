# A build for the other CPU has no use for them: they read the files of both.
if(NOT CMAKE_CROSSCOMPILING)
  erecord_tests(inference_tests record_stack Zydis capstone)
  # They go through millions of instructions.
  set_source_files_properties(unwind_oracle.cpp decoders_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
