/* plan.h - what a run measures: event sets, their metrics, and the collectors' options.
 *
 * Group files and collectors.json both end up here. The plan travels in each node's journal, so
 * that the report is evaluated by exactly what the node measured.
 */
#ifndef JP_PLAN_H
#define JP_PLAN_H

#include "common/rows.h"
#include "groups/cpu.h"
#include "groups/formula.h"

#include <jansson.h>

struct jp_event {
    char *counter; /* with its options, such as "CBOX0C1:STATE=0x1" */
    char *name;    /* such as "LLC_LOOKUP_ANY" */
};

struct jp_metric {
    char *group, *name; /* together unique in the plan */
    char *unit;         /* "" if there is none */
    char *text;         /* the formula as written */
    /* A set's metric reads the set's events. A global one reads the metrics of all sets of the
     * plan, numbered through in order. NULL if the metric is broken. */
    struct jp_formula *formula;
    char *broken; /* file, line and cause; or why this processor cannot have the metric */
    bool publish;
    bool invalid_to_zero;
    bool averaged; /* a temperature or a frequency: the mean over units, not their sum */
    bool faulty;   /* broken by a mistake in its file, not by what the processor lacks */
    char *written; /* the name as written, by which global metrics read it; may be NULL */
    enum jp_dialect dialect;
};

struct jp_set {
    char *group;
    JP_ROWS(struct jp_event) events;
    JP_ROWS(struct jp_metric) metrics;
};

struct jp_plan_file {
    char *path, *text;
    char *description; /* one line; NULL if there is none. It does not travel in the journal. */
};

struct jp_plan {
    JP_ROWS(struct jp_set) sets;
    JP_ROWS(struct jp_metric) globals;
    JP_ROWS(struct jp_plan_file) files; /* what the plan was read from */
    JP_ROWS(char *) notes;              /* what was ignored or replaced, for the report */
    /* The configuration's object of collectors and their options, "likwid" among them. NULL
     * without a configuration. It does not travel in the journal. */
    json_t *collectors;
};

/* `groups` is a comma-separated list of names and files, and `config` a collectors.json; either
 * may be NULL. If they give no event set, the plan is the built-in overview for `cpu`. Returns
 * NULL and fills `err`, with file, line and cause, if something cannot be used. */
struct jp_plan *jp_plan_load(const char *groups, const char *config, const struct jp_cpu *cpu,
                             struct jp_error *err);

/* The journal's form, which is part of its format. Reading does not trust its input.
 *
 *   { "sets":    [ { "group": TEXT, "events": [ [COUNTER, NAME], ... ], "metrics": [METRIC, ...] }
 * ], "globals": [ METRIC, ... ], "files":   [ { "path": TEXT, "text": TEXT } ], "notes":   [ TEXT,
 * ... ] }
 *
 * A METRIC has the texts "group", "name", "unit" and "formula". It may have the texts "broken" and
 * "written" (by default its name), and the flags "calc" (the formula's dialect), "publish",
 * "invalid_to_zero", "averaged" and "faulty", which are false if left out. A global formula names
 * the set metrics of its own group by "written". Readers ignore keys that they do not know. */
json_t *jp_plan_to_json(const struct jp_plan *plan);
struct jp_plan *jp_plan_from_json(const json_t *json, struct jp_error *err);

/* Accepts NULL. */
void jp_plan_free(struct jp_plan *plan);
typedef struct jp_plan jp_plan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jp_plan, jp_plan_free)

#endif
