/* Tests weak references to learn what the MPI, if any, offers. As a library it does so after it
 * has been opened with RTLD_LOCAL, as mpi4py does; with -DHOST it is the program that opens it. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef HOST
int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*library_main)(void) = library ? dlsym(library, "main") : NULL;
    return library_main ? library_main() : 1;
}
#else
__attribute__((weak)) int MPI_Init(int *argc, char ***argv), MPI_Finalize(void), MPI_Send(void),
    MPI_Send_c(void), MPI_Request_get_status_all(void), mpi_send_f08ts_large_(void);

int main(void)
{
    if (!MPI_Init)
        return puts("no MPI") < 0;
    MPI_Init(NULL, NULL);
    printf("%d %d %d %d\n", !!MPI_Send, !!MPI_Send_c, !!MPI_Request_get_status_all,
           !!mpi_send_f08ts_large_);
    return MPI_Finalize();
}
#endif
