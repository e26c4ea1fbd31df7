#include <stdio.h>

#include "actors/vm/record.h"
#include "base/clock.h"
#include "cli/remote/client.h"
#include "cli/session.h"
#include "cli/table.h"

static const char *state_of(struct store *store, const cJSON *record)
{
    const char *owner = json_string(record, "job", ""), *state = json_string(record, "state", "");
    bool is_held = store_is_locked(store, owner), is_ready = json_bool(record, "ready", false);
    if (starts_with(owner, OWNER_KEPT))
        return "asleep";
    if (!is_held && !(is_ready && record_owner_lives(store, owner)))
        return "unowned";
    if (starts_with(owner, OWNER_WARM))
        return json_get(record, "instance") ? "warm" : "starting";
    return same(state, "asleep") ? "asleep" : is_ready ? "running" : "starting";
}

static void describe(struct store *store, const cJSON *record, cJSON *vm)
{
    const char *owner = json_string(record, "job", "");
    json_set_string(vm, "name", json_string(record, "name", ""));
    json_set_string(vm, "vm", json_string(record, "entry", NULL));
    json_set_string(vm, "driver", driver_for(json_get(record, "settings"))->name);
    json_set_string(vm, "host", json_string(record, "host", NULL));
    json_set_string(vm, "job", *owner == '/' ? NULL : owner);
    json_set_string(vm, "state", state_of(store, record));
    json_set_bool(vm, "kept", json_get(record, "kept_as"));
    json_set_number(vm, "created", json_number(record, "created", 0));
}

static void print_table(const cJSON *vms)
{
    struct table table = {0};
    const cJSON *vm;
    table_row(&table, "NAME", "VM", "DRIVER", "STATE", "JOB", "HOST", NULL);
    cJSON_ArrayForEach(vm, vms)
        table_row(&table, json_string(vm, "name", ""), json_string(vm, "vm", "-"),
                  json_string(vm, "driver", ""), json_string(vm, "state", ""),
                  json_string(vm, "job", json_bool(vm, "kept", false) ? "(kept)" : "-"),
                  json_string(vm, "host", "-"), NULL);
    table_print(&table, "There are no VMs.");
}

static int list(const struct arguments *arguments, struct error *err)
{
    struct session session = {.arguments = arguments};
    cJSON *records = cJSON_CreateArray(), *root = cJSON_CreateObject(), *record;
    cJSON *vms = json_set(root, "vms", cJSON_CreateArray());
    int code = session_open_store(&session, err) < 0
                   ? -1
                   : store_vm_list(session.services.store, NULL, records, err);
    cJSON_ArrayForEach(record, records)
        if (!json_get(record, "is_copy") && !json_get(record, "is_gone"))
            describe(session.services.store, record, json_push(vms));
    if (code == 0)
        (wants_json(arguments) ? print_json(root) : print_table(vms));
    cJSON_Delete(records);
    cJSON_Delete(root);
    session_close(&session);
    return code;
}

static int destroy(struct store *store, cJSON *record, struct error *err)
{
    const char *owner = json_string(record, "job", "");
    if (store_is_locked(store, owner) || record_owner_lives(store, owner))
        return error_set(err, ERR_USAGE, "Cancel that job first.", "the VM belongs to \"%s\"",
                         owner);
    char *key = record_new_owner(store, "/rm-");
    int taken = store_vm_take(store, record, key, err);
    free(key);
    if (!taken)
        return error_set(err, ERR_USAGE, NULL, "a job has just taken the VM");
    return taken < 0 ? -1 : record_destroy(store, record, NULL, err);
}

static int remove_vm(const struct arguments *arguments, struct error *err)
{
    struct session session = {.arguments = arguments};
    const char *name = arguments->words.items[0];
    cJSON *record = NULL, *result = cJSON_CreateObject();
    int code = session_open_store(&session, err) < 0
                   ? -1
                   : store_vm_get(session.services.store, name, &record, err);
    if (code == 0)
        code = record ? destroy(session.services.store, record, err)
                      : error_set(err, ERR_USAGE, "`reins vm ls` lists them.",
                                  "there is no VM \"%.100s\"", name);
    json_set_string(result, "removed", name);
    if (code == 0 && wants_json(arguments))
        print_json(result);
    else if (code == 0)
        printf("Destroyed the VM %s.\n", name);
    cJSON_Delete(result);
    cJSON_Delete(record);
    session_close(&session);
    return code;
}

static int list_remotely(struct client *client, const struct arguments *arguments,
                         struct error *err)
{
    cJSON *root = client_json(client, "GET", "/v1/vms", NULL, err);
    if (!root)
        return -1;
    (wants_json(arguments) ? print_json(root) : print_table(json_get(root, "vms")));
    cJSON_Delete(root);
    return EXIT_DONE;
}

const struct command vm_ls_command = {"vm ls", "",          "List the VMs and their states", 0, 0,
                                      NULL,    .run = list, .remote = list_remotely};
const struct command vm_rm_command = {
    "vm rm", "NAME", "Destroy a kept VM, with all that it holds", 1, 1, NULL, .run = remove_vm};
