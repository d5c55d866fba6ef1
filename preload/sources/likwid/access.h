/* access.h - getting at the counter registers, or learning what stands in the way. */
#ifndef JP_LIKWID_ACCESS_H
#define JP_LIKWID_ACCESS_H

#include "preload/sources/likwid/library.h"

/* Fails if the site's LIKWID lock file belongs to someone else. */
int jp_likwid_check_lock(const json_t *options, struct jp_error *err);

/* Chooses the access mode and starts the daemon. Programs nothing. HPMfinalize() undoes it. */
int jp_likwid_connect(const struct jp_likwid *lib, const struct jp_context *context,
                      struct jp_sample *sample, struct jp_error *err);

/* Fails where it is plain that LIKWID is of no use, as in a virtual machine on a new processor.
 * Loading the library to find that out would take 40 ms of CPU time from every job. */
int jp_likwid_foresee(const struct jp_context *context, struct jp_error *err);

#endif
