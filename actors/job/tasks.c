/* The calls of a `task` tool. Those that follow one another run side by side. When all have
 * answered, each one's changes are merged in the order of the calls, with its result in one event.
 */
#include "actors/job/subagents.h"
#include "actors/tools/tool.h"
#include "base/schema.h"
#include "base/text.h"
#include "overlay/merge.h"

#define TASKS_AT_ONCE 8
#define DEFAULT_DEPTH 2
#define CONFLICTS_FOLDER ".reins/conflicts"

struct merging {
    struct blobs *blobs;
    uint32_t number;
    struct view ours, began, theirs;
    struct tree *delta;
    struct list merged, conflicts;
};

static void release_merging(void *body)
{
    struct merging *m = body;
    view_release(&m->ours);
    view_release(&m->began);
    view_release(&m->theirs);
    tree_drop(m->delta);
    list_release(&m->merged);
    list_release(&m->conflicts);
}

const struct topic job_merging = {"merge", release_merging};

bool job_call_is_task(const struct job *job, const cJSON *call)
{
    const cJSON *settings = call ? job_tool_settings(job, call) : NULL;
    return settings && tool_kind_of(settings) == &task_tool && !json_get(call, "broken");
}

const char *job_default_subagent(const struct job *job, const cJSON *settings)
{
    const char *first = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(settings, "agents"), 0));
    return first ? first : json_string(job->preset, "name", "");
}

static int check_agent(const struct job *job, const cJSON *settings, const char *agent,
                       struct error *err)
{
    struct list known = {0};
    json_strings(json_get(settings, "agents"), &known);
    if (!json_get(settings, "agents"))
        list_add(&known, json_string(job->preset, "name", ""));
    int result = list_has(&known, agent) ? 0 : schema_unknown(err, "agent", agent, &known);
    list_release(&known);
    return result;
}

/* The order points into `arguments`. */
static int read_call(const struct job *job, const cJSON *call, cJSON *arguments,
                     struct subagent_request *order, struct error *err)
{
    const cJSON *settings = job_tool_settings(job, call);
    double depth = json_number(settings, "depth", DEFAULT_DEPTH);
    if (tool_check_arguments(settings, NULL, arguments, err) < 0)
        return -1;
    order->number = state_call_number(&job->state, call);
    order->known_as = (uint32_t)json_count(arguments, "id", order->number);
    order->task = json_string(arguments, "prompt", "");
    order->agent = json_string(arguments, "agent", job_default_subagent(job, settings));
    if (json_get(arguments, "id"))
        return map_get(&job->state.subagents, number_key(order->known_as).text)
                   ? 0
                   : error_set(err, ERR_USAGE, "Leave out id to start one.",
                               "you have no subagent %u", order->known_as);
    if (json_number(job->state.spec, "depth", 0) >= depth)
        return error_set(err, ERR_USAGE, "Do the work yourself.", "subagents go only %g deep",
                         depth);
    return check_agent(job, settings, order->agent, err);
}

/* One subagent cannot have two follow-ups at once. */
static size_t count_together(const struct job *job, const cJSON *call)
{
    struct map taken = {0};
    struct error ignored;
    bool fits = true;
    for (; fits && taken.count < TASKS_AT_ONCE && job_call_is_task(job, call) &&
           job_call_is_cleared(job, call);
         call = state_open_call(&job->state, call)) {
        cJSON *arguments = json_parse_text(json_string(call, "arguments", "{}"));
        struct subagent_request order = {0};
        fits = read_call(job, call, arguments, &order, &ignored) == 0 &&
               map_add(&taken, number_key(order.known_as).text);
        cJSON_Delete(arguments);
    }
    size_t count = taken.count;
    map_release(&taken, NULL);
    return count;
}

static void start_tasks(struct job *job, const cJSON *call, bool cancels)
{
    size_t count = cancels ? 1 : MAX(count_together(job, call), 1);
    for (size_t i = 0; i < count; i++, call = state_open_call(&job->state, call)) {
        cJSON *arguments = json_parse_text(json_string(call, "arguments", "{}"));
        struct subagent_request order = {.of = count, .cancels = cancels};
        struct error err;
        if (!cancels)
            job_announce_call(job, call);
        if (read_call(job, call, arguments, &order, &err) == 0)
            subagent_start(job, &order);
        else
            job_record_error(job, call, &err, NULL);
        cJSON_Delete(arguments);
    }
}

static int merge(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct merging *m = body;
    struct tree *done = view_difference(&m->began, &m->theirs), *fitting = NULL;
    struct tree_builder before = {0}, delta = {0};
    for (size_t i = 0; i < tree_count(done); i++)
        if (view_find(&m->began, done->entries[i].path))
            tree_add(&before, done->entries[i].path, view_find(&m->began, done->entries[i].path));
    struct overlay overlay = {.before = tree_build(&before), .after = done};
    int result = merge_partially(&m->ours, &overlay, m->blobs, &fitting, &m->conflicts, err);
    for (size_t i = 0; i < tree_count(fitting); i++) {
        tree_add(&delta, fitting->entries[i].path, &fitting->entries[i]);
        list_add(&m->merged, fitting->entries[i].path);
    }
    for (size_t i = 0; i < m->conflicts.count; i++) {
        char *aside = xformat(CONFLICTS_FOLDER "/%u/%s", m->number, m->conflicts.items[i]);
        if (view_find(&m->theirs, m->conflicts.items[i]))
            tree_add(&delta, aside, view_find(&m->theirs, m->conflicts.items[i]));
        free(aside);
    }
    m->delta = tree_build(&delta);
    tree_drop(fitting);
    overlay_release(&overlay);
    return result;
}

