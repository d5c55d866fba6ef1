#include "preload/mpi/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

static struct jp_abi abi;
static void *recognised; /* the library's handle */

struct search {
    ElfW(Addr) ours;
    bool past_ours;
    unsigned skip;
    char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (!search->past_ours) {
        search->past_ours = object->dlpi_addr == search->ours;
        return 0;
    }
    size_t length = strlen(object->dlpi_name);
    if (length == 0 || length >= sizeof search->path || search->skip-- > 0)
        return 0;
    memcpy(search->path, object->dlpi_name, length + 1);
    return 1;
}

/* RTLD_NEXT does not see what was opened with RTLD_LOCAL. Objects ahead of ours are left out,
 * since a tool among them would forward to us again. The loader's lock forbids dlopen() during
 * dl_iterate_phdr(), so each round fetches one path. */
static void *search_loaded_objects(const char *name)
{
    Dl_info ours;
    if (!dladdr(&abi, &ours))
        return NULL;
    for (unsigned index = 0;; index++) {
        struct search search = {.ours = (ElfW(Addr))ours.dli_fbase, .skip = index};
        if (!dl_iterate_phdr(copy_path, &search))
            return NULL;
        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!object)
            continue;
        void *symbol = dlsym(object, name);
        Dl_info owner;
        /* The object stays open, so that the address stays valid. */
        if (symbol && (!dladdr(symbol, &owner) || owner.dli_fbase != ours.dli_fbase))
            return symbol;
        dlclose(object);
    }
}

static void *find(void *scope, const char *name)
{
    int saved_errno = errno;
    void *symbol = dlsym(scope, name);
    if (!symbol) {
        symbol = search_loaded_objects(name);
        dlerror(); /* our failures are not the application's */
    }
    errno = saved_errno;
    return symbol;
}

void *jp_mpi_next(const char *name)
{
    return find(RTLD_NEXT, name);
}

void *jp_mpi_function(const char *name)
{
    int saved_errno = errno;
    void *function = dlsym(recognised, name);
    if (!function)
        dlerror();
    errno = saved_errno;
    return function;
}

void *jp_mpi_variable(const char *name)
{
    return find(RTLD_DEFAULT, name);
}

/* MPICH has this function under its own ABI too, and answers -1 there. */
static bool recognise_standard(void *library)
{
    int (*get_version)(int *, int *) = dlsym(library, "PMPI_Abi_get_version");
    int major = 0, minor = 0;
    if (!get_version || get_version(&major, &minor) != 0 || major != 1)
        return false;
    abi = (struct jp_abi){
        .kind = JP_ABI_STANDARD,
        .comm_null = 0x100,
        .comm_world = 0x101,
        .comm_self = 0x102,
        .datatype_null = 0x200,
        .integer = 0x209,
        .byte = 0x247,
        .sum = 0x21,
        .errors_return = 0x143,
        .in_place = 1,
        .any_source = -1,
        .proc_null = -3,
        .root = -4,
        .combiner_named = 101,
        .cart = 211,
        .graph = 212,
        .dist_graph = 213,
    };
    return true;
}

static bool recognise_open_mpi(void *library)
{
    if (!dlsym(library, "ompi_mpi_comm_world"))
        return false;
    abi = (struct jp_abi){
        .kind = JP_ABI_OPEN_MPI,
        .comm_null = (jp_word)jp_mpi_variable("ompi_mpi_comm_null"),
        .comm_world = (jp_word)jp_mpi_variable("ompi_mpi_comm_world"),
        .comm_self = (jp_word)jp_mpi_variable("ompi_mpi_comm_self"),
        .datatype_null = (jp_word)jp_mpi_variable("ompi_mpi_datatype_null"),
        .integer = (jp_word)jp_mpi_variable("ompi_mpi_int"),
        .byte = (jp_word)jp_mpi_variable("ompi_mpi_byte"),
        .sum = (jp_word)jp_mpi_variable("ompi_mpi_op_sum"),
        .errors_return = (jp_word)jp_mpi_variable("ompi_mpi_errors_return"),
        .in_place = 1,
        .any_source = -1,
        .proc_null = -2,
        .root = -4,
        .combiner_named = 0,
        .cart = 1,
        .graph = 2,
        .dist_graph = 3,
    };
    return abi.comm_self && abi.integer && abi.byte && abi.sum && abi.errors_return;
}

/* MPI_DUP_FN expands to this name, so every MPI with MPICH's ABI exports it. */
static bool recognise_mpich(void *library)
{
    if (!dlsym(library, "MPIR_Dup_fn"))
        return false;
    abi = (struct jp_abi){
        .kind = JP_ABI_MPICH,
        .comm_null = 0x04000000,
        .comm_world = 0x44000000,
        .comm_self = 0x44000001,
        .datatype_null = 0x0c000000,
        .integer = 0x4c000405,
        .byte = 0x4c00010d,
        .sum = 0x58000003,
        .errors_return = 0x54000001,
        .in_place = -1,
        .any_source = -2,
        .proc_null = -1,
        .root = -3,
        .combiner_named = 1,
        .graph = 1,
        .cart = 2,
        .dist_graph = 3,
    };
    return true;
}

/* Asks the library that the calls end in, since a process can have loaded a second MPI.
 * The function came with MPI 3, which we need. */
static void recognise(void)
{
    Dl_info owner;
    void *function = jp_mpi_next("PMPI_Type_size_x");
    if (!function || !dladdr(function, &owner))
        return;
    void *library = dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (library &&
        (recognise_standard(library) || recognise_open_mpi(library) || recognise_mpich(library)))
        recognised = library;
    dlerror();
}

const struct jp_abi *jp_mpi_abi(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, recognise);
    errno = saved_errno;
    return recognised ? &abi : NULL;
}
