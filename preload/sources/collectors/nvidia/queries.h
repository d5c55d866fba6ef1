/* queries.h - the GPU metrics, and how NVML is asked for each. */
#ifndef JP_GPU_QUERIES_H
#define JP_GPU_QUERIES_H

#include "preload/sources/collectors/nvidia/units.h"

enum { JP_GPU_ANSWERS = 4 };

struct jp_gpu_query {
    const struct jp_nvml *nvml;
    const struct jp_gpu_unit *unit;
    unsigned argument;
    long double answers[JP_GPU_ANSWERS]; /* NaN where the driver does not say */
};

/* Neighbours with the same `ask` and `argument` share one call. */
struct jp_gpu_metric {
    struct jp_offer offer;
    unsigned parts; /* jp_gpu_part: where it is measured */
    nvmlReturn_t (*ask)(struct jp_gpu_query *query);
    unsigned argument, answer;
};

extern const struct jp_gpu_metric jp_gpu_metrics[];
extern const size_t jp_gpu_metric_count;

#endif
