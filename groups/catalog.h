/* catalog.h - the groups that can be asked for by name on one processor. */
#ifndef JP_CATALOG_H
#define JP_CATALOG_H

#include "common/rows.h"
#include "groups/cpu.h"

/* In order of precedence. */
enum jp_origin { JP_ORIGIN_USER, JP_ORIGIN_BUILTIN, JP_ORIGIN_LIKWID };

struct jp_catalog_entry {
    char *name, *path;
    enum jp_origin origin;
};

/* Each name stands once, with the file that takes precedence. Zeroed memory is an empty one. */
struct jp_catalog {
    JP_ROWS(struct jp_catalog_entry) entries;
};

/* Adds jobprof's own groups only. */
void jp_catalog_add_builtin(struct jp_catalog *catalog, const struct jp_cpu *cpu);

/* Adds those of every origin. `liblikwid` is the library's configured path, or "". */
void jp_catalog_add_all(struct jp_catalog *catalog, const struct jp_cpu *cpu,
                        const char *liblikwid);

/* The entry of that name, or else one that differs only in case, or else NULL. */
const struct jp_catalog_entry *jp_catalog_find(const struct jp_catalog *catalog, const char *name);

void jp_catalog_clear(struct jp_catalog *catalog);

/* Whether an item in a list of groups is a file's path, and not a name. */
bool jp_group_is_path(const char *item);

/* The name of the group in a file: the file's own, without ".txt" or ".json". */
char *jp_group_name(const char *path);

#endif
