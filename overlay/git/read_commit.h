/* Reads the files of a commit into a base. The work is shared by commit.c (ordinary files), lfs.c
 * and submodule.c. All calls block. */
#pragma once
#include "overlay/git/repo.h"
#include "overlay/git/scratch.h"

/* What the repositories of one base add to. */
struct base_builder {
    const struct snapshot_request *request;
    const struct fetch_rules *rules;
    const char *scratch_folder;
    struct tree_builder files;
    struct blob_batch batch;
    uint64_t bytes;
    struct list warnings, withheld;
    cJSON *repositories;
    struct repo *submodules; /* found so far, each after the repository that holds it */
    size_t submodule_count;
};

struct commit_file {
    char *path;       /* in the project */
    const char *name; /* the end of `path` that lies in this repository, less its prefix */
    char id[65];
    uint32_t mode;
    uint64_t size;
    bool is_converted, has_lfs_filter;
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

/* Adds the repository's files and its element, and opens its submodules into base->submodules. */
int commit_read(struct base_builder *base, struct repo *repo, struct error *err);
/* Takes the content. A file that holds a known secret is withheld instead. */
int commit_add_file(struct base_builder *base, const struct commit_file *file, struct buf *content,
                    struct error *err);
/* Takes `warning`. */
void commit_warn(struct base_builder *base, char *warning);
/* The settings in a file at the commit's top, such as .gitmodules; none if it is not there. */
cJSON *commit_read_config(const struct commit_reader *reader, const char *name, struct error *err);
/* Adds hiding `path` to the remedies of an error. Returns -1. */
int commit_suggest_hiding(const char *path, struct error *err);

/* lfs.c */
#define LFS_VERSION "version https://git-lfs.github.com/spec/v1\n"
#define LFS_POINTER_MAX 1024
bool lfs_parse_pointer(const char *bytes, size_t size, struct hash *id, uint64_t *content_size);
/* Adds the content of each file with `is_lfs_pointer`. */
int lfs_add_files(struct commit_reader *reader, struct error *err);

/* submodule.c */
int submodules_open(const struct commit_reader *reader, struct error *err);
