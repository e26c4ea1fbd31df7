/* Writes OUT/predictions/RUN.SAMPLE.jsonl for the official harness, if any task is a row. */
#pragma once
#include "cli/batch/batch.h"
#include "cli/eval/eval.h"

/* The batch has a line for each task, run and sample, in that order. */
int swebench_predictions_write(const struct batch *batch, const struct eval_tasks *tasks,
                               const struct eval_plan *plan, struct error *err);
