/* Memory and skills as one job has them: its pass to the store, and the files that this opens.
 * The file tools, the VM and the prompt all see them through a shelf. */
#pragma once
#include "base/map.h"
#include "overlay/project_files.h"
#include "store/memory/memory.h"

/* Paths to the numbers of versions. An absent path has 0. */
struct versions {
    struct map map;
};

int64_t versions_get(const struct versions *versions, const char *path);
void versions_set(struct versions *versions, const char *path, int64_t version);
void versions_release(struct versions *versions);

/* The job makes one for each call. Nothing in it comes from the model. */
struct memory_context {
    struct store *store;
    char *owner, *job, *call, *scope;
    cJSON *rules;
    bool skills_only;
    struct project_files project; /* for its skills and instructions */
    struct versions seen;         /* what the job has last read or written */
    struct list tops;             /* the folders that have held memories and skills on its VMs */
};

/* NULL stays NULL. */
struct memory_context *memory_context_copy(const struct memory_context *pass);
void memory_context_free(struct memory_context *pass);
struct memory_user memory_context_user(const struct memory_context *pass);
/* What stores a job's changes. It gives -1 as store_memory_write does. Blocks. */
int memory_context_write(const struct memory_context *pass, struct memory_change *changes,
                         size_t count, bool whole, struct error *err);

/* Adds to an event's fields that the job now knows this version of the file. */
void memory_log_seen(cJSON *event, const struct memory_context *pass, const char *path,
                     int64_t version);
/* Adds a change that was carried out to an event's fields, and tells `note` if it is a proposal.
 * With `knows_all`, the job has seen every byte of the new version. */
void memory_log_change(cJSON *event, struct buf *note, const struct memory_context *pass,
                       const struct memory_change *change, bool knows_all);

struct memory_view {
    cJSON *spaces;       /* as store_memory_spaces gives them */
    struct list folders; /* those that exist even when they are empty */
    struct tree *files;  /* by their absolute paths */
    struct versions versions;
    struct list warnings; /* of what the project has that is no skill */
};

/* Both block. The first makes one small read; the second adds the files. With `again`, these are as
 * they were before the pass's call wrote to them. */
int memory_view_open(struct memory_view *memory_view, const struct memory_context *pass,
                     struct error *err);
int memory_view_fill(struct memory_view *memory_view, const struct memory_context *pass, bool again,
                     struct error *err);
/* Whether nothing was written, and no right has changed, between the opening of the two. */
bool memory_view_same(const struct memory_view *a, const struct memory_view *b);
void memory_view_release(struct memory_view *memory_view);
