/* Reads the payload of an incoming webhook. A field is named by its path, such as
 * "workflow_run.head_sha". */
#pragma once
#include "base/json.h"

/* `condition` is a member of a hook's "when" or "unless". Returns true if the field that it names
 * matches its value, or one of its values. */
bool webhook_payload_matches(const cJSON *payload, const cJSON *condition);
/* Returns true if the event is about code from a repository other than the one that sent it. */
bool webhook_payload_is_from_fork(const cJSON *payload);
/* Replaces each {{field}} in the template with its value. Placeholders inside a value are not
 * expanded. */
char *webhook_payload_fill(const cJSON *payload, const char *template, struct error *err);
