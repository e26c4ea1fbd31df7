/* Means, intervals and pass@k. Each value is one task's, so the values are independent. */
#pragma once
#include "base/alloc.h"

struct range {
    double low, high;
};

/* A running mean and variance. A zeroed struct is empty. */
struct moments {
    size_t count;
    double sum, squares; /* `squares` sums the squared distances from the mean */
};

void moments_add(struct moments *moments, double value);
/* Returns NAN if there are no values. */
double moments_mean(const struct moments *moments);

/* Returns a 95% interval for the mean of at least one value, all of which lie in `bounds`. Unless
 * `bounds_are_known`, they only span what was seen, and the interval may exceed them. */
struct range mean_interval(const struct moments *moments, struct range bounds,
                           bool bounds_are_known);

/* The chance that k samples, drawn without replacement, include a pass. k is at most `samples`. */
double pass_at_k(size_t samples, size_t passes, size_t k);
