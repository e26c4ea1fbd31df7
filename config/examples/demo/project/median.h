#pragma once
#include <stddef.h>

/* Returns the median, and sorts `values` in place. `count` must be at least 1. */
double median(int *values, size_t count);
