#include "actors/vm/lifecycle.h"

#include "actors/broker/broker.h"
#include "actors/vm/operations.h"
#include "actors/vm/params.h"
#include "actors/vm/provision.h"
#include "actors/vm/setup_cache.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "store/blob_gc.h"
#include "store/queue.h"

/* A kept VM must not end by itself between jobs. */
#define KEPT_ORPHAN_S (365 * 86400)

struct machine *machine_new(struct store *store, cJSON *params, struct vm_record *record)
{
    struct machine *machine = NEW(struct machine);
    cJSON *settings = json_get(params, "settings");
    *machine = (struct machine){.store = store, .params = params, .record = record};
    if (settings && json_bool(params, "clean_room", false))
        json_set_bool(settings, "keep", false);
    if (json_bool(settings, "keep", false)) {
        machine->configured_orphan_s = vm_orphan_timeout_s(settings);
        json_set_number(settings, "orphan_s", KEPT_ORPHAN_S);
    }
    return machine;
}

void machine_release(void *body)
{
    struct machine *machine = body;
    if (machine->stream)
        machine->stream->close(machine->stream);
    deadlock_end_wait(&machine->wait, machine->store);
    history_release(&machine->history);
    list_release(&machine->warnings);
    free(machine->certificates);
    cJSON_Delete(machine->params);
    record_free(machine->record);
}

const char *machine_job(const struct machine *machine)
{
    return json_string(machine->params, "job", "");
}

/* With only one ssh host, a new VM would be as unreachable as the old. A kept VM has state that a
 * new one would lack. */
bool machine_can_replace(const struct machine *machine)
{
    const cJSON *settings = json_get(machine->params, "settings");
    return machine->record && !machine->record->kept_as &&
           cJSON_GetArraySize(json_get(settings, "hosts")) != 1;
}

void machine_replace_kept(struct machine *machine)
{
    cJSON *settings = json_get(machine->params, "settings");
    log_warn("using a temporary VM instead of a kept one, to avoid a deadlock");
    json_set_bool(settings, "keep", false);
    json_set_number(settings, "orphan_s", machine->configured_orphan_s);
    /* It borrows the slot of the kept VM's holder, which is not running any command. */
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "slots");
    machine->replaces_kept = true;
}

void machine_explain_full_disk(struct error *err)
{
    err->kind = ERR_UNAVAILABLE;
    error_remedy(err, "Make room on the VM's disk, or raise its \"disk_mb\", then resume the job.");
}

static void forget_record(struct machine *machine)
{
    record_free(machine->record);
    machine->record = NULL;
}

/* A server that was stalled may find that another has taken over its job. The guest then refuses
 * its commands, but without this check a driver would still create, suspend and destroy VMs for
 * it. */
static int check_epoch(const struct machine *machine, struct error *err)
{
    const char *key = machine_job(machine);
    if (!store_is_shared(machine->store) ||
        job_key_parse(key).kind == JOB_KEY_NO_JOB) /* only jobs can be taken over */
        return 0;
    return queue_check_epoch(machine->store, key, json_count(machine->params, "epoch", 0), err);
}

int lifecycle_destroy(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    if (!machine->record)
        return 0;
    int result = check_epoch(machine, err);
    if (result == 0)
        result = vm_op_release(machine->store, machine->record, cancelled, err);
    forget_record(machine);
    return result;
}

int lifecycle_save(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    if (check_epoch(machine, err) < 0)
        return -1;
    if (machine->can_snapshot)
        setup_cache_save(machine, cancelled);
    machine->record->ready = true;
    return record_put(machine->store, machine->record, err);
}

int lifecycle_suspend(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    if (check_epoch(machine, err) < 0)
        return -1;
    return vm_op_suspend(machine->store, machine->record, cancelled, err);
}

static int open_history(struct machine *machine, const atomic_bool *cancelled, struct error *err)
{
    const cJSON *repository, *params = machine->params;
    struct history_request request = {
        .hide = json_string(params, "hide", ""),
        .secrets = {secrets_found, secrets_max_length(), secrets_fingerprint()},
        .cache = path_join(machine->store->folder, "history"),
        .cancelled = cancelled};
    struct hash base;
    int result = 0;
    if (hash_parse(json_string(params, "tree", NULL), &base))
        result = tree_load(&machine->store->blobs, &base, &request.base, err);
    json_strings(json_get(params, "withheld"), &request.withheld);
    history_release(&machine->history);
    list_release(&machine->warnings);
    cJSON_ArrayForEach(repository, json_get(params, "repositories"))
        if (result == 0)
            result = history_open(&machine->history, repository, &request, &machine->warnings, err);
    list_release(&request.withheld);
    tree_drop(request.base);
    free(request.cache);
    return result;
}

