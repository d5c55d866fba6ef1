/* formats.h - the formats of `jobprof export`.
 *
 * A writer fails only if it cannot read the report. Its caller finds write errors on the stream.
 */
#ifndef JP_FORMATS_H
#define JP_FORMATS_H

#include "aggregate/report.h"

#include <stdio.h>

int jp_export_json(struct jp_report *report, FILE *out, struct jp_error *err);

#endif
