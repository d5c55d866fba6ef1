/* A generalized request, through which a wait or a poll calls back into the program. */
#ifndef CALLBACK_H
#define CALLBACK_H

#include <mpi.h>
#include <stddef.h>

static inline int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static inline int cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

/* It is complete already, and the call that finds that out runs `callback`. */
static inline MPI_Request request_that_calls(MPI_Grequest_query_function *callback)
{
    MPI_Request request;
    MPI_Grequest_start(callback, release, cancel, NULL, &request);
    MPI_Grequest_complete(request);
    return request;
}

#endif
