#include "median.h"

#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    int x = *(const int *)a, y = *(const int *)b;
    return (x > y) - (x < y);
}

double median(int *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}
