/* Groups of users. A group exists for as long as it has a member. These functions block. */
#pragma once
#include "store/store.h"

/* Sets a member of `groups` for each group, to the list of its users' names. */
int groups_list(struct store *store, cJSON *groups, struct error *err);

struct group_change {
    const char *group;
    struct list add, remove; /* names of users */
};

/* Changes nothing unless all the users exist. `by` is as in users.h. */
int groups_change(struct store *store, const char *by, const struct group_change *change,
                  struct error *err);

/* A sign-on provider's groups keep their names, which may be any short line of text. */
bool groups_name_is_valid(const char *name);
/* For a name that a person has typed. Unless the group has members, it refuses likely mistakes. */
int groups_check_name(struct store *store, const char *name, struct error *err);
