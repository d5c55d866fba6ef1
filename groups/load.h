/* load.h - adding one file to a plan. After a failure the plan is fit only to be freed. */
#ifndef JP_LOAD_H
#define JP_LOAD_H

#include "groups/plan.h"

enum jp_file_role {
    JP_FILE_CONFIG, /* a collectors.json */
    JP_FILE_GROUP,  /* a group, in LIKWID's format or as JSON; its content says which */
    JP_FILE_ANY,    /* a collectors.json if it is JSON, and a group otherwise */
};

int jp_plan_add_file(struct jp_plan *plan, const char *path, enum jp_file_role role,
                     const struct jp_cpu *cpu, struct jp_error *err);

/* The same for a file that has been read already. */
int jp_plan_add_bytes(struct jp_plan *plan, const char *path, const char *bytes, size_t size,
                      enum jp_file_role role, const struct jp_cpu *cpu, struct jp_error *err);

#endif
