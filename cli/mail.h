/* Reaching a job that another process may own. The letter goes in the store; whoever owns the job
 * reads it, and if nobody does, this process becomes the owner. */
#pragma once
#include "cli/context.h"

/* Waits until the letter has been dealt with. Gives 0 if another process did that. If this one ran
 * the job, *order has the result. `rebase` is the text of a INBOX_REBASE to put before it, or
 * NULL. */
int mail_deliver(struct session *session, const char *key, const char *rebase, enum inbox_type type,
                 const char *text, struct job_request **order, struct error *err);
