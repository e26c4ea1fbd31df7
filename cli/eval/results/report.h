/* Writes report.html. Its script and styles are in web/report/. */
#pragma once
#include "cli/eval/results/outcomes.h"

int report_write(const char *out, const struct outcomes *outcomes, const cJSON *summary,
                 struct error *err);
