/* Lists the caller's own jobs whose project is a folder on this machine, newest first. */
#pragma once
#include "cli/client/client.h"

/* Blocks. Returns a page, {"jobs", "next"}, whose jobs also have "name" and "folder". With
 * `folder`, it has only the jobs on that folder or on its repository. `cursor` is the last page's
 * "next". Both may be NULL. */
cJSON *folder_jobs_list(struct client *client, const char *folder, const char *cursor,
                        struct error *err);
