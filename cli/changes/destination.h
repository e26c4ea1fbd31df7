/* Decides which folder of this machine a job's changes belong in. It returns real paths. */
#pragma once
#include "cli/command.h"
#include "overlay/overlay.h"

struct job_origin {
    const char *prefix;  /* the overlay's, or NULL */
    const char *project; /* the job's folder, if it is known to be on this machine; or NULL */
    /* Also use `project` from an unrelated folder, in place of the current one. A repository is
     * unrelated if it lacks `commit`, which may be NULL. */
    bool prefers_project;
    const char *commit;
};

/* Returns -C, else the top of the current folder's repository, else the current folder. It may run
 * git. */
char *destination_widest(const struct arguments *arguments, struct error *err);
/* Returns -C, else the folder at `prefix` in `widest`. Without a prefix, that is the current
 * folder. */
char *destination_of_zip(const struct arguments *arguments, const char *widest, const char *prefix,
                         struct error *err);
/* Like destination_of_zip, but it returns the job's own folder if the current one is part of the
 * job's project. */
char *destination_of_job(const struct arguments *arguments, const struct job_origin *origin,
                         struct error *err);
/* Whether the overlay is from a job with several repositories, and needs the next two functions. */
bool destination_has_repos(const struct overlay *overlay);
/* Fails unless `folder` holds the folder of each repository that the overlay changes. */
int destination_check_repos(const struct overlay *overlay, const char *folder, struct error *err);
/* Returns -C, else the nearest folder from the current one upwards that holds those checkouts. */
char *destination_of_repos(const struct arguments *arguments, const struct overlay *overlay,
                           struct error *err);
/* Whether a job on `project` is one of this project's: of -C, else of the current folder's
 * repository, else of a folder that holds the current one. */
bool destination_has_project(const struct arguments *arguments, const char *project);
/* Returns the folder that a job's "project" names, without any "#REF", or NULL if this machine has
 * no such folder. */
char *destination_project_folder(const char *project);
