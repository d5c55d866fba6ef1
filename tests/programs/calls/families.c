/* Calls every family of MPI functions on 3 ranks, and states each call's bytes by hand.
 * With -DLARGE it uses the _c forms. Arguments that MPI ignores are given values that would crash
 * whoever read them. */
#include "facts.h"

#ifdef LARGE
typedef MPI_Count count_t;
typedef MPI_Aint offset_t;
#define SIZED(bytes, function, ...) CALL(bytes, function##_c, __VA_ARGS__)
#else
typedef int count_t;
typedef int offset_t;
#define SIZED(bytes, function, ...) CALL(bytes, function, __VA_ARGS__)
#endif

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
#define BAD_TYPE ((MPI_Datatype)16)

static void *volatile bad_array = (void *)16;
static double out[4096], in[4096];
static MPI_Request request;
static MPI_Status statuses[400];
static const count_t counts[] = {1, 2, 3};
static const offset_t offsets[] = {0, 16, 32};

static void finish(void)
{
    CALL(0, MPI_Wait, &request, NO_STATUS);
}

/* A collective in its blocking, non-blocking and persistent form. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(bytes, function, ...)                                                           \
    (SIZED(0, function, __VA_ARGS__, MPI_INFO_NULL, &request), CALL(bytes, MPI_Start, &request),   \
     finish(), CALL(0, MPI_Request_free, &request))
#else
#define PERSISTENT(...) (void)0
#endif
#define TWO_FORMS(bytes, Name, name, ...)                                                          \
    (SIZED(bytes, MPI_##Name, __VA_ARGS__), SIZED(bytes, MPI_I##name, __VA_ARGS__, &request),      \
     finish())
#define ALL_FORMS(bytes, Name, name, ...)                                                          \
    (TWO_FORMS(bytes, Name, name, __VA_ARGS__), PERSISTENT(bytes, MPI_##Name##_init, __VA_ARGS__))

static void point_to_point(void)
{
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, flag, index;
    MPI_Message message;
    out[0] = rank;
    SIZED(80, MPI_Irecv, in, 10, MPI_DOUBLE, previous, 0, WORLD, &request);
    SIZED(24, MPI_Ssend, out, 3, MPI_DOUBLE, next, 0, WORLD);
    CALL(0, MPI_Waitany, 1, &request, &index, NO_STATUS);
    CHECK(in[0] == previous);
    SIZED(20, MPI_Isend, out, 5, MPI_INT, next, 1, WORLD, &request);
    CALL(0, MPI_Probe, previous, 1, WORLD, NO_STATUS);
    CALL(0, MPI_Iprobe, previous, 1, WORLD, &flag, NO_STATUS);
    CALL(0, MPI_Mprobe, previous, 1, WORLD, &message, NO_STATUS);
    SIZED(20, MPI_Mrecv, in, 5, MPI_INT, &message, NO_STATUS);
    for (flag = 0; !flag;)
        CALL(0, MPI_Testany, 1, &request, &index, &flag, NO_STATUS);
    SIZED(4, MPI_Sendrecv, out, 2, MPI_SHORT, next, 2, in, 9, MPI_SHORT, previous, 2, WORLD,
          NO_STATUS);
    SIZED(7, MPI_Sendrecv_replace, in, 7, MPI_CHAR, next, 3, previous, 3, WORLD, NO_STATUS);
    SIZED(0, MPI_Send, out, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD);
#ifdef LARGE
    SIZED(40000000000, MPI_Send, out, 5000000000, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
#endif
}

/* Each new type gets the handle of the last one, which is freed where jobprof cannot see it. */
static void reused_types(void)
{
    for (int length = 1; length < 100; length += 7) {
        MPI_Datatype type;
#ifdef LARGE
        MPI_Type_vector_c(length, 1, 2, MPI_INT, &type);
#else
        MPI_Type_vector(length, 1, 2, MPI_INT, &type);
#endif
        MPI_Type_commit(&type);
        SIZED(8LL * length, MPI_Bcast, in, 2, type, 0, WORLD);
        PMPI_Type_free(&type);
    }
}

