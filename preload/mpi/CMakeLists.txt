# libjobprof.so links libc alone, so it compiles the few libc-only files of common/ itself.
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(common ${PROJECT_SOURCE_DIR}/common)
add_library(libjobprof SHARED ${sources} ${common}/error.c ${common}/functions.c
            ${common}/link.c ${common}/usage.c)
target_link_libraries(libjobprof PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(libjobprof PRIVATE LINKER:-z,defs LINKER:--as-needed LINKER:--hash-style=gnu
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# In every build type: the entry points rely on tail calls for their size and their speed.
target_compile_options(libjobprof PRIVATE -O2)
# They never have a frame to unwind, and their tables would be a sixth of the library.
set_source_files_properties(entries.c PROPERTIES COMPILE_OPTIONS
                            "-falign-functions=1;-fno-asynchronous-unwind-tables;-fno-unwind-tables")
set_target_properties(libjobprof PROPERTIES OUTPUT_NAME jobprof C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS libjobprof DESTINATION lib)
