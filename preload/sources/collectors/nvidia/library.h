/* library.h - NVML, loaded at run time. */
#ifndef JP_NVML_LIBRARY_H
#define JP_NVML_LIBRARY_H

#include "common/error.h"
#include "preload/sources/collectors/nvidia/nvml_calls.h"
#include "preload/sources/collectors/nvidia/nvml_types.h"

#include <stdbool.h>

struct jp_nvml {
#define JP_NVML_FIELD(name, ...) nvmlReturn_t (*(name))(__VA_ARGS__);
    JP_NVML_CALLS(JP_NVML_FIELD)
#undef JP_NVML_FIELD
    const char *(*ErrorString)(nvmlReturn_t);
    bool started;
};

/* Calls a function that the installed driver may be too old or too new to have. */
#define JP_NVML(nvml, name, ...)                                                                   \
    ((nvml)->name ? (nvml)->name(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND)

/* Loads and initialises the library. `nvml` starts zeroed, and may be closed either way. */
int jp_nvml_open(struct jp_nvml *nvml, struct jp_error *err);
void jp_nvml_close(struct jp_nvml *nvml);

#endif
