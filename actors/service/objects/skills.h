/* Skills that users upload, each with versions. The operator's skills in /skills appear beside them
 * with the source "anthropic", their name as their id, and the one version "latest". */
#pragma once
#include "actors/service/objects/kind.h"

#define LATEST_VERSION "latest"

/* skills.c */
/* Reads a version of one of the caller's skills, or of the operator's. `id` may be "latest". */
int skill_find_version(const struct service_call *call, const char *skill, const char *id,
                       struct object *version, struct error *err);

/* shared_skills.c: these make up objects, which are not stored. */
bool shared_skill_is_meant(const char *id);
int shared_skill_find(const struct service_call *call, const char *name, struct object *skill,
                      struct object *version, struct error *err);
int shared_skill_files(const struct service_call *call, const char *name, struct tree **files,
                       struct error *err);
/* Adds their names, in order. */
int shared_skills_list(const struct service_call *call, struct list *names, struct error *err);

/* agent_skills.c */
/* Checks an agent's "skills", and gives each one a "version". With `pins`, "latest" becomes the id
 * of a custom skill's newest version. */
int agent_skills_complete(const struct service_call *call, cJSON *agent, bool pins,
                          struct error *err);
/* Adds the "skills" of a definition. */
int agent_skills_define(const struct service_call *call, const cJSON *agent, cJSON *definition,
                        struct error *err);
