/* C starts MPI and makes a request; Fortran starts the request and ends MPI. */
#include "facts.h"

void fortran_part(MPI_Fint *request);
void fortran_2008_part(void);

int main(void)
{
    int values[7] = {0};
    MPI_Request request;
    begin(MPI_THREAD_SINGLE);
    CALL(0, MPI_Send_init, values, 7, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    CALL(28, MPI_Start, &request);
    CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE); /* NOLINT: the analyser ignores MPI_Start */

    expect("MPI_Allgather", 1, 12);
    expect("MPI_Start", 1, 28);
    expect("MPI_Wait", 1, 0);
    fortran_part(&(MPI_Fint){MPI_Request_c2f(request)});
    CALL(0, MPI_Request_free, &request);

#ifdef LARGE
    expect("MPI_Bcast_c", 1, 20);
#else
    expect("MPI_Bcast", 1, 20);
#endif
    fclose(facts);
    fortran_2008_part();
    return 0;
}
