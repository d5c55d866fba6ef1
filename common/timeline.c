#include "common/timeline.h"

#include <math.h>

double jp_timeline_step(double seconds)
{
    double step = 0.1;
    while (step * JP_POINTS < seconds)
        step *= 2;
    return step;
}

size_t jp_timeline_points(double seconds, double step)
{
    return (size_t)fmin(fmax(ceil(seconds / step), 1), JP_POINTS);
}

void jp_timeline_coarsen(float points[JP_POINTS], double step, double wanted, bool peak)
{
    for (; step > 0 && step * 1.5 < wanted; step *= 2) {
        for (size_t i = 0; i < JP_POINTS / 2; i++) {
            float a = points[2 * i], b = points[2 * i + 1];
            points[i] = peak || isnan(a) || isnan(b) ? fmaxf(a, b) : (a + b) / 2;
        }
        for (size_t i = JP_POINTS / 2; i < JP_POINTS; i++)
            points[i] = NAN;
    }
}
