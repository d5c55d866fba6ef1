add_executable(drive_likwid drive.c)
target_link_libraries(drive_likwid PRIVATE jp_agent)
