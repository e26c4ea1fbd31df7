/* Gives the service the files of graders and solutions. They are taken as they are, whatever git
 * ignores, except for .git folders. */
#pragma once
#include "cli/client/http/server_blobs.h"

struct step_files {
    struct server_blobs sender;
    struct blob_batch batch;
    struct map names; /* the path of each file that was read, by its hash */
};

void step_files_open(struct step_files *files, struct client *client);
/* Replaces a step's "folder", "into", "copies" and "texts" (see tasks.h) with "files". */
int step_files_add(struct step_files *files, cJSON *step, struct error *err);
/* Fails if a file has a known secret, since a job's code runs beside these files. */
int step_files_finish(struct step_files *files, struct error *err);
void step_files_release(struct step_files *files);
