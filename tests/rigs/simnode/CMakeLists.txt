# The script looks for its two programs in its own folder, so the rig is run from the build tree.
find_path(LIKWID_INCLUDE_DIR likwid.h)
if(NOT LIKWID_INCLUDE_DIR OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "The simulated node needs likwid.h and x86-64: its tests will be skipped")
  return()
endif()

configure_file(simnode simnode COPYONLY)
add_executable(simhw simhw.c registers.c)
add_library(simcpu MODULE simcpu.c)
target_include_directories(simcpu SYSTEM PRIVATE ${LIKWID_INCLUDE_DIR})
# Its dlopen() depends on a tail call.
target_compile_options(simcpu PRIVATE -O2)
target_link_libraries(simcpu PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(simhw PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(simcpu PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
