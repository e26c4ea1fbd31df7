/* The job's own use of VMs: finding them, the last scan, the check, and their end. */
#include "actors/job/base.h"
#include "actors/job/internal.h"
#include "actors/tools/tool.h"
#include "overlay/overlay.h"

#define CHECK_OUTPUT_BYTES 20000

static struct vm_order order_for(const struct job *job, const char *entry)
{
    struct vm_order order = {
        .store = job->services->store,
        .facts = base_vm_facts(job->state.spec, job->state.base, job->preset, entry)};
    json_set_string(order.facts, "job", job->order->key);
    json_set_number(order.facts, "epoch", job->position.epoch);
    return order;
}

actor_id job_vm(struct job *job, const char *entry)
{
    if (!job_child(&job->vms, entry))
        job_keep_child(&job->vms, entry, vm_spawn(&job->actor, order_for(job, entry)));
    return job_child(&job->vms, entry);
}

void job_adopt_vms(struct job *job)
{
    const cJSON *record;
    cJSON_ArrayForEach(record, job->vm_records) {
        const char *entry = json_string(record, "entry", "");
        const struct vm_trace *trace = map_get(&job->state.vms, entry);
        struct vm_order order = order_for(job, entry);
        order.record = cJSON_Duplicate(record, true);
        if (trace && same(trace->name, json_string(record, "name", ""))) {
            order.synced = tree_retain(trace->synced);
            order.drift = tree_retain(trace->drift);
            order.has_drift = trace->has_drift;
        }
        job_keep_child(&job->vms, entry, vm_spawn(&job->actor, order));
        map_add(&job->uncollected, entry);
    }
}

/* Its id stays the same until its answer is logged, so a restart loses no scan. */
static struct vm_call *new_call(const struct job *job, enum call_kind kind)
{
    struct vm_call *call = NEW(struct vm_call);
    *call = (struct vm_call){
        .id = CALL_ID_OWN | job->state.scans, .kind = kind, .view = view_copy(&job->state.view)};
    return call;
}

/* A process in the background may have written since the last command ended. */
bool job_collect(struct job *job)
{
    struct map_item *first = map_next(&job->uncollected, NULL);
    if (!first)
        return false;
    char *entry = xstrdup(first->key);
    map_remove(&job->uncollected, entry);
    job_await(job,
              actor_ask(&job->actor, job_vm(job, entry), &vm_run, new_call(job, CALL_COLLECT)));
    free(entry);
    return true;
}

static void record_collected(struct job *job, const struct vm_call *call)
{
    struct buf note = {0};
    cJSON *event = cJSON_CreateObject();
    tool_note_vm(event, call);
    job_admit_changes(job, call->changes, event, &note);
    job_record(job, "changes", event);
    buf_release(&note);
}

void job_start_check(struct job *job)
{
    struct vm_order order = order_for(job, json_string(job->preset, "vm", ""));
    struct vm_call *call = new_call(job, CALL_RUN);
    json_set_string(order.facts, "entry", NULL);
    order.clean_room = true;
    call->script = xstrdup(json_string(job->preset, "check", ""));
    call->timeout_s = json_number(job->preset, "check_s", 1800);
    /* The check proves the overlay, so it gets nothing that the overlay cannot carry. */
    struct overlay overlay = overlay_of_view(&call->view, NULL);
    tree_set(&call->view.changes, tree_retain(overlay.after));
    overlay_release(&overlay);
    job->check_vm = vm_spawn(&job->actor, order);
    job_await(job, actor_ask(&job->actor, job->check_vm, &vm_run, call));
}

static void record_check(struct job *job, const struct vm_call *call, const struct error *err)
{
    struct buf text = {0};
    bool passed = !err && !call->status && !(call->ending & DONE_TIMED_OUT);
    buf_printf(&text, "The check `%s` %s on a clean copy of the project with your changes",
               call->script, passed ? "passed" : "failed");
    if (err)
        buf_printf(&text, ": %s\n", err->cause);
    else if (call->ending & DONE_TIMED_OUT)
        buf_printf(&text, ": it timed out after %g s.\n", call->timeout_s);
    else
        buf_printf(&text, " (exit status %d).\n", call->status);
    vm_call_text(&text, call, CHECK_OUTPUT_BYTES);
    buf_end_line(&text);
    buf_puts(&text, passed ? ""
                           : "Mend the cause, then finish again. Ignored files and installed "
                             "packages are not in that copy.");
    cJSON *event = cJSON_CreateObject();
    json_set_bool(event, "passed", passed);
    json_set_string(event, "text", text.data);
    job_record(job, "check", event);
    buf_release(&text);
}

static void end_vm(struct job *job, actor_id vm)
{
    job_await(job, actor_ask(&job->actor, vm, &vm_end, NULL));
}

static void conclude_check(struct job *job, const struct vm_call *call, const struct error *err)
{
    if (err && !call->setup_failed && err->kind != ERR_GONE)
        job_end_by_error(job, err);
    else if (!job->ending.status)
        record_check(job, call, err);
    end_vm(job, job->check_vm);
    job->check_vm = 0;
}

void job_on_vm_reply(void *self, struct message *reply)
{
    struct job *job = self;
    const struct vm_call *call = reply->body;
    if (!job_received(job, reply))
        return;
    if (call->kind != CALL_COLLECT)
        conclude_check(job, call, reply->err);
    else if (!reply->err)
        record_collected(job, call);
    job_advance(job);
}

bool job_end_vms(struct job *job)
{
    bool any = job->vms.count;
    MAP_EACH(item, &job->vms)
        end_vm(job, *(actor_id *)item->value);
    map_release(&job->vms, free);
    return any;
}

void job_on_vm_ended(void *self, struct message *reply)
{
    struct job *job = self;
    if (!job_received(job, reply))
        return;
    actor_stop(reply->from);
    if (reply->err) {
        char *warning = xformat("a VM could not be destroyed, and `reins gc` will try again: %s",
                                reply->err->cause);
        job_record_text(job, "warning", warning);
        free(warning);
    }
    job_advance(job);
}
