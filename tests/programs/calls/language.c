/* The calls that language.F90 and language.py make too, on 2 ranks. Also valid C++. */
#include <mpi.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    static double x[100], y[100];
    int rank, flag, counts[] = {1, 3}, offsets[] = {0, 10}, twos[] = {2, 2};
    MPI_Request request;
    MPI_Datatype triple;
    MPI_File file;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    int mine[] = {counts[rank], counts[rank]};

    for (int i = 0; i < 50000; i++)
        MPI_Iprobe(0, 9, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
    for (int i = 0; i < 30000; i++) {
        MPI_Irecv(y, 4, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &request);
        MPI_Send(x, 3, MPI_DOUBLE, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Alltoallv(MPI_IN_PLACE, counts, offsets, MPI_INT, y, twos, offsets, MPI_DOUBLE, world);
    MPI_Alltoallv(x, counts, offsets, MPI_DOUBLE, y, mine, offsets, MPI_DOUBLE, world);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, y, 5, MPI_DOUBLE, world);
    y[0] = rank + 1;
    MPI_Allreduce(MPI_IN_PLACE, y, 2, MPI_DOUBLE, MPI_SUM, world);
    if (y[0] != 3)
        MPI_Abort(world, 3);
    MPI_Type_contiguous(3, MPI_DOUBLE, &triple);
    MPI_Type_commit(&triple);
    MPI_Bcast(x, 2, triple, 0, world);
    MPI_Type_free(&triple);
    MPI_Sendrecv(x, 6, MPI_DOUBLE, 1 - rank, 1, y, 7, MPI_DOUBLE, 1 - rank, 1, world,
                 MPI_STATUS_IGNORE);
    MPI_Send_init(x, 9, MPI_DOUBLE, 1 - rank, 2, world, &request);
    MPI_Start(&request);
    MPI_Recv(y, 9, MPI_DOUBLE, 1 - rank, 2, world, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT: the analyser does not know MPI_Start */
    MPI_Request_free(&request);
    MPI_File_open(world, "a file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, 80L * rank, x, 10, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Barrier(world);
    return MPI_Finalize();
}
