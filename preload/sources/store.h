/* store.h - the agent's side of a jp_sample: rounds of readings, and their form in the journal. */
#ifndef JP_STORE_H
#define JP_STORE_H

#include "preload/sources/source.h"

struct jp_sample *jp_store_new(const char *source);
void jp_store_free(struct jp_sample *sample);

/* Readings belong to a round, which took place `age` seconds into the job. Only a round with
 * events in it needs a context. */
void jp_store_begin(struct jp_sample *sample, double age);
void jp_store_end(struct jp_sample *sample, const struct jp_context *context);

/* Records why the source gave up. */
void jp_store_fail(struct jp_sample *sample, const char *reason);

/* Appends the SOURCE and TIMELINES chunks. */
void jp_store_encode(struct jp_sample *sample, GByteArray *journal);

#endif
