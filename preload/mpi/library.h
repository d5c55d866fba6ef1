/* library.h - the MPI library that the application uses, found and recognised at run time.
 *
 * Handles and integers are passed as machine words, which is right for every ABI that we know.
 */
#ifndef JP_LIBRARY_H
#define JP_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

typedef intptr_t jp_word;

/* The handles and constants that differ between ABIs. */
struct jp_abi {
    jp_word comm_world, comm_self, byte, integer, sum, errors_return;
    int any_source;

    enum { JP_ABI_OPEN_MPI, JP_ABI_MPICH, JP_ABI_STANDARD } kind;
    jp_word comm_null, datatype_null, in_place;
    int proc_null, root, combiner_named, graph, cart, dist_graph;
};

/* NULL under an MPI that we do not know. Works before MPI_Init. */
const struct jp_abi *jp_mpi_abi(void);

/* The next definition of `name` after ours, also in an MPI opened with RTLD_LOCAL; or NULL. */
void *jp_mpi_next(const char *name);

/* A function of the MPI that jp_mpi_abi() has recognised, or NULL. Quick also if it is missing. */
void *jp_mpi_function(const char *name);

/* The MPI's variable of that name, or the program's copy of it if it has one; or NULL. */
void *jp_mpi_variable(const char *name);

#endif
