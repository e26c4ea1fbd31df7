#include <stdio.h>

#include "actors/vm/home_server.h"
#include "actors/vm/operations.h"
#include "cli/client/client.h"
#include "cli/ui/table.h"

static void print_table(const cJSON *reply)
{
    struct table table = {0};
    const cJSON *vm;
    table_row(&table, "NAME", "VM", "DRIVER", "STATE", "JOB", "HOST", NULL);
    cJSON_ArrayForEach(vm, json_get(reply, "vms"))
        table_row(&table, json_string(vm, "name", ""), json_string(vm, "vm", "-"),
                  json_string(vm, "driver", ""), json_string(vm, "state", ""),
                  json_string(vm, "job", json_bool(vm, "kept", false) ? "(kept)" : "-"),
                  json_string(vm, "host", "-"), NULL);
    table_print(&table, "There are no VMs.");
}

static int list(const struct arguments *arguments, struct error *err)
{
    return client_print(arguments->client, client_call(arguments->client, OP_LIST_VMS, NULL, err),
                        print_table);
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

static int remove_named(struct store *store, const char *name, struct error *err)
{
    struct vm_record *record = NULL;
    if (record_get(store, name, &record, err) < 0)
        return -1;
    if (!record)
        return error_set(err, ERR_USAGE, "`reins vm ls` lists them.", "there is no VM \"%.100s\"",
                         name);
    int result = destroy(store, record, err);
    record_free(record);
    return result;
}

static int remove_vm(const struct arguments *arguments, struct error *err)
{
    struct context context = {.arguments = arguments};
    const char *name = arguments->words.items[0];
    int code = context_open_store(&context, err);
    if (code == 0)
        code = remove_named(context.services.store, name, err);
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "removed", name);
    if (code == 0 && wants_json(arguments))
        print_json(result);
    else if (code == 0)
        print_text(stdout, "Destroyed the VM %s.\n", name);
    cJSON_Delete(result);
    context_close(&context);
    return code;
}

const struct command vm_ls_command = {
    "vm ls", "", "List the VMs and their states", 0, 0, NULL, list, USES_SERVICE};
const struct command vm_rm_command = {
    "vm rm", "NAME", "Destroy a kept VM, with everything on it", 1, 1, NULL, .run = remove_vm};
