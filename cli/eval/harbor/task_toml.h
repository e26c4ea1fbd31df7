/* Reads task.toml, as of Harbor 0.26. */
#pragma once
#include "cli/eval/harbor/task_file.h"

/* Sets task->toml. Every key in it is then known and supported, and has its type. */
int task_toml_read(struct harbor_task *task, struct error *err);
/* Puts the value's file, line and key before the cause, and returns -1. */
int task_toml_blame(const struct harbor_task *task, const cJSON *value, struct error *err);
