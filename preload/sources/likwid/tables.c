#include "preload/sources/likwid/tables.h"

#include "common/relocations.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* A table has a pointer in every KiB, over a length that no other data has. So it holds no text
 * that a system call could be given, which would fail instead of raising the signal. */
enum { WIDEST_GAP = 1 << 10, SHORTEST_TABLE = 64 << 10 };

static struct {
    struct jp_relocations all;
    uintptr_t base;
    uintptr_t begin, end; /* around all pages that were shed, from `base` */
} tables;

/* The page comes back from the file, and gets its pointers as it did from the loader. */
static void restore_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    uintptr_t page = jp_page_of((uintptr_t)info->si_addr - tables.base);
    if (info->si_code != SEGV_ACCERR || page < tables.begin || page >= tables.end ||
        mprotect((void *)(tables.base + page), 1, PROT_READ | PROT_WRITE) != 0) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    const Elf64_Rela *each = tables.all.relative, *beyond = tables.all.symbolic;
    for (size_t step = (size_t)1 << 30; step; step /= 2)
        if (step < (size_t)(beyond - each) && each[step].r_offset < page)
            each += step;
    for (; each < beyond && jp_page_of(each->r_offset) <= page; each++)
        if (jp_page_of(each->r_offset) == page)
            *(uintptr_t *)(tables.base + each->r_offset) = tables.base + (uintptr_t)each->r_addend;
    errno = saved_errno;
}

/* Leaves the pages that the table shares at its ends, and one with another kind of pointer. */
static void shed(uintptr_t first, uintptr_t last)
{
    uintptr_t begin = jp_page_of(first) + (uintptr_t)getpagesize(), end = jp_page_of(last);
    if (end < begin + SHORTEST_TABLE)
        return;
    for (const Elf64_Rela *each = tables.all.symbolic; each < tables.all.end; each++)
        if (each->r_offset >= begin && each->r_offset < end)
            return;
    if (tables.end == 0)
        tables.begin = begin;
    tables.end = end;
    if (mprotect((void *)(tables.base + begin), end - begin, PROT_NONE) == 0)
        madvise((void *)(tables.base + begin), end - begin, MADV_DONTNEED);
}

void jp_likwid_shed_tables(void *handle)
{
    struct link_map *library;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0)
        return;
    tables.base = library->l_addr;
    tables.all = jp_relocations_of(library->l_ld, tables.base);
    const Elf64_Rela *pointers = tables.all.relative;
    size_t count = (size_t)(tables.all.symbolic - pointers);
    for (size_t i = 1; i < count; i++)
        if (pointers[i].r_offset < pointers[i - 1].r_offset)
            return;
    struct sigaction action = {.sa_sigaction = restore_page, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, NULL) != 0)
        return;
    for (size_t first = 0, i = 1; i <= count; i++) {
        if (i < count && pointers[i].r_offset - pointers[i - 1].r_offset <= WIDEST_GAP)
            continue;
        shed(pointers[first].r_offset, pointers[i - 1].r_offset);
        first = i;
    }
}
