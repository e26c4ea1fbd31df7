#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "actors/job/internal.h"
#include "base/file.h"
#include "base/path.h"
#include "base/schema.h"

/* In order of priority: a VM keeps only its highest pending task. */
enum upkeep_task { UPKEEP_END, UPKEEP_LAST_SCAN, UPKEEP_SCAN, UPKEEP_CONNECT };

static void add_task(struct vm_upkeep *upkeep, const char *vm_name, enum upkeep_task task)
{
    enum upkeep_task *pending = map_get(&upkeep->tasks, vm_name);
    if (!pending) {
        pending = NEW(enum upkeep_task);
        map_put(&upkeep->tasks, vm_name, pending);
    }
    *pending = MAX(*pending, task);
}

void vm_upkeep_scan_soon(struct vm_upkeep *upkeep, const char *vm_name)
{
    add_task(upkeep, vm_name, UPKEEP_SCAN);
}

/* On success, takes ownership of the socket. */
static int attach(struct job *job, int socket, const char *vm_name, struct error *err)
{
    if (!job->state.base || (job_is_ending(job) && !job->upkeep.has_own_terminal))
        return error_set(err, ERR_BUSY, "Try again.", "the job is just starting or ending");
    if (!vm_name)
        vm_name = job->agent.vm_name;
    if (!agent_config_vm(&job->agent, vm_name)) {
        struct list known = {0};
        schema_keys(job->agent.vms, &known);
        schema_unknown(err, "VM", vm_name, &known);
        list_release(&known);
        return -1;
    }
    struct terminal_session *session = NEW(struct terminal_session);
    session->socket = socket;
    actor_tell(&job->actor, vms_get(job, vm_name), &vm_attach, session);
    add_task(&job->upkeep, vm_name, UPKEEP_CONNECT);
    map_add(&job->upkeep.had_terminal, vm_name);
    return 0;
}

static bool attach_or_refuse(struct job *job, int socket, const char *vm_name)
{
    struct error err;
    if (attach(job, socket, vm_name, &err) == 0)
        return true;
    vm_refuse_terminal(socket, &err);
    return false;
}

void vm_upkeep_serve_terminal(struct job *job, int socket, const char *vm_name)
{
    job->upkeep.has_own_terminal = true;
    if (!attach_or_refuse(job, socket, vm_name))
        job->upkeep.has_own_terminal = false;
}

void vm_upkeep_on_attach(void *self, struct message *request)
{
    struct job *job = self;
    struct terminal_request *terminal = request->body;
    struct error err;
    if (attach(job, terminal->socket, terminal->vm, &err) < 0) {
        actor_reply(request, &err);
        return;
    }
    terminal->socket = -1;
    actor_reply(request, NULL);
    job_advance(job);
}

void vm_upkeep_attach_by_message(struct job *job, const char *text)
{
    cJSON *request = json_parse_text(text);
    char *path = path_join(job->services->store->folder, TERMINAL_SOCKET_FOLDER);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int socket = socket_in_folder(folder, json_string(request, "socket", ""), false);
    if (socket >= 0 && job->phase == PHASE_TERMINAL)
        *PUSH(job->upkeep.joined, job->upkeep.joined_count) = fcntl(socket, F_DUPFD_CLOEXEC, 3);
    if (socket >= 0)
        attach_or_refuse(job, socket, json_string(request, "vm", NULL));
    else
        log_debug("cannot connect to the terminal that asked to attach: %s", strerror(errno));
    close_fd(&folder);
    cJSON_Delete(request);
    free(path);
}

void vm_upkeep_on_event(void *self, struct message *note)
{
    struct job *job = self;
    const char *vm_name = vms_name_of(&job->vms, note->from);
    if (!vm_name)
        return;
    switch (*(enum vm_event *)note->body) {
    case VM_EXPIRED:
        /* If the job is busy, the VM may be in use again, so the event is out of date. */
        if (job_is_idle(job))
            add_task(&job->upkeep, vm_name, UPKEEP_LAST_SCAN);
        break;
    case VM_LAST_TERMINAL_CLOSED:
        job->upkeep.has_own_terminal = false;
        add_task(&job->upkeep, vm_name, UPKEEP_SCAN);
        break;
    case VM_FILES_MAY_HAVE_CHANGED:
        add_task(&job->upkeep, vm_name, UPKEEP_SCAN);
        break;
    }
    job_advance(job);
}

static void start_task(struct job *job, const char *vm_name, enum upkeep_task task)
{
    /* A command from an earlier process may be running, and its files must not change under it. */
    bool is_in_use = tool_calls_may_have_started(&job->calls) && vms_were_adopted(&job->vms);
    switch (task) {
    case UPKEEP_CONNECT:
        vms_scan(job, vm_name, is_in_use ? PURPOSE_CONNECT : PURPOSE_ENSURE_VM);
        vms_mark_used(&job->vms, vm_name);
        break;
    case UPKEEP_SCAN:
        if (!is_in_use &&
            (vms_was_used(&job->vms, vm_name) || map_get(&job->upkeep.had_terminal, vm_name)))
            vms_scan(job, vm_name, PURPOSE_RUN_CALL);
        break;
    case UPKEEP_LAST_SCAN:
        if (!is_in_use) {
            vms_scan_last(job, vm_name);
            add_task(&job->upkeep, vm_name, UPKEEP_END);
        }
        break;
    case UPKEEP_END:
        if (vms_search(job, vm_name))
            add_task(&job->upkeep, vm_name, UPKEEP_END);
        else
            vms_end(job, vm_name);
        break;
    }
}

bool vm_upkeep_is_due(const struct job *job)
{
    return job->upkeep.tasks.count && job_is_idle(job) && job->state.base;
}

void vm_upkeep_step(struct job *job)
{
    char *vm_name = xstrdup(map_next(&job->upkeep.tasks, NULL)->key);
    enum upkeep_task *task = map_remove(&job->upkeep.tasks, vm_name);
    if (vms_has(&job->vms, vm_name))
        start_task(job, vm_name, *task);
    free(task);
    free(vm_name);
}

bool vm_upkeep_scan_before_call(struct job *job, uint32_t call_number)
{
    bool has_started = false;
    if (job->upkeep.scanned_before == call_number || tool_calls_may_have_started(&job->calls))
        return false;
    job->upkeep.scanned_before = call_number;
    MAP_EACH(item, &job->upkeep.had_terminal) {
        if (vms_has(&job->vms, item->key)) {
            vms_scan(job, item->key, PURPOSE_RUN_CALL);
            has_started = true;
        }
    }
    return has_started;
}

void vm_upkeep_hang_up(struct vm_upkeep *upkeep)
{
    while (upkeep->joined_count) {
        int *socket = &upkeep->joined[--upkeep->joined_count];
        shutdown(*socket, SHUT_RDWR);
        close_fd(socket);
    }
}

void vm_upkeep_release(struct vm_upkeep *upkeep)
{
    vm_upkeep_hang_up(upkeep);
    free(upkeep->joined);
    map_release(&upkeep->tasks, free);
    map_release(&upkeep->had_terminal, NULL);
}
