/* harvest.h - finding the reports that one `jobprof run` has brought about. */
#ifndef JP_HARVEST_H
#define JP_HARVEST_H

#include <glib.h>
#include <stdbool.h>

struct jp_harvest;

/* Takes note of what is in the output folder and the refuges, before the job starts. `output` is
 * JOBPROF_OUTPUT or NULL; `tag` is JOBPROF_TAG, by which the job's reports are known. */
struct jp_harvest *jp_harvest_begin(const char *output, const char *tag);

/* After the job: gives its agents a moment to finish, merges what they left, and returns the paths
 * of its reports. Frees `harvest`. */
GPtrArray *jp_harvest_end(struct jp_harvest *harvest, bool quiet);

#endif
