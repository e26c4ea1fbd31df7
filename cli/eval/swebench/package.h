/* The user's `swebench` package grades the logs. Its files go to the sandbox with the grader. */
#pragma once
#include "base/json.h"

extern const char *const swebench_grader_source;

/* Asks the user's Python for {"modules": {name: source}, "parsers": [name], "repos": {repo:
 * parser}}. Call it before the process is confined. */
cJSON *swebench_package_find(struct error *err);
