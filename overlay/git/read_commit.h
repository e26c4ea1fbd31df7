/* Reads the files of a commit into a job's base. read_commit.c handles ordinary files, lfs.c Git
 * LFS files and submodule.c submodules. All calls block. */
#pragma once
#include "overlay/git/repo.h"
#include "overlay/git/scratch.h"

/* Collects the files of the project's repository and of all its submodules. */
struct base_builder {
    const struct snapshot_request *request;
    const struct fetch_rules *rules;
    const char *scratch_folder;
    struct tree_builder files;
    struct blob_batch batch;
    uint64_t bytes;
    struct list warnings, withheld;
    cJSON *repositories;
    struct repo *submodules; /* found so far, each after its parent repository */
    size_t submodule_count;
    bool is_incomplete; /* something was skipped that another attempt may get */
};

struct commit_file {
    char *path; /* in the project */
    /* The path within this repository, without repo->prefix. It points into `path`. */
    const char *name;
    char id[65];
    uint32_t mode;
    uint64_t size;
    bool is_converted; /* a checkout changes its line endings, encoding or $Id$ */
    bool has_lfs_filter;
    bool is_lfs_pointer; /* then `size` and `lfs_id` are those of the content */
    struct hash lfs_id;
};

struct commit_reader {
    struct base_builder *base;
    struct repo *repo;
    struct scratch scratch;
    struct commit_file *files; /* those that are not hidden, and the submodules */
    size_t count;
    bool has_attributes;
    bool has_lfs_content;
};

#define MODE_SUBMODULE 0160000

/* Adds the repository's files and its description to `base`, and opens its submodules into
 * base->submodules. */
int commit_read(struct base_builder *base, struct repo *repo, struct error *err);
/* Takes ownership of `content`. A file that contains a known secret is withheld instead of
 * added. */
int commit_add_file(struct base_builder *base, const struct commit_file *file, struct buf *content,
                    struct error *err);
/* The same for content that is in a file, which may be large. */
int commit_add_open_file(struct base_builder *base, const struct commit_file *file, int fd,
                         struct error *err);
/* Takes ownership of `warning`. */
void commit_warn(struct base_builder *base, char *warning);
/* Returns the settings in a file at the top of the commit, such as .gitmodules. The object is empty
 * if there is no such file. */
cJSON *commit_read_config(const struct commit_reader *reader, const char *name, struct error *err);
/* Adds the advice to hide `path` to the error's remedy. Returns -1. */
int commit_suggest_hiding(const char *path, struct error *err);

/* lfs.c */
#define LFS_VERSION "version https://git-lfs.github.com/spec/v1\n"
#define LFS_POINTER_MAX 1024
/* Returns true if the bytes are a Git LFS pointer, and then sets the hash and size of the real
 * content. */
bool lfs_parse_pointer(const char *bytes, size_t size, struct hash *id, uint64_t *content_size);
/* Adds the content of each file with `is_lfs_pointer`. */
int lfs_add_files(struct commit_reader *reader, struct error *err);

/* submodule.c */
/* Finds the commit of each submodule, and appends it to reader->base->submodules. */
int submodules_open(const struct commit_reader *reader, struct error *err);
