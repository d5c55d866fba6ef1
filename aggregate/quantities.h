/* quantities.h - well-known quantities, whichever group or configuration measured them.
 *
 * The built-in overview, site configurations and LIKWID's groups have their own names and units
 * for the same things. A metric counts only if its name is known and its unit fits.
 */
#ifndef JP_QUANTITIES_H
#define JP_QUANTITIES_H

#include "aggregate/report.h"
#include "aggregate/units.h"

/* Values are in jp_quantity_unit(), which has no prefix. */
enum jp_quantity {
    JP_Q_FLOPS, /* true FLOP/s: never a configuration's 2 x DP + SP */
    JP_Q_FLOPS_DP,
    JP_Q_FLOPS_SP,
    JP_Q_VECTORIZATION,
    JP_Q_MEM_BW,
    JP_Q_IPC,
    JP_Q_CLOCK,
    JP_Q_CPU_POWER,
    JP_Q_MEM_POWER,
    JP_Q_ENERGY,
    JP_Q_GPU_UTIL,
    JP_Q_GPU_MEMORY,
    JP_Q_GPU_POWER,
    JP_Q_RSS,
    JP_Q_MPI_SHARE,
    JP_Q_STORAGE_READ,
    JP_Q_STORAGE_WRITE,
    JP_Q_MEM_USED,
    JP_QUANTITIES
};

/* The quantity is the sum of its terms. It has none if it was not measured. */
struct jp_terms {
    size_t count;
    struct jp_term {
        int32_t metric; /* index into the report's metrics */
        double factor;
        bool inverse; /* IPC from CPI */
    } term[2];
    bool partial; /* FLOP/s of only one precision: a lower bound */
    bool shared;  /* other jobs may be in it */
};

struct jp_terms jp_quantity_terms(const struct jp_report *report, enum jp_quantity quantity);

/* A value or timeline point of the term's metric, in the quantity's unit. */
double jp_term_value(const struct jp_term *term, double value);

/* The job's value, or NaN. */
double jp_quantity_job(const struct jp_report *report, enum jp_quantity quantity);

/* Fills `points` from the loaded timelines of `scope`; the job's has node -1 and any id. Returns
 * false if there is no such timeline. This searches the table, so it does not suit every rank. */
bool jp_quantity_timeline(const struct jp_report *report, enum jp_quantity quantity,
                          enum jp_scope scope, int32_t node, int32_t id, float points[JP_POINTS]);

const char *jp_quantity_unit(enum jp_quantity quantity);
const char *jp_quantity_label(enum jp_quantity quantity); /* such as "Memory bandwidth" */

/* "rank 3", "n01", "n01 socket 0", "n01 cpu 5". The host has no domain, and is left out of a
 * one-node job's. */
struct jp_phrase jp_place(const struct jp_report *report, enum jp_scope scope, int32_t node,
                          int32_t id);

/* A variable of the job's environment, or NULL if it was not recorded or is empty. */
const char *jp_report_variable(const struct jp_report *report, const char *name);

#endif
