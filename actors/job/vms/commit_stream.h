/* Parses the commits that a sandbox has sent, and trusts none of it. For each commit there is its
 * object as `git cat-file --batch` prints it, its changes as `git diff-tree -r -z` prints them, and
 * then the object of each file that they add or modify. */
#pragma once
#include "overlay/tree.h"

#define MAX_COMMITS 100
#define MAX_COMMIT_STREAM (64 * MIB)

struct commit_stream {
    struct blobs *blobs;
    struct entry file; /* has the stream */
    char *folder;      /* the repository's place in the workspace, or "" */
    /* What no commit may change: patterns, one per line, and paths in the workspace. */
    char *protect, *hide;
    struct list refused;
};

/* Stores the files, and returns the "commits" of store/job/model_commits.h. If they cannot be kept,
 * the error's cause says why. Blocks. */
cJSON *commit_stream_read(const struct commit_stream *stream, struct error *err);
void commit_stream_release(struct commit_stream *stream);
