/* What a job does for its VMs between its own steps: it serves visitors, keeps what they change,
 * and ends a VM that has been idle for long. A chore runs alone or beside a request to the model,
 * so that the log's order of changes is the order in which each VM saw them. */
#include <fcntl.h>

#include "actors/job/internal.h"
#include "base/file.h"
#include "base/path.h"
#include "base/schema.h"

/* Of two for one VM, the later in this list holds. */
enum chore { CHORE_END, CHORE_LAST_SCAN, CHORE_SCAN, CHORE_REACH };

static void add_chore(struct job *job, const char *entry, enum chore chore)
{
    if (!map_get(&job->chores, entry))
        map_put(&job->chores, entry, NEW(enum chore));
    enum chore *held = map_get(&job->chores, entry);
    *held = MAX(*held, chore);
}

void job_scan_soon(struct job *job, const char *entry)
{
    add_chore(job, entry, CHORE_SCAN);
}

static const char *entry_or_default(const struct job *job, const char *entry)
{
    return entry ? entry : json_string(job->preset, "vm", "");
}

static int check_visit(const struct job *job, const char *entry, struct error *err)
{
    struct list known = {0};
    if (!job->state.base || (job_is_ending(job) && !job->has_visitor))
        return error_set(err, ERR_BUSY, "Try again.", "the job is just starting or ending");
    schema_keys(json_get(job->preset, "vms"), &known);
    int result = list_has(&known, entry) ? 0 : schema_unknown(err, "VM", entry, &known);
    list_release(&known);
    return result;
}

void job_attach_terminal(struct job *job, int socket, const char *entry)
{
    struct error err;
    entry = entry_or_default(job, entry);
    if (check_visit(job, entry, &err) < 0) {
        vm_refuse_terminal(socket, &err);
        job->has_visitor = false;
        return;
    }
    struct terminal_session *visitor = NEW(struct terminal_session);
    visitor->socket = socket;
    actor_tell(&job->actor, job_vm(job, entry), &vm_attach, visitor);
    add_chore(job, entry, CHORE_REACH);
    map_add(&job->visited, entry);
}

void job_on_attach(void *self, struct message *request)
{
    struct job *job = self;
    struct terminal_request *visitor = request->body;
    struct error err;
    if (check_visit(job, entry_or_default(job, visitor->vm), &err) < 0) {
        actor_reply(request, &err);
        return;
    }
    job_attach_terminal(job, visitor->socket, visitor->vm);
    visitor->socket = -1;
    actor_reply(request, NULL);
    job_advance(job);
}

void job_read_attach_message(struct job *job, const cJSON *inbox_message)
{
    cJSON *request = json_parse_text(json_string(inbox_message, "text", ""));
    char *path = path_join(job->services->store->folder, VISIT_FOLDER);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int socket = socket_in_folder(folder, json_string(request, "socket", ""), false);
    if (socket >= 0)
        job_attach_terminal(job, socket, json_string(request, "vm", NULL));
    close_fd(&folder);
    cJSON_Delete(request);
    free(path);
}

void job_on_vm_event(void *self, struct message *note)
{
    struct job *job = self;
    enum vm_event news = *(enum vm_event *)note->body;
    const char *entry = job_vm_entry(job, note->from);
    if (!entry)
        return;
    /* News of expiry is stale if the VM is in use by now, so it is not kept for later. */
    if (news != VM_EXPIRED || job_is_idle(job))
        add_chore(job, entry, news == VM_EXPIRED ? CHORE_LAST_SCAN : CHORE_SCAN);
    job->has_visitor &= news != VM_LAST_TERMINAL_CLOSED;
    job_advance(job);
}

static void start_chore(struct job *job, const char *entry, enum chore chore)
{
    /* A command of an earlier owner may be running, and files must not be sent under it. */
    bool is_in_use = job->inherited_call && job->vm_records.count;
    if (chore == CHORE_REACH) {
        job_scan(job, entry, is_in_use ? PURPOSE_CONNECT : PURPOSE_ENSURE_VM);
        map_add(&job->uncollected, entry);
    } else if (chore == CHORE_END) {
        if (map_remove(&job->unsearched, entry) && job_search_vm_for_work(job, entry))
            add_chore(job, entry, CHORE_END);
        else
            job_end_vm(job, entry);
    } else if (!is_in_use && chore == CHORE_SCAN) {
        if (map_get(&job->uncollected, entry) || map_get(&job->visited, entry))
            job_scan(job, entry, PURPOSE_RUN_CALL);
    } else if (!is_in_use) {
        if (map_remove(&job->uncollected, entry))
            job_scan_last(job, entry);
        add_chore(job, entry, CHORE_END);
    }
}

bool job_scan_visited(struct job *job, const cJSON *call)
{
    uint32_t number = state_call_number(&job->state, call);
    bool has_started = false;
    if (job->scanned_call == number || job->inherited_call)
        return false;
    job->scanned_call = number;
    MAP_EACH(item, &job->visited) {
        if (job_child(&job->vms, item->key)) {
            job_scan(job, item->key, PURPOSE_RUN_CALL);
            has_started = true;
        }
    }
    return has_started;
}

bool job_do_chore(struct job *job)
{
    bool is_visit = job->ending.logged && !job->order->did_work;
    if (!job->chores.count || !job_is_idle(job) || !job->state.base ||
        (job_is_ending(job) && !is_visit))
        return false;
    char *entry = xstrdup(map_next(&job->chores, NULL)->key);
    enum chore *chore = map_remove(&job->chores, entry);
    if (job_child(&job->vms, entry))
        start_chore(job, entry, *chore);
    free(chore);
    free(entry);
    return true;
}