static void collect_warnings(struct machine *machine)
{
    json_strings(json_get(machine->record->json, "warnings"), &machine->warnings);
    if (machine->replaces_kept)
        list_take(
            &machine->warnings,
            xformat("another job holds the kept VM \"%s\", and waiting for it could deadlock. "
                    "This job uses a temporary VM instead, which lacks the kept VM's home and "
                    "packages and is destroyed when the job ends",
                    machine->record->entry));
}

static int create(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    char workspace_id[17], password[33];
    if (open_history(machine, spec->cancelled, err) < 0)
        return -1;
    if (check_epoch(machine, err) < 0 || provision(machine, spec, err) < 0) {
        if (err->kind == ERR_GONE)
            err->kind = ERR_UNAVAILABLE;
        if (err->kind == ERR_FAILED && error_text_is_full_disk(err->cause))
            machine_explain_full_disk(err);
        return -1;
    }
    collect_warnings(machine);
    random_hex(workspace_id, sizeof workspace_id - 1);
    string_set(&machine->record->workspace_id, workspace_id);
    random_hex(password, sizeof password - 1);
    string_set(&machine->record->proxy_password, password);
    machine->is_new = true;
    return 0;
}

static int reconnect(struct machine *machine, struct vm_spec spec, struct error *err)
{
    struct guest_welcome welcome = {0};
    struct vm_record *record = machine->record;
    if (record->is_gone)
        return error_set(err, ERR_GONE, NULL, "the VM was destroyed while the job was not running");
    if (record->version != RECORD_VERSION)
        return error_set(err, ERR_GONE, NULL, "the VM was made by another release of reins");
    spec.settings = record->settings;
    if (record_mark(machine->store, record->name, VM_STATE_RUNNING, clock_wall(), err) < 0)
        log_failure(LOG_WARN, err, "cannot store the state of the VM %s", record->name);
    machine->stream = vm_op_connect(machine->store, &spec, record, &welcome, err);
    if (machine->stream && !streq(welcome.instance, record->instance)) {
        machine->stream->close(machine->stream);
        machine->stream = NULL;
        error_fill(err, ERR_GONE, NULL, "the VM has been restarted or cleared");
    }
    guest_welcome_release(&welcome);
    return machine->stream ? 0 : -1;
}

/* Destroying an unreachable VM would only time out again, so that is left to orphan_gc.c. */
static int abandon(struct machine *machine, struct error *err)
{
    log_warn("abandoning the VM %s, which cannot be reached", machine->record->name);
    string_set(&machine->record->owner, OWNER_NOBODY);
    if (record_put(machine->store, machine->record, err) < 0)
        return -1;
    forget_record(machine);
    return error_set(err, ERR_GONE, NULL, "the VM cannot be reached");
}

static int open_existing(struct machine *machine, const struct vm_spec *spec, bool must_abandon,
                         struct error *err)
{
    if (!machine->record)
        return error_set(err, ERR_GONE, NULL, "the VM is gone");
    if (must_abandon)
        return abandon(machine, err);
    if (reconnect(machine, *spec, err) == 0)
        return 0;
    if (err->kind == ERR_GONE) {
        struct error why;
        log_failure(LOG_WARN, err, "lost the VM %s", machine->record->name);
        if (lifecycle_destroy(machine, spec->cancelled, &why) < 0)
            log_failure(LOG_WARN, &why, "cannot clean up after a lost VM");
    }
    return -1;
}

int lifecycle_open(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    bool must_abandon = machine->must_abandon;
    machine->must_abandon = false;
    machine->is_new = false;
    if (check_epoch(machine, err) < 0)
        return -1;
    if (!machine->certificates)
        machine->certificates =
            broker_certificates(machine->store->folder, json_get(machine->params, "settings"), err);
    if (!machine->certificates)
        return -1;
    struct vm_spec spec = vm_params_spec(machine->params, machine->store->folder, cancelled);
    int result = open_existing(machine, &spec, must_abandon, err);
    if (result < 0 && err->kind == ERR_GONE && machine->may_create)
        result = create(machine, &spec, err);
    list_release(&spec.dependencies);
    return result;
}
