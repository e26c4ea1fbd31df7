#include "actors/vm/record.h"

#include "actors/vm/home_server.h"
#include "base/clock.h"
#include "base/file.h"
#include "config/secret_cache.h"
#include "store/vm_records.h"

#define NAME_DIGITS 12

struct vm_spec record_spec(const cJSON *facts, const char *state, const atomic_bool *cancelled)
{
    struct vm_spec spec = {.settings = json_get(facts, "settings"),
                           .state = state,
                           .project = json_string(facts, "project", NULL),
                           .start = json_string(facts, "start", ""),
                           .hide = json_string(facts, "hide", ""),
                           .withheld = json_get(facts, "withheld"),
                           .list_secrets = secrets_list_forms,
                           .personal = json_bool(facts, "personal", false),
                           .epoch = (uint32_t)json_count(facts, "epoch", UINT32_MAX),
                           .cancelled = cancelled};
    json_strings(json_get(facts, "dependencies"), &spec.dependencies);
    return spec;
}

int record_prefix(struct store *store, struct buf *prefix, struct error *err)
{
    buf_puts(prefix, "reins-");
    int result = store_identity(store, prefix, err);
    buf_putc(prefix, '-');
    return result;
}

char *record_name(struct store *store, const char *seed, struct error *err)
{
    struct buf name = {0};
    char random[NAME_DIGITS + 1];
    if (record_prefix(store, &name, err) < 0) {
        buf_release(&name);
        return NULL;
    }
    random_hex(random, NAME_DIGITS);
    struct hash hash = hash_of(seed ? seed : random, strlen(seed ? seed : random));
    buf_add(&name, hash_hex(&hash).text, NAME_DIGITS);
    return buf_detach(&name);
}

struct hash_text record_fingerprint(const cJSON *facts, const char *const *important,
                                    const char *const *unimportant)
{
    struct buf text = {0};
    cJSON *all = cJSON_Duplicate(json_get(facts, "settings"), true);
    for (; *unimportant; unimportant++)
        cJSON_DeleteItemFromObjectCaseSensitive(all, *unimportant);
    for (; *important; important++)
        json_set(all, *important, cJSON_Duplicate(json_get(facts, *important), true));
    json_print(&text, all);
    struct hash hash = hash_of(text.data, text.size);
    cJSON_Delete(all);
    buf_release(&text);
    return hash_hex(&hash);
}

bool record_is_of_other_version(const cJSON *record)
{
    return json_count(record, "version", 0) != RECORD_VERSION;
}

struct stream *record_connect(struct store *store, const struct vm_spec *spec, cJSON *record,
                              struct guest_welcome *welcome, struct error *err)
{
    const struct driver *driver = driver_for(spec->settings);
    if (home_server_is_other(store, record)) {
        error_fill(err, ERR_GONE, NULL, "the VM was on another server's machine");
        return NULL;
    }
    if (json_bool(record, "suspended", false)) {
        if (driver->resume(spec, record, err) < 0)
            return NULL;
        json_set_bool(record, "suspended", false);
        if (store_vm_put(store, record, err) < 0)
            return NULL;
    }
    return driver->connect(spec, record, welcome, err);
}

int record_end_guest(struct store *store, const struct vm_spec *spec, cJSON *record,
                     struct error *err)
{
    struct guest_welcome welcome = {0};
    struct stream *stream = record_connect(store, spec, record, &welcome, err);
    guest_welcome_release(&welcome);
    if (!stream)
        return -1;
    struct timeout timeout = vm_timeout(spec);
    int result = bootstrap_destroy(stream, spec->epoch, &timeout, err);
    stream->close(stream);
    return result;
}

int record_suspend(struct store *store, cJSON *record, const atomic_bool *cancelled,
                   struct error *err)
{
    struct vm_spec spec = record_spec(record, store->folder, cancelled);
    const struct driver *driver = driver_for(spec.settings);
    if (!driver->suspend || home_server_is_other(store, record))
        return 0;
    json_set_bool(record, "suspended", true);
    return store_vm_put(store, record, err) < 0 ? -1 : driver->suspend(&spec, record, err);
}

