/* units.h - the node's GPUs with their MIG instances and links, and which of them are the job's. */
#ifndef JP_GPU_UNITS_H
#define JP_GPU_UNITS_H

#include "common/rows.h"
#include "preload/sources/collectors/collector.h"
#include "preload/sources/collectors/nvidia/library.h"

enum { JP_MOST_GPU_METRICS = 64 };

enum jp_gpu_part { JP_GPU_WHOLE = 1, JP_GPU_INSTANCE = 2, JP_GPU_LINK = 4 };

struct jp_gpu_unit {
    enum jp_gpu_part part;
    nvmlDevice_t handle;
    char *name;
    size_t parent;  /* the row of its GPU, which is its own row for a GPU */
    unsigned links; /* a bit for each active NVLink of the GPU, or for this link */
    unsigned slice; /* MIG instances with the same number share their memory */
    bool divided;   /* a GPU whose MIG instances are read */
    bool excluded;  /* by the configuration */
    bool usable;    /* by the job, and not excluded */
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE], model[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
    bool refused[JP_MOST_GPU_METRICS]; /* not worth asking for again */
};

/* A GPU's parts follow it. GPUs that this process may not open are left out. */
struct jp_gpu_units {
    JP_ROWS(struct jp_gpu_unit) all;
    bool incomplete; /* the job has more GPUs on the node than this process may open */
};

/* Fails if there is no GPU to read. `units` starts zeroed, and must be cleared either way. */
int jp_gpu_units_find(struct jp_gpu_units *units, const struct jp_nvml *nvml,
                      struct jp_collector *collector, struct jp_error *err);
void jp_gpu_units_clear(struct jp_gpu_units *units);

/* Sets `usable` and `incomplete` by the environment with which the ranks were started. Fails if
 * that leaves nothing. */
int jp_gpu_units_assign(struct jp_gpu_units *units, struct jp_collector *collector,
                        struct jp_error *err);

#endif