static void persistent_requests(void)
{
    enum { PAIRS = 200 };
    MPI_Request requests[2 * PAIRS];
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    for (int i = 0; i < PAIRS; i++) {
        SIZED(0, MPI_Recv_init, &in[2 * (size_t)i], 2, pair, 0, i, MPI_COMM_SELF, &requests[i]);
        SIZED(0, MPI_Send_init, out, 1, pair, 0, i, MPI_COMM_SELF, &requests[PAIRS + i]);
    }
    MPI_Type_free(&pair);
    for (int round = 0; round < 2; round++) {
        CALL(PAIRS * 24LL, MPI_Startall, 2 * PAIRS, requests);
        CALL(0, MPI_Waitall, 2 * PAIRS, requests, statuses);
    }
    for (int i = 0; i < 2 * PAIRS; i++)
        CALL(0, MPI_Request_free, &requests[i]);

    /* Too large to leave at once, so it is started again while still under way. */
    static char space[4 * (sizeof out + MPI_BSEND_OVERHEAD)];
    MPI_Buffer_attach(space, sizeof space);
    SIZED(0, MPI_Bsend_init, out, 4096, MPI_DOUBLE, (rank + 1) % size, 4, WORLD, &request);
    for (int round = 0; round < 3; round++) {
        CALL(sizeof out, MPI_Start, &request);
        finish();
    }
    CALL(0, MPI_Request_free, &request);
    for (int round = 0; round < 3; round++)
        SIZED(sizeof in, MPI_Recv, in, 4096, MPI_DOUBLE, MPI_ANY_SOURCE, 4, WORLD, NO_STATUS);

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    CALL(0, MPI_Psend_init, out, 2, 3, MPI_INT, (rank + 1) % size, 5, WORLD, MPI_INFO_NULL,
         &requests[0]);
    CALL(0, MPI_Precv_init, in, 2, 3, MPI_INT, (rank + size - 1) % size, 5, WORLD, MPI_INFO_NULL,
         &requests[1]);
    CALL(48, MPI_Startall, 2, requests);
    CALL(0, MPI_Pready_range, 0, 1, requests[0]);
    CALL(0, MPI_Waitall, 2, requests, statuses);
    CALL(0, MPI_Request_free, &requests[0]);
    CALL(0, MPI_Request_free, &requests[1]);
#endif
}

static void rooted_collectives(void)
{
    long long own = 4LL * counts[rank];
    ALL_FORMS(40, Bcast, bcast, in, 5, MPI_DOUBLE, 1, WORLD);
    ALL_FORMS(12, Reduce, reduce, out, in, 3, MPI_INT, MPI_SUM, 1, WORLD);
    if (rank == 1) {
        ALL_FORMS(8, Gather, gather, MPI_IN_PLACE, 99, BAD_TYPE, in, 2, MPI_INT, 1, WORLD);
        ALL_FORMS(8, Scatter, scatter, out, 2, MPI_INT, MPI_IN_PLACE, 99, BAD_TYPE, 1, WORLD);
        ALL_FORMS(own, Gatherv, gatherv, MPI_IN_PLACE, 99, BAD_TYPE, in, counts, offsets, MPI_INT,
                  1, WORLD);
        ALL_FORMS(own, Scatterv, scatterv, out, counts, offsets, MPI_INT, MPI_IN_PLACE, 99,
                  BAD_TYPE, 1, WORLD);
    } else {
        ALL_FORMS(8, Gather, gather, out, 2, MPI_INT, NULL, 99, BAD_TYPE, 1, WORLD);
        ALL_FORMS(8, Scatter, scatter, NULL, 99, BAD_TYPE, in, 2, MPI_INT, 1, WORLD);
        ALL_FORMS(own, Gatherv, gatherv, out, counts[rank], MPI_INT, NULL, bad_array, bad_array,
                  BAD_TYPE, 1, WORLD);
        ALL_FORMS(own, Scatterv, scatterv, NULL, bad_array, bad_array, BAD_TYPE, in, counts[rank],
                  MPI_INT, 1, WORLD);
    }
}

