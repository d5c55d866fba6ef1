/* With -DLIBRARY, a serial stand-in for MPI such as numerical libraries bring. Otherwise a program
 * that uses it, with handles that would crash anyone who took them for a known MPI's. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);
long MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                  long k, long l);

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv)
{
    return !argc || !argv;
}

int MPI_Finalize(void)
{
    return 7;
}

long MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                  long k, long l)
{
    printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f, g, h, i, j, k, l);
    return 42;
}
#else
int main(int argc, char **argv)
{
    if (MPI_Init(&argc, &argv) != 0)
        return 1;
    printf("%ld\n", MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, -5000000000));
    return MPI_Finalize();
}
#endif
