/* measure.h - the words in which every part describes a number.
 *
 * Journals and reports store these enums by value, so they only ever grow at the end.
 */
#ifndef JP_MEASURE_H
#define JP_MEASURE_H

enum jp_scope {
    JP_SCOPE_HWTHREAD, /* id: the operating system's CPU number */
    JP_SCOPE_CORE,     /* id: the number of its first hardware thread */
    JP_SCOPE_RANK,     /* id: the rank in MPI_COMM_WORLD */
    JP_SCOPE_SOCKET,
    JP_SCOPE_NUMA,
    JP_SCOPE_NODE,   /* id: 0 */
    JP_SCOPE_DEVICE, /* id: an index into a list of names */
    JP_SCOPE_JOB,
    JP_SCOPES
};

enum jp_kind {
    JP_KIND_GAUGE,   /* a reading; the value is its time-weighted mean */
    JP_KIND_PEAK,    /* a gauge whose timeline keeps each step's maximum, such as memory in use */
    JP_KIND_TOTAL,   /* a running total; the value is its change during the job */
    JP_KIND_RATE,    /* a running total; the value is its change per second */
    JP_KIND_EVENT,   /* a hardware event, with the time for which it was counted */
    JP_KIND_FORMULA, /* evaluated from events */
    JP_KINDS
};

/* How the values of devices make a node's, and those of nodes the job's. */
enum jp_combine { JP_COMBINE_SUM, JP_COMBINE_MEAN, JP_COMBINE_MAX, JP_COMBINES };

enum jp_rank_state {
    JP_RANK_STARTING,  /* in MPI_Init */
    JP_RANK_RUNNING,   /* when last seen */
    JP_RANK_FINALIZED, /* reached MPI_Finalize */
    JP_RANK_ABORTED,   /* called MPI_Abort; the code is its argument */
    JP_RANK_EXITED,    /* called exit() without MPI_Finalize; the code is its status */
    JP_RANK_KILLED,    /* vanished; the code is the signal, or 0 if that is not known */
    JP_RANK_STATES
};

/* The families of MPI functions. */
enum jp_family {
    JP_FAMILY_P2P,
    JP_FAMILY_WAIT,
    JP_FAMILY_POLL,
    JP_FAMILY_COLLECTIVE,
    JP_FAMILY_ONE_SIDED,
    JP_FAMILY_IO,
    JP_FAMILY_COMMUNICATOR,
    JP_FAMILIES
};

extern const char *const jp_scope_names[JP_SCOPES];
extern const char *const jp_kind_names[JP_KINDS];
extern const char *const jp_combine_names[JP_COMBINES];
extern const char *const jp_rank_state_names[JP_RANK_STATES];
extern const char *const jp_family_names[JP_FAMILIES];

#endif
