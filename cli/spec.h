/* What `run` and a batch's lines have in common: naming a job, its project and its settings. */
#pragma once
#include "cli/session.h"

#define TASK_MOST (16 * MIB)

int spec_check_id(const char *id, struct error *err);
/* A new id, such as 1225-1142-9f3a1c. */
char *spec_new_id(void);
int spec_check_text(const char *text, const char *what, struct error *err);
/* A task or a message from a word; "-" reads stdin. */
char *spec_read_text(const char *word, const char *what, struct error *err);

/* Each gives the spec its project. Relative paths start at `folder`; NULL is the working folder. */
int spec_set_folder(cJSON *spec, const char *path, const char *folder, struct error *err);
/* Gives the URL with its credentials, if it has any, in *clone_url. */
void spec_set_repository(cJSON *spec, const char *given, const char *folder, char **clone_url);
/* A project of the config, whose settings yield to those that the spec has; else a folder. */
int spec_set_project(cJSON *spec, const struct config *config, const char *name, const char *folder,
                     char **clone_url, struct error *err);
int spec_check_project_flags(const struct arguments *arguments, struct error *err);
int spec_check_apply(const cJSON *spec, const struct arguments *arguments, struct error *err);
/* Takes --agent, --model, --vm, --setup, --check and --mount, where the spec has no value yet. */
int spec_take_flags(cJSON *spec, const struct arguments *arguments, struct error *err);
/* Settles the agent and the model, checks the preset, and starts the model's actor. */
int spec_complete(cJSON *spec, struct session *session, bool priced, struct error *err);
/* The real path of a folder for results, which it makes and finds writable. */
char *spec_make_out(const char *given, struct error *err);
/* The same for --out; without that flag, *out is NULL. */
int spec_take_out(const struct arguments *arguments, char **out, struct error *err);
