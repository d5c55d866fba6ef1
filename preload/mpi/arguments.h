/* arguments.h - a call's arguments in any language, and what the MPI says about its handles.
 *
 * Only for an MPI that we know, between MPI_Init and MPI_Finalize. Null handles and null arrays
 * give 0, so that the application's own call is the one that reports them.
 */
#ifndef JP_ARGUMENTS_H
#define JP_ARGUMENTS_H

#include "preload/mpi/forward.h"

struct jp_arguments {
    const jp_word *words;
    enum jp_spelling spelling;
    bool large; /* counts are MPI_Count */
};

/* After MPI_Init. False if the MPI is unknown or lacks a function that is needed here. */
bool jp_arguments_start(void);
/* jp_mpi_abi() from then on, without the call. */
extern const struct jp_abi *jp_abi __attribute__((visibility("hidden")));

/* The sizes of predefined datatypes, each below its handle. Other handles are freed and reused,
 * also behind our back, so their entries only say to ask again. */
enum { JP_KNOWN_TYPES = 256, JP_ASK_AGAIN = 0xff };
extern uint64_t jp_known_types[JP_KNOWN_TYPES] __attribute__((visibility("hidden")));
/* Clears what a register holds above a handle that is an int. */
extern uintptr_t jp_handle_mask __attribute__((visibility("hidden")));

static inline int jp_argument_int(struct jp_arguments args, unsigned at)
{
    return args.spelling == JP_SPELLING_C ? (int)args.words[at] : *(const int *)args.words[at];
}

static inline uint64_t jp_argument_count(struct jp_arguments args, unsigned at)
{
    int64_t count = jp_argument_int(args, at);
    if (JP_UNLIKELY(args.large))
        count = args.spelling == JP_SPELLING_C ? args.words[at] : *(const int64_t *)args.words[at];
    return count > 0 ? (uint64_t)count : 0;
}

/* As the caller's language has it. */
static inline uintptr_t jp_argument_handle(struct jp_arguments args, unsigned at)
{
    return args.spelling == JP_SPELLING_C ? (uintptr_t)args.words[at] & jp_handle_mask
                                          : *(const uint32_t *)args.words[at];
}

static inline uint64_t *jp_known_type(uintptr_t type)
{
    return &jp_known_types[type * UINT64_C(0x9e3779b97f4a7c15) >> 56];
}

uint64_t jp_ask_type_size(enum jp_spelling spelling, uintptr_t type);

static inline uint64_t jp_type_size(enum jp_spelling spelling, uintptr_t type)
{
    uint64_t size = JP_GET(*jp_known_type(type)) ^ (uint64_t)type << 8;
    return JP_LIKELY(size < JP_ASK_AGAIN) ? size : jp_ask_type_size(spelling, type);
}

/* Elements of the array that is argument `at`. */
uint64_t jp_argument_count_in(struct jp_arguments args, unsigned at, int index);
uintptr_t jp_argument_handle_in(struct jp_arguments args, unsigned at, int index);
/* In C's terms, since a request may be made in one language and started in another. */
uintptr_t jp_argument_request_in(struct jp_arguments args, unsigned at, int index);

bool jp_argument_in_place(struct jp_arguments args, unsigned at);

enum jp_comm_fact {
    JP_COMM_RANK,
    JP_COMM_SIZE,
    JP_COMM_PEERS,      /* the size, of the remote group if there is one */
    JP_COMM_OUT_DEGREE, /* in its topology */
};

int jp_argument_comm(struct jp_arguments args, unsigned at, enum jp_comm_fact fact);

#endif
