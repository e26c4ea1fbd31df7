/* `reins acp`: version 1 of the Agent Client Protocol, on stdio. An ACP session is one job, and
 * each prompt is its task or a message to it. */
#pragma once
#include "cli/command.h"

/* Serves the editor until it closes the connection. Running jobs continue after that. */
int acp_run(const struct arguments *arguments, struct error *err);
