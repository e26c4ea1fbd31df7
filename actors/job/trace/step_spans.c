/* The spans of tool calls, of the check, and of the VMs that those start. */
#include <stdio.h>

#include "actors/job/trace/internal.h"

#define CHECK_SLOT "check"
#define VM_SLOT "vm"

struct call_slot {
    char text[24];
};

static struct call_slot call_slot(uint32_t number)
{
    struct call_slot slot;
    snprintf(slot.text, sizeof slot.text, "call %u", number);
    return slot;
}

struct span *step_spans_find_call(const struct job *job, uint32_t number)
{
    return trace_find(job, call_slot(number).text);
}

/* A name that the model has made up is its output, and so is not given. */
static struct span *open_call_span(struct job *job, const struct open_call *call)
{
    const cJSON *tool = call->settings ? call->settings : tool_find(job->agent.tools, call->name);
    const char *name = json_string(tool, "name", "unknown");
    struct span *span = trace_open(job, call_slot(call->number).text, "execute_tool", name, NULL);
    span_set_text(span, "gen_ai.operation.name", "execute_tool");
    span_set_text(span, "gen_ai.tool.name", name);
    span_set_text(span, "gen_ai.tool.type", "function");
    span_set_text(span, "gen_ai.tool.call.id", call->id);
    if (trace_captures_content(job))
        content_set_text(span, "gen_ai.tool.call.arguments",
                         json_string(call->part, "arguments", NULL));
    return span;
}

void trace_begin_call(struct job *job, const struct open_call *call)
{
    if (!trace_is_on(job) || step_spans_find_call(job, call->number))
        return;
    struct span *span = open_call_span(job, call);
    /* A command keeps running when the process that started it is killed. */
    bool is_command = call->kind && call->kind->prepare;
    if (is_command && job->calls.first_may_have_started && job->trace.origin.last_call)
        span->started = job->trace.origin.last_call;
}

/* A call that was denied, or that the job's end has cut off, has not begun. */
void step_spans_end_call(struct job *job, const cJSON *result)
{
    struct open_call call = {0};
    do {
        if (!open_call_next(&call, &job->state, &job->agent))
            return;
    } while (!streq(call.id, json_string(result, "call", "")));
    struct span *span = step_spans_find_call(job, call.number);
    if (!span)
        span = open_call_span(job, &call);
    if (cJSON_IsNumber(json_get(result, "status")))
        span_add_count(span, "process.exit.code", json_count(result, "status", 0));
    if (json_bool(result, "error", false))
        span_set_error(span, call.approval == APPROVAL_DENIED ? "denied" : "tool_error");
    if (trace_captures_content(job))
        content_set_text(span, "gen_ai.tool.call.result", json_string(result, "text", NULL));
    trace_finish(job, span);
}

void trace_begin_check(struct job *job)
{
    if (trace_is_on(job))
        trace_open(job, CHECK_SLOT, "check", NULL, NULL);
}

void step_spans_end_check(struct job *job, const cJSON *check)
{
    struct span *span = trace_find(job, CHECK_SLOT);
    if (!span)
        return;
    if (!json_bool(check, "passed", false))
        span_set_error(span, "check_failed");
    trace_finish(job, span);
}

void trace_on_vm_started(void *self, struct message *note)
{
    struct job *job = self;
    const struct vm_start *start = note->body;
    if (!trace_is_on(job) || job->state.status != JOB_RUNNING)
        return;
    struct span *parent = check_is_vm(&job->check, note->from)
                              ? trace_find(job, CHECK_SLOT)
                              : step_spans_find_call(job, start->call);
    struct span *span = trace_open(job, VM_SLOT, "start_vm", start->driver, parent);
    span->started = start->began;
    span_set_text(span, "reins.vm.name", vms_name_of(&job->vms, note->from));
    span_set_text(span, "reins.vm.driver", start->driver);
    span_set(span, "reins.vm.restored", cJSON_CreateBool(start->is_restored));
    if (start->failure.kind)
        trace_set_failure(job, span, &start->failure);
    trace_finish(job, span);
    /* The next event may be a long command away. */
    job->trace.needs_commit = true;
    job_advance(job);
}
