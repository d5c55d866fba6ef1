/* The entry points that begin and end a run. A Fortran binding may call the C entry point in turn,
 * and an erroneous program may call either twice, so each step goes to whoever claims it first. */
#include "preload/mpi/arguments.h"
#include "preload/mpi/counter.h"
#include "preload/mpi/forward.h"
#include "preload/mpi/pmpi.h"
#include "preload/mpi/session.h"
#include "preload/mpi/weak.h"

static bool init_claimed, initialized, finalize_claimed, abort_claimed;

static bool claim(bool *step)
{
    return !__atomic_exchange_n(step, true, __ATOMIC_ACQ_REL);
}

static bool before_init(void)
{
    if (!claim(&init_claimed))
        return false;
    jp_weak_references_undo();
    jp_session_before_init();
    return true;
}

static bool is_thread_multiple(void)
{
    enum { MULTIPLE = 3 }; /* the standard ABI's is higher, but then so are its other levels */
    int level = MULTIPLE;
    JP_PMPI(Query_thread, (jp_word)&level);
    return level >= MULTIPLE;
}

static int after_init(bool claimed, int error)
{
    if (!claimed || error)
        return error;
    bool countable = jp_arguments_start();
    struct jp_tally *tally = jp_session_after_init();
    if (tally && countable)
        jp_counter_start(tally, is_thread_multiple());
    JP_SET(initialized, true);
    return error;
}

static bool before_finalize(void)
{
    if (!JP_GET(initialized) || !claim(&finalize_claimed))
        return false;
    jp_counter_stop();
    jp_session_before_finalize();
    return true;
}

static void after_finalize(bool claimed)
{
    if (claimed)
        jp_session_after_finalize();
}

static void before_abort(int code)
{
    if (JP_GET(initialized) && claim(&abort_claimed))
        jp_session_before_abort(code);
}

JP_EXPORT int MPI_Init(int *argc, char ***argv)
{
    int (*next)(int *, char ***) = jp_forward_find(__func__);
    if (!next)
        return JP_NO_DEFINITION;
    bool claimed = before_init();
    return after_init(claimed, next(argc, argv));
}

JP_EXPORT int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    int (*next)(int *, char ***, int, int *) = jp_forward_find(__func__);
    if (!next)
        return JP_NO_DEFINITION;
    bool claimed = before_init();
    return after_init(claimed, next(argc, argv, required, provided));
}

JP_EXPORT int MPI_Finalize(void)
{
    int (*next)(void) = jp_forward_find(__func__);
    if (!next)
        return JP_NO_DEFINITION;
    bool claimed = before_finalize();
    int error = next();
    after_finalize(claimed);
    return error;
}

JP_EXPORT int MPI_Abort(jp_word comm, int code)
{
    int (*next)(jp_word, int) = jp_forward_find(__func__);
    if (!next)
        return JP_NO_DEFINITION;
    before_abort(code);
    return next(comm, code);
}

/* `use mpi_f08` passes NULL for an ierror that was left out. An error is fatal then. */
static void *find_fortran(const char *symbol, int *ierror)
{
    void *next = jp_forward_find(symbol);
    if (!next && ierror)
        *ierror = JP_NO_DEFINITION;
    return next;
}

static void fortran_init(const char *symbol, int *ierror)
{
    void (*next)(int *) = find_fortran(symbol, ierror);
    if (!next)
        return;
    bool claimed = before_init();
    next(ierror);
    after_init(claimed, ierror ? *ierror : 0);
}

static void fortran_init_thread(const char *symbol, int *required, int *provided, int *ierror)
{
    void (*next)(int *, int *, int *) = find_fortran(symbol, ierror);
    if (!next)
        return;
    bool claimed = before_init();
    next(required, provided, ierror);
    after_init(claimed, ierror ? *ierror : 0);
}

static void fortran_finalize(const char *symbol, int *ierror)
{
    void (*next)(int *) = find_fortran(symbol, ierror);
    if (!next)
        return;
    bool claimed = before_finalize();
    next(ierror);
    after_finalize(claimed);
}

static void fortran_abort(const char *symbol, int *comm, int *code, int *ierror)
{
    void (*next)(int *, int *, int *) = find_fortran(symbol, ierror);
    if (!next)
        return;
    before_abort(*code);
    next(comm, code, ierror);
}

#define FORTRAN_ENTRIES(suffix)                                                                    \
    JP_EXPORT void mpi_init##suffix(int *ierror)                                                   \
    {                                                                                              \
        fortran_init(__func__, ierror);                                                            \
    }                                                                                              \
    JP_EXPORT void mpi_init_thread##suffix(int *required, int *provided, int *ierror)              \
    {                                                                                              \
        fortran_init_thread(__func__, required, provided, ierror);                                 \
    }                                                                                              \
    JP_EXPORT void mpi_finalize##suffix(int *ierror)                                               \
    {                                                                                              \
        fortran_finalize(__func__, ierror);                                                        \
    }                                                                                              \
    JP_EXPORT void mpi_abort##suffix(int *comm, int *code, int *ierror)                            \
    {                                                                                              \
        fortran_abort(__func__, comm, code, ierror);                                               \
    }

FORTRAN_ENTRIES(_)
FORTRAN_ENTRIES(_f08_)
