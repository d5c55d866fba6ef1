/* What a test program knows of its own MPI calls, written to facts.<rank> for the test to compare
 * with the report. Each line is a name and a number; lines of one name add up. */
#ifndef FACTS_H
#define FACTS_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int rank, size;
static FILE *facts;

static inline void begin(int level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char path[32];
    snprintf(path, sizeof path, "facts.%d", rank);
    facts = fopen(path, "w");
    if (!facts || provided < level)
        MPI_Abort(MPI_COMM_WORLD, 2);
}

static inline int end(void)
{
    fclose(facts);
    return MPI_Finalize();
}

static inline void expect(const char *function, long long count, long long bytes)
{
    fprintf(facts, "%s.count %lld\n%s.bytes %lld\n", function, count, function, bytes);
}

/* Makes one call, which is to be counted with that many bytes. */
#define CALL(bytes, function, ...) (expect(#function, 1, bytes), function(__VA_ARGS__))

#define CHECK(condition)                                                                           \
    ((condition) ? 0                                                                               \
                 : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition),               \
                    PMPI_Abort(MPI_COMM_WORLD, 3)))

static inline double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void spin(double length)
{
    for (double until = seconds() + length; seconds() < until;)
        continue;
}

#endif
