/* A repository that a server's user has named by its URL. It is fetched with their token alone,
 * into a cache of their own, and only from github.com, a host under "git" in the config, or a host
 * that the job's VM may reach. */
#pragma once
#include "actors/job/project/snapshot_project.h"

/* Returns the network rules that the operator has given the agent. */
cJSON *user_repository_rules(const struct config *config, const struct agent_config *agent);
/* Checks the form of the URL, and its host's name. */
int user_repository_check_url(const struct config *config, const cJSON *rules, const char *url,
                              struct error *err);
/* Lets the broker add each repository's token to the VM's requests for that repository. */
void user_repository_grant_tokens(struct agent_config *agent, const struct job_spec *spec);
/* Blocks. Reads one entry of a definition's "repos". See `untrusted` in overlay/git/repository.h
 * for the kinds of errors. */
int user_repository_snapshot(const struct base_work *work, const cJSON *entry,
                             const struct snapshot_request *request, struct snapshot *snapshot,
                             struct error *err);
