/* A reply without calls finishes a job only if it is an answer. */
#pragma once
#include "base/json.h"

/* Returns what is wrong with the reply, as a phrase that the caller frees. Returns NULL if it is an
 * answer, has calls, or was cut off or refused. `tools` is an agent_config's list. */
char *non_answer_cause(const cJSON *reply, const cJSON *tools);
/* Returns what follows the reasoning, which some servers leave in a reply's text. */
const char *non_answer_skip_reasoning(const char *text);
