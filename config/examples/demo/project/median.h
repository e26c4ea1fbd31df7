#pragma once
#include <stddef.h>

/* Sorts `values`, of which there is at least one. */
double median(int *values, size_t count);
