/* For `send --apply` and `send -C`: lets an ended job continue on a folder as it is now. */
#pragma once
#include "cli/client/job.h"

/* Adds "folder", "include" and "applied" to the parameters of OP_SEND. */
int rebase_add_params(cJSON *params, struct client_job *job, struct error *err);
