/* The history cache. It has one folder for each combination of source repository, hide rules and
 * known secrets. A folder holds files that are named after their content, and one entry for each
 * recent commit. Entries share files, and a file is deleted once no entry needs it.
 *
 * Only the holder of a folder's lock changes it. Reading takes no lock: a file appears whole or not
 * at all, and an entry is written after its files.
 *
 * An entry is a JSON object:
 *   "commit"
 *   "needs"    maps the name of each file that it needs to its "hash" and its "stamp", a size and a
 *              time that reveal damage
 *   "files"    maps each path below .git to the name of one of those files
 *   "outcome"  a history_outcome
 *   "chain"    see history_chain.h
 * history_build.c adds the other keys. */
#pragma once
#include "overlay/git/history_internal.h"

/* Sets task->folder_fd to the locked folder, and task->entries to those that are undamaged. */
int history_cache_lock(struct history_task *task, struct error *err);
/* Unlocks the folder, and deletes what was used least recently until the cache fits its limit. */
void history_cache_unlock(struct history_task *task);
/* Blocks. Deletes all that is not being written at this moment, and returns the bytes freed. Jobs
 * keep the files that they have opened. */
size_t history_cache_clear(const char *cache);

/* Returns the entry of the task's commit, without its "chain", or NULL. */
cJSON *history_cache_read(const struct history_task *task);
/* Stores the entry, in place of any other for the same commit. Takes ownership of it. */
int history_cache_write(struct history_task *task, cJSON *entry, struct error *err);
/* Appends the entry's files. Fails, and appends nothing, if one is missing or damaged. */
int history_cache_open(const struct history_task *task, const cJSON *entry, struct history *history,
                       struct error *err);

/* Stores `text` as a file, and returns its name or NULL. */
char *history_cache_add_text(const struct history_task *task, const struct buf *text,
                             struct error *err);
/* Records that `entry` needs the file `name`. Unless `path` is NULL, the sandbox gets the file at
 * that path below .git. */
int history_cache_need(const struct history_task *task, cJSON *entry, const char *name,
                       const char *path, struct error *err);
