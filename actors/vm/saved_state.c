#include "actors/vm/saved_state.h"

#include "actors/vm/home_server.h"
#include "base/log.h"
#include "vm/driver.h"

static char *name_for(struct store *store, const char *user, const char *id)
{
    struct error err;
    char *seed = xformat("state %s %s", id, or_empty(user)), *name = record_name(store, seed, &err);
    if (!name)
        log_failure(LOG_WARN, &err, "cannot name a saved state");
    free(seed);
    return name;
}

struct vm_record *saved_state_get(struct store *store, const char *user, const char *id)
{
    char *name = name_for(store, user, id);
    struct vm_record *state = name ? snapshots_get(store, name) : NULL;
    free(name);
    return state;
}

static bool has_host(const cJSON *settings, const char *host)
{
    struct list hosts = {0};
    json_strings(json_get(settings, "hosts"), &hosts);
    bool has = host ? list_has(&hosts, host) : !hosts.count;
    list_release(&hosts);
    return has;
}

/* A state can have copies of what was mounted. */
static bool has_all_mounts(const cJSON *settings, const struct vm_record *state)
{
    struct list mounts = {0};
    const cJSON *mount;
    bool has_all = true;
    json_strings(json_get(settings, "mounts"), &mounts);
    cJSON_ArrayForEach(mount, json_get(state->settings, "mounts"))
        has_all &= list_has(&mounts, mount->valuestring);
    list_release(&mounts);
    return has_all;
}

static bool can_be_saved(const cJSON *settings)
{
    return driver_snapshot_method(settings) != SNAPSHOTS_NONE &&
           !json_bool(settings, "keep", false) && json_number(settings, "state_s", 1) > 0;
}

bool saved_state_fits(const struct vm_record *state, const cJSON *settings, bool has_other_base)
{
    static const char *const same[] = {"image", "setup", "packages", "workdir", "engine", "root"};
    if (!can_be_saved(settings) || driver_for(settings) != driver_for(state->settings) ||
        !has_host(settings, record_host(state)) || !has_all_mounts(settings, state))
        return false;
    for (size_t i = 0; i < COUNT(same); i++)
        if (!streq(json_string(settings, same[i], ""), json_string(state->settings, same[i], "")))
            return false;
    return !has_other_base ||
           (!*json_string(settings, "setup", "") && !json_get(settings, "workdir"));
}

static bool is_savable(struct store *store, const struct vm_record *vm)
{
    return record_is_vm(vm) && vm->ready && vm->base_id && can_be_saved(vm->settings) &&
           !home_server_is_other(store, vm);
}

/* Gives up the job's previous state, from which the VM started, unless another job needs it. Layers
 * can then be merged. */
