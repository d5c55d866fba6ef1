/* table.c - every node collector, in the order of the report. */
#include "preload/sources/source.h"

#define COLLECTORS(X) X(loadavg)

#define DECLARE(id) extern const struct jp_source jp_source_##id;
#define LIST(id) &jp_source_##id,

COLLECTORS(DECLARE)
const struct jp_source *const jp_collectors[] = {COLLECTORS(LIST) NULL};
