/* Runs one job in this process, with its progress on the terminal and its result at the end. */
#pragma once
#include "cli/context.h"

/* Takes the order. Gives the order back with its result, or NULL. */
struct job_request *foreground_run(struct session *session, struct job_request *order, bool quietly,
                                   struct error *err);
/* Prints the result, frees the order, and gives the exit code. */
int foreground_report(const struct arguments *arguments, struct job_request *order,
                      const char *project, bool applied);
/* The same after --apply. `project` is the job's folder on this machine, or NULL. */
int foreground_conclude(const struct arguments *arguments, struct job_request *order,
                        const char *project);
/* Adds such as " -C DIR". */
void foreground_add_flag(struct buf *out, const char *name, const char *value);
/* Adds a line such as "reins resume KEY", with the flags that lead to the same job. */
void foreground_add_command(struct buf *out, const struct arguments *arguments, const char *verb,
                            const char *key);
void foreground_free(struct job_request *order);

/* Loads the config that a stored job ran with, unless another is named. With `for_model`, also
 * starts its model. Gives the job's summary. */
cJSON *foreground_prepare(struct session *session, const char *key, bool for_model,
                          struct error *err);
/* An order for a stored job, with --out. */
struct job_request *foreground_order(const struct session *session, const char *key,
                                     struct error *err);
bool summary_has_ended(const cJSON *summary);
