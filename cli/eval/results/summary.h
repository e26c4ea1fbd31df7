/* The content of summary.json. */
#pragma once
#include "cli/eval/results/outcomes.h"

cJSON *summary_make(const struct outcomes *outcomes);
