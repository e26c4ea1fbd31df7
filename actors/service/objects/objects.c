/* The operations that create, read, change and delete an object of any kind. */
#include "actors/service/objects/kind.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "store/audit.h"
#include "store/requests.h"
#include "store/stored_secret.h"

/* How often a change is prepared again because another has come between. */
#define MAX_TRIES 20
#define SCRUB_WAIT_S 1

enum outcome { WRITE_FAILED = -1, WRITE_DONE, WRITE_REPEATED, WRITE_STALE };

static const struct object_kind *kind_of(const struct service_call *call)
{
    return object_kind_find(call->target.type);
}

static void change_release(struct object_change *change)
{
    object_release(&change->object);
    objects_release(&change->added);
    append_release(&change->job);
    inbox_batch_release(&change->mail);
}

static void audit_object(struct service_call *call, struct connection *writing, const char *what,
                         const struct object *object)
{
    audit_write(call->store, writing, NULL, call->caller.user, what,
                audit_data("type", object->type, "id", object->id, NULL));
}

static void write_related(struct service_call *call, const struct object_change *change,
                          struct connection *writing)
{
    const struct object *object = &change->object;
    struct new_job job = {.owner = call->caller.user, .batch = "", .time = object->created};
    for (size_t i = 0; i < change->added.count; i++)
        objects_insert(writing, &change->added.items[i]);
    if (change->job.count)
        store_insert_job(call->store, writing, &change->job, &job);
    store_inbox_write(call->store, writing, call->caller.user, object->job, &change->mail);
    call->wakes_jobs |= change->mail.count > 0;
    if (kind_of(call)->write)
        kind_of(call)->write(call, change, writing);
    if (change->write)
        change->write(call, change, writing);
}

static bool has_changed(const struct object_change *change)
{
    return change->object.archived != change->old->archived ||
           !json_equal(change->object.data, change->old->data);
}

static enum outcome write_new(struct service_call *call, const struct object_change *change,
                              struct connection *writing)
{
    if (!objects_insert(writing, &change->object))
        return WRITE_REPEATED;
    audit_object(call, writing, "object_create", &change->object);
    return WRITE_DONE;
}

/* The row is written even if it is the same, so that two changes cannot both rely on what they have
 * read. */
static enum outcome write_over(struct service_call *call, struct object_change *change,
                               struct connection *writing)
{
    bool is_different = has_changed(change);
    if (is_different)
        change->object.updated = timestamp_round(clock_wall());
    if (!objects_update(writing, &change->object))
        return WRITE_STALE;
    if (is_different)
        audit_object(call, writing, change->object.archived ? "object_archive" : "object_update",
                     &change->object);
    return WRITE_DONE;
}

