/* A job's pull requests, as text. */
#pragma once
#include "base/json.h"

/* Adds a line for each one in the result: its URL, after its folder if there are several, and why
 * publishing failed. */
void pull_requests_list(const cJSON *result, struct list *lines);
