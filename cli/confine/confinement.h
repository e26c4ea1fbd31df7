/* Holds a command that runs jobs or VMs to the files and the programs that it needs. */
#pragma once
#include "base/spawner.h"
#include "cli/context.h"

/* confinement.c */
/* Once the config is loaded and the store is open, and before any worker. Later calls do nothing.
 */
int confinement_enter(struct session *session, struct error *err);
/* Before that: a job's project and image, and with `key` those of a stored job and its files. */
void confinement_add_spec(struct session *session, const cJSON *spec);
int confinement_add_job(struct session *session, const char *key, struct error *err);
/* For a server. It refuses a config that needs files which the process has given up. */
int confinement_check_config(const struct config *config, struct error *err);
/* For applying: one file to read (or NULL), two folders to change, and no program. */
int confinement_enter_folder(const char *file, const char *folder, const char *receipts,
                             struct error *err);
/* The settings of each VM that a config's jobs can have, as {"vms": [...]}. */
cJSON *confinement_vms(const struct config *config, bool is_server);

/* confined_files.c */
void files_add_system(struct needed_files *files);
/* With the git repository that it lies in. */
void files_add_project(struct needed_files *files, const char *folder);
/* One on this machine is read for the address of its origin. */
void files_add_repository(struct needed_files *files, const char *url);
/* `vms` is as confinement_vms gives it. */
void files_add_config(struct needed_files *files, const cJSON *root, const cJSON *vms);
void files_add_file(struct needed_files *files, const char *path);
void files_add_image(struct needed_files *files, const char *image);
void files_release(struct needed_files *files);

/* confined_programs.c */
/* Runs in the spawner. It allows all until its first order. */
extern const struct spawn_guard programs_guard;
/* The first order. A server's spawner keeps the config's path, for programs_reload. */
int programs_restrict(const struct config *config, const cJSON *vms, const char *state,
                      bool is_server, struct error *err);
/* Has the spawner read that file itself, and also allow what it names now. */
int programs_reload(struct error *err);
/* What is allowed, in a few words. False if that is any program. */
bool programs_describe(const struct config *config, const cJSON *vms, struct buf *out);
