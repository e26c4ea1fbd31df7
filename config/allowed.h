/* A project or a group can be limited to certain agents and models. Every limit that covers a job
 * applies: its project's, and that of each group of its owner. The service checks a request with
 * these functions, and the job checks again before each request to a model. */
#pragma once
#include "config/config.h"

enum allowed_kind { ALLOWED_AGENTS, ALLOWED_MODELS };

struct allowed_scope {
    const struct config *config;
    const struct list *groups;
    const char *project; /* its name in the config, or NULL */
};

bool allowed_has(const struct allowed_scope *scope, enum allowed_kind kind, const char *name);
/* Removes the names that are not allowed. */
void allowed_filter(const struct allowed_scope *scope, enum allowed_kind kind, struct list *names);
/* Fails with ERR_DENIED, and says whose limit it is and what is allowed. NULL is always allowed. */
int allowed_check(const struct allowed_scope *scope, enum allowed_kind kind, const char *name,
                  struct error *err);
/* Checks an agent and a model, and the agents that take over with "then" and their models. */
int allowed_check_job(const struct allowed_scope *scope, const char *agent, const char *model,
                      struct error *err);
/* Validates the lists of a project or a group, as a rule of validate/config.h does. */
int allowed_validate(const struct config *config, const cJSON *entry, struct error *err);
