/* build.h - from a run's journals to its report, one node at a time. */
#ifndef JP_BUILD_H
#define JP_BUILD_H

#include "aggregate/report.h"

#include <stdio.h>

/* Fills `report`, which has a new file, from the journals of `run` in the folder `parts`; of the
 * latest run there if that is NULL. `whole`, unless NULL, tells whether every file could be used.
 */
int jp_build(struct jp_report *report, const char *parts, const char *run, bool *whole,
             struct jp_error *err);

/* The same from the journals in one stream. */
int jp_build_from_stream(struct jp_report *report, FILE *journals, struct jp_error *err);

#endif
