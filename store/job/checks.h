/* The commands that a job must pass, and what became of them. */
#pragma once
#include "store/job/state.h"

/* Starts the warning that a check's setup did not run over the changes. */
#define CHECK_SETUP_WARNING "in the check, "

/* One script that runs each of the preset's checks in a shell of its own, until one fails. */
char *checks_script(const cJSON *preset);
/* Adds the preset's checks to an event as its "commands", with secrets redacted. */
void checks_name_in(cJSON *event, const cJSON *preset);
/* {"commands", "passed"}, or NULL if no check has run. "passed" is of the files as they are now. */
cJSON *checks_result(const struct job_state *state);
/* For a job's result: "passed", "failed", "none", or "not passed" where the job has gone on since
 * its last check. */
const char *checks_outcome(const cJSON *result);
