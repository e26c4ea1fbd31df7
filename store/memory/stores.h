/* Memory stores: spaces that a user creates and attaches to sessions. A store is an object, whose
 * id is also the key of its space. Its files are ordinary memory files under /stores/ID, except
 * that each has an id that survives a rename, and so has each version. These functions block.
 *
 * Paths here start at the store's root. A row is JSON with "id" (the version's), "memory", "path",
 * "operation", "size", "sha256", "time", "created" (the memory's), "actor", "redacted" and
 * "redacted_by". A deletion has no size and no hash, and a redacted version no path either. An
 * actor is "session:ID", "key:ID" or "user:NAME". */
#pragma once
#include "store/memory/memory.h"

#define MEMORY_STORE "memory_store" /* the type of the object */
#define MAX_STORE_FILE (100 * KIB)
#define MAX_STORE_BYTES (100 * MIB)
#define MAX_STORE_PATH 1024
#define MAX_STORE_PATH_PARTS 20

struct store_id {
    char text[64];
};

/* Returns the id in a path such as /stores/ID/notes.md, or "". */
struct store_id memory_store_at(const char *path);
/* Returns why a memory cannot have this path, or NULL if it can. */
const char *memory_store_path_problem(const char *path);

/* The caller must have checked that the store is the user's. */
struct memory_store {
    struct store *store;
    struct memory_user user;
    const char *id;
};

/* Return a row, or NULL. For a memory, that is its current version. */
cJSON *memory_store_get(const struct memory_store *in, const char *memory, struct error *err);
cJSON *memory_store_get_version(const struct memory_store *in, const char *id, struct error *err);

struct memory_listing {
    const char *prefix; /* ends in "/" */
    const char *after;  /* the path of the previous page's last item, or NULL */
    bool is_shallow;    /* a folder is one item, with only a "path" that ends in "/" */
    int64_t limit;
};

int memory_store_list(const struct memory_store *in, const struct memory_listing *listing,
                      cJSON *rows, struct error *err);

/* A field that is NULL or 0 does not filter. */
struct version_filter {
    const char *memory, *operation, *actor;
    const char *after; /* the id of the previous page's last version */
    double since, until;
    int64_t limit;
};

/* Adds the newest first. */
int memory_store_list_versions(const struct memory_store *in, const struct version_filter *filter,
                               cJSON *rows, struct error *err);

struct memory_edit {
    const char *memory;        /* NULL creates one */
    const char *path;          /* NULL keeps it */
    const struct buf *content; /* NULL keeps it */
    bool deletes;
    const char *if_sha256; /* may be NULL */
    /* Output, with ERR_CONFLICT: the row of the memory that is in the way, which the caller frees.
     * NULL means that `if_sha256` did not match. */
    cJSON *obstacle;
};

/* Returns the row of the resulting version, or NULL. If user.call has made a version already, this
 * returns that one. An edit that changes nothing makes no version. */
cJSON *memory_store_edit(const struct memory_store *in, struct memory_edit *edit,
                         struct error *err);
/* Removes a past version's path and content, and overwrites the bytes. Returns its row, or NULL. */
cJSON *memory_store_redact(const struct memory_store *in, const char *id, struct error *err);
/* Deletes a store's files and versions, in the transaction that deletes its object. */
void memory_store_clear(struct connection *writing, const char *id);
