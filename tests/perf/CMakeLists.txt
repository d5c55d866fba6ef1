add_executable(perf-encode encode.c)
target_link_libraries(perf-encode PRIVATE jp_agent)
