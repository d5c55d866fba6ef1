#include "preload/mpi/weak.h"

#include "common/relocations.h"
#include "preload/mpi/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct reference {
    struct reference *next;
    void **slot;
    const char *name;
    bool read_only;
};

static void note_reference(const struct dl_phdr_info *object, uintptr_t slot, const char *name,
                           struct reference **list)
{
    bool data = false, read_only = false;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            data |= slot >= start && slot < end;
        if (segment->p_type == PT_GNU_RELRO)
            read_only = slot >= jp_page_of(start) && slot < jp_page_of(end);
    }
    struct reference *reference =
        data && slot % sizeof(void *) == 0 ? malloc(sizeof *reference) : NULL;
    if (reference) {
        *reference = (struct reference){*list, (void **)slot, name, read_only};
        *list = reference;
    }
}

static int collect(struct dl_phdr_info *object, size_t size, void *list)
{
    (void)size;
    struct jp_relocations table = {0};
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            table = jp_relocations_of(
                (const Elf64_Dyn *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr),
                object->dlpi_addr);
    for (const Elf64_Rela *each = table.symbolic; each && each < table.end; each++) {
        const Elf64_Sym *symbol = &table.symbols[ELF64_R_SYM(each->r_info)];
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
            continue;
        const char *name = table.names + symbol->st_name;
        if (strncmp(name, "MPI_", 4) == 0 || strncmp(name, "mpi_", 4) == 0)
            note_reference(object, object->dlpi_addr + each->r_offset, name, list);
    }
    return 0;
}

static void undo(const struct reference *reference)
{
    Dl_info ours, target;
    if (!dladdr(*reference->slot, &target) || !dladdr((void *)undo, &ours) ||
        target.dli_fbase != ours.dli_fbase || jp_mpi_next(reference->name))
        return;
    void *page = (void *)jp_page_of((uintptr_t)reference->slot);
    if (reference->read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return;
    *reference->slot = NULL;
    if (reference->read_only)
        mprotect(page, 1, PROT_READ);
}

/* In two steps, since the loader's lock forbids look-ups during dl_iterate_phdr(). */
__attribute__((constructor)) void jp_weak_references_undo(void)
{
    int saved_errno = errno;
    struct reference *list = NULL;
    dl_iterate_phdr(collect, &list);
    while (list) {
        struct reference *next = list->next;
        undo(list);
        free(list);
        list = next;
    }
    errno = saved_errno;
}
