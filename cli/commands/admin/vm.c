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

static void print_removed(const cJSON *reply)
{
    print_text(stdout, "Destroyed the VM %s.\n", json_string(reply, "removed", ""));
}

static int remove_vm(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->words.items[0];
    /* Through a server the name is a part of the path, where these would mean another route. */
    if (!*name || strchr(name, '/'))
        return error_set(err, ERR_USAGE, "`reins vm ls` lists them.", "there is no VM \"%.100s\"",
                         name);
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "name", name);
    return client_print(arguments->client,
                        client_call(arguments->client, OP_REMOVE_VM, params, err), print_removed);
}

const struct command vm_ls_command = {
    "vm ls", "", "List the VMs and their states", 0, 0, NULL, list, USES_SERVICE};
const struct command vm_rm_command = {
    "vm rm",   "NAME",     "Destroy a kept VM, with everything on it", 1, 1, NULL,
    remove_vm, ADMINISTERS};
