#include "preload/mpi/arguments.h"

#include <stddef.h>

uint64_t jp_known_types[JP_KNOWN_TYPES];
uintptr_t jp_handle_mask;

const struct jp_abi *jp_abi;
/* An Open MPI can be built for Fortran INTEGERs of 8 bytes. */
static size_t fortran_integer = sizeof(int);

static struct {
    int (*type_size)(uintptr_t, int64_t *);
    int (*envelope)(uintptr_t, int *, int *, int *, int *);
    int (*large_envelope)(uintptr_t, int64_t *, int64_t *, int64_t *, int64_t *, int *);
    int (*rank)(uintptr_t, int *), (*size)(uintptr_t, int *), (*remote_size)(uintptr_t, int *);
    int (*is_inter)(uintptr_t, int *), (*topology)(uintptr_t, int *);
    int (*dimensions)(uintptr_t, int *), (*neighbours)(uintptr_t, int, int *);
    int (*degrees)(uintptr_t, int *, int *, int *);
    /* NULL where Fortran's handles are C's. */
    uintptr_t (*c_type)(intptr_t), (*c_comm)(intptr_t), (*c_request)(intptr_t);
} mpi;

static void *needed(const char *name, bool *complete)
{
    void *function = jp_mpi_function(name);
    *complete = *complete && function;
    return function;
}

bool jp_arguments_start(void)
{
    jp_abi = jp_mpi_abi();
    if (!jp_abi)
        return false;
    jp_handle_mask = jp_abi->kind == JP_ABI_MPICH ? UINT32_MAX : UINTPTR_MAX;

    bool complete = true;
    mpi.type_size = needed("PMPI_Type_size_x", &complete);
    mpi.envelope = needed("PMPI_Type_get_envelope", &complete);
    mpi.large_envelope = jp_mpi_function("PMPI_Type_get_envelope_c");
    mpi.rank = needed("PMPI_Comm_rank", &complete);
    mpi.size = needed("PMPI_Comm_size", &complete);
    mpi.remote_size = needed("PMPI_Comm_remote_size", &complete);
    mpi.is_inter = needed("PMPI_Comm_test_inter", &complete);
    mpi.topology = needed("PMPI_Topo_test", &complete);
    mpi.dimensions = needed("PMPI_Cartdim_get", &complete);
    mpi.neighbours = needed("PMPI_Graph_neighbors_count", &complete);
    mpi.degrees = needed("PMPI_Dist_graph_neighbors_count", &complete);
    if (jp_abi->kind != JP_ABI_MPICH) {
        bool standard = jp_abi->kind == JP_ABI_STANDARD;
        mpi.c_type = needed(standard ? "PMPI_Type_fromint" : "PMPI_Type_f2c", &complete);
        mpi.c_comm = needed(standard ? "PMPI_Comm_fromint" : "PMPI_Comm_f2c", &complete);
        mpi.c_request = needed(standard ? "PMPI_Request_fromint" : "PMPI_Request_f2c", &complete);
    }
    if (complete && jp_abi->kind == JP_ABI_OPEN_MPI &&
        jp_type_size(JP_SPELLING_C, (uintptr_t)jp_mpi_variable("ompi_mpi_integer")) == 8)
        fortran_integer = 8;
    return complete;
}

static uintptr_t in_c(enum jp_spelling spelling, uintptr_t handle, uintptr_t (*convert)(intptr_t))
{
    return spelling == JP_SPELLING_C || !convert ? handle : convert((int)handle);
}

/* Asking about a bad handle would end a job that has asked for errors to be returned. In MPICH,
 * a handle has the kind bits of its null handle, and one of the two top bits set. */
static bool is_valid(uintptr_t handle, jp_word null)
{
    if (jp_abi->kind == JP_ABI_MPICH)
        return (handle & 0x3c000000) == (uintptr_t)null && handle >> 30;
    return handle && handle != (uintptr_t)null;
}

/* The plain function refuses a type that was made with large counts. */
static bool is_predefined(uintptr_t type)
{
    int64_t large[4];
    int plain[3], combiner = -1;
    if (mpi.large_envelope)
        mpi.large_envelope(type, &large[0], &large[1], &large[2], &large[3], &combiner);
    else
        mpi.envelope(type, &plain[0], &plain[1], &plain[2], &combiner);
    return combiner == jp_abi->combiner_named;
}

