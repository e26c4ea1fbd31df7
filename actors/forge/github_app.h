/* Access to a repository as a GitHub App. An installation token is good for one repository, is
 * shared by the threads of a process, and is replaced well before it expires. */
#pragma once
#include "actors/forge/forge.h"

bool github_app_is_used(const struct forge *forge);
/* Returns {token, slug, permissions, events}. Fails with ERR_NOT_FOUND if the App is not installed
 * on the repository. */
cJSON *github_app_installation(const struct forge *forge, struct error *err);
/* Drops forge->token from the cache, so that the next forge_open asks for a new one. Returns false
 * if it is not an installation token. */
bool github_app_forget_token(const struct forge *forge);
/* Returns the settings of the App's own webhook. */
cJSON *github_app_hook(const struct forge *forge, struct error *err);
