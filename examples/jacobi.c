/* jacobi.c - heat flow in a square plate, by Jacobi iteration on strips of rows.
 *
 *     jacobi [SIZE [SWEEPS [SKEW]]]
 *
 * With a SKEW above 0 the last rank gets that many percent more rows than the others, which shows
 * in the report as load imbalance.
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

struct strip {
    size_t rows, columns; /* without the halo rows above and below */
    double *now, *next;
    int above, below;
};

static long argument(int argc, char **argv, int position, long fallback)
{
    return position < argc ? strtol(argv[position], NULL, 10) : fallback;
}

static void exchange_halos(const struct strip *strip)
{
    int count = (int)strip->columns;
    double *top_halo = strip->now, *bottom_halo = strip->now + (strip->rows + 1) * strip->columns;
    MPI_Sendrecv(top_halo + count, count, MPI_DOUBLE, strip->above, 0, bottom_halo, count,
                 MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(bottom_halo - count, count, MPI_DOUBLE, strip->below, 1, top_halo, count,
                 MPI_DOUBLE, strip->above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Returns the sum of the squared changes. */
static double sweep(struct strip *strip)
{
    size_t width = strip->columns;
    double change = 0, *now = strip->now, *next = strip->next;
    for (size_t row = 1; row <= strip->rows; row++) {
        for (size_t at = row * width + 1; at < (row + 1) * width - 1; at++) {
            next[at] = 0.25 * (now[at - 1] + now[at + 1] + now[at - width] + now[at + width]);
            change += (next[at] - now[at]) * (next[at] - now[at]);
        }
    }
    strip->now = next;
    strip->next = now;
    return change;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long size = argument(argc, argv, 1, 1500), sweeps = argument(argc, argv, 2, 2000);
    long skew = argument(argc, argv, 3, 0);
    long share = skew < 0 ? 0 : size * 100 / (100L * ranks + skew);
    if (share < 1 || size < 3 || size > 100000) {
        fputs("usage: jacobi [SIZE [SWEEPS [SKEW]]], with at least a row for each rank\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
        return 2;
    }

    struct strip strip = {.rows = (size_t)(rank < ranks - 1 ? share : size - share * (ranks - 1)),
                          .columns = (size_t)size,
                          .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                          .below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL};
    size_t cells = (strip.rows + 2) * strip.columns;
    double *memory = malloc(2 * cells * sizeof *memory);
    if (!memory) {
        MPI_Abort(MPI_COMM_WORLD, 1);
        return 1;
    }
    strip.now = memory;
    strip.next = memory + cells;
    for (size_t at = 0; at < cells; at++) /* the left edge is hot */
        strip.now[at] = strip.next[at] = at % strip.columns == 0 ? 100 : 20;

    double begun = MPI_Wtime(), residual = 0;
    for (long i = 0; i < sweeps; i++) {
        exchange_halos(&strip);
        double change = sweep(&strip);
        MPI_Allreduce(&change, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%ld sweeps of %ld x %ld on %d ranks in %.2f s, residual %.6f\n", sweeps, size, size,
               ranks, MPI_Wtime() - begun, sqrt(residual));
    free(memory);
    MPI_Finalize();
    return 0;
}