uint64_t jp_ask_type_size(enum jp_spelling spelling, uintptr_t type)
{
    uintptr_t c_type = in_c(spelling, type, mpi.c_type);
    if (!is_valid(c_type, jp_abi->datatype_null))
        return 0;
    /* In MPICH's ABI, a basic type's handle says that it is one, and has its size. */
    bool basic = jp_abi->kind == JP_ABI_MPICH && c_type >> 30 == 1;
    int64_t size = basic ? (int64_t)(c_type >> 8 & 0xff) : 0;
    if (!basic && (mpi.type_size(c_type, &size) != 0 || size < 0))
        return 0;
    uint64_t *known = jp_known_type(type), key = (uint64_t)type << 8;
    if (JP_GET(*known) != (key | JP_ASK_AGAIN)) {
        bool lasting = size < JP_ASK_AGAIN && (basic || is_predefined(c_type));
        JP_SET(*known, key | (lasting ? (uint64_t)size : JP_ASK_AGAIN));
    }
    return (uint64_t)size;
}

static int64_t element(jp_word array, int index, size_t size)
{
    if (!array || index < 0)
        return 0;
    return size == sizeof(int64_t) ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

uint64_t jp_argument_count_in(struct jp_arguments args, unsigned at, int index)
{
    size_t plain = args.spelling == JP_SPELLING_C ? sizeof(int) : fortran_integer;
    int64_t count = element(args.words[at], index, args.large ? sizeof(int64_t) : plain);
    return count > 0 ? (uint64_t)count : 0;
}

uintptr_t jp_argument_handle_in(struct jp_arguments args, unsigned at, int index)
{
    if (args.spelling != JP_SPELLING_C)
        return (uint32_t)element(args.words[at], index, fortran_integer);
    size_t size = jp_abi->kind == JP_ABI_MPICH ? sizeof(int) : sizeof(void *);
    return (uintptr_t)element(args.words[at], index, size) & jp_handle_mask;
}

uintptr_t jp_argument_request_in(struct jp_arguments args, unsigned at, int index)
{
    return in_c(args.spelling, jp_argument_handle_in(args, at, index), mpi.c_request);
}

/* Fortran's MPI_IN_PLACE is a variable, in a library that may be loaded after MPI_Init. */
static jp_word find_in_place(bool f08)
{
    if (jp_abi->kind == JP_ABI_OPEN_MPI)
        return (jp_word)jp_mpi_variable("mpi_fortran_in_place_");
    if (f08)
        return (jp_word)jp_mpi_variable("MPIR_F08_MPI_IN_PLACE");
    /* COMMON /MPIPRIV1/ MPI_BOTTOM, MPI_IN_PLACE */
    const int *block = jp_mpi_variable("mpipriv1_");
    return block ? (jp_word)&block[1] : 0;
}

bool jp_argument_in_place(struct jp_arguments args, unsigned at)
{
    jp_word buffer = args.words[at];
    if (args.spelling == JP_SPELLING_C)
        return buffer == jp_abi->in_place;
    if (args.spelling >= JP_SPELLING_F08TS && buffer)
        buffer = *(const jp_word *)buffer;

    static jp_word addresses[2];
    bool f08 = args.spelling >= JP_SPELLING_F08;
    if (!JP_GET(addresses[f08])) {
        jp_word found = find_in_place(f08);
        JP_SET(addresses[f08], found ? found : -1);
    }
    return buffer == JP_GET(addresses[f08]);
}

static int out_degree(uintptr_t comm)
{
    int topology = -1, degree = 0, other = 0;
    mpi.topology(comm, &topology);
    if (topology == jp_abi->cart && mpi.dimensions(comm, &degree) == 0)
        return 2 * degree;
    if (topology == jp_abi->graph && mpi.rank(comm, &other) == 0)
        mpi.neighbours(comm, other, &degree);
    if (topology == jp_abi->dist_graph)
        mpi.degrees(comm, &other, &degree, &other);
    return degree;
}

int jp_argument_comm(struct jp_arguments args, unsigned at, enum jp_comm_fact fact)
{
    uintptr_t comm = in_c(args.spelling, jp_argument_handle(args, at), mpi.c_comm);
    int value = 0, inter = 0;
    if (!is_valid(comm, jp_abi->comm_null))
        return 0;
    if (fact == JP_COMM_OUT_DEGREE)
        return out_degree(comm);
    if (fact == JP_COMM_PEERS)
        mpi.is_inter(comm, &inter);
    (fact == JP_COMM_RANK ? mpi.rank : inter ? mpi.remote_size : mpi.size)(comm, &value);
    return value;
}
