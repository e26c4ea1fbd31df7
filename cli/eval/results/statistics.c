#include "cli/eval/results/statistics.h"

#include <math.h>

#define CONFIDENCE 0.95
#define NORMAL_QUANTILE 1.959963984540054

void moments_add(struct moments *moments, double value)
{
    double before = moments->count ? moments_mean(moments) : value;
    moments->count++;
    moments->sum += value;
    moments->squares += fabs((value - before) * (value - moments_mean(moments)));
}

double moments_mean(const struct moments *moments)
{
    return moments->count ? moments->sum / (double)moments->count : NAN;
}

/* Returns how far a score interval reaches towards a bound that is `distance` from the mean.
 *
 * Suppose that a share w of all tasks is at the bound, and the rest are like those seen. The mean
 * then moves by w d, and the variance becomes (1 - w)(v + w d^2). The interval ends at the w where
 * that move is z standard errors. For values of 0 and 1 this is Wilson's interval. Unlike the mean
 * plus or minus z standard errors, it keeps a width when all values are equal. */
static double score_reach(const struct moments *moments, double distance)
{
    if (distance <= 0)
        return 0;
    double count = (double)moments->count, z2 = NORMAL_QUANTILE * NORMAL_QUANTILE;
    double ratio = moments->squares / count / distance / distance;
    /* This solves (count + z2) w^2 + b w - c = 0, in the form that subtracts nothing. */
    double b = z2 * (ratio - 1), c = z2 * ratio, root = sqrt(b * b + 4 * (count + z2) * c);
    return distance * (b > 0 ? 2 * c / (root + b) : (root - b) / (2 * (count + z2)));
}

/* Returns P(|T| < t) for Student's T, where t = sqrt(degrees) tan(angle). */
static double student_probability(size_t degrees, double angle)
{
    bool is_odd = degrees % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (size_t power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

static double student_reach(const struct moments *moments)
{
    size_t degrees = moments->count - 1;
    struct range angle = {0, M_PI_2};
    for (int i = 0; i < 52; i++) {
        double middle = (angle.low + angle.high) / 2;
        if (student_probability(degrees, middle) < CONFIDENCE)
            angle.low = middle;
        else
            angle.high = middle;
    }
    return tan(angle.high) * sqrt(moments->squares / (double)moments->count);
}

struct range mean_interval(const struct moments *moments, struct range bounds,
                           bool bounds_are_known)
{
    double mean = moments_mean(moments);
    double least = bounds_are_known || moments->count < 2 ? 0 : student_reach(moments);
    double down = score_reach(moments, mean - bounds.low);
    double up = score_reach(moments, bounds.high - mean);
    return (struct range){mean - MAX(least, down), mean + MAX(least, up)};
}

double pass_at_k(size_t samples, size_t passes, size_t k)
{
    if (samples - passes < k)
        return 1;
    if (k == 1)
        return (double)passes / (double)samples;
    double all_fail = 1;
    for (size_t i = 0; i < k; i++)
        all_fail *= (double)(samples - passes - i) / (double)(samples - i);
    return 1 - all_fail;
}
