/* The normal course is to plan, fetch the files, run the tool, and write back any changes.
 *
 * After a restart, a tool that writes first asks the guest for the result under its own call id. If
 * the guest has one, the files were already written and must not be changed again.
 *
 * If a lost connection cuts off the fetch, it is retried.
 *
 * Once the VM has answered, the result includes its report even after an error, because files were
 * synced to the VM. */
#include "actors/tools/files/vm_file_call.h"

#include "vm/file_requests.h"

#define TIMEOUT_S (2 * FETCH_MAX_S)

static void release(void *body)
{
    tool_run.release(body);
}

const struct topic vm_file_work = {"files on a VM", release};

static void wait_for(struct tool *tool, uint64_t request)
{
    tool->vm_request = request;
    if (tool->on_vm->cancelled)
        actor_cancel(request);
}

static void run_on_worker(struct tool *tool, work_function *work)
{
    void *call = tool->on_vm->body;
    tool->on_vm->body = NULL;
    wait_for(tool, actor_work(&tool->actor, LANE_SLOW, &vm_file_work, call, work));
}

static void finish(struct tool *tool, const struct error *err)
{
    struct message *request = tool->on_vm;
    tool->on_vm = NULL;
    actor_reply(request, err);
}

/* Takes ownership of the bytes in `message`. If it is NULL, only asks for an earlier result. */
static void ask_guest(struct tool *tool, uint32_t id, unsigned flags, struct buf *message)
{
    struct tool_call *call = tool->on_vm->body;
    struct vm_call *on_vm = NEW(struct vm_call);
    *on_vm = (struct vm_call){.id = id,
                              .kind = CALL_RUN,
                              .flags = flags,
                              .timeout_s = TIMEOUT_S,
                              .view = view_copy(&tool->view),
                              .before_new_rules = tree_retain(call->before_new_rules),
                              .maybe_started = !message};
    if (message) {
        on_vm->request = *message;
        *message = (struct buf){0};
    }
    if (flags & CALL_WRITE_FILES)
        on_vm->memory_context = memory_context_copy(call->memory_context);
    wait_for(tool, actor_ask(&tool->actor, call->vm, &vm_run, on_vm));
}

void vm_file_call_start(struct tool *tool, struct message *request)
{
    struct tool_call *call = request->body;
    tool->on_vm = request;
    view_release(&tool->view);
    tool->view = view_copy(&call->view);
    if (call->maybe_started && !tool->kind->only_reads)
        ask_guest(tool, call->id, CALL_WRITE_FILES, NULL);
    else
        run_on_worker(tool, vm_files_plan);
}

void vm_file_call_on_work(void *self, struct message *reply)
{
    struct tool *tool = self;
    struct tool_call *call = reply->body;
    struct vm_files *files = &call->vm_files;
    tool->on_vm->body = call;
    reply->body = NULL;
    bool may_fetch = !reply->err || (reply->err->kind == ERR_BUSY && files->tries < VM_FETCH_TRIES);
    if (tool->on_vm->cancelled)
        finish(tool, &(struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
    else if (!files->is_fetched && may_fetch)
        ask_guest(tool, files->fetch_id + (uint32_t)files->tries++, CALL_READ_FILES | CALL_STREAM,
                  &files->message);
    else if (!reply->err && files->message.size)
        ask_guest(tool, call->id, CALL_WRITE_FILES, &files->message);
    else
        finish(tool, reply->err);
}

static void finish_write(struct tool *tool, const struct vm_call *on_vm)
{
    struct tool_call *call = tool->on_vm->body;
    const char *output = buf_text(&on_vm->head);
    if (!streq(output, FILES_WRITTEN)) {
        buf_resize(&call->text, 0);
        buf_printf(&call->text, "Error: %.2000s",
                   *output ? output : "the write was cut off. Read the files to see how they are.");
        json_set_bool(call->extra, "error", true);
    } else if (call->vm_files.is_fetched) {
        vm_files_name_undelivered(call, on_vm->changes);
    } else {
        buf_puts(&call->text, "The change was made; its details were lost in a restart.");
    }
    tool_take_vm_changes(call, on_vm);
    finish(tool, NULL);
}

/* A call can have several reports. A later one lacks the warnings and setup changes of an earlier
 * one, so they are merged. */
static void note_report(struct tool_call *call, struct vm_call *on_vm)
{
    const cJSON *field;
    cJSON_ArrayForEach(field, json_get(call->extra, "vm"))
        if (!json_get(on_vm->report, field->string))
            json_set(on_vm->report, field->string, cJSON_Duplicate(field, true));
    tool_add_vm_report(call->extra, on_vm);
}

void vm_file_call_on_answer(struct tool *tool, struct message *reply)
{
    struct tool_call *call = tool->on_vm->body;
    struct vm_call *on_vm = reply->body;
    if (reply->err) {
        if (reply->err->kind == ERR_GONE) {
            error_context(reply->err, "the machine was lost during this call");
            error_remedy(reply->err,
                         "Files that only it had are gone. The next call gets a new one.");
        }
        finish(tool, reply->err);
        return;
    }
    note_report(call, on_vm);
    if (on_vm->flags & CALL_READ_FILES && on_vm->changes) {
        /* A fetch should report no changes. If a guest does, they must still reach the log. */
        buf_puts(&call->text, "Error: the machine did not send the files. Use bash.");
        json_set_bool(call->extra, "error", true);
        tool_take_vm_changes(call, on_vm);
        finish(tool, NULL);
    } else if (on_vm->flags & CALL_READ_FILES) {
        buf_release(&call->vm_files.message);
        call->vm_files.message = on_vm->head;
        on_vm->head = (struct buf){0};
        run_on_worker(tool, vm_files_run);
    } else if (call->vm_files.is_fetched || on_vm->head.size || on_vm->changes) {
        finish_write(tool, on_vm);
    } else {
        run_on_worker(tool, vm_files_plan);
    }
}
