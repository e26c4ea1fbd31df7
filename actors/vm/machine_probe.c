#include "actors/vm/machine_probe.h"

#include "actors/vm/params.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "config/resolved_agent.h"
#include "vm/drivers/host_program.h"

#define PROBE_FOLDER "probe"
/* If the server is killed during a probe, the sandbox exits by itself soon after. */
#define PROBE_PARAMS "{\"settings\":{\"orphan_s\":30}}"

static int create_and_connect(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    struct guest_welcome welcome = {0};
    if (local_driver.create(spec, record, err) < 0)
        return -1;
    struct stream *stream = local_driver.connect(spec, record, &welcome, err);
    guest_welcome_release(&welcome);
    if (!stream)
        return -1;
    stream->close(stream);
    return 0;
}

static int try_sandbox(const char *state, const atomic_bool *cancelled, struct error *err)
{
    char name[17], *folder = path_join(state, PROBE_FOLDER);
    cJSON *params = json_parse_text(PROBE_PARAMS), *record = cJSON_CreateObject();
    struct vm_spec spec = vm_params_spec(params, folder, cancelled);
    struct error why;
    random_hex(name, sizeof name - 1);
    json_set_string(record, "name", name);
    local_driver.sweep(folder, NULL);
    int result = create_and_connect(&spec, record, err);
    if (local_driver.destroy(&spec, record, &why) < 0)
        log_failure(LOG_WARN, &why, "cannot destroy the health check's sandbox");
    cJSON_Delete(record);
    cJSON_Delete(params);
    free(folder);
    return result;
}

static int try_engine(const struct vm_spec *spec, struct error *err)
{
    cJSON *records = cJSON_CreateArray();
    int result = container_driver.list(spec, records, err);
    cJSON_Delete(records);
    return result;
}

static int try_vm(const struct vm_spec *spec, struct error *err)
{
    const struct driver *driver = driver_for(spec->settings);
    if (driver == &local_driver)
        return try_sandbox(spec->state, spec->cancelled, err);
    if (driver == &container_driver && !json_get(spec->settings, "hosts"))
        return try_engine(spec, err);
    if (driver == &qemu_driver &&
        !(host_program_exists("qemu-system-x86_64") && host_program_exists("qemu-img")))
        return error_set(err, ERR_FAILED, "Install it: apt-get install qemu-system-x86 qemu-utils",
                         "QEMU is missing");
    return 0;
}

/* One sandbox stands for all local VMs, so they share a name here. */
static void add_vms_of(const struct config *config, const char *agent_name, cJSON *vms)
{
    struct agent_config agent;
    struct error err;
    const cJSON *vm;
    if (agent_config_resolve(&agent, config, &(struct job_spec){.agent = (char *)agent_name},
                             &err) < 0)
        log_failure(LOG_DEBUG, &err, "the health check leaves out the agent %s", agent_name);
    cJSON_ArrayForEach(vm, agent.vms)
        if (agent.has_workspace)
            json_set(vms, driver_for(vm) == &local_driver ? "" : vm->string,
                     cJSON_Duplicate(vm, true));
    agent_config_release(&agent);
}

int machine_probe(const struct config *config, const char *state, const atomic_bool *cancelled,
                  struct error *err)
{
    const cJSON *agents = json_get(config->root, "agents"), *entry;
    cJSON *vms = cJSON_CreateObject();
    int result = 0;
    if (!cJSON_GetArraySize(agents))
        add_vms_of(config, "default", vms);
    cJSON_ArrayForEach(entry, agents)
        add_vms_of(config, entry->string, vms);
    cJSON_ArrayForEach(entry, vms) {
        struct vm_spec spec = {.settings = entry, .state = state, .cancelled = cancelled};
        if (result == 0)
            result = try_vm(&spec, err);
    }
    cJSON_Delete(vms);
    return result;
}