static void retire_previous(struct store *store, struct vm_record *vm, const char *job)
{
    struct vm_record *previous = NULL;
    struct error err;
    if (vm->from && record_get(store, vm->from, &previous, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot read the record of the snapshot %s", vm->from);
    bool is_own = previous && streq(previous->saved_by, job) && !previous->is_shared &&
                  !snapshots_is_needed(store, previous->name, vm->name);
    if (is_own && snapshots_delete(store, previous, NULL))
        string_set(&vm->from, previous->from);
    record_free(previous);
}

int saved_state_save(struct store *store, const struct vm_record *vm, const char *job,
                     const char *id, const atomic_bool *cancelled, struct error *err)
{
    char *name = is_savable(store, vm) ? name_for(store, vm->user, id) : NULL;
    /* The log may know only an earlier VM. One that started without its state must not pass for it.
     */
    if (!name || (!starts_with(id, or_empty(vm->workspace_id)) && !streq(vm->from, name))) {
        free(name);
        return 0;
    }
    struct vm_record *ending = record_copy(vm), *claim = NULL;
    retire_previous(store, ending, job);
    int result = snapshots_claim(store, ending, name, SNAPSHOT_JOB, NULL, &claim, err);
    if (claim) {
        string_set(&claim->saved_by, job);
        result = snapshots_save(store, ending, &claim, true, cancelled, err);
    }
    record_free(ending);
    free(name);
    return result;
}

/* Returns the id of the state that the job's log has for the VM, or NULL. */
static char *id_from_log(struct store *store, const char *job, const struct vm_record *vm)
{
    struct job_state state = {0};
    struct error err;
    if (state_load(&state, store, job, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot read the log of the job %s", job);
    const struct vm_sync_state *known = map_get(&state.vms, or_empty(vm->entry));
    char *id =
        known && streq(known->workspace_id, vm->workspace_id) ? vm_sync_state_id(known) : NULL;
    state_release(&state);
    return id;
}

char *saved_state_rescue(struct store *store, const struct vm_record *vm, const char *job,
                         const atomic_bool *cancelled)
{
    struct error err;
    char *id = vm->entry && is_savable(store, vm) ? id_from_log(store, job, vm) : NULL;
    if (id && saved_state_save(store, vm, job, id, cancelled, &err) < 0) {
        log_failure(LOG_INFO, &err, "cannot save the VM %s", vm->name);
        string_set(&id, NULL);
    }
    return id;
}

/* Returns the record of the VM if it still has that workspace, and belongs to the same user. */
static struct vm_record *find_vm(struct store *store, const struct state_source *source)
{
    struct vm_record *vm = NULL;
    struct error err;
    if (record_get(store, source->vm_name, &vm, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot read the record of the VM %s", source->vm_name);
    if (vm && is_savable(store, vm) && streq(vm->workspace_id, source->workspace_id) &&
        streq(or_empty(vm->user), or_empty(source->user)))
        return vm;
    record_free(vm);
    return NULL;
}

int saved_state_copy(struct store *store, const struct state_source *source,
                     struct snapshot_wait *wait, const atomic_bool *cancelled, struct error *err)
{
    struct vm_record *vm = find_vm(store, source), *claim = NULL;
    char *name = vm ? name_for(store, source->user, source->id) : NULL;
    char *job = vm ? xstrdup(vm->owner) : NULL;
    int result = 0;
    if (name) {
        string_set(&vm->owner, source->copier);
        result = snapshots_claim(store, vm, name, SNAPSHOT_JOB, wait, &claim, err);
    }
    if (claim) {
        string_set(&claim->saved_by, job);
        claim->is_shared = true;
        result = snapshots_save(store, vm, &claim, false, cancelled, err);
    }
    if (result < 0 && err->kind != ERR_BUSY) {
        log_failure(LOG_WARN, err, "cannot copy the VM %s", source->vm_name);
        result = 0;
    }
    record_free(vm);
    free(name);
    free(job);
    return result;
}

/* The VM is copied only if the job has run nothing on it since the turn that is forked. */
static void copy_if_current(struct store *store, const char *from, struct state_source source)
{
    struct vm_record *vm = find_vm(store, &source);
    char *id = vm && streq(vm->owner, from) ? id_from_log(store, from, vm) : NULL;
    struct error err;
    char *copier = id && streq(id, source.id) ? record_new_owner(store, "/fork-", &err) : NULL;
    source.copier = copier;
    if (copier) {
        saved_state_copy(store, &source, NULL, NULL, &err);
        store_unlock(store, copier);
    }
    record_free(vm);
    free(copier);
    free(id);
}

static void share_one(struct store *store, const char *from, const struct state_source *source)
{
    struct vm_record *state = saved_state_get(store, source->user, source->id);
    struct error err;
    if (!state) {
        copy_if_current(store, from, *source);
        return;
    }
    snapshots_touch(store, state);
    if (!state->is_shared) {
        state->is_shared = true;
        if (record_put(store, state, &err) < 0)
            log_failure(LOG_WARN, &err, "cannot keep the snapshot %s for a fork", state->name);
    }
    record_free(state);
}

void saved_state_share(struct store *store, const char *from, const struct job_state *fork)
{
    MAP_EACH(item, &fork->vms) {
        const struct vm_sync_state *known = item->value;
        char *id = vm_sync_state_id(known);
        share_one(store, from,
                  &(struct state_source){.user = or_default(fork->spec.account, fork->spec.owner),
                                         .id = id,
                                         .vm_name = known->name,
                                         .workspace_id = known->workspace_id});
        free(id);
    }
}