bool record_lasts(const cJSON *record)
{
    return json_get(record, "kept_as") || json_get(record, "is_copy");
}

int record_destroy(struct store *store, const cJSON *record, const atomic_bool *cancelled,
                   struct error *err)
{
    struct vm_spec spec = record_spec(record, store->folder, cancelled);
    const struct driver *driver = driver_for(spec.settings);
    bool is_elsewhere = home_server_is_other(store, record);
    if (is_elsewhere && record_lasts(record))
        return error_set(err, ERR_USAGE, "Run this on that server's state folder.",
                         "the VM is kept on another server's machine");
    /* Once it has no record, its own server's sweep destroys it. */
    if (!json_bool(record, "is_gone", false) && !is_elsewhere &&
        (json_bool(record, "is_copy", false) ? driver->delete_snapshot
                                             : driver->destroy)(&spec, record, err) < 0)
        return -1;
    return store_vm_remove(store, json_string(record, "name", ""), err);
}

static int clear_and_suspend(struct store *store, const struct vm_spec *spec, cJSON *record,
                             struct error *err)
{
    struct guest_welcome welcome = {0};
    struct error ignored;
    struct stream *stream = record_connect(store, spec, record, &welcome, err);
    guest_welcome_release(&welcome);
    if (!stream)
        return -1;
    struct timeout timeout = vm_timeout(spec);
    int result = bootstrap_clear(stream, spec->epoch, &timeout, err);
    stream->close(stream);
    if (result == 0)
        record_suspend(store, record, spec->cancelled, &ignored);
    return result;
}

static int put_away(struct store *store, cJSON *record, const atomic_bool *cancelled,
                    struct error *err)
{
    struct vm_spec spec = record_spec(record, store->folder, cancelled);
    const struct driver *driver = driver_for(spec.settings);
    json_set_bool(record, "ready", false);
    json_set(record, "drift", NULL);
    if (store_vm_put(store, record, err) < 0)
        return -1;
    if ((driver->reset ? driver->reset(&spec, record, err)
                       : clear_and_suspend(store, &spec, record, err)) < 0 &&
        err->kind != ERR_GONE)
        return -1;
    /* One that is gone stays on the list, so that the next job can say so. */
    json_set_string(record, "job", json_string(record, "kept_as", ""));
    if (store_vm_mark(store, json_string(record, "name", ""), "asleep", clock_wall(), err) < 0)
        return -1;
    return store_vm_put(store, record, err);
}

int record_give_up(struct store *store, const cJSON *record, const atomic_bool *cancelled,
                   struct error *err)
{
    bool is_left = record_lasts(record) && home_server_is_other(store, record);
    if (!is_left && (!json_get(record, "kept_as") || !json_get(record, "instance")))
        return record_destroy(store, record, cancelled, err);
    cJSON *copy = cJSON_Duplicate(record, true);
    /* Its own server finds it with no owner, and sees to it. */
    if (is_left)
        json_set_string(copy, "job", OWNER_NOBODY);
    int result = is_left ? store_vm_put(store, copy, err) : put_away(store, copy, cancelled, err);
    cJSON_Delete(copy);
    return result;
}

bool record_owner_lives(struct store *store, const char *key)
{
    struct error ignored;
    cJSON *summary = NULL;
    bool unknown = store_summary(store, key, &summary, &ignored) < 0;
    enum job_status status = job_status_get(summary);
    bool lives = unknown || status == JOB_RUNNING || status == JOB_PARKED;
    cJSON_Delete(summary);
    return lives;
}

char *record_new_owner(struct store *store, const char *prefix, struct error *err)
{
    char random[17];
    random_hex(random, sizeof random - 1);
    char *key = xformat("%s%s", prefix, random);
    if (store_lock(store, key))
        return key;
    free(key);
    error_fill(err, ERR_UNAVAILABLE, "Check the store, and try again.",
               "cannot take a lock in the store");
    return NULL;
}
