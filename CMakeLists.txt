cmake_minimum_required(VERSION 3.18)
project(jobprof VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Job-level profiler for MPI programs")

option(JOBPROF_TESTS "Build the tests (needs cmocka and an MPI)" OFF)
option(JOBPROF_SANITIZE "Build everything but libjobprof.so with ASan and UBSan" OFF)
option(JOBPROF_WERROR "Treat compiler warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE JP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${JOBPROF_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.56)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)
find_library(PFM_LIBRARY pfm REQUIRED)

# The build tree has the shape of the installed tree, whose parts find each other by relative path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/jobprof)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/groups/builtin ${PROJECT_BINARY_DIR}/share/jobprof/groups
     SYMBOLIC)

# A part is every C file below its folders.
function(jobprof_part name)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
endfunction()

jobprof_part(jp_common common)
target_link_libraries(jp_common PUBLIC PkgConfig::GLIB PkgConfig::JANSSON ZLIB::ZLIB m)
if(JOBPROF_SANITIZE)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(jp_common PUBLIC ${sanitize})
  target_link_options(jp_common PUBLIC ${sanitize})
endif()

jobprof_part(jp_groups groups)
target_link_libraries(jp_groups PUBLIC jp_common)

jobprof_part(jp_agent preload/agent preload/sources)
target_link_libraries(jp_agent PUBLIC jp_groups PkgConfig::HWLOC ${PFM_LIBRARY} Threads::Threads
                                      ${CMAKE_DL_LIBS})

jobprof_part(jp_aggregate aggregate)
target_include_directories(jp_aggregate SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
target_link_libraries(jp_aggregate PUBLIC jp_groups ${HDF5_C_LIBRARIES})

jobprof_part(jp_tools tools)
target_link_libraries(jp_tools PUBLIC jp_aggregate)

add_subdirectory(preload/mpi)

add_executable(jobprof-agent preload/agent/main.c)
target_link_libraries(jobprof-agent PRIVATE jp_agent)
set_target_properties(jobprof-agent PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/jobprof)

add_executable(jobprof tools/main.c)
target_link_libraries(jobprof PRIVATE jp_tools)
# The writer runs in the job's environment, whose LD_LIBRARY_PATH may lead to another HDF5. That
# library aborts if its version differs, and only the old kind of search path goes first.
list(GET HDF5_C_LIBRARIES 0 hdf5_library)
get_filename_component(hdf5_library ${hdf5_library} REALPATH)
get_filename_component(hdf5_folder ${hdf5_library} DIRECTORY)
target_link_options(jobprof PRIVATE LINKER:--disable-new-dtags)
set_target_properties(jobprof PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
target_link_options(jobprof PRIVATE LINKER:-rpath,${hdf5_folder})

install(TARGETS jobprof DESTINATION bin)
install(TARGETS jobprof-agent DESTINATION libexec/jobprof)
install(DIRECTORY groups/builtin/ DESTINATION share/jobprof/groups)
add_subdirectory(packaging)

if(JOBPROF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
