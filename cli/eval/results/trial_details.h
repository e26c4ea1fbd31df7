/* What the report shows when a trial is opened. web/report/types.js has its fields. */
#pragma once
#include "cli/eval/results/outcomes.h"

/* Returns about how many bytes the details have if nothing is cut. It reads no file. */
size_t trial_details_size(const char *out, const struct outcome *trial);
/* Returns details of about `budget` bytes at most. A file that cannot be read is named in them. */
cJSON *trial_details_make(const char *out, const struct outcomes *outcomes,
                          const struct outcome *trial, size_t budget);
