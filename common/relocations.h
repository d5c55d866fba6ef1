/* relocations.h - the pointers that the loader has filled in for a loaded object. libc only. */
#ifndef JP_RELOCATIONS_H
#define JP_RELOCATIONS_H

#include <elf.h>
#include <stdint.h>
#include <unistd.h>

/* Those within the object, which are most, come before those to a symbol. All NULL if it has none.
 */
struct jp_relocations {
    const Elf64_Rela *relative, *symbolic, *end;
    const Elf64_Sym *symbols;
    const char *names;
};

static inline uintptr_t jp_page_of(uintptr_t address)
{
    return address & -(uintptr_t)getpagesize();
}

/* `entry` is the start of the object's dynamic section. */
static inline struct jp_relocations jp_relocations_of(const Elf64_Dyn *entry, uintptr_t base)
{
    uintptr_t table = 0, size = 0, relative = 0, symbols = 0, names = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        /* The loader has added the base already, unless the section is read-only. */
        uintptr_t value = entry->d_un.d_val, address = value < base ? base + value : value;
        table = entry->d_tag == DT_RELA ? address : table;
        size = entry->d_tag == DT_RELASZ ? value : size;
        relative = entry->d_tag == DT_RELACOUNT ? value : relative;
        symbols = entry->d_tag == DT_SYMTAB ? address : symbols;
        names = entry->d_tag == DT_STRTAB ? address : names;
    }
    if (!table || !symbols || !names)
        return (struct jp_relocations){0};
    return (struct jp_relocations){(const Elf64_Rela *)table, (const Elf64_Rela *)table + relative,
                                   (const Elf64_Rela *)(table + size), (const Elf64_Sym *)symbols,
                                   (const char *)names};
}

#endif
