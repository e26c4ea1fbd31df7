/* What every bubblewrap box shows of the machine that it runs on. The guest has this too. */
#pragma once
#include "base/strlist.h"

/* It ends in NULL. */
extern const char *const box_system_folders[];

/* Adds the paths in /etc that a box shows. Some may not exist. */
void box_system_list_settings(struct list *paths);
/* Adds bubblewrap's arguments for those folders, the harmless part of /etc, /proc and /dev. */
void box_system_add(struct list *argv);