/* If this fails, they are still encrypted, and are overwritten in time. */
static void scrub_secrets(const struct service_call *call)
{
    struct error err;
    if (database_scrub(call->store->database, SCRUB_WAIT_S, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot clear the remains of a deleted secret");
}

static bool drops_secret(const struct service_call *call, const struct object_change *change)
{
    const cJSON *secret, *kept = json_get(change->object.data, SEALED_MEMBER);
    cJSON_ArrayForEach(secret, json_get(change->old->data, SEALED_MEMBER))
        if (!streq(secret->valuestring, json_string(kept, secret->string, NULL)))
            return true;
    return kind_of(call)->holds_secrets && change->object.archived != change->old->archived;
}

static enum outcome store_change(struct service_call *call, struct object_change *change,
                                 struct error *err)
{
    struct connection *writing = database_begin(call->store->database, ACCESS_SYNCED, err);
    enum outcome outcome =
        change->old ? write_over(call, change, writing) : write_new(call, change, writing);
    if (outcome == WRITE_DONE) {
        requests_mark_done(writing, call->request_id);
        write_related(call, change, writing);
    }
    if (database_end(writing) < 0)
        return WRITE_FAILED;
    if (outcome == WRITE_DONE && change->old && drops_secret(call, change))
        scrub_secrets(call);
    return outcome;
}

int object_refuse_archived(const struct object *object, struct error *err)
{
    if (!object->archived)
        return 0;
    return error_set(err, ERR_USAGE, NULL, "the %s \"%s\" is archived, and cannot be changed",
                     object->type, object->id);
}

int object_check_count(const struct service_call *call, struct error *err)
{
    const struct object_kind *kind = kind_of(call);
    struct object_filter filter = {
        .owner = call->caller.account, .type = kind->type, .parent = call->target.parent};
    int64_t count = 0;
    if (kind->max_count && objects_count(call->store, &filter, &count, err) < 0)
        return -1;
    if (kind->max_count && count >= kind->max_count)
        return error_set(err, ERR_QUOTA, "Archive or delete some.",
                         "there may be at most %lld of the type %s", (long long)kind->max_count,
                         kind->type);
    return 0;
}

static int prepare_from_params(struct service_call *call, struct object_change *change,
                               struct error *err)
{
    if (object_refuse_archived(&change->object, err) < 0 ||
        (change->parent && object_refuse_archived(change->parent, err) < 0) ||
        object_patch_metadata(change->object.data, call->params, err) < 0)
        return -1;
    return kind_of(call)->prepare ? kind_of(call)->prepare(call, change, err) : 0;
}

int object_reply_with_stored(struct service_call *call, const char *id, struct error *err)
{
    struct object object = {0};
    int result = object_find(call, kind_of(call), id, &object, err);
    if (result == 0)
        result = object_reply(call, &object, err);
    object_release(&object);
    return result;
}

/* Returns 1 if an earlier attempt of the call has made its change, 0 if not, or -1. */
static int is_done(const struct service_call *call, struct error *err)
{
    return call->is_retry ? requests_is_done(call->store, call->request_id, err) : 0;
}

static int create(struct service_call *call, object_hook *prepare, struct object_change *change,
                  struct error *err)
{
    int done = is_done(call, err);
    if (done)
        return MIN(done, 0);
    if (object_check_count(call, err) < 0 || prepare(call, change, err) < 0)
        return -1;
    return store_change(call, change, err) == WRITE_FAILED ? -1 : 0;
}

int object_create(struct service_call *call, object_hook *prepare, struct error *err)
{
    struct object parent = {0};
    int result = object_find_parent(call, &parent, err);
    struct object_change change = {.parent = parent.id ? &parent : NULL};
    object_init(&change.object, call, kind_of(call), parent.id, "");
    change.object.job = xstrdup(parent.job);
    if (result == 0)
        result = create(call, prepare, &change, err);
    if (result == 0)
        result = object_reply_with_stored(call, change.object.id, err);
    change_release(&change);
    object_release(&parent);
    return result;
}

int op_create_object(struct service_call *call, struct error *err)
{
    return object_create(call, prepare_from_params, err);
}

int object_try_create(struct service_call *call, struct error *err)
{
    struct object_change change = {0};
    object_init(&change.object, call, kind_of(call), NULL, "");
    int result = prepare_from_params(call, &change, err);
    change_release(&change);
    return result;
}

int op_get_object(struct service_call *call, struct error *err)
{
    struct object object = {0};
    int result = object_find_target(call, &object, err);
    if (result == 0)
        result = object_reply(call, &object, err);
    object_release(&object);
    return result;
}

/* Two attempts of one call can run at once. The object is read before the mark, so if the other has
 * not finished by then, one of the two writes is stale and is tried again. */
static enum outcome try_change(struct service_call *call, object_hook *prepare, struct object *old,
                               struct object *parent, struct error *err)
{
    if (object_find_target(call, old, err) < 0 ||
        (call->target.parent && object_find_parent(call, parent, err) < 0))
        return WRITE_FAILED;
    int done = is_done(call, err);
    if (done)
        return done < 0 ? WRITE_FAILED : WRITE_REPEATED;
    struct object_change change = {.old = old, .parent = parent->id ? parent : NULL};
    object_copy(&change.object, old);
    enum outcome outcome =
        prepare(call, &change, err) < 0 ? WRITE_FAILED : store_change(call, &change, err);
    change_release(&change);
    return outcome;
}

int object_change(struct service_call *call, object_hook *prepare, struct error *err)
{
    for (int i = 0; i < MAX_TRIES; i++) {
        struct object old = {0}, parent = {0};
        enum outcome outcome = try_change(call, prepare, &old, &parent, err);
        object_release(&old);
        object_release(&parent);
        if (outcome != WRITE_STALE)
            return outcome == WRITE_FAILED ? -1 : 0;
        call->is_retry = call->request_id != NULL;
    }
    return error_set(err, ERR_UNAVAILABLE, "Try again.", "others keep changing the %s",
                     call->target.type);
}

int object_change_target(struct service_call *call, object_hook *prepare, struct error *err)
{
    if (object_change(call, prepare, err) < 0)
        return -1;
    return object_reply_with_stored(call, call->target.id, err);
}

int op_update_object(struct service_call *call, struct error *err)
{
    return object_change_target(call, prepare_from_params, err);
}

static int prepare_archive(struct service_call *call, struct object_change *change,
                           struct error *err)
{
    if (change->object.archived)
        return 0;
    change->object.archived = timestamp_round(clock_wall());
    return kind_of(call)->prepare_archive ? kind_of(call)->prepare_archive(call, change, err) : 0;
}

int op_archive_object(struct service_call *call, struct error *err)
{
    return object_change_target(call, prepare_archive, err);
}

static int delete (struct service_call *call, const struct object *object, struct error *err)
{
    if (kind_of(call)->remove && kind_of(call)->remove(call, object, err) < 0)
        return -1;
    struct connection *writing = database_begin(call->store->database, ACCESS_SYNCED, err);
    objects_delete(writing, object->id);
    if (kind_of(call)->write_removal)
        kind_of(call)->write_removal(object, writing);
    audit_object(call, writing, "object_delete", object);
    if (database_end(writing) < 0)
        return -1;
    if (kind_of(call)->holds_secrets || json_get(object->data, SEALED_MEMBER))
        scrub_secrets(call);
    return 0;
}

int op_delete_object(struct service_call *call, struct error *err)
{
    struct object object = {0};
    int result = object_find_target(call, &object, err);
    if (result == 0)
        result = delete (call, &object, err);
    else if (call->is_retry && err->kind == ERR_NOT_FOUND)
        result = 0; /* the first attempt has deleted it */
    json_set_string(call->reply, "id", call->target.id);
    json_set_string(call->reply, "type", kind_of(call)->deleted_type);
    object_release(&object);
    return result;
}
