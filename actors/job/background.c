/* The next result of any tool says that a background command has exited. The log records what was
 * told, and a guest repeats its exits on each connection, so a restart loses none. */
#include "actors/job/internal.h"
#include "actors/tools/bash.h"

void job_on_process_exit(void *self, struct message *note)
{
    struct job *job = self;
    const struct vm_exit *exit = note->body;
    const char *entry = job_vm_entry(job, note->from);
    struct number_key key = process_key(exit->call);
    if (!entry || exit->call > state_call_number(&job->state, NULL) ||
        map_get(&job->state.exited, key.text) || map_get(&job->exits, key.text))
        return;
    map_put(&job->exits, key.text, note->body);
    note->body = NULL;
    job_scan_soon(job, entry);
    job_advance(job);
}

static void describe(struct buf *text, const struct vm_exit *exit)
{
    buf_end_line(text);
    buf_printf(text, "[Background command " PROCESS_PREFIX "%u ", exit->call);
    if (exit->ending & DONE_TIMED_OUT)
        buf_puts(text, "timed out, and was killed.]");
    else
        buf_printf(text, "has exited with status %d.]", exit->status);
}

void job_tell_of_exits(struct job *job, cJSON *result, struct buf *text)
{
    struct list told = {0};
    MAP_EACH(item, &job->exits)
        if (map_get(&job->state.processes, item->key))
            list_add(&told, item->key);
    list_sort(&told);
    for (size_t i = 0; i < told.count; i++) {
        struct vm_exit *exit = map_remove(&job->exits, told.items[i]);
        if (!json_get(json_get(result, "exited"), told.items[i]))
            describe(text, exit);
        process_note_told(result, exit->call);
        free(exit);
    }
    list_release(&told);
}
