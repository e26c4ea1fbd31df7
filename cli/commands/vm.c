#include <stdio.h>

#include "actors/vm/home_server.h"
#include "actors/vm/listing.h"
#include "actors/vm/operations.h"
#include "base/clock.h"
#include "cli/context.h"
#include "cli/remote/client.h"
#include "cli/ui/table.h"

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
    cJSON *root = cJSON_CreateObject();
    cJSON *vms = json_set(root, "vms", cJSON_CreateArray());
    int code = session_open_store(&session, err) < 0
                   ? -1
                   : listing_make(session.services.store, NULL, vms, err);
    if (code == 0)
        (wants_json(arguments) ? print_json(root) : print_table(vms));
    cJSON_Delete(root);
    session_close(&session);
    return code;
}

static int destroy(struct store *store, struct vm_record *record, struct error *err)
{
    const char *owner = record->owner;
    if (store_is_locked(store, owner) || record_owner_lives(store, owner))
        return error_set(err, ERR_USAGE, "Cancel that job first.", "the VM belongs to \"%s\"",
                         owner);
    if (home_server_is_other(store, record))
        return error_set(err, ERR_USAGE, "Run this on that server's state folder.",
                         "the VM is on another server's machine");
    char *key = record_new_owner(store, "/rm-", err);
    int taken = key ? record_take(store, record, key, err) : -1;
    free(key);
    if (!taken)
        return error_set(err, ERR_USAGE, NULL, "a job has just taken the VM");
    return taken < 0 ? -1 : vm_op_destroy(store, record, NULL, err);
}

static int remove_vm(const struct arguments *arguments, struct error *err)
{
    struct session session = {.arguments = arguments};
    const char *name = arguments->words.items[0];
    struct vm_record *record = NULL;
    cJSON *result = cJSON_CreateObject();
    int code = session_open_store(&session, err) < 0
                   ? -1
                   : record_get(session.services.store, name, &record, err);
    if (code == 0)
        code = record ? destroy(session.services.store, record, err)
                      : error_set(err, ERR_USAGE, "`reins vm ls` lists them.",
                                  "there is no VM \"%.100s\"", name);
    json_set_string(result, "removed", name);
    if (code == 0 && wants_json(arguments))
        print_json(result);
    else if (code == 0)
        print_text(stdout, "Destroyed the VM %s.\n", name);
    cJSON_Delete(result);
    record_free(record);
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
