/* The VM actor's topics, and the text of a command's output. */
#include "actors/vm/vm.h"
#include "base/file.h"
#include "base/text.h"
#include "config/secret_cache.h"

void vm_call_release(struct vm_call *call)
{
    free(call->script);
    free(call->log);
    free(call->setup_warning);
    list_release(&call->patterns);
    buf_release(&call->request);
    list_release(&call->left_out);
    list_release(&call->dropped);
    list_release(&call->writing);
    list_release(&call->conflicts);
    tree_drop(call->unsynced);
    list_release(&call->refusals);
    view_release(&call->view);
    tree_drop(call->before_new_rules);
    buf_release(&call->head);
    buf_release(&call->tail);
    buf_release(&call->cache_hits);
    tree_drop(call->changes);
    cJSON_Delete(call->report);
    memory_context_free(call->memory_context);
    cJSON_Delete(call->memory);
    buf_release(&call->memory_note);
    *call = (struct vm_call){0};
}

static void release_call(void *body)
{
    vm_call_release(body);
}

static void release_ending(void *body)
{
    struct vm_ending *ending = body;
    free(ending->state_id);
    free(ending->warning);
}

static void release_terminal_session(void *body)
{
    close_fd(&((struct terminal_session *)body)->socket);
}

const struct topic vm_run = {"VM call", release_call};
const struct topic vm_end = {"VM end", release_ending};
const struct topic vm_suspend = {"VM suspend", NULL};
const struct topic vm_attach = {"VM terminal", release_terminal_session};
const struct topic vm_serve = {"VM service", release_terminal_session};
const struct topic vm_event = {"VM event", NULL};
const struct topic vm_exited = {"background exit", NULL};

bool vm_call_text(struct buf *out, const struct vm_call *call, size_t max)
{
    struct buf whole = {0}, head = {0}, tail = {0};
    if (call->omitted) {
        text_fold(&head, buf_text(&call->head), call->head.size);
        text_fold(&tail, buf_text(&call->tail), call->tail.size);
        secrets_redact(head.data, head.size);
        secrets_redact(tail.data, tail.size);
        text_cap_parts(out, &head, call->omitted, &tail, max);
    } else {
        buf_add(&whole, buf_text(&call->head), call->head.size);
        buf_add(&whole, buf_text(&call->tail), call->tail.size);
        text_fold(&head, whole.data, whole.size);
        secrets_redact(head.data, head.size);
        text_cap(out, buf_text(&head), head.size, max);
    }
    for (size_t i = 0; i < call->refusals.count; i++) {
        buf_end_line(out);
        buf_printf(out, "[Network: %s]\n", call->refusals.items[i]);
    }
    bool cut = call->omitted || head.size > max;
    buf_release(&whole);
    buf_release(&head);
    buf_release(&tail);
    return cut;
}
