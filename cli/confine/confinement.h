/* Confines a command that runs jobs or VMs to the files and the programs that it needs. */
#pragma once
#include "base/spawner.h"
#include "cli/context.h"
#include "config/job_spec.h"

/* confinement.c */
/* Call this once the config is loaded and the store is open, and before any worker starts. Later
 * calls do nothing. */
int confinement_enter(struct context *context, struct error *err);
/* Call these before confinement_enter. They add a new job's project and image, or those of a stored
 * job together with its output folder. */
void confinement_add_spec(struct context *context, const struct job_spec *spec);
int confinement_add_job(struct context *context, const char *key, struct error *err);
/* For a server's reload: refuses a config that needs files which the process can no longer open. */
int confinement_check_config(const struct config *config, struct error *err);
/* For applying an overlay: allows one file to read (or NULL), two folders to change, and no
 * program. */
int confinement_enter_folder(const char *file, const char *folder, const char *receipts,
                             struct error *err);
/* Returns the settings of each VM that a config's jobs can have, as {"vms": [...]}. */
cJSON *confinement_vms(const struct config *config, bool is_server);

/* files.c */
void files_add_system(struct needed_files *files);
/* Also adds the git repository that the folder lies in. */
void files_add_project(struct needed_files *files, const char *folder);
/* Adds a repository if it is on this machine, because the address of its origin is read from it. */
void files_add_repository(struct needed_files *files, const char *url);
/* The same for each of a project's "repos". */
void files_add_repos(struct needed_files *files, const cJSON *repos);
/* `vms` is what confinement_vms returns. */
void files_add_config(struct needed_files *files, const cJSON *root, const cJSON *vms);
void files_add_file(struct needed_files *files, const char *path);
void files_add_image(struct needed_files *files, const char *image);
void files_release(struct needed_files *files);

/* programs.c */
/* Runs in the spawner. It allows every program until programs_restrict is called. */
extern const struct spawn_guard programs_guard;
/* Sends the spawner its rules. A server's spawner keeps the config's path, for programs_reload. */
int programs_restrict(const struct config *config, const cJSON *vms, const char *state,
                      bool is_server, struct error *err);
/* Makes the spawner read that file itself, and also allow the programs that it names now. */
int programs_reload(struct error *err);
/* Describes what is allowed in a few words. Returns false if that is any program. */
bool programs_describe(const struct config *config, const cJSON *vms, struct buf *out);
