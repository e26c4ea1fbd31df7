#include "cli/commands/check/check_programs.h"

#include "vm/drivers/host_program.h"
#include "vm/drivers/local/bwrap_args.h"

static void add(cJSON *findings, const char *name, const char *use, const char *package)
{
    const cJSON *earlier;
    cJSON_ArrayForEach(earlier, findings)
        if (streq(json_string(earlier, "name", ""), name))
            return;
    cJSON *finding = json_push(findings);
    char *detail = xformat("it is missing, and is needed for %s: apt-get install %s", use, package);
    json_set_string(finding, "what", "program");
    json_set_string(finding, "name", name);
    json_set_bool(finding, "warning", true);
    json_set_string(finding, "detail", detail);
    free(detail);
}

static void need(cJSON *findings, const char *name, const char *use, const char *package)
{
    if (!host_program_exists(name))
        add(findings, name, use, package);
}

/* Programs on other hosts, and those that the config names, are tested when the VM is tried. */
static void add_vm(cJSON *findings, const cJSON *vm)
{
    const struct driver *driver = driver_for(vm);
    if (json_get(vm, "hosts"))
        need(findings, "ssh", "reaching other hosts", "openssh-client");
    if (driver == &local_driver) {
        need(findings, "bwrap", "the local box", "bubblewrap");
        if (!box_sshd())
            add(findings, "sshd", "the local box", "openssh-server");
    } else if (driver == &qemu_driver) {
        need(findings, "qemu-system-x86_64", "the qemu driver", "qemu-system-x86");
        need(findings, "qemu-img", "the qemu driver", "qemu-utils");
    } else if (driver == &container_driver && !json_get(vm, "hosts") && !json_get(vm, "engine") &&
               !host_program_exists("docker")) {
        need(findings, "podman", "containers, unless there is Docker", "podman");
    }
}

cJSON *check_programs(const struct config *config)
{
    cJSON *findings = cJSON_CreateArray();
    const cJSON *vms = json_get(config->root, "vms"), *vm;
    need(findings, "git", "clones, pushes and a VM's git history", "git");
    if (!cJSON_GetArraySize(vms))
        add_vm(findings, NULL);
    cJSON_ArrayForEach(vm, vms)
        add_vm(findings, vm);
    return findings;
}
