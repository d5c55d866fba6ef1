/* findings.h - what a user should change, judged from a finished report. */
#ifndef JP_FINDINGS_H
#define JP_FINDINGS_H

#include "aggregate/report.h"

/* Fills report->findings. Of the large tables, only the hardware threads, the ranks and the
 * values of sockets, NUMA domains, nodes and devices are in memory at this point. */
void jp_findings_add(struct jp_report *report);

/* Whether the job ran long enough to be judged. */
bool jp_findings_apply(const struct jp_job_row *job);

/* The finding with that id, or NULL. */
const struct jp_finding_row *jp_finding(const struct jp_report *report, const char *id);

/* Where the loaded ranks were last seen: "ranks 1-3 in MPI_Recv, rank 0 outside MPI". */
char *jp_ranks_whereabouts(const struct jp_report *report);

#endif
