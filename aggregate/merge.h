/* merge.h - a run's parts become its report on disk. */
#ifndef JP_MERGE_H
#define JP_MERGE_H

#include "common/error.h"

#include <stdbool.h>

/* Writes the report under a temporary name, and gives it the name `output` only when it is whole.
 * An existing file is never replaced: the run id is added to the name instead. Then the run's
 * parts are removed, unless `keep` is set or one of them could not be read. Returns the path. */
char *jp_merge(const char *parts, const char *run, const char *output, bool keep,
               struct jp_error *err);

/* Whether an agent may still be at work on the run's parts. */
bool jp_parts_are_live(const char *parts, const char *run);

#endif
