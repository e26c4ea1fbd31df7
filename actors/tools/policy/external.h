/* A rule that hands the decision to the operator's own program. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"

/* Sets the ruling's "then" and "reason". Whatever goes wrong, the answer is no. It blocks. */
void program_decide(const cJSON *rule, const cJSON *facts, const atomic_bool *cancelled,
                    cJSON *ruling);
