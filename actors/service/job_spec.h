/* Builds a job's spec from the parameters of OP_SUBMIT.
 *
 * Besides those of POST /v1/jobs, the operator may give "vm", "setup", "mounts", "allow", "image"
 * and "env", and the parameters of a project on this machine:
 *
 *   "folder"          the project's folder
 *   "repo"            a repository, with its credentials if it has any
 *   "default_folder"  where to look for a repository if the job needs a project and none is named
 *   "relative_to"     where a relative "repo" starts; with it, "project" may be such a path too
 *   "include"         patterns of ignored or withheld files that the job gets too
 *   "needs_folder"    true if the result is to be applied, so that the project must be a folder */
#pragma once
#include "actors/service/service.h"
#include "config/job_spec.h"

/* Fills `spec` within the rights of the call's caller. *clone_url gets the "repo" with its
 * credentials, or stays NULL. Blocks. */
int job_spec_build(const struct service_call *call, const cJSON *params, struct job_spec *spec,
                   char **clone_url, struct error *err);
/* Sets what only the operator may choose. */
void job_spec_set_operator_settings(struct job_spec *spec, const cJSON *params);
int job_spec_check_instructions(const cJSON *params, struct error *err);

/* Takes the parameters of a project on this machine, unless they name a "project" or "after". A
 * client that uploads the project uses this too. `needs_project` says whether the agent works on
 * files. */
int job_spec_set_local_project(struct job_spec *spec, const cJSON *params, bool needs_project,
                               char **clone_url, struct error *err);
/* Adds "include" patterns to a spec that has its folder. They start where the job does. */
int job_spec_add_include(struct job_spec *spec, const struct list *given, struct error *err);
/* Fails if the project holds the home folder, unless the parameters have named that folder. */
int job_spec_check_home(const struct job_spec *spec, const cJSON *params, struct error *err);
