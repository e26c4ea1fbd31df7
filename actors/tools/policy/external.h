/* Policy rules that leave the decision to a program of the operator's. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"

/* Runs the rule's program, and sets the decision's "then" and "reason". If anything goes wrong, the
 * call is denied. Blocks. */
void external_decide(const cJSON *rule, const cJSON *facts, const atomic_bool *cancelled,
                     cJSON *decision);
