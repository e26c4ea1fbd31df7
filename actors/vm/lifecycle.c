#include "actors/vm/lifecycle.h"

#include "actors/broker/broker.h"
#include "actors/vm/provision.h"
#include "actors/vm/setup_cache.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "store/blob_gc.h"
#include "store/queue.h"
#include "store/vm_records.h"
#include "vm/drivers/local/toolchains.h"

#define KEPT_ORPHAN_S 31536000

struct machine *machine_new(struct store *store, cJSON *facts, cJSON *record)
{
    struct machine *machine = NEW(struct machine);
    cJSON *settings = json_get(facts, "settings");
    if (settings && json_bool(facts, "clean_room", false))
        json_set_bool(settings, "keep", false);
    if (json_bool(settings, "keep", false))
        json_set_number(settings, "orphan_s", KEPT_ORPHAN_S);
    *machine = (struct machine){.store = store, .facts = facts, .record = record};
    return machine;
}

void machine_list_shown(const cJSON *facts, const char *state, struct list *shown)
{
    struct vm_spec spec = record_spec(facts, state, NULL);
    struct toolchains tools;
    if (spec.personal && driver_for(spec.settings) == &local_driver) {
        toolchains_find(&spec, &tools);
        list_extend(shown, &tools.shown);
        list_extend(shown, &spec.dependencies);
        toolchains_release(&tools);
    }
    list_release(&spec.dependencies);
}

static void forget_record(struct machine *machine)
{
    cJSON_Delete(machine->record);
    machine->record = NULL;
}

/* A server that was held up may wake to find its job with another. The guest refuses its commands
 * then; but a driver would still make, suspend and destroy VMs for it. */
static int check_owner(const struct machine *machine, struct error *err)
{
    const char *key = json_string(machine->facts, "job", "");
    if (!store_is_shared(machine->store) || *key == '/') /* no job, so it never changes hands */
        return 0;
    return queue_check_epoch(machine->store, key, json_count(machine->facts, "epoch", 0), err);
}

int machine_destroy(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    int result = machine->record ? check_owner(machine, err) : 0;
    if (machine->record && result == 0)
        result = record_give_up(machine->store, machine->record, cancelled, err);
    forget_record(machine);
    return result;
}

int machine_save(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    if (check_owner(machine, err) < 0)
        return -1;
    if (machine->is_quiet)
        setup_cache_save(machine, cancelled);
    json_set_bool(machine->record, "ready", true);
    return store_vm_put(machine->store, machine->record, err);
}

int machine_suspend(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    return check_owner(machine, err) < 0
               ? -1
               : record_suspend(machine->store, machine->record, cancelled, err);
}

static int open_history(struct machine *machine, const atomic_bool *cancelled, struct error *err)
{
    const cJSON *repository, *facts = machine->facts;
    struct history_request request = {.hide = json_string(facts, "hide", ""),
                                      .secrets = {secrets_found, secrets_fingerprint()},
                                      .cache = path_join(machine->store->folder, "history"),
                                      .stat_cache_folder = store_scans_folder(machine->store, err),
                                      .cancelled = cancelled};
    struct hash base;
    int result = request.stat_cache_folder ? 0 : -1;
    if (result == 0 && hash_parse(json_string(facts, "tree", NULL), &base))
        result = tree_load(&machine->store->blobs, &base, &request.base, err);
    json_strings(json_get(facts, "withheld"), &request.withheld);
    history_release(&machine->history);
    list_release(&machine->warnings);
    cJSON_ArrayForEach(repository, json_get(facts, "repositories"))
        if (result == 0)
            result = history_open(&machine->history, repository, &request, &machine->warnings, err);
    list_release(&request.withheld);
    tree_drop(request.base);
    free(request.cache);
    free(request.stat_cache_folder);
    return result;
}

void machine_explain_full_disk(struct error *err)
{
    err->kind = ERR_UNAVAILABLE;
    error_remedy(err, "Make room on the VM's disk, or raise its \"disk_mb\", then resume the job.");
}

