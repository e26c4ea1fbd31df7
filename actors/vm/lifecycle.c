#include "actors/vm/lifecycle.h"

#include "actors/broker/broker.h"
#include "actors/vm/operations.h"
#include "actors/vm/params.h"
#include "actors/vm/provision.h"
#include "actors/vm/saved_state.h"
#include "actors/vm/vm_metrics.h"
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
    origin_release(&machine->origin);
    history_release(&machine->history);
    list_release(&machine->warnings);
    free(machine->state_id);
    free(machine->state_warning);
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

static void save_state(struct machine *machine, const atomic_bool *cancelled)
{
    struct error err;
    if (saved_state_save(machine->store, machine->record, machine_job(machine), machine->state_id,
                         cancelled, &err) == 0)
        return;
    log_failure(LOG_WARN, &err, "cannot save the VM %s", machine->record->name);
    if (err.kind == ERR_QUOTA)
        machine->state_warning = xformat(
            "the sandbox was not kept for a follow-up or a fork: %s (\"state_mb\")", err.cause);
}

int lifecycle_destroy(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    origin_reset(&machine->origin, machine->store);
    if (!machine->record)
        return 0;
    int result = check_epoch(machine, err);
    if (result == 0 && machine->state_id)
        save_state(machine, cancelled);
    if (result == 0)
        result = vm_op_release(machine->store, machine->record, cancelled, err);
    forget_record(machine);
    return result;
}

int lifecycle_save_base(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    if (check_epoch(machine, err) < 0)
        return -1;
    if (origin_save(machine, &machine->origin.base_claim, cancelled))
        return lifecycle_destroy(machine, cancelled, err);
    return 0;
}

int lifecycle_save(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    struct origin *origin = &machine->origin;
    if (check_epoch(machine, err) < 0)
        return -1;
    if (origin->setup_claim && machine->can_snapshot &&
        origin_save(machine, &origin->setup_claim, cancelled))
        return lifecycle_destroy(machine, cancelled, err);
    /* The VM moves on from its saved state, so a later VM must not go back to that. */
    json_set(machine->params, "state", NULL);
    map_release(&origin->image_ids, free);
    origin_reset(origin, machine->store);
    machine_close_history(machine);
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

void machine_close_history(struct machine *machine)
{
    history_release(&machine->history);
    machine->has_history = false;
}

int machine_open_history(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    if (machine->has_history)
        return 0;
    const cJSON *repository, *params = machine->params;
    struct history_request request = {
        .hide = json_string(params, "hide", ""),
        .secrets = {secrets_found_configured, secrets_max_length(), secrets_fingerprint()},
        .cache = path_join(machine->store->folder, "history"),
        .cancelled = spec->cancelled};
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
    machine->has_history = result == 0;
    return result;
}

static void collect_warnings(struct machine *machine)
{
    json_strings(json_get(machine->record->json, "warnings"), &machine->warnings);
    json_strings(json_get(machine->record->json, "base_warnings"), &machine->warnings);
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
    origin_reset(&machine->origin, machine->store);
    machine_close_history(machine);
    list_release(&machine->warnings);
    double began = clock_steady();
    if (check_epoch(machine, err) < 0 || provision(machine, spec, err) < 0) {
        vm_metrics_failure(spec->settings, err);
        if (err->kind == ERR_GONE)
            err->kind = ERR_UNAVAILABLE;
        if (err->kind == ERR_FAILED && error_text_is_full_disk(err->cause))
            machine_explain_full_disk(err);
        return -1;
    }
    vm_metrics_start(spec->settings, clock_steady() - began);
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

/* A sandbox that has died, as in a reboot, may have left its files. */
static void rescue_state(struct machine *machine, const struct vm_spec *spec)
{
    char *id =
        saved_state_rescue(machine->store, machine->record, machine_job(machine), spec->cancelled);
    if (id)
        json_set_string(json_set(machine->params, "state", cJSON_CreateObject()), "id", id);
    free(id);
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
        rescue_state(machine, spec);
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
