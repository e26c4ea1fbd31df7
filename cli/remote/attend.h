/* Stays with a server's job as cli/ui/follow_job.h does with one here: its progress, then its files
 * and its result. Whatever happens to this process, the job goes on. */
#pragma once
#include "cli/remote/job.h"

/* From now on a signal says how to wait for the job or cancel it, and ends this process. */
void remote_leave_on_signal(const struct remote_job *job);
/* Shows the events after `seq` until the job stops, and gives the exit code. `is_at_work` is false
 * for a job that had stopped before this command. `out` is the real path of --out, or NULL. */
int remote_attend(struct remote_job *job, int64_t seq, bool is_at_work, const char *out,
                  struct error *err);
