#include "actors/job/vms/commits.h"

#include "actors/job/internal.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/job/vms/commit_stream.h"
#include "overlay/git/run.h"
#include "store/job/model_commits.h"

#define MAX_ID 64
#define SUBAGENT "subagent" /* in place of a repository's id */
/* A sandbox could report any number of repositories. */
#define MAX_EVENTS 1000

struct reading {
    struct commit_stream stream;
    cJSON *event; /* gets "commits" or "problem" */
};

static void release_reading(void *body)
{
    struct reading *reading = body;
    commit_stream_release(&reading->stream);
    cJSON_Delete(reading->event);
}

const struct topic commits_topic = {"read commits", release_reading};

/* `folder` is "" for the top of the workspace. */
static bool is_wanted(const struct job_state *state, const char *folder)
{
    const cJSON *repos = json_get(state->base, "repos");
    if (state->spec.trial || state->spec.tree)
        return false;
    if (!folder)
        return repos || json_get(state->base, "commit");
    return repos ? json_get(repos, folder) != NULL : !*folder;
}

void commits_add_limits(const struct job *job, struct buf *script)
{
    if (is_wanted(&job->state, NULL))
        buf_printf(script, "max_commits=%d max_commit_bytes=%zu\n",
                   job->state.spec.parent ? 0 : MAX_COMMITS, (size_t)MAX_COMMIT_STREAM);
}

static const char *describe_problem(const char *name)
{
    static const char *const problems[][2] = {
        {"rewritten", "they are not on top of the commit that the job started from"},
        {"many", "there are more than 100"},
        {"merge", "one is a merge"},
        {"fetched", "some came from a remote"}};
    for (size_t i = 0; i < COUNT(problems); i++)
        if (streq(name, problems[i][0]))
            return problems[i][1];
    return "git could not read them";
}

static int read_stream(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct reading *reading = body;
    cJSON *commits = commit_stream_read(&reading->stream, err);
    if (!commits)
        return -1;
    json_set(reading->event, "commits", commits);
    return 0;
}

static void start_reading(struct job *job, cJSON *event, const struct entry *file)
{
    struct reading *reading = NEW(struct reading);
    reading->event = event;
    reading->stream =
        (struct commit_stream){.blobs = &job->services->store->blobs,
                               .file = {.size = file->size, .hash = file->hash},
                               .folder = xstrdup(json_string(event, "folder", "")),
                               .protect = base_rules(job->agent.protect),
                               .hide = xstrdup(json_string(job->state.base, "hide", ""))};
    list_extend(&reading->stream.refused, &job->state.refused);
    job_await(job, actor_work(&job->actor, LANE_QUICK, &commits_topic, reading, read_stream));
}

static void record(struct job *job, cJSON *event)
{
    json_set_number(event, "at",
                    (double)job->log.position.seq + (double)job->log.pending.count + 1);
    job_record(job, EVENT_COMMITS, event);
}

static void record_subagents(struct job *job, const char *folder, const char *head)
{
    if (streq(model_commits_head(job->state.commits, folder, SUBAGENT), head) ||
        cJSON_GetArraySize(job->state.commits) >= MAX_EVENTS)
        return;
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "folder", folder);
    json_set_string(event, "repository", SUBAGENT);
    json_set_string(event, "head", head);
    json_set_string(event, "only_files", "the commits that a subagent made");
    record(job, event);
}

void commits_note_subagent(struct job *job, const cJSON *log)
{
    const cJSON *event;
    cJSON_ArrayForEach(event, log)
        if (streq(json_string(event, "repository", NULL), SUBAGENT))
            record_subagents(job, json_string(event, "folder", ""), json_string(event, "head", ""));
}

static bool is_repository_id(const char *id)
{
    return strlen(id) <= MAX_ID && !id[strspn(id, "0123456789-")];
}

void commits_take_finding(struct job *job, char *description, const struct entry *stream)
{
    const struct job_state *state = &job->state;
    const char *id = strsep(&description, " "), *head = strsep(&description, " "),
               *problem = strsep(&description, " "), *folder = description;
    if (!folder || !is_wanted(state, folder) || !is_repository_id(id) || !git_is_object_id(head) ||
        streq(model_commits_head(state->commits, folder, id), head) ||
        (size_t)cJSON_GetArraySize(state->commits) + job->awaited_count >= MAX_EVENTS)
        return;
    if (state->spec.parent) {
        record_subagents(job, folder, head);
        return;
    }
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "folder", folder);
    json_set_string(event, "repository", id);
    json_set_string(event, "head", head);
    if (streq(problem, "-") && entry_exists(stream)) {
        start_reading(job, event, stream);
        return;
    }
    json_set_string(event, "problem", describe_problem(problem));
    record(job, event);
}

void commits_on_read(void *self, struct message *reply)
{
    struct job *job = self;
    struct reading *reading = reply->body;
    if (!job_received(job, reply))
        return;
    /* After an interruption, the next search finds the commits again. */
    if (!reply->err || reply->err->kind != ERR_CANCELLED) {
        if (reply->err)
            json_set_string(reading->event, "problem", reply->err->cause);
        record(job, reading->event);
        reading->event = NULL;
    }
    job_advance(job);
}
