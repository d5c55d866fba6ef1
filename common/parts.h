/* parts.h - where a run's files go: the report's name, and the folder `<report>.parts`.
 *
 * The folder may hold several runs. Each file's name starts with "<run id>+":
 *
 *     <run>+<first rank>+<host>.running   a node's journal; the rank has eight digits
 *     <run>+<first rank>+<host>.final     the same, once all of the node's ranks have ended
 *     <run>+<first rank>+<host>.draft     the next one, or the one before; not to be read
 *     <run>+gathered                      the journals that rank 0 received, one after another
 *     <run>+uneven                        empty: some rank is known not to be profiled
 *     <run>+writing                       empty: an agent has taken on writing the report
 */
#ifndef JP_PARTS_H
#define JP_PARTS_H

#include "common/error.h"

#include <glib.h>
#include <stdbool.h>

#define JP_PARTS ".parts"
#define JP_PART_RUNNING ".running"
#define JP_PART_FINAL ".final"
#define JP_PART_DRAFT ".draft"
#define JP_PART_GATHERED "+gathered"
#define JP_PART_UNEVEN "+uneven"
#define JP_PART_WRITING "+writing"

/* The absolute path of a run's report, for a JOBPROF_OUTPUT that may be NULL or a folder. */
char *jp_output_path(const char *output, const char *program, const char *run);

/* The path with `suffix` before its ".h5", or at its end if it has none. */
char *jp_report_variant(const char *report, const char *suffix);

enum { JP_PLACES = 4 };

/* Place 0 is `report` itself. The others are refuges for results that cannot go there: the same
 * name in a folder of the user's own. Creates the folder that the path is in, or returns NULL. */
char *jp_report_place(const char *report, int place, struct jp_error *err);

/* The folder of refuge number `place`, from 1 on. */
char *jp_refuge(int place);

/* Opens the folder `path`, which it creates if need be, and returns its descriptor. Fails if it
 * is a link or another user could have put files into it. */
int jp_private_folder(const char *path, struct jp_error *err);

/* The folder that `path` is, or that stands in for a report which is not there; or NULL. */
char *jp_parts_of(const char *path);

/* The sorted names of `run`'s files in `folder`; of all files if `run` is NULL. */
GPtrArray *jp_parts_list(const char *folder, const char *run);

/* Whether a file of that name is one node's journal. */
bool jp_part_is_journal(const char *name);

/* The run whose journal was written last, or NULL if the folder has none. */
char *jp_parts_latest_run(const char *folder);

/* The longest that an agent leaves its journal unchanged when the job is `age` seconds old. */
double jp_journal_period(double age);

/* Between two such changes it touches the journal this often. */
#define JP_JOURNAL_TOUCH_S 40.0

/* Whether a journal that has not changed for `silent_s` must have lost its agent. */
bool jp_journal_is_stale(double silent_s, double age);

#endif
