/* timeline.h - the time axis that all series share.
 *
 * A series has JP_POINTS steps from the end of MPI_Init. When the job outgrows them, the step
 * doubles and neighbours merge. MPI_Init ends at the same moment on all nodes, so their series
 * line up whatever their clocks say.
 */
#ifndef JP_TIMELINE_H
#define JP_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>

enum { JP_POINTS = 100 };

/* The step that holds `seconds` in at most JP_POINTS points. */
double jp_timeline_step(double seconds);

/* How many points of `step` a run of `seconds` reaches: 1 to JP_POINTS. */
size_t jp_timeline_points(double seconds, double step);

/* Merges neighbours, by mean or by maximum, until `step` has become `wanted`. NaN is a gap. */
void jp_timeline_coarsen(float points[JP_POINTS], double step, double wanted, bool peak);

#endif