static void other_collectives(void)
{
    long long own = 4LL * counts[rank];
    count_t mine[] = {counts[rank], counts[rank], counts[rank]}, twos[] = {2, 2, 2};
    MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
    MPI_Datatype my_types[] = {types[rank], types[rank], types[rank]};
    ALL_FORMS(16, Allreduce, allreduce, MPI_IN_PLACE, in, 2, MPI_DOUBLE, MPI_MAX, WORLD);
    ALL_FORMS(4, Scan, scan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(8, Exscan, exscan, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(12, Allgather, allgather, out, 3, MPI_INT, in, 3, MPI_INT, WORLD);
    ALL_FORMS(12, Allgather, allgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 3, MPI_INT, WORLD);
    ALL_FORMS(own, Allgatherv, allgatherv, out, counts[rank], MPI_INT, in, counts, offsets, MPI_INT,
              WORLD);
    ALL_FORMS(own, Allgatherv, allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets,
              MPI_INT, WORLD);
    ALL_FORMS(20, Alltoall, alltoall, out, 5, MPI_INT, in, 5, MPI_INT, WORLD);
    ALL_FORMS(24, Alltoallv, alltoallv, out, counts, offsets, MPI_INT, in, mine, offsets, MPI_INT,
              WORLD);
    SIZED(24, MPI_Alltoallv, MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, twos, offsets,
          MPI_INT, WORLD);
    ALL_FORMS(17, Alltoallw, alltoallw, out, counts, offsets, types, in, mine, offsets, my_types,
              WORLD);
    ALL_FORMS(24, Reduce_scatter, reduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(8, Reduce_scatter_block, reduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
}

/* Ranks 0 and 1 are one group, and rank 2 the other. */
static void intercommunicators(void)
{
    MPI_Comm half, inter;
    CALL(0, MPI_Comm_split, WORLD, rank / 2, 0, &half);
    CALL(0, MPI_Intercomm_create, half, 0, WORLD, rank < 2 ? 2 : 0, 6, &inter);
    int root = rank == 2 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    SIZED(rank == 1 ? 0 : 12, MPI_Bcast, in, 3, MPI_INT, root, inter);
    SIZED(rank == 1 ? 0 : 8, MPI_Scatter, out, 2, MPI_INT, in, 2, MPI_INT, root, inter);
    if (rank == 2)
        SIZED(12, MPI_Gatherv, NULL, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT, MPI_ROOT,
              inter);
    else
        SIZED(4LL * counts[rank], MPI_Gatherv, out, counts[rank], MPI_INT, NULL, NULL, NULL,
              MPI_DATATYPE_NULL, 0, inter);
    count_t twos[] = {2, 2, 99};
    SIZED(rank == 2 ? 16 : 8, MPI_Alltoallv, out, twos, offsets, MPI_INT, in, twos, offsets,
          MPI_INT, inter);
    CALL(0, MPI_Comm_free, &inter);
    CALL(0, MPI_Comm_free, &half);
}

static void neighbours(MPI_Comm comm, long long out_degree)
{
    count_t twos[] = {2, 2, 99};
    MPI_Aint places[] = {0, 16};
    MPI_Datatype types[] = {MPI_SHORT, MPI_SHORT};
    ALL_FORMS(8, Neighbor_allgather, neighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    ALL_FORMS(8, Neighbor_allgatherv, neighbor_allgatherv, out, 2, MPI_INT, in, twos, offsets,
              MPI_INT, comm);
    ALL_FORMS(12, Neighbor_alltoall, neighbor_alltoall, out, 3, MPI_INT, in, 3, MPI_INT, comm);
    ALL_FORMS(8 * out_degree, Neighbor_alltoallv, neighbor_alltoallv, out, twos, offsets, MPI_INT,
              in, twos, offsets, MPI_INT, comm);
    TWO_FORMS(4 * out_degree, Neighbor_alltoallw, neighbor_alltoallw, out, twos, places, types, in,
              twos, places, types, comm);
    CALL(0, MPI_Comm_free, &comm);
}

static void topologies(void)
{
    MPI_Comm comm;
    CALL(0, MPI_Cart_create, WORLD, 1, &size, (int[]){1}, 0, &comm);
    neighbours(comm, 2);
    CALL(0, MPI_Graph_create, WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &comm);
    neighbours(comm, rank == 0 ? 2 : 1);
    /* 0 sends to 1 and 2, 1 to 2, and 2 to 0. */
    int to[][2] = {{1, 2}, {2}, {0}}, from[][2] = {{2}, {0}, {0, 1}}, weights[] = {1, 1};
    CALL(0, MPI_Dist_graph_create_adjacent, WORLD, rank == 2 ? 2 : 1, from[rank], weights,
         rank == 0 ? 2 : 1, to[rank], weights, MPI_INFO_NULL, 0, &comm);
    neighbours(comm, rank == 0 ? 2 : 1);
}

static void one_sided(void)
{
    MPI_Win window;
    int *memory, next = (rank + 1) % size;
    SIZED(0, MPI_Win_allocate, 1024, 4, MPI_INFO_NULL, WORLD, &memory, &window);
    CALL(0, MPI_Win_fence, 0, window);
    SIZED(12, MPI_Put, out, 3, MPI_INT, next, 0, 3, MPI_INT, window);
    SIZED(16, MPI_Get, in, 4, MPI_INT, next, 10, 4, MPI_INT, window);
    SIZED(8, MPI_Accumulate, out, 2, MPI_INT, next, 20, 2, MPI_INT, MPI_SUM, window);
    CALL(0, MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
    CALL(0, MPI_Win_lock, MPI_LOCK_SHARED, next, 0, window);
    SIZED(20, MPI_Rget_accumulate, NULL, 0, MPI_INT, in, 5, MPI_INT, next, 30, 5, MPI_INT,
          MPI_NO_OP, window, &request);
    finish();
    CALL(4, MPI_Fetch_and_op, out, in, MPI_INT, next, 40, MPI_SUM, window);
    CALL(0, MPI_Win_flush, next, window);
    CALL(0, MPI_Win_unlock, next, window);
    CALL(0, MPI_Win_free, &window);
}

/* ROMIO makes MPI calls of its own here. */
static void files(void)
{
    MPI_File file;
    CALL(0, MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(0, MPI_File_set_view, file, 1000L * rank, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    SIZED(40, MPI_File_write_all, file, out, 10, MPI_INT, NO_STATUS);
    SIZED(24, MPI_File_write_at, file, 10, out, 6, MPI_INT, NO_STATUS);
    SIZED(28, MPI_File_read_at_all_begin, file, 0, in, 7, MPI_INT);
    CALL(0, MPI_File_read_at_all_end, file, in, NO_STATUS);
    SIZED(8, MPI_File_iread_at, file, 0, in, 2, MPI_INT, &request);
    finish();
    CALL(0, MPI_File_close, &file);
}

/* A call that fails is counted, moves nothing, and fails in the way that the program asked for. */
static void failures(void)
{
    MPI_Comm comm;
    CALL(0, MPI_Comm_dup, WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(SIZED(0, MPI_Send, out, 1, MPI_DATATYPE_NULL, 0, 0, comm) != MPI_SUCCESS);
    CHECK(SIZED(0, MPI_Send, out, 1, (MPI_Datatype)0, 0, 0, comm) != MPI_SUCCESS);
    CHECK(SIZED(0, MPI_Send, out, -1, MPI_INT, 0, 0, comm) != MPI_SUCCESS);
    CHECK(SIZED(0, MPI_Send, out, 1, MPI_INT, size, 0, comm) != MPI_SUCCESS);
    CALL(0, MPI_Comm_free, &comm);
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    CHECK(size == 3);
    point_to_point();
    reused_types();
    persistent_requests();
    rooted_collectives();
    other_collectives();
    intercommunicators();
    topologies();
    one_sided();
    files();
    failures();
    return end();
}