static void start_merge(struct job *job, const struct subagent *subagent)
{
    const struct subagent_handoff *down = subagent->order->down;
    struct merging *m = NEW(struct merging);
    *m = (struct merging){.blobs = &job->services->store->blobs,
                          .number = subagent->number,
                          .ours = view_copy(&job->state.view),
                          .began = view_copy(&down->began),
                          .theirs = view_copy(&down->view)};
    job_await(job, actor_work(&job->actor, LANE_QUICK, &job_merging, m, merge));
}

void job_step_tasks(struct job *job)
{
    const cJSON *call = state_open_call(&job->state, NULL);
    const struct subagent *subagent = subagent_find(job, state_call_number(&job->state, call));
    bool is_parked = subagent && subagent_status(subagent) == JOB_PARKED;
    bool ends = job_is_ending(job);
    job->inherited_call = false;
    if (!subagent || (is_parked && ends && !subagent->order->down->cancels))
        start_tasks(job, call, ends);
    else if (is_parked && !ends)
        subagent_park_job(job, subagent);
    else if (subagent->err || (ends && !subagent->order->down->has_begun))
        job_record_error(job, call,
                         ends ? &(struct error){.cause = "not run, since the job had ended"}
                              : subagent->err,
                         NULL);
    else
        start_merge(job, subagent);
}

static void report(struct buf *text, const struct merging *m, const struct subagent *subagent,
                   uint32_t known_as, size_t max)
{
    const char *answer = subagent->order->down->text, *reason = subagent_reason(subagent);
    text_cap(text, answer ? answer : "", answer ? strlen(answer) : 0, max);
    buf_end_line(text);
    buf_printf(text, "[Subagent %u: %s%s%.500s.", known_as,
               job_status_name(subagent_status(subagent)), reason ? ", " : "",
               reason ? reason : "");
    buf_puts(text, m->merged.count ? " Merged into your workspace: " : "");
    list_join(text, &m->merged, 30);
    buf_puts(text, m->merged.count ? ".]" : m->conflicts.count ? "]" : " It changed no files.]");
    if (!m->conflicts.count)
        return;
    buf_puts(text, "\n[CONFLICT: these changed on both sides, and stay as you had them: ");
    list_join(text, &m->conflicts, 30);
    buf_printf(text,
               ". Its versions are under " CONFLICTS_FOLDER "/%u/, but for those that it deleted. "
               "Merge what you need, and remove that folder.]",
               m->number);
}

/* A merged file may differ from the subagent's, and still has its lines. */
static void flag_merged(struct job *job, const struct merging *m, const struct tree *flagged)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(flagged); i++) {
        const struct entry *theirs = &flagged->entries[i],
                           *merged = tree_find(m->delta, theirs->path);
        if (merged && entry_same(theirs, view_find(&m->theirs, theirs->path)))
            tree_add(&builder, merged->path, merged);
    }
    struct tree *files = tree_build(&builder);
    job_flag_secrets(job, files);
    tree_drop(files);
}

/* Its VM is gone, so the job's own model can only have the work done again. */
static void take_over_saved_work(struct job *job, const struct subagent_handoff *down,
                                 struct buf *text)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(down->saved, "items"))
        buf_printf(text, "\n[Not in the changes that it handed back: %s]",
                   json_string(item, "what", ""));
    if (down->saved)
        job_record(job, EVENT_SAVED, cJSON_Duplicate(down->saved, true));
}

void job_on_merged(void *self, struct message *reply)
{
    struct job *job = self;
    const struct merging *m = reply->body;
    if (!job_received(job, reply))
        return;
    const cJSON *call = state_open_call(&job->state, NULL);
    const struct subagent *subagent = subagent_find(job, m->number);
    if (reply->err && !job_is_ending(job)) {
        job_end_by_error(job, reply->err);
    } else if (reply->err) {
        job_record_error(job, call, reply->err, NULL);
    } else {
        cJSON *result = cJSON_CreateObject();
        struct buf text = {0};
        const char *name = strrchr(subagent->key, '~') + 1;
        uint32_t known_as =
            (uint32_t)strtoul(strchr(name, '.') ? strchr(name, '.') + 1 : name, NULL, 10);
        size_t max = (size_t)json_count(job_tool_settings(job, call), "max_bytes",
                                        (int64_t)task_tool.max_bytes);
        report(&text, m, subagent, known_as, max);
        json_set_number(result, "subagent", known_as);
        json_set_string(result, "job", job_id_of(subagent->key));
        if (subagent_status(subagent) != JOB_DONE)
            json_set_bool(result, "error", true);
        subagent_add_usage(subagent, result);
        job_admit_changes(job, m->delta, result, &text);
        take_over_saved_work(job, subagent->order->down, &text);
        flag_merged(job, m, subagent->order->down->flagged);
        job_record_result(job, call, result, &text, max);
        subagent_forget(job, m->number);
        buf_release(&text);
    }
    job_advance(job);
}
