/* forward.h - entry points, and the next definition of each, to which it passes its arguments. */
#ifndef JP_FORWARD_H
#define JP_FORWARD_H

#include "common/tally.h"
#include "preload/mpi/library.h"

#define JP_EXPORT __attribute__((visibility("default")))

/* The ways to spell a function. Fortran passes everything by reference and ends with ierror; the
 * TS forms pass a buffer as a descriptor that begins with its address. */
enum jp_spelling {
    JP_SPELLING_C,           /* MPI_Send */
    JP_SPELLING_F77,         /* mpi_send_, also from `use mpi` */
    JP_SPELLING_F77_CPTR,    /* mpi_win_allocate_cptr_ */
    JP_SPELLING_F08,         /* mpi_send_f08_ */
    JP_SPELLING_F08_LARGE,   /* mpi_win_allocate_f08_large_, MPICH 4's name for a _c form */
    JP_SPELLING_F08TS,       /* mpi_send_f08ts_ */
    JP_SPELLING_F08TS_LARGE, /* mpi_send_f08ts_large_ */
    JP_SPELLINGS
};

/* An entry point is a function in one spelling. */
enum { JP_ENTRY_STRIDE = 512 };
_Static_assert((int)JP_FUNCTIONS <= (int)JP_ENTRY_STRIDE, "the entry numbers of spellings overlap");
#define JP_ENTRY(function, spelling) ((spelling)*JP_ENTRY_STRIDE + (function))

static inline enum jp_function jp_entry_function(unsigned entry)
{
    return entry % JP_ENTRY_STRIDE;
}

static inline enum jp_spelling jp_entry_spelling(unsigned entry)
{
    return entry / JP_ENTRY_STRIDE;
}

/* NULL until an entry point is first called. */
extern void *jp_next_definitions[JP_SPELLINGS * JP_ENTRY_STRIDE]
    __attribute__((visibility("hidden")));

/* Fills the entry's place above; with NULL, after a message, if there is no next definition. */
void jp_forward_resolve(unsigned entry);

/* The symbol tables are the largest part of the library, and batch systems add up each rank's
 * mapped pages, shared or not. For when the loader has bound the last name for a while. */
void jp_forward_unmap_symbols(void);

/* The next definition of a function outside the table, which has no place. */
void *jp_forward_find(const char *symbol);

/* What a call without a next definition returns. It is an error class in every MPI. */
enum { JP_NO_DEFINITION = 16 };

#endif
