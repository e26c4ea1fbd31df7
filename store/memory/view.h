/* Memory and skills as one job sees them. A memory_context says who is asking, and a memory_view is
 * the tree of files that they can see. The file tools, the VM and the prompt all use a view. */
#pragma once
#include "base/map.h"
#include "base/mnt.h"
#include "overlay/project_files.h"
#include "store/memory/memory.h"

/* Maps paths to version numbers. An absent path has version 0. */
struct versions {
    struct map map;
};

int64_t versions_get(const struct versions *versions, const char *path);
void versions_set(struct versions *versions, const char *path, int64_t version);
void versions_release(struct versions *versions);

/* The job makes one for each call. Nothing in it comes from the model. */
struct memory_context {
    struct store *store;
    char *owner, *account, *job, *call, *scope;
    cJSON *rules;
    /* The "memory_stores" and "skills" of the job's definition, or NULL. See attached.h. */
    cJSON *stores, *skills;
    bool skills_only;
    struct project_files project; /* for its skills and instructions */
    struct versions seen;         /* the versions that the job last read or wrote */
    struct list memory_roots;     /* the folders where its VMs have kept memories and skills */
};

/* Returns NULL if `context` is NULL. */
struct memory_context *memory_context_copy(const struct memory_context *context);
void memory_context_free(struct memory_context *context);
struct memory_user memory_context_user(const struct memory_context *context);
/* Whether this absolute path is in memory or skills. `context` may be NULL. */
bool memory_context_has(const struct memory_context *context, const char *path);
/* Reads one version of a file, by the path that the job knows. Blocks. */
int memory_context_read(const struct memory_context *context, const char *path, int64_t version,
                        struct buf *content, struct error *err);
/* Stores a job's changes with store_memory_write, unless the job has only skills. Blocks. */
int memory_context_write(const struct memory_context *context, struct memory_change *changes,
                         size_t count, bool whole, struct error *err);

/* Records in an event's fields that the job has seen this version of the file. */
void memory_log_seen(cJSON *event, const struct memory_context *context, const char *path,
                     int64_t version);
/* Records a stored change in an event's fields. If it became a proposal, says so in `note`.
 * `knows_all` means that the job has seen every byte of the new version. */
void memory_log_change(cJSON *event, struct buf *note, const struct memory_context *context,
                       const struct memory_change *change, bool knows_all);

struct memory_view {
    cJSON *spaces;       /* from store_memory_spaces */
    struct list folders; /* the folders that exist even when they are empty */
    struct tree *files;  /* by their absolute paths */
    struct versions versions;
    struct list warnings; /* about project files that could not be loaded as skills */
};

/* Both block. memory_view_open makes one small read, and memory_view_fill then adds the files. With
 * `is_retry`, the files are as they were before the context's call first wrote to them. */
int memory_view_open(struct memory_view *memory_view, const struct memory_context *context,
                     struct error *err);
int memory_view_fill(struct memory_view *memory_view, const struct memory_context *context,
                     bool is_retry, struct error *err);
/* Whether no file and no permission changed between the opening of the two views. */
bool memory_view_same(const struct memory_view *a, const struct memory_view *b);
void memory_view_release(struct memory_view *memory_view);
