/* The check commands that a job must pass, and their outcome. */
#pragma once
#include "config/resolved_agent.h"
#include "store/job/state.h"

/* A check event's text is a verdict that has CHECK_PLACE in its last line, and then the output. If
 * the check failed, it ends with advice for the model, which starts with CHECK_ADVICE. */
#define CHECK_PLACE "on a clean copy of the project with your changes"
#define CHECK_ADVICE "Fix the cause, then finish again."

/* The prefix of the warning that a check's setup did not run on the changed files. */
#define CHECK_SETUP_WARNING "in the check, "

/* Returns a script that runs each of the agent's checks in its own subshell, until one fails. */
char *checks_script(const struct agent_config *agent);
/* Adds the agent's checks to an event as its "commands", with secrets redacted. */
void checks_name_in(cJSON *event, const struct agent_config *agent);
/* Returns {"commands", "passed"}, or NULL if no check has run. "passed" is false if files have
 * changed since. */
cJSON *checks_result(const struct job_state *state);
/* Describes the check in a job's result: "passed", "failed", "none", or "not passed" if the job has
 * continued since its last check. */
const char *checks_outcome(const cJSON *result);
