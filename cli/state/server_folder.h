/* Lets a command on a server's machine work as that server does: on its state folder, with its
 * config and variables, and as its account. */
#pragma once
#include "cli/command.h"

/* Where the package's unit has them. */
#define INSTALLED_STATE "/var/lib/reins"
#define INSTALLED_ENVIRONMENT "/etc/reins/environment"

/* Call this before the process has children or threads. It may set REINS_STATE and REINS_CONFIG,
 * and give up root. */
int server_folder_enter(const struct arguments *arguments, struct error *err);
/* After a failure to open the store in `folder`, suggests sudo if that is the likely remedy. */
void server_folder_explain(const char *folder, struct error *err);
