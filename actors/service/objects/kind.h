/* The kinds of objects that a server's users keep (store/objects.h). The operations in objects.c
 * and listing.c do what all kinds share, and a kind is one file and one row below.
 *
 * An object's data has the members of its reply, in the shapes of the Managed Agents API. A member
 * whose name begins with "_" is never shown. The front end has checked the parameters' shapes. */
#pragma once
#include "actors/service/internal.h"
#include "store/inbox.h"
#include "store/objects.h"

struct object_change;

/* Adds more writes to the transaction of a change. */
typedef void object_writer(struct service_call *call, const struct object_change *change,
                           struct connection *writing);

/* A write that is being prepared. All of it is stored in one transaction, or none. */
struct object_change {
    struct object object;        /* as it will be */
    const struct object *old;    /* NULL for a new one */
    const struct object *parent; /* NULL for a kind without one */
    struct objects added;        /* other new objects */
    struct append job;           /* the first events of the object's job, for a new one */
    struct inbox_batch mail;     /* for that job */
    object_writer *write;        /* runs after the kind's own; may be NULL */
};

typedef int object_hook(struct service_call *call, struct object_change *change, struct error *err);

/* Every hook may be NULL. */
struct object_kind {
    const char *type, *id_prefix;
    const struct object_kind *parent;
    int64_t max_count;        /* for each user or parent, apart from the archived */
    const char *deleted_type; /* the "type" of the reply to a deletion */
    bool holds_secrets;       /* in its children, which lose them when it is archived */
    /* Makes the data from call->params, for a new object or an update. The data already has the
     * new "metadata". It may run again if another write has come between. */
    object_hook *prepare;
    object_hook *prepare_archive;
    object_writer *write;
    /* Runs before an object and its children are deleted, and may refuse that. */
    int (*remove)(struct service_call *call, const struct object *object, struct error *err);
    /* More writes for the transaction of a deletion. */
    void (*write_removal)(const struct object *object, struct connection *writing);
    /* Completes the reply, which has the data, the id, the type and the times. */
    int (*present)(const struct service_call *call, const struct object *object, cJSON *shown,
                   struct error *err);
    /* Whether a listing with these parameters has the object, as it is shown. */
    bool (*matches)(const cJSON *params, const cJSON *shown);
};

#define OBJECT_KINDS(X)                                                                            \
    X(agent)                                                                                       \
    X(agent_version)                                                                               \
    X(deployment)                                                                                  \
    X(deployment_run)                                                                              \
    X(file)                                                                                        \
    X(outcome)                                                                                     \
    X(vault)                                                                                       \
    X(credential)                                                                                  \
    X(environment)                                                                                 \
    X(memory_store)                                                                                \
    X(session)                                                                                     \
    X(skill)                                                                                       \
    X(skill_version)

#define OBJECT_KIND_DECLARATION(name) extern const struct object_kind name##_kind;
OBJECT_KINDS(OBJECT_KIND_DECLARATION)

const struct object_kind *object_kind_find(const char *type);

/* Returns an id that is the same for each attempt of the call. `label` tells apart the ids that one
 * call makes. */
char *object_new_id(const struct service_call *call, const char *prefix, const char *label);
/* Fills in a new object of the caller's, with empty data. `parent` may be NULL. */
void object_init(struct object *object, const struct service_call *call,
                 const struct object_kind *kind, const char *parent, const char *label);
/* Reads one of the caller's objects. */
int object_find(const struct service_call *call, const struct object_kind *kind, const char *id,
                struct object *object, struct error *err);
/* The same, but it fails if the object is archived. */
int object_find_active(const struct service_call *call, const struct object_kind *kind,
                       const char *id, struct object *object, struct error *err);
/* Reads the object that call->target names, which must have the parent that it names. */
int object_find_target(const struct service_call *call, struct object *object, struct error *err);
/* Reads the parent that call->target names. Does nothing for a kind without one. */
int object_find_parent(const struct service_call *call, struct object *parent, struct error *err);
/* Returns the object as a caller sees it, or NULL. */
cJSON *object_show(const struct service_call *call, const struct object *object, struct error *err);
/* Makes that the call's reply. */
int object_reply(struct service_call *call, const struct object *object, struct error *err);
/* The same for the object of the target's type that has this id. */
int object_reply_with_stored(struct service_call *call, const char *id, struct error *err);
/* Fails unless the caller may have one more object of the target's type and parent. */
int object_check_count(const struct service_call *call, struct error *err);

/* Fails if the object is archived. */
int object_refuse_archived(const struct object *object, struct error *err);
/* Creates an object of the target's type as `prepare` says, once for all attempts of the call, and
 * replies with it. */
int object_create(struct service_call *call, object_hook *prepare, struct error *err);
/* Fails if the call's parameters would not make an object of a kind without a parent. It stores
 * nothing. */
int object_try_create(struct service_call *call, struct error *err);
/* Changes the call's target as `prepare` says, once for all attempts of the call. */
int object_change(struct service_call *call, object_hook *prepare, struct error *err);
/* The same, and replies with it. */
int object_change_target(struct service_call *call, object_hook *prepare, struct error *err);

/* Copies a member of `params` if it is there, even as null. */
void object_copy_given(cJSON *data, const cJSON *params, const char *key);
/* Sets a member that is absent or null to this JSON text. */
void object_set_default(cJSON *data, const char *key, const char *text);
/* Applies the "metadata" of `params` to that of `data`. Null removes a key. */
int object_patch_metadata(cJSON *data, const cJSON *params, struct error *err);

/* listing.c */
/* Whether a time passes the "created_at[gt]" parameter and its like. */
bool object_time_matches(const cJSON *params, double time);
/* Whether a parameter is absent, is this text, or is a list that has it. */
bool object_param_matches(const cJSON *params, const char *name, const char *text);
