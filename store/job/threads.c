#include "store/job/threads.h"

#include "store/job/approval.h"
#include "store/job/fold.h"

static const char *const kind_names[] = {[THREAD_AGENT] = "agent",
                                         [THREAD_INLINE] = "inline",
                                         [THREAD_ADVISOR] = "advisor",
                                         [THREAD_GRADER] = "grader"};

const char *thread_kind_name(enum thread_kind kind)
{
    return kind_names[kind];
}

enum thread_kind thread_kind_of(const cJSON *event)
{
    for (size_t i = 0; i < COUNT(kind_names); i++)
        if (streq(kind_names[i], json_string(event, "kind", NULL)))
            return (enum thread_kind)i;
    return THREAD_AGENT;
}

struct thread_state *threads_find(const struct threads *threads, const char *key)
{
    for (size_t i = threads->count; i > 0; i--)
        if (streq(threads->items[i - 1].key, key))
            return &threads->items[i - 1];
    return NULL;
}

bool threads_is_archived(const struct threads *threads, uint32_t number)
{
    for (size_t i = 0; i < threads->count; i++)
        if (threads->items[i].number == number && threads->items[i].archived)
            return true;
    return false;
}

static struct thread_state *add(struct threads *threads, const cJSON *event, double time)
{
    struct thread_state *thread = PUSH(threads->items, threads->count);
    *thread = (struct thread_state){.key = xstrdup(json_string(event, "job", "")),
                                    .name = xstrdup(json_string(event, "name", "")),
                                    .system = xstrdup(json_string(event, "system", NULL)),
                                    .kind = thread_kind_of(event),
                                    .number = (uint32_t)json_count(event, "number", 0),
                                    .created = time};
    return thread;
}

static void note_stop(struct thread_state *thread, const cJSON *event)
{
    const cJSON *waiting = json_get(json_get(event, "stop"), "waiting");
    cJSON *entry;
    thread->unbilled = usage_from_json(json_get(event, "spent"));
    replace_json(&thread->waiting, thread->is_interrupted ? NULL : cJSON_Duplicate(waiting, true));
    cJSON_ArrayForEach(entry, thread->waiting) {
        map_add(&thread->listed, json_string(entry, "call", ""));
        cJSON_DeleteItemFromObjectCaseSensitive(entry, "part");
    }
    if (job_status_get(event) == JOB_PARKED) {
        thread->status = cJSON_GetArraySize(waiting) ? THREAD_WAITING : THREAD_RESCHEDULED;
        return;
    }
    thread->status = THREAD_IDLE;
    thread->is_interrupted = false;
    replace_json(&thread->answers, NULL);
}

static void note_interrupt(struct thread_state *thread)
{
    thread->is_interrupted = thread->status != THREAD_IDLE;
    thread->inputs++;
    replace_json(&thread->waiting, NULL);
}

void threads_apply(struct threads *threads, const cJSON *event, double time)
{
    const char *change = json_string(event, "change", "");
    struct thread_state *thread = threads_find(threads, json_string(event, "job", NULL));
    if (!thread && streq(change, "started"))
        thread = add(threads, event, time);
    if (!thread)
        return;
    thread->updated = time;
    if (streq(change, "started")) {
        thread->status = THREAD_RUNNING;
        thread->call = (uint32_t)json_count(event, "call", 0);
    } else if (streq(change, "stopped")) {
        note_stop(thread, event);
    } else {
        note_interrupt(thread);
    }
    if (streq(change, "archived") && !thread->archived)
        thread->archived = json_number(event, "time", time);
}

void threads_note_answer(struct threads *threads, const cJSON *answer)
{
    struct thread_state *thread = threads_find(threads, json_string(answer, "job", NULL));
    if (!thread)
        return;
    if (!thread->answers)
        thread->answers = cJSON_CreateArray();
    cJSON_AddItemToArray(thread->answers, cJSON_Duplicate(answer, true));
    approval_note_answer(thread->waiting, answer);
    thread->inputs++;
}

void threads_note_billed(struct threads *threads, uint32_t call, bool is_grader)
{
    for (size_t i = 0; i < threads->count; i++) {
        struct thread_state *thread = &threads->items[i];
        if (thread->call == call && (thread->kind == THREAD_GRADER) == is_grader)
            thread->unbilled = (struct usage){0};
    }
}

void threads_add_unbilled(const struct threads *threads, struct usage *sum)
{
    for (size_t i = 0; i < threads->count; i++)
        usage_add(sum, &threads->items[i].unbilled);
}

void threads_list_waiting(const struct threads *threads, cJSON *waiting)
{
    const cJSON *entry;
    for (size_t i = 0; i < threads->count; i++)
        cJSON_ArrayForEach(entry, threads->items[i].waiting)
            if (!streq(json_string(entry, "needs", ""), "nothing"))
                cJSON_AddItemToArray(waiting, cJSON_Duplicate(entry, true));
}

void threads_release(struct threads *threads)
{
    for (size_t i = 0; i < threads->count; i++) {
        struct thread_state *thread = &threads->items[i];
        free(thread->key);
        free(thread->name);
        free(thread->system);
        cJSON_Delete(thread->waiting);
        cJSON_Delete(thread->answers);
        map_release(&thread->listed, NULL);
    }
    free(threads->items);
    *threads = (struct threads){0};
}

/* The fold has no use for the times. */
bool fold_thread(struct job_state *state, cJSON *data)
{
    threads_apply(&state->threads, data, 1);
    const struct thread_state *thread =
        threads_find(&state->threads, json_string(data, "job", NULL));
    if (thread && thread->archived && thread->status == THREAD_IDLE)
        map_remove(&state->subagents, number_key(thread->number).text);
    if (thread && thread->is_interrupted)
        replace_json(&state->relayed, NULL);
    return false;
}
