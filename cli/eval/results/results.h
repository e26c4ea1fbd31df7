/* What `reins eval` tells the user once its trials have stopped. See docs/eval-results.md. */
#pragma once
#include "base/json.h"

/* Reads OUT/results.jsonl, replaces OUT/summary.json and OUT/report.html, and prints a table to
 * stdout, or with `as_json` the summary on one line. `runs` is [{"run", "model", "agent"}] in the
 * user's order. It blocks. */
int eval_results_write(const char *out, const cJSON *runs, bool as_json, struct error *err);
