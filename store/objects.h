/* What a server's users create and keep: agents, environments, sessions and so on. An object is a
 * JSON document that only its owner's account can find. actors/service/objects/ gives each type its
 * meaning. These functions block. */
#pragma once
#include "store/store.h"

/* It owns its fields. A zeroed struct is empty. */
struct object {
    char *id, *owner, *type;
    char *parent;            /* an object's id, or "" */
    char *job;               /* the key of a job with which it is removed, or NULL */
    double created, updated; /* seconds since 1970 */
    double archived;         /* or 0 */
    int64_t version;         /* counts the writes, to detect two at once */
    cJSON *data; /* garbage collection keeps the blobs that its "blob" and "tree" keys name */
};

struct objects {
    struct object *items;
    size_t count;
};

void object_release(struct object *object);
void object_copy(struct object *object, const struct object *from);
void objects_release(struct objects *objects);

/* Fails with ERR_NOT_FOUND unless the account has an object of this type and id. */
int objects_get(struct store *store, const char *owner, const char *type, const char *id,
                struct object *object, struct error *err);

struct object_filter {
    const char *owner, *type;
    const char *parent; /* NULL stands for "" */
    bool has_archived, is_oldest_first;
    /* With an id, only the objects that come after this one in the order. */
    const char *after_id;
    double after_created;
    int64_t max; /* 0 for all */
};

int objects_list(struct store *store, const struct object_filter *filter, struct objects *found,
                 struct error *err);
/* Counts those that the filter's owner, type and parent match, apart from the archived. */
int objects_count(struct store *store, const struct object_filter *filter, int64_t *count,
                  struct error *err);

/* These run in a write transaction. */
bool objects_exists(struct connection *writing, const char *id);
/* Returns false if the id is taken. */
bool objects_insert(struct connection *writing, const struct object *object);
/* Returns false if the object has been changed or removed since it was read. */
bool objects_update(struct connection *writing, const struct object *object);
/* Also removes the objects whose parent it is. */
void objects_delete(struct connection *writing, const char *id);
/* Keeps only an account's newest objects of a type that has no parents and no children. */
void objects_trim(struct connection *writing, const char *owner, const char *type, int64_t max);
void objects_list_in(struct connection *connection, const struct object_filter *filter,
                     struct objects *found);
