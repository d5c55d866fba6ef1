/* draft.h - what the readers of this folder share while they add one file to a plan.
 *
 * After a failure the plan is fit only to be freed. Every message begins with file and line.
 */
#ifndef JP_DRAFT_H
#define JP_DRAFT_H

#include "groups/plan.h"

enum {
    JP_MAX_FILE_BYTES = 1 << 20,
    JP_MAX_SETS = 256,     /* in a plan */
    JP_MAX_EVENTS = 1024,  /* in a set */
    JP_MAX_METRICS = 1024, /* in a file */
    JP_MAX_GLOBALS = 1024, /* in a plan */
    JP_MAX_NAME = 255,
};

struct jp_draft {
    struct jp_plan *plan;
    const char *path, *group;
    size_t first_set, first_global; /* where this file's part of the plan begins */
    size_t metrics, notes;          /* how many it has added */
    char *description;
    struct jp_error *err;
};

/* The two readers. `text` is clean (decode.h). The second returns the whole JSON document. */
int jp_group_file_read(struct jp_draft *draft, const char *text, bool smt);
json_t *jp_config_read(struct jp_draft *draft, const char *text);

/* The first line that opens with a brace, and its number. NULL if there is none. */
const char *jp_config_start(const char *text, int *line);

int jp_draft_fail(struct jp_draft *draft, int line, const char *format, ...) JP_PRINTF(3, 4);
void jp_draft_note(struct jp_draft *draft, int line, const char *format, ...) JP_PRINTF(3, 4);

/* Events and set metrics go to the set that was added last. */
int jp_draft_set(struct jp_draft *draft, int line);
int jp_draft_event(struct jp_draft *draft, int line, const char *counter, const char *name);

struct jp_metric_text {
    const char *name, *unit, *formula;
    enum jp_dialect dialect;
    bool global, publish, invalid_to_zero;
    const char *fault;       /* a mistake that the reader has found already, or NULL */
    const char *unavailable; /* why this processor cannot have the metric, or NULL */
};

/* A bad formula is no failure: it makes a broken metric and a note. */
int jp_draft_metric(struct jp_draft *draft, int line, const struct jp_metric_text *text);

/* Makes the names unique. Fails if the file has a faulty metric and no sound one. */
int jp_draft_finish(struct jp_draft *draft);

/* Compile a formula over a set's events, or over the set metrics of one group. */
struct jp_formula *jp_set_formula(const struct jp_set *set, const char *text,
                                  enum jp_dialect dialect, struct jp_error *err);
struct jp_formula *jp_global_formula(const struct jp_plan *plan, const char *group,
                                     const char *text, enum jp_dialect dialect,
                                     struct jp_error *err);

/* Marks a sound metric of `set` as averaged if it is a temperature, a voltage or cycles over time,
 * and as broken if it is a frequency that neither a sum nor a mean would get right. */
void jp_metric_classify(const struct jp_set *set, struct jp_metric *metric);

void jp_set_drop_events(struct jp_set *set);

#endif
