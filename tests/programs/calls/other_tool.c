/* Another PMPI tool, to be preloaded. With -DCHAINED it forwards to the next MPI_X. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef CHAINED
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#else
#define NEXT(function) P##function
#endif

static int sends;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    sends++;
    return NEXT(MPI_Send)(buffer, count, type, to, tag, comm);
}

int MPI_Finalize(void)
{
    printf("the other tool saw %d sends\n", sends);
    return NEXT(MPI_Finalize)();
}
