#include "actors/tools/background.h"

#include "actors/job/internal.h"

void background_exits_on_note(void *self, struct message *note)
{
    struct job *job = self;
    const struct vm_exit *exit = note->body;
    const char *vm_name = vms_name_of(&job->vms, note->from);
    struct number_key key = background_key(exit->call);
    if (!vm_name || exit->call > state_call_number(&job->state, NULL) ||
        map_get(&job->state.exited, key.text) || map_get(&job->exits.unreported, key.text))
        return;
    map_put(&job->exits.unreported, key.text, note->body);
    note->body = NULL;
    vm_upkeep_scan_soon(&job->upkeep, vm_name);
    job_advance(job);
}

/* An exit waits until the model has the result that says that the command has started. */
void background_exits_report(struct job *job, cJSON *result, struct buf *text)
{
    struct list keys = {0};
    MAP_EACH(item, &job->exits.unreported)
        if (map_get(&job->state.processes, item->key))
            list_add(&keys, item->key);
    list_sort(&keys);
    for (size_t i = 0; i < keys.count; i++) {
        struct vm_exit *exit = map_remove(&job->exits.unreported, keys.items[i]);
        background_report_exit(result, text, exit);
        free(exit);
    }
    list_release(&keys);
}

void background_exits_release(struct background_exits *exits)
{
    map_release(&exits->unreported, free);
}
