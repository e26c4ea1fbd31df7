/* What the checks of forges and hooks share. Nothing is written to a forge, though it may be asked
 * for a test delivery. */
#pragma once
#include "cli/commands/check/checker.h"

/* Adds the URLs of a project's repositories that are on another machine. */
void check_forge_list_urls(const cJSON *project, struct list *urls);
/* Whether the hook may start jobs on this entry of "projects". */
bool check_forge_hook_has_project(const cJSON *hook, const char *project);
