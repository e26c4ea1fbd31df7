/* Naming a job, its project and its settings: what a command line, a batch's line and a request to
 * the server have in common. */
#pragma once
#include "config/resolved_agent.h"

#define MAX_TASK (16 * MIB)
#define MAX_TRIES 32

int spec_check_id(const char *id, struct error *err);
/* A new id, such as 1225-1142-9f3a1c. */
char *spec_new_id(void);
int spec_check_text(const char *text, const char *what, struct error *err);

bool spec_has_project(const cJSON *spec);
/* The user's folder on this machine, also where the base is a ref of it; or NULL. */
const char *spec_folder(const cJSON *spec);
/* Replaces the spec's project with the one in a INBOX_REBASE. */
void spec_move_to(cJSON *spec, const cJSON *place);
/* Each gives the spec its project. Relative paths start at `folder`; NULL is the working folder. */
int spec_set_folder(cJSON *spec, const char *path, const char *folder, struct error *err);
/* Fails if the project is the home folder or lies above it. Only -C may name those. */
int spec_refuse_home(const cJSON *spec, struct error *err);
/* Gives the URL with its credentials, if it has any, in *clone_url. */
void spec_set_repository(cJSON *spec, const char *given, const char *folder, char **clone_url);
/* A project of the config, whose settings yield to those that the spec has; else a folder. */
int spec_set_project(cJSON *spec, const struct config *config, const char *name, const char *folder,
                     char **clone_url, struct error *err);

/* Writes the agent and the model's entry into the spec, and returns the agent's `limits`. */
int spec_settle(cJSON *spec, const struct config *config, const char *model,
                struct agent_limits *limits, struct error *err);
/* For a limit in dollars: the model and its fallbacks must have prices. */
int spec_check_prices(const struct config *config, const char *entry, struct error *err);
/* The data of a "start" event. */
cJSON *spec_start_event(const cJSON *spec, const struct config *config, int64_t attempt);
