# What an installation has besides the programs, and the .deb and the tarball that hold it all.

# The pages are made from --help, so they need a jobprof that runs on this machine.
if(NOT CMAKE_CROSSCOMPILING)
  set(pages ${PROJECT_BINARY_DIR}/share/man/man1)
  file(GLOB texts CONFIGURE_DEPENDS man/*)
  add_custom_command(OUTPUT ${pages}/jobprof.1
                     COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/man/generate.sh
                             $<TARGET_FILE:jobprof> ${pages}
                     DEPENDS jobprof ${texts} COMMENT "Writing the man pages" VERBATIM)
  add_custom_target(man ALL DEPENDS ${pages}/jobprof.1)
  install(DIRECTORY ${pages} DESTINATION share/man)
endif()

install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME jobprof)
install(PROGRAMS slurm-task-prolog DESTINATION share/jobprof)
foreach(module jobprof jobprof-preload)
  install(FILES modulefiles/${module} DESTINATION share/jobprof/modulefiles/${module}
          RENAME ${PROJECT_VERSION})
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/jobprof OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        DESTINATION share/doc/jobprof USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The jobprof project" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_VENDOR jobprof)
set(CPACK_PACKAGE_FILE_NAME jobprof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
    "jobprof tells whoever runs an MPI job what the job did with its hardware.
It is preloaded, needs no rebuild and no daemon, and leaves one HDF5 report
per run.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "likwid, bash-completion, python3-h5py")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/permissions.cmake)
include(CPack)
