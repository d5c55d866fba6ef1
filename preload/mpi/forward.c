#include "preload/mpi/forward.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *jp_next_definitions[JP_SPELLINGS * JP_ENTRY_STRIDE];

/* Only a program that tests for a function, as with dlsym(), can get here without
 * one: it found ours, and would otherwise have found none. */
void *jp_forward_find(const char *symbol)
{
    static bool told;
    void *next = jp_mpi_next(symbol);
    if (!next && !__atomic_exchange_n(&told, true, __ATOMIC_RELAXED)) {
        int saved_errno = errno;
        dprintf(STDERR_FILENO, "jobprof: the program called %s, which no loaded MPI defines\n",
                symbol);
        errno = saved_errno;
    }
    return next;
}

void jp_forward_unmap_symbols(void)
{
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    const ElfW(Phdr) *segment = (const void *)((uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    int saved_errno = errno;
    if (segment->p_flags == PF_R) { /* code may hold a debugger's breakpoints */
        /* Binding any other name reads the hash table at the start. As a mapping of its own, that
         * does not bring the pages after it back in. */
        madvise((void *)&__ehdr_start, 12 << 10, MADV_RANDOM);
        madvise((void *)&__ehdr_start, segment->p_filesz, MADV_DONTNEED);
    }
    errno = saved_errno;
}

void jp_forward_resolve(unsigned entry)
{
    static const char suffixes[JP_SPELLINGS][16] = {
        "", "_", "_cptr_", "_f08_", "_f08_large_", "_f08ts_", "_f08ts_large_",
    };
    enum jp_spelling spelling = jp_entry_spelling(entry);
    const char *name = jp_function_name(jp_entry_function(entry));
    size_t length = strlen(name);
    if (spelling == JP_SPELLING_F08_LARGE || spelling == JP_SPELLING_F08TS_LARGE)
        length -= strlen("_c");

    /* Not tolower(), which follows the application's locale. */
    char symbol[64];
    for (size_t i = 0; i < length; i++) {
        bool lower = spelling != JP_SPELLING_C && name[i] >= 'A' && name[i] <= 'Z';
        symbol[i] = (char)(lower ? name[i] - 'A' + 'a' : name[i]);
    }
    memcpy(symbol + length, suffixes[spelling], sizeof suffixes[spelling]);

    JP_SET(jp_next_definitions[entry], jp_forward_find(symbol));
}
