/* Reads a repository's recent commits. Git runs only commands that start no program of the
 * repository's, and writes nothing. All calls block. */
#pragma once
#include "overlay/git/run.h"

struct commit {
    char *id, *message;
    struct list parents;
};

/* A path that differs between a commit and its first parent. A rename is two changes. */
struct change {
    char *path;                  /* from the project's folder */
    uint32_t old_mode, new_mode; /* 0 where there is no file */
    char old_id[65], new_id[65];
};

struct changes {
    struct change *items;
    size_t count;
};

struct commits {
    struct git git; /* in the project's folder, which may be a subfolder of the repository */
    char *git_dir;
    struct commit *items; /* newest first */
    size_t count;
};

/* `folder` is borrowed. Release the commits after a failure too. */
int commits_read(struct commits *commits, const char *folder, const char *ref, size_t max,
                 struct error *err);
/* Reads at most `max` of the commits that a merge adds to its first parent. */
int commits_read_merged(const struct commits *commits, const struct commit *merge, size_t max,
                        struct commits *merged, struct error *err);
bool commits_is_ancestor(const struct commits *commits, const char *older, const char *newer);
void commits_release(struct commits *commits);

int commits_read_changes(const struct commits *commits, const struct commit *commit,
                         struct changes *changes, struct error *err);
void changes_release(struct changes *changes);
/* Fails with ERR_FAILED if the repository lacks the blob, or if that is too large. */
int commits_read_blob(const struct commits *commits, const char *id, struct buf *content,
                      struct error *err);
