/* pmpi.h - jobprof's own MPI calls, which neither it nor another tool counts. */
#ifndef JP_PMPI_H
#define JP_PMPI_H

#include "preload/mpi/library.h"

typedef int jp_pmpi_function(jp_word, jp_word, jp_word, jp_word, jp_word, jp_word, jp_word);

static inline int jp_pmpi(jp_pmpi_function **function, const char *name, const jp_word arg[7])
{
    if (!*function)
        *function = (jp_pmpi_function *)jp_mpi_next(name);
    return *function ? (*function)(arg[0], arg[1], arg[2], arg[3], arg[4], arg[5], arg[6]) : -1;
}

/* Calls PMPI_<name> with up to seven words. Yields its result, or -1 if this MPI lacks it. */
#define JP_PMPI(name, ...)                                                                         \
    __extension__({                                                                                \
        static jp_pmpi_function *function;                                                         \
        jp_pmpi(&function, "PMPI_" #name, (const jp_word[7]){__VA_ARGS__});                        \
    })

#endif
