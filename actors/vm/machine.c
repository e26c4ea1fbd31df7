#include "actors/vm/machine.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "vm/drivers/toolchains.h"

static struct vm_spec spec_of(const cJSON *facts, const char *state, const atomic_bool *cancelled)
{
    struct vm_spec spec = {.settings = json_get(facts, "settings"),
                           .state = state,
                           .project = json_string(facts, "project", NULL),
                           .personal = json_bool(facts, "personal", false),
                           .epoch = (uint32_t)json_count(facts, "epoch", UINT32_MAX),
                           .cancelled = cancelled};
    json_strings(json_get(facts, "dependencies"), &spec.dependencies);
    return spec;
}

void machine_list_shown(const cJSON *facts, const char *state, struct list *shown)
{
    struct vm_spec spec = spec_of(facts, state, NULL);
    struct toolchains tools;
    if (spec.personal && driver_for(spec.settings) == &local_driver) {
        toolchains_find(&spec, &tools);
        list_extend(shown, &tools.shown);
        list_extend(shown, &spec.dependencies);
        toolchains_release(&tools);
    }
    list_release(&spec.dependencies);
}

int machine_destroy_record(struct store *store, const cJSON *record, const atomic_bool *cancelled,
                           struct error *err)
{
    /* A record holds the settings that it was made with, and no epoch, which outranks any owner. */
    struct vm_spec spec = spec_of(record, store->folder, cancelled);
    int result = driver_for(spec.settings)->destroy(&spec, record, err);
    list_release(&spec.dependencies);
    return result < 0 ? -1 : store_vm_remove(store, json_string(record, "name", ""), err);
}

static bool is_owned(struct store *store, const char *key)
{
    struct error ignored;
    cJSON *summary = NULL;
    bool owned = store_is_locked(store, key) || store_summary(store, key, &summary, &ignored) < 0;
    const char *status = json_string(summary, "status", "");
    owned |= same(status, "running") || same(status, "parked");
    cJSON_Delete(summary);
    return owned;
}

int machine_sweep(struct store *store, const atomic_bool *cancelled, size_t *destroyed,
                  size_t *left, struct error *err)
{
    cJSON *records = cJSON_CreateArray();
    const cJSON *record;
    struct error ignored;
    int result = store_vm_list(store, NULL, records, err);
    cJSON_ArrayForEach(record, records)
        if (!is_owned(store, json_string(record, "job", "")))
            ++*(machine_destroy_record(store, record, cancelled, &ignored) == 0 ? destroyed : left);
    drivers_sweep(store->folder);
    cJSON_Delete(records);
    return result;
}

int machine_destroy(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    int result = machine->record
                     ? machine_destroy_record(machine->store, machine->record, cancelled, err)
                     : 0;
    cJSON_Delete(machine->record);
    machine->record = NULL;
    return result;
}

int machine_save(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct machine *machine = body;
    return store_vm_put(machine->store, machine->record, err);
}

static cJSON *new_record(const struct machine *machine, const struct vm_spec *spec)
{
    char name[32] = "reins-";
    cJSON *record = cJSON_CreateObject();
    random_hex(name + strlen(name), 16);
    json_set_string(record, "name", name);
    json_set_string(record, "job", json_string(machine->facts, "job", ""));
    json_set_string(record, "entry", json_string(machine->facts, "entry", NULL));
    json_set_number(record, "created", clock_wall());
    cJSON *settings = json_set(record, "settings", cJSON_Duplicate(spec->settings, true));
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "env");
    driver_for(spec->settings)->place(spec, record, &(struct error){0});
    return record;
}

static void open_history(struct machine *machine, const atomic_bool *cancelled)
{
    const char *repository = json_string(machine->facts, "repository", NULL);
    const char *commit = json_string(machine->facts, "commit", NULL);
    char *cache = path_join(machine->store->folder, "history");
    history_release(&machine->history);
    if (repository && commit)
        history_open(&machine->history, repository, commit, json_string(machine->facts, "hide", ""),
                     cache, cancelled);
    free(cache);
}

static int create(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    const struct driver *driver = driver_for(spec->settings);
    struct guest_welcome welcome = {0};
    struct error ignored;
    open_history(machine, spec->cancelled);
    cJSON *record = new_record(machine, spec);
    if (store_vm_put(machine->store, record, err) == 0 &&
        (!driver->create || driver->create(spec, record, err) == 0))
        machine->stream = driver->connect(spec, record, &welcome, err);
    if (machine->stream) {
        json_set_string(record, "instance", welcome.instance);
        json_set_string(record, "workspace", welcome.workspace);
        machine->record = record;
        machine->is_new = true;
    } else {
        if (driver->create)
            machine_destroy_record(machine->store, record, NULL, &ignored);
        else
            store_vm_remove(machine->store, json_string(record, "name", ""), &ignored);
        cJSON_Delete(record);
        err->kind = err->kind == ERR_GONE ? ERR_UNAVAILABLE : err->kind;
    }
    guest_welcome_release(&welcome);
    return machine->stream ? 0 : -1;
}

static int reconnect(struct machine *machine, struct vm_spec spec, struct error *err)
{
    struct guest_welcome welcome = {0};
    spec.settings = json_get(machine->record, "settings");
    machine->stream = driver_for(spec.settings)->connect(&spec, machine->record, &welcome, err);
    if (machine->stream &&
        !same(welcome.instance, json_string(machine->record, "instance", NULL))) {
        machine->stream->close(machine->stream);
        machine->stream = NULL;
        error_fill(err, ERR_GONE, NULL, "the VM has been restarted or cleared");
    }
    guest_welcome_release(&welcome);
    return machine->stream ? 0 : -1;
}

int machine_open(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    struct vm_spec spec = spec_of(machine->facts, machine->store->folder, cancelled);
    struct error ignored;
    machine->is_new = false;
    int result = machine->record ? reconnect(machine, spec, err)
                                 : error_set(err, ERR_GONE, NULL, "the VM is gone");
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
    history_release(&machine->history);
    cJSON_Delete(machine->facts);
    cJSON_Delete(machine->record);
}
