/* For `reins check`: the tokens under "git", the projects' repositories, and the hooks. Nothing is
 * written to a forge, though it may be asked for a test delivery. These functions block. */
#pragma once
#include "config/config.h"
#include "store/store.h"

struct forge_checker {
    const struct config *config;
    struct store *store;
    const atomic_bool *cancelled;
    /* Takes a finding. It is a failure if `err` is set, and `detail` is then unused. */
    void (*report)(void *context, const char *what, const char *name, const char *detail,
                   bool is_warning, const struct error *err);
    void *context;
};

/* check_forge.c */
void check_forges(const struct forge_checker *checker);
/* Adds the URLs of a project's repositories that are on another machine. */
void check_forge_list_urls(const cJSON *project, struct list *urls);

/* check_forge_hooks.c */
void check_forge_hooks(const struct forge_checker *checker);
/* Whether the hook may start jobs on this entry of "projects". */
bool check_forge_hook_has_project(const cJSON *hook, const char *project);
