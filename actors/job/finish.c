/* A job's end: stop what runs, keep what it changed, destroy the VMs, log the end, write the files.
 * A parked job leaves its VMs and any command on them to its next owner; idle ones go to sleep. */
#include "actors/budget/budget.h"
#include "actors/job/internal.h"
#include "store/job/export.h"
#include "store/job/summary.h"

const struct topic job_exporting = {"export", export_release},
                   job_withdrawing = {"withdrawal", export_release};

static void stop_children(struct map *children)
{
    MAP_EACH(item, children)
        actor_stop(*(actor_id *)item->value);
    map_release(children, free);
}

/* The VMs go first, since a stopped tool would otherwise cancel its command. What they were asked
 * is answered with errors that say nothing of the calls, so only the model is still waited for. */
static void let_go_of_vms(struct job *job)
{
    bool is_asking = job_received(job, &(struct message){.id = job->asking});
    job->awaited_count = 0;
    if (is_asking)
        job_await(job, job->asking);
    job->has_visitor = false;
    stop_children(&job->vms);
    stop_children(&job->tools);
    actor_stop(job->check_vm);
    map_release(&job->uncollected, NULL);
    map_release(&job->unsearched, NULL);
}

void job_end(struct job *job, enum job_status status, const char *reason)
{
    if (job_is_ending(job))
        return;
    job->ending.status = status;
    string_set(&job->ending.reason, reason);
    actor_timer(&job->actor, &job_deadline, -1);
    if (status == JOB_PARKED && (!job_is_idle(job) || job->taking_base || job->log_trouble))
        let_go_of_vms(job);
    for (size_t i = 0; i < job->awaited_count; i++)
        actor_cancel(job->awaited[i]);
    actor_cancel(job->taking_base);
    job_stop_subagents(job, status != JOB_PARKED);
}

void job_end_by_error(struct job *job, const struct error *err)
{
    char *reason = error_text(err);
    job_end(job, err->kind == ERR_UNAVAILABLE ? JOB_PARKED : JOB_FAILED, reason);
    free(reason);
}

void job_on_stop(void *self, struct message *note)
{
    struct job *job = self;
    const struct job_stop *stop = note->body;
    actor_cancel(job->opening);
    actor_cancel(job->ending.errand);
    if (!stop->cancels && !job_is_ending(job))
        let_go_of_vms(job);
    job_end(job, stop->cancels ? JOB_CANCELLED : JOB_PARKED, stop->reason);
    job_advance(job);
}

static void record_end(struct job *job)
{
    cJSON *end = cJSON_CreateObject();
    job_status_set(end, job->ending.status);
    json_set_string(end, "reason", job->ending.reason);
    if (job->ending.by_budget)
        json_set_bool(end, "budget", true);
    if (job->ending.mail)
        json_set_number(end, "mail", (double)job->ending.mail);
    job_name_webhooks(job, end);
    job->ending.logged = true;
    job_record(job, EVENT_END, end);
}

static void start_export(struct job *job)
{
    struct job_request *order = job->order;
    if (order->options.files == JOB_FILES_NONE) {
        order->result = result_summary(&job->state, order->key);
        order->unwritten = xstrdup(job->log_trouble);
        if (order->down)
            job_hand_back(job);
        if (job->log_trouble)
            job_status_set(order->result, JOB_PARKED);
        job_leave(job, NULL);
        return;
    }
    struct export *export = NEW(struct export);
    if (!order->out && json_get(job->state.spec, "out"))
        order->out = xstrdup(json_string(job->state.spec, "out", ""));
    if (!order->out)
        order->out = xformat("%s/out/%s", job->services->store->folder, order->key);
    *export = (struct export){.store = job->services->store,
                              .key = xstrdup(order->key),
                              .folder = xstrdup(order->out),
                              .parked = xstrdup(job->log_trouble),
                              .lazy = order->options.files == JOB_FILES_REFRESH};
    job->ending.exporting = true;
    /* The export reads the log anew, so the job's own copy need not be held beside it. */
    state_release(&job->state);
    request_release(&job->request_body);
    actor_work(&job->actor, LANE_QUICK, &job_exporting, export, export_job);
}

static int remove_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct export *job = body;
    return store_remove(job->store, NULL, job->key, err);
}

static void withdraw(struct job *job)
{
    struct export *export = NEW(struct export);
    *export = (struct export){.store = job->services->store, .key = xstrdup(job->order->key)};
    job->ending.exporting = true;
    actor_work(&job->actor, LANE_STORE, &job_withdrawing, export, remove_job);
}

void job_on_withdrawn(void *self, struct message *reply)
{
    (void)reply;
    struct job *job = self;
    job_leave(job, job->ending.bad_input);
}

void job_wind_down(struct job *job)
{
    bool is_final = job->ending.status != JOB_PARKED;
    if (job->ending.bad_input)
        withdraw(job);
    else if (is_final && !job->ending.logged && job_has_tries(job) && job->state.base)
        job_step_tries(job);
    else if (is_final && !job->ending.logged && job->state.turn)
        job_close_calls(job);
    else if (is_final
                 ? job_collect(job) || job_take_out_unfinished_files(job) || job_end_vms(job) ||
                       job_restore_secrets(job) || job_search_for_secrets(job) || job_publish(job)
                 : job_suspend_vms(job) || job_restore_secrets(job) || job_search_for_secrets(job))
        return;
    else if (!job->ending.logged)
        record_end(job);
    else
        start_export(job);
}

void job_leave(struct job *job, const struct error *err)
{
    if (job->owns)
        store_unlock(job->services->store, job->order->key);
    if (job->has_grant) {
        struct budget_entry *unused = NEW(struct budget_entry);
        unused->releases = true;
        actor_ask(&job->actor, job->order->budget, &budget_charge, unused);
    }
    actor_reply(job->request, err);
    job->request = NULL;
    actor_stop(job->actor.id);
}

void job_on_exported(void *self, struct message *reply)
{
    struct job *job = self;
    struct export *export = reply->body;
    struct job_request *order = job->order;
    order->result = export->result;
    order->stats = export->stats;
    order->unwritten = reply->err ? error_text(reply->err) : NULL;
    export->result = export->stats = NULL;
    job_leave(job, order->result ? NULL : reply->err);
}
