/* Checks and fills in a job's spec: its id, its project and its agent. */
#pragma once
#include "config/job_spec.h"
#include "config/resolved_agent.h"

#define MAX_TASK (16 * MIB)
#define MAX_TRIES 32

int spec_check_id(const char *id, struct error *err);
/* Returns a new id, such as 1225-1142-9f3a1c. */
char *spec_new_id(void);
int spec_check_text(const char *text, const char *what, struct error *err);

/* Replaces the spec's project with the one that an INBOX_REBASE message names. */
void spec_move_to(struct job_spec *spec, const cJSON *place);
/* These set the project. A relative path starts at `folder`, or at the current folder if that is
 * NULL. */
int spec_set_folder(struct job_spec *spec, const char *path, const char *folder, struct error *err);
/* Fails if the project is the home folder or lies above it. Only -C may name those. */
int spec_refuse_home(const struct job_spec *spec, struct error *err);
/* For a "project" that is none of the `known` names, and so must be a path from `folder`. */
int spec_set_unlisted_project(struct job_spec *spec, const struct list *known, const char *path,
                              const char *folder, struct error *err);
/* If the URL has credentials, the spec gets it without them, and *clone_url with them. */
void spec_set_repository(struct job_spec *spec, const char *given, const char *folder,
                         char **clone_url);
/* `name` is a project of the config, or else a folder. Settings that the spec has already take
 * precedence over the project's. */
int spec_set_project(struct job_spec *spec, const struct config *config, const char *name,
                     const char *folder, char **clone_url, struct error *err);

/* Writes the agent and the model's entry into the spec, and returns the agent's `limits`. */
int spec_resolve_agent(struct job_spec *spec, const struct config *config, const char *model,
                       struct agent_limits *limits, struct error *err);
/* Fails unless the model and its fallbacks have prices, which a limit in dollars needs. */
int spec_check_prices(const struct config *config, const char *entry, struct error *err);
/* Returns the data of a "start" event. */
cJSON *spec_start_event(const struct job_spec *spec, const struct config *config, int64_t attempt);
