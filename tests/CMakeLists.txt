# Each tests/unit/test_*.c is a cmocka program, and each tests/system/test_*.py a pytest module.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE jp_tools jp_agent PkgConfig::CMOCKA)
  add_test(NAME unit/${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# The distribution's Python, since that is the one with its pytest and h5py.
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB modules CONFIGURE_DEPENDS system/test_*.py)
foreach(module ${modules})
  get_filename_component(name ${module} NAME_WE)
  add_test(NAME system/${name} COMMAND ${SYSTEM_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
                                       ${module})
  set_tests_properties(system/${name} PROPERTIES ENVIRONMENT JOBPROF_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# Rigs, benchmarks and fuzzers that need compiling bring their own CMakeLists.txt.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt rigs/*/CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
