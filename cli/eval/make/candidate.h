/* A commit that may become a task: its line of the task file, and its files in the output folder.
 * All calls block. */
#pragma once
#include "base/map.h"
#include "cli/eval/make/commits.h"
#include "cli/eval/make/file_kinds.h"
#include "cli/eval/make/later_copies.h"

#define CANDIDATE_ID_DIGITS 12

struct candidate_rules {
    const struct commits *commits;
    struct file_kinds kinds;
    const char *check, *setup; /* `setup` may be NULL */
    double timeout_s;          /* or 0 */
    const char *out;
    struct map merged_by; /* from a commit's id to that of the merge which stands for it */
};

struct candidate {
    const struct commit *commit;
    char id[CANDIDATE_ID_DIGITS + 1];
    char *reason; /* why it is left out, or NULL */
    bool is_kept;
    struct changes changes;
    char *text;
    struct later_copies later_copies;
    char *later_copy; /* a file in the sandbox that has its changes, or NULL */
};

/* Decides all that can be decided from names and messages, and sets `reason` if that is enough.
 * Call it for newer commits first. */
int candidate_examine(struct candidate *candidate, const struct commit *commit,
                      struct candidate_rules *rules, struct error *err);
/* Writes the hidden files and the solution, or else sets `reason`. */
int candidate_write_files(struct candidate *candidate, const struct candidate_rules *rules,
                          struct error *err);
bool candidate_has_files(const struct candidate *candidate, const struct candidate_rules *rules);
void candidate_remove_files(const struct candidate *candidate, const struct candidate_rules *rules);
/* Its paths are relative to the output folder. */
cJSON *candidate_line(const struct candidate *candidate, const struct candidate_rules *rules);
/* Takes ownership of `line`. */
void candidate_add_line(struct buf *lines, cJSON *line);
/* The first reason counts. */
PRINTF(2) void candidate_leave_out(struct candidate *candidate, const char *format, ...);
/* Leaves it out because of this file, and takes ownership of the path. */
void candidate_set_later_copy(struct candidate *candidate, char *path);
/* Leaves it out if the copy that was found for `newer` is later than it too. */
void candidate_inherit_later_copy(struct candidate *candidate, const struct candidate *newer,
                                  const struct commits *commits);
void candidate_release(struct candidate *candidate);
