#include "actors/job/calls/result_instructions.h"

#include "actors/job/calls/results.h"
#include "actors/job/internal.h"
#include "actors/job/prompt/instructions.h"
#include "base/path.h"

#define MAX_TOUCHED 200
#define MAX_BYTES_IN_RESULT (32 * KIB)

struct lookup {
    struct tool_call *done;
    struct memory_context *memory; /* the call's own may have gone to the VM */
    struct list touched;
    struct instructions found;
};

static void release_lookup(void *body)
{
    struct lookup *lookup = body;
    tool_run.release(lookup->done);
    free(lookup->done);
    memory_context_free(lookup->memory);
    list_release(&lookup->touched);
    instructions_release(&lookup->found);
}

const struct topic result_instructions_topic = {"find instructions for files", release_lookup};

static int find(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct lookup *lookup = body;
    return instructions_find(&lookup->found, lookup->memory, lookup->done->policy, &lookup->touched,
                             err);
}

static void list_touched(struct tool_call *done, struct list *paths)
{
    cJSON *read = cJSON_DetachItemFromObjectCaseSensitive(done->extra, "read");
    char *path = read ? json_path(read) : NULL;
    if (path && !path_problem(path))
        list_add(paths, path);
    for (size_t i = 0; i < tree_count(done->changes) && paths->count < MAX_TOUCHED; i++)
        if (entry_exists(tree_at(done->changes, i)))
            list_add(paths, tree_at(done->changes, i)->path);
    free(path);
    cJSON_Delete(read);
}

bool result_instructions_find(struct job *job, struct message *reply)
{
    struct tool_call *done = reply->body;
    struct project_files project = state_project_files(&job->state);
    struct list touched = {0};
    list_touched(done, &touched);
    if (job_is_ending(job) || !touched.count || !instructions_may_exist(&project, &touched)) {
        list_release(&touched);
        return false;
    }
    struct lookup *lookup = NEW(struct lookup);
    *lookup = (struct lookup){
        .done = done, .memory = tool_calls_memory_context(job, 0), .touched = touched};
    reply->body = NULL;
    job_await(job, actor_work(&job->actor, LANE_QUICK, &result_instructions_topic, lookup, find));
    return true;
}

static void add_new_instructions(const struct job_state *state, struct lookup *lookup,
                                 struct buf *text)
{
    struct map given = {0};
    struct list known = {0}, ids = {0};
    struct buf files = {0};
    json_strings(json_get(state->prompt, "instructions"), &known);
    list_extend(&known, &state->instructions_given);
    for (size_t i = 0; i < known.count; i++)
        map_add(&given, known.items[i]);
    instructions_write(&lookup->found, &given, MAX_BYTES_IN_RESULT, &files, &ids);
    if (ids.count) {
        buf_printf(text, "\n[The project has more instructions for work on such files:]\n%s",
                   files.data);
        json_set_strings(lookup->done->extra, "instructions", &ids);
    }
    map_release(&given, NULL);
    list_release(&known);
    list_release(&ids);
    buf_release(&files);
}

/* The call has run, so its result is recorded even if the lookup failed. */
void result_instructions_on_found(void *self, struct message *reply)
{
    struct job *job = self;
    struct lookup *lookup = reply->body;
    struct buf text = {0};
    if (!job_received(job, reply))
        return;
    if (!reply->err)
        add_new_instructions(&job->state, lookup, &text);
    results_record(job, lookup->done, buf_text(&text));
    job_record_warnings(job, &lookup->found.warnings);
    if (reply->err)
        job_end_by_error(job, reply->err);
    buf_release(&text);
    job_advance(job);
}
