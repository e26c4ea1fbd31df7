#include "actors/job/internal.h"
#include "overlay/overlay.h"
#include "store/job/checks.h"

#define MAX_OUTPUT_BYTES 20000

void check_start(struct job *job)
{
    struct vm_options options = vms_options(job, job->agent.vm_name);
    struct vm_call *call = vms_new_call(job, CALL_RUN);
    json_set_string(options.params, "entry", NULL);
    options.clean_room = true;
    call->script = checks_script(&job->agent);
    call->timeout_s = job->agent.check_timeout_s;
    struct overlay overlay = overlay_of_view(&call->view, NULL);
    tree_set(&call->view.changes, tree_retain(overlay.after));
    overlay_release(&overlay);
    trace_begin_check(job);
    job->check.vm = vm_spawn(&job->actor, options);
    live_begin_command(job, job->check.vm, call->id, NULL);
    job_await(job, actor_ask(&job->actor, job->check.vm, &vm_run, call));
}

static void explain_clean_copy(const struct job *job, struct buf *text)
{
    struct list folders = {0};
    const cJSON *vm = agent_config_vm(&job->agent, job->agent.vm_name);
    json_strings(json_get(job->state.base, "dependencies"), &folders);
    buf_puts(text, CHECK_ADVICE " That copy lacks the ignored files that you "
                                "made and the packages that you installed yourself.");
    if (folders.count && streq(json_string(vm, "driver", "local"), "local")) {
        buf_puts(text, " It has these as the user has them: ");
        list_join(text, &folders, 10);
        buf_putc(text, '.');
    }
    if (*json_string(vm, "setup", ""))
        buf_puts(text, " The project's setup runs there first.");
    list_release(&folders);
}

/* The user gets the warning's first line. The model also gets the rest, which is setup's output. */
static void warn_of_setup(struct job *job, const char *warning, struct buf *text)
{
    char *line = xformat(CHECK_SETUP_WARNING "%.*s", (int)strcspn(warning, "\n") - 1, warning);
    job_record_text(job, EVENT_WARNING, line);
    buf_printf(text, "There, %s", warning);
    buf_end_line(text);
    free(line);
}

static void record_outcome(struct job *job, const struct vm_call *call, const struct error *err)
{
    struct buf text = {0};
    bool passed = !err && !call->status && !(call->ending & DONE_TIMED_OUT);
    buf_printf(&text, "The check `%s` %s " CHECK_PLACE, job->agent.check,
               passed ? "passed" : "failed");
    if (err)
        buf_printf(&text, ": %s\n", err->cause);
    else if (call->ending & DONE_TIMED_OUT)
        buf_printf(&text, ": it timed out after %g s.\n", call->timeout_s);
    else
        buf_printf(&text, " (exit status %d).\n", call->status);
    vm_call_text(&text, call, MAX_OUTPUT_BYTES);
    buf_end_line(&text);
    if (call->setup_warning)
        warn_of_setup(job, call->setup_warning, &text);
    if (!passed)
        explain_clean_copy(job, &text);
    cJSON *event = cJSON_CreateObject();
    json_set_bool(event, "passed", passed);
    json_set_string(event, "text", text.data);
    checks_name_in(event, &job->agent);
    job_record(job, EVENT_CHECK, event);
    buf_release(&text);
}

void check_finish(struct job *job, const struct vm_call *call, const struct error *err)
{
    live_end_command(job, call->id, !err);
    /* The model's changes can break the setup or bring the VM down, so both fail the check. */
    if (err && !call->setup_failed && err->kind != ERR_GONE)
        job_end_by_error(job, err);
    else if (!job_is_ending(job))
        record_outcome(job, call, err);
    job_await(job, actor_ask(&job->actor, job->check.vm, &vm_end, NULL));
    job->check.vm = 0;
}

void check_detach(struct job_check *check)
{
    actor_stop(check->vm);
}
