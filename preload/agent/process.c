#include "preload/agent/process.h"

#include <math.h>

static const struct jp_measure measures[JP_USAGE_ITEMS] = {
    [JP_USAGE_USER_S] = {.name = "cpu_user_time", .unit = "s", .kind = JP_KIND_TOTAL},
    [JP_USAGE_SYSTEM_S] = {.name = "cpu_system_time", .unit = "s", .kind = JP_KIND_TOTAL},
    [JP_USAGE_FAULTS] = {.name = "page_faults", .kind = JP_KIND_TOTAL},
    [JP_USAGE_MAJOR_FAULTS] = {.name = "major_page_faults", .kind = JP_KIND_TOTAL},
    [JP_USAGE_READ_BYTES] = {.name = "read_bytes", .unit = "bytes", .kind = JP_KIND_TOTAL},
    [JP_USAGE_WRITE_BYTES] = {.name = "write_bytes", .unit = "bytes", .kind = JP_KIND_TOTAL},
    [JP_USAGE_STORAGE_READ_BYTES] = {.name = "storage_read_bytes",
                                     .unit = "bytes",
                                     .kind = JP_KIND_TOTAL},
    [JP_USAGE_STORAGE_WRITE_BYTES] = {.name = "storage_write_bytes",
                                      .unit = "bytes",
                                      .kind = JP_KIND_TOTAL},
    [JP_USAGE_RSS_BYTES] = {.name = "rss", .unit = "bytes", .kind = JP_KIND_PEAK, .timeline = true},
    [JP_USAGE_SWITCHES] = {.name = "context_switches", .kind = JP_KIND_TOTAL},
    [JP_USAGE_INVOLUNTARY_SWITCHES] = {.name = "involuntary_switches", .kind = JP_KIND_TOTAL},
    [JP_USAGE_CPU_WAIT_S] = {.name = "cpu_wait_time", .unit = "s", .kind = JP_KIND_TOTAL},
    [JP_USAGE_MIGRATIONS] = {.name = "migrations", .kind = JP_KIND_TOTAL},
};

static const struct jp_measure mpi_share = {.name = "mpi_share",
                                            .unit = "%",
                                            .kind = JP_KIND_RATE,
                                            .combine = JP_COMBINE_MEAN,
                                            .scale = 100,
                                            .timeline = true};

static struct jp_where place_of(const struct jp_rank *rank)
{
    return (struct jp_where){.scope = JP_SCOPE_RANK, .id = rank->rank, .in_node = true};
}

void jp_process_put_start(struct jp_sample *sample, const struct jp_rank *rank)
{
    for (int i = 0; i < JP_USAGE_ITEMS; i++) {
        double value = rank->link->at_start.item[i];
        jp_sample_put(sample, &measures[i], place_of(rank), value);
        if (isnan(value))
            jp_sample_missing(sample, &measures[i], "this kernel does not account for it in /proc");
        else if (i >= JP_USAGE_SWITCHES)
            jp_sample_missing(sample, &measures[i], "known only of ranks that end by themselves");
    }
    jp_sample_put(sample, &mpi_share, place_of(rank), 0);
}

void jp_process_put_usage(struct jp_sample *sample, struct jp_rank *rank, bool all_told)
{
    for (int i = 0; i < (all_told ? JP_USAGE_ITEMS : JP_USAGE_SWITCHES); i++) {
        double value = rank->usage.item[i];
        /* A total must not fall, as it would from the rank's exact figure to one in clock ticks,
         * or with a thread that has ended and taken its migrations along. */
        if (i != JP_USAGE_RSS_BYTES && !isnan(value))
            value = rank->highest[i] =
                fmax(value, fmax(rank->highest[i], rank->link->at_start.item[i]));
        jp_sample_put(sample, &measures[i], place_of(rank), value);
    }
}

void jp_process_put_mpi(struct jp_sample *sample, struct jp_rank *rank)
{
    struct jp_rank_record record = {.runtime_s = rank->ended - rank->started};
    jp_calls_read(rank->calls, rank->ended, &record, NULL);
    jp_sample_put(sample, &mpi_share, place_of(rank), record.mpi_s);
}