static int create(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    char lease[17], pass[33];
    if (open_history(machine, spec->cancelled, err) < 0)
        return -1;
    if (check_owner(machine, err) < 0 || provision(machine, spec, err) < 0) {
        err->kind = err->kind == ERR_GONE ? ERR_UNAVAILABLE : err->kind;
        if (err->kind == ERR_FAILED && error_text_is_full_disk(err->cause))
            machine_explain_full_disk(err);
        return -1;
    }
    json_strings(json_get(machine->record, "warnings"), &machine->warnings);
    random_hex(lease, sizeof lease - 1);
    json_set_string(machine->record, "lease", lease);
    random_hex(pass, sizeof pass - 1);
    json_set_string(machine->record, "pass", pass);
    machine->is_new = true;
    return 0;
}

static int reconnect(struct machine *machine, struct vm_spec spec, struct error *err)
{
    struct guest_welcome welcome = {0};
    struct error ignored;
    cJSON *record = machine->record;
    if (json_bool(record, "is_gone", false))
        return error_set(err, ERR_GONE, NULL, "the VM was destroyed while the job was away");
    if (record_is_of_other_version(record))
        return error_set(err, ERR_GONE, NULL, "the VM was made by another release of reins");
    spec.settings = json_get(record, "settings");
    store_vm_mark(machine->store, json_string(record, "name", ""), "running", clock_wall(),
                  &ignored);
    machine->stream = record_connect(machine->store, &spec, record, &welcome, err);
    if (machine->stream && !streq(welcome.instance, json_string(record, "instance", NULL))) {
        machine->stream->close(machine->stream);
        machine->stream = NULL;
        error_fill(err, ERR_GONE, NULL, "the VM has been restarted or cleared");
    }
    guest_welcome_release(&welcome);
    return machine->stream ? 0 : -1;
}

/* On a lone ssh host, a new VM would be no nearer than the old; and a kept one has no equal. */
bool machine_can_move(const struct machine *machine)
{
    const cJSON *settings = json_get(machine->facts, "settings");
    return machine->record && !json_get(machine->record, "kept_as") &&
           cJSON_GetArraySize(json_get(settings, "hosts")) != 1;
}

/* It would take as long again to fail at destroying it, so that is left to the sweeps. */
static int abandon(struct machine *machine, struct error *err)
{
    json_set_string(machine->record, "job", OWNER_NOBODY);
    if (store_vm_put(machine->store, machine->record, err) < 0)
        return -1;
    forget_record(machine);
    return error_set(err, ERR_GONE, NULL, "the VM cannot be reached");
}

int machine_open(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    if (check_owner(machine, err) < 0) {
        machine->is_new = machine->abandons = false;
        return -1;
    }
    if (!machine->certificates)
        machine->certificates =
            broker_certificates(machine->store->folder, json_get(machine->facts, "settings"), err);
    if (!machine->certificates)
        return -1;
    struct vm_spec spec = record_spec(machine->facts, machine->store->folder, cancelled);
    struct error ignored;
    int result = !machine->record    ? error_set(err, ERR_GONE, NULL, "the VM is gone")
                 : machine->abandons ? abandon(machine, err)
                                     : reconnect(machine, spec, err);
    machine->is_new = machine->abandons = false;
    if (result < 0 && err->kind == ERR_GONE) {
        machine_destroy(machine, cancelled, &ignored);
        result = machine->may_create ? create(machine, &spec, err) : -1;
    }
    list_release(&spec.dependencies);
    return result;
}

void machine_release(void *body)
{
    struct machine *machine = body;
    if (machine->stream)
        machine->stream->close(machine->stream);
    slot_deadlock_end_wait(&machine->wait, machine->store);
    history_release(&machine->history);
    list_release(&machine->warnings);
    free(machine->certificates);
    cJSON_Delete(machine->facts);
    cJSON_Delete(machine->record);
}
