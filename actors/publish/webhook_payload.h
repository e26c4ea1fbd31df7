/* Reading a webhook's payload. A field is named by its path, such as "workflow_run.head_sha". */
#pragma once
#include "base/json.h"

/* Whether the field that a member of "when" or "unless" names has its value, or one of them. */
bool payload_meets(const cJSON *payload, const cJSON *condition);
/* Whether it is about code from another repository than the one that sends it. */
bool payload_is_from_fork(const cJSON *payload);
/* Replaces each {{field}}. A value is only ever text: what it holds is not looked at again. */
char *payload_fill(const cJSON *payload, const char *template, struct error *err);
