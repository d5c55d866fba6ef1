/* findings.h - what a user should change, judged from a finished report. */
#ifndef JP_FINDINGS_H
#define JP_FINDINGS_H

#include "aggregate/report.h"

/* Fills report->findings. Of the large tables, only the hardware threads, the ranks and the
 * values of sockets, NUMA domains, nodes and devices are in memory at this point. */
void jp_findings_add(struct jp_report *report);

#endif
