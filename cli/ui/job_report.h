/* What a person is told when a job has stopped: its answer, its changes, and what to type next. */
#pragma once
#include "cli/client/job.h"

/* Prints the result of a collected job, and returns the exit code. `project` is the job's folder on
 * this machine, or NULL. */
int job_report_print(const struct client_job *job, const char *project, bool applied);
/* Adds a line such as "reins resume NAME", with the flags that lead to the same job. */
void job_report_add_command(struct buf *out, const struct arguments *arguments, const char *verb,
                            const char *name);
/* Adds a flag and its value, such as " -C DIR". */
void job_report_add_flag(struct buf *out, const char *name, const char *value);
/* For a job that the command does not wait for. Returns the exit code. */
int job_report_print_name(const struct client_job *job);
