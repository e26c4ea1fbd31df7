/* Takes a snapshot of a project on this machine, and sends the server the files that it lacks. */
#pragma once
#include "cli/client/client.h"
#include "config/job_spec.h"

/* Returns the name that the server will know this project by. `spec` has either "project", which is
 * a folder's real path, or "repo"; it may have a "ref". */
char *upload_name(const struct job_spec *spec);
/* Whether this machine remembers an upload of that name. */
bool upload_was_made(const struct client *client, const char *name);
/* Returns the "upload" parameter for the project, or NULL. `clone_url` is the "repo" with its
 * credentials, or NULL. It leaves out credentials, reins's own folders, and whatever the spec's
 * "agent" hides. */
cJSON *upload_project(struct client *client, const struct job_spec *spec, const char *clone_url,
                      const cJSON *applied, struct error *err);
