/* What `run` and a batch's lines have in common on a server: from a spec to POST /v1/jobs. The spec
 * has "task", "ref", "agent", "model" and "check", and its project as "named", which is the
 * server's name for one, or as "project" or "repo" of this machine. */
#pragma once
#include "cli/command.h"
#include "cli/remote/client.h"

/* Refuses the flags that only this machine could honour, and takes the others where the spec has no
 * value yet. `me` is the reply of /v1/me, by which the agent and the model are checked. */
int submit_take_flags(cJSON *spec, const struct arguments *arguments, const cJSON *me,
                      struct error *err);
bool submit_is_offered(const cJSON *me, const char *list, const char *name);
bool submit_needs_project(const cJSON *me, const cJSON *spec);
/* Checks `name`, if it is not NULL, against one of the lists in `me`. */
int submit_check_name(const cJSON *me, const char *list, const char *noun, const char *name,
                      struct error *err);
/* The request's body, with the project uploaded if need be. `uploads` remembers each project's
 * upload, as a cJSON, for later calls. */
cJSON *submit_prepare(struct client *client, const struct arguments *arguments, const cJSON *spec,
                      const char *clone_url, struct map *uploads, struct error *err);
void submit_forget(struct map *uploads);
