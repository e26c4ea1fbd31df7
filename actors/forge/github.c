/* GitHub and GitHub Enterprise Server, through the REST API. github_app.c gets an App's tokens. */
#include <inttypes.h>

#include "actors/forge/github_app.h"
#include "actors/forge/github_style.h"
#include "actors/forge/internal.h"
#include "actors/forge/webhook_signature.h"
#include "base/timestamp.h"

#define MAX_THREAD_PAGES 100
/* Stands for the App's own webhook, which has no id. */
#define APP_HOOK_ID 0

static int open_repository(struct forge *forge, struct error *err)
{
    if (!github_app_is_used(forge))
        return forge_open_with_token(forge, err);
    cJSON *installation = github_app_installation(forge, err);
    if (!installation)
        return -1;
    forge->path = xformat("repos/%s", forge->repo);
    forge->token = xstrdup(json_string(installation, "token", ""));
    cJSON_Delete(installation);
    return 0;
}

static void add_headers(const struct forge *forge, struct list *headers)
{
    list_add_all(headers, "Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28",
                 NULL);
    list_take(headers, xformat("Authorization: Bearer %s", forge->token));
}

static cJSON *convert_user(const struct forge *forge, cJSON *raw)
{
    if (!raw)
        return NULL;
    const char *login = json_string(raw, "login", "");
    char *hidden =
        xformat("%" PRId64 "+%s@users.noreply.%s", json_count(raw, "id", 0), login, forge->host);
    cJSON *user = cJSON_CreateObject();
    json_set_string(user, "login", login);
    forge_copy_number(user, "id", raw, "id");
    json_set_string(user, "name", json_string(raw, "name", login));
    json_set_string(user, "email", hidden);
    free(hidden);
    cJSON_Delete(raw);
    return user;
}

static cJSON *get_user(const struct forge *forge, const char *login, struct error *err)
{
    char *name = forge_escape(login);
    cJSON *raw = forge_get(forge, err, "users/%s", name);
    free(name);
    return convert_user(forge, raw);
}

/* An installation token may not ask for "user". What an App writes is by SLUG[bot]. */
static cJSON *get_self(const struct forge *forge, struct error *err)
{
    if (!github_app_is_used(forge))
        return convert_user(forge, forge_get(forge, err, "user"));
    cJSON *installation = github_app_installation(forge, err);
    char *login = xformat("%s[bot]", json_string(installation, "slug", ""));
    cJSON *user = installation ? get_user(forge, login, err) : NULL;
    cJSON_Delete(installation);
    free(login);
    return user;
}

/* "permission" gives the maintain role and custom roles as the base role that they have. */
static int can_write(const struct forge *forge, const char *login, struct error *err)
{
    if (!*login)
        return 0;
    char *name = forge_escape(login);
    cJSON *raw = forge_get(forge, err, "%s/collaborators/%s/permission", forge->path, name);
    const char *permission = json_string(raw, "permission", "");
    int result = streq(permission, "admin") || streq(permission, "write");
    if (!raw && err->kind != ERR_NOT_FOUND)
        result = -1;
    cJSON_Delete(raw);
    free(name);
    return result;
}

static cJSON *list_updated(const struct forge *forge, double since, struct error *err)
{
    cJSON *raw = forge_list(forge, NULL, err, "%s/issues?state=open&per_page=100&since=%.19sZ",
                            forge->path, timestamp_format(since).text);
    return forge_convert_all(raw, github_style_convert_updated);
}

static cJSON *convert_labeling(const cJSON *raw)
{
    if (!streq(forge_text(raw, "event"), "labeled"))
        return NULL;
    cJSON *label = cJSON_CreateObject();
    forge_copy_number(label, "id", raw, "id");
    forge_copy_text(label, "name", raw, "label.name");
    forge_copy_text(label, "author", raw, "actor.login");
    forge_copy_time(label, "created", raw, "created_at");
    return label;
}

static cJSON *list_labelings(const struct forge *forge, int64_t number, struct error *err)
{
    cJSON *raw = forge_list(forge, NULL, err, "%s/issues/%" PRId64 "/events?per_page=100",
                            forge->path, number);
    return forge_sort_by_id(forge_convert_all(raw, convert_labeling));
}

static cJSON *convert_pull(const cJSON *raw)
{
    cJSON *pull = cJSON_CreateObject();
    forge_copy_number(pull, "number", raw, "number");
    forge_copy_text(pull, "url", raw, "html_url");
    forge_copy_text(pull, "title", raw, "title");
    forge_copy_text(pull, "body", raw, "body");
    forge_copy_text(pull, "author", raw, "user.login");
    forge_copy_time(pull, "created", raw, "created_at");
    forge_copy_text(pull, "state", raw, "state");
    if (json_get(raw, "merged_at"))
        json_set_string(pull, "state", "merged");
    json_set_bool(pull, "draft", json_bool(raw, "draft", false));
    forge_copy_text(pull, "head", raw, "head.ref");
    forge_copy_text(pull, "head_commit", raw, "head.sha");
    forge_copy_text(pull, "base", raw, "base.ref");
    json_set_bool(pull, "from_fork",
                  !streq(or_empty(forge_text(raw, "head.repo.full_name")),
                         or_empty(forge_text(raw, "base.repo.full_name"))));
    return pull;
}

static cJSON *list_pulls(const struct forge *forge, const char *head, struct error *err)
{
    char *branch = forge_escape(head);
    cJSON *raw = forge_list(forge, NULL, err, "%s/pulls?state=all&per_page=100&head=%.*s%%3A%s",
                            forge->path, (int)strcspn(forge->repo, "/"), forge->repo, branch);
    free(branch);
    return forge_convert_all(raw, convert_pull);
}

static cJSON *pull_body(const struct forge_pull_fields *fields)
{
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "title", fields->title);
    json_set_string(body, "body", fields->body);
    json_set_string(body, "base", fields->base);
    return body;
}

static cJSON *create_pull(const struct forge *forge, const struct forge_pull_fields *fields,
                          struct error *err)
{
    cJSON *body = pull_body(fields);
    json_set_string(body, "head", fields->head);
    json_set_bool(body, "draft", fields->draft);
    return forge_convert(forge_send(forge, "POST", body, err, "%s/pulls", forge->path),
                         convert_pull);
}

static cJSON *update_pull(const struct forge *forge, int64_t number,
                          const struct forge_pull_fields *fields, struct error *err)
{
    return forge_convert(forge_send(forge, "PATCH", pull_body(fields), err, "%s/pulls/%" PRId64,
                                    forge->path, number),
                         convert_pull);
}

static cJSON *get_pull(const struct forge *forge, int64_t number, struct error *err)
{
    return forge_convert(forge_get(forge, err, "%s/pulls/%" PRId64, forge->path, number),
                         convert_pull);
}

static cJSON *convert_review(const cJSON *raw)
{
    static const char *const states[] = {"approved", "changes_requested", "commented"};
    for (size_t i = 0; i < COUNT(states); i++) {
        if (strcasecmp(json_string(raw, "state", ""), states[i]) != 0)
            continue;
        cJSON *review = cJSON_CreateObject();
        forge_copy_number(review, "id", raw, "id");
        forge_copy_text(review, "url", raw, "html_url");
        forge_copy_text(review, "body", raw, "body");
        forge_copy_text(review, "author", raw, "user.login");
        forge_copy_time(review, "created", raw, "submitted_at");
        json_set_string(review, "state", states[i]);
        return review;
    }
    return NULL;
}

static cJSON *list_reviews(const struct forge *forge, int64_t number, struct error *err)
{
    cJSON *raw = forge_list(forge, NULL, err, "%s/pulls/%" PRId64 "/reviews?per_page=100",
                            forge->path, number);
    return forge_convert_all(raw, convert_review);
}

/* GraphQL reports its errors with the status 200. */
static int check_graphql_reply(const cJSON *reply, struct error *err)
{
    const cJSON *problem = cJSON_GetArrayItem(json_get(reply, "errors"), 0);
    const char *type = json_string(problem, "type", "");
    if (!problem)
        return 0;
    bool is_final = streq(type, "FORBIDDEN") || streq(type, "INSUFFICIENT_SCOPES");
    return error_set(err, is_final ? ERR_DENIED : ERR_UNAVAILABLE, NULL,
                     "GitHub cannot list the review threads: %.300s",
                     json_string(problem, "message", type));
}

static cJSON *get_threads(const struct forge *forge, int64_t number, const char *cursor,
                          struct error *err)
{
    static const char query[] =
        "query($owner:String!,$name:String!,$number:Int!,$after:String){"
        "repository(owner:$owner,name:$name){pullRequest(number:$number){"
        "reviewThreads(first:100,after:$after){pageInfo{hasNextPage endCursor}"
        "nodes{isResolved comments(first:1){nodes{id}}}}}}}";
    char *owner = xmemdup(forge->repo, strcspn(forge->repo, "/"));
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "query", query);
    cJSON *variables = json_set(body, "variables", cJSON_CreateObject());
    json_set_string(variables, "owner", owner);
    json_set_string(variables, "name", forge->repo + strlen(owner) + 1);
    json_set_number(variables, "number", (double)number);
    json_set_string(variables, "after", cursor);
    /* Enterprise Server has /api/graphql beside /api/v3. */
    struct forge graphql = *forge;
    size_t version_size = ends_with(forge->api, "/api/v3") ? strlen("/v3") : 0;
    graphql.api = xmemdup(forge->api, strlen(forge->api) - version_size);
    cJSON *reply = forge_send(&graphql, "POST", body, err, "graphql");
    free(graphql.api);
    free(owner);
    if (check_graphql_reply(reply, err) == 0)
        return reply;
    cJSON_Delete(reply);
    return NULL;
}

/* Only GraphQL says what is resolved. Adds the node id of each such thread's first comment. */
static int find_resolved(const struct forge *forge, int64_t number, struct map *nodes,
                         struct error *err)
{
    char *cursor = NULL;
    int result = 0;
    for (int page = 0; page < MAX_THREAD_PAGES && (cursor || !page); page++) {
        cJSON *reply = get_threads(forge, number, cursor, err), *thread;
        const cJSON *threads = forge_field(reply, "data.repository.pullRequest.reviewThreads");
        cJSON_ArrayForEach(thread, json_get(threads, "nodes")) {
            const cJSON *first = cJSON_GetArrayItem(forge_field(thread, "comments.nodes"), 0);
            if (json_bool(thread, "isResolved", false))
                map_add(nodes, json_string(first, "id", ""));
        }
        bool has_more = cJSON_IsTrue(forge_field(threads, "pageInfo.hasNextPage"));
        string_set(&cursor, has_more ? forge_text(threads, "pageInfo.endCursor") : NULL);
        result = reply ? 0 : -1;
        cJSON_Delete(reply);
    }
    free(cursor);
    return result;
}

/* "line" is null once a push has changed that line. */
static cJSON *convert_review_comment(const cJSON *raw)
{
    cJSON *comment = github_style_convert_comment(raw);
    int64_t first = json_count(raw, "in_reply_to_id", json_count(raw, "id", 0));
    int64_t line = json_count(raw, "line", json_count(raw, "original_line", 0));
    char *thread = xformat("%" PRId64, first);
    json_set_string(comment, "thread", thread);
    free(thread);
    forge_copy_text(comment, "path", raw, "path");
    json_set_number(comment, "line",
                    streq(forge_text(raw, "subject_type"), "file") ? 0 : (double)line);
    json_set_bool(comment, "is_old_side", streq(forge_text(raw, "side"), "LEFT"));
    forge_copy_text(comment, "diff", raw, "diff_hunk");
    if (json_get(raw, "pull_request_review_id"))
        forge_copy_number(comment, "review", raw, "pull_request_review_id");
    return comment;
}

static cJSON *list_review_comments(const struct forge *forge, int64_t number, struct error *err)
{
    struct map nodes = {0}, threads = {0}; /* both of what is resolved */
    cJSON *raw = forge_list(forge, NULL, err, "%s/pulls/%" PRId64 "/comments?per_page=100",
                            forge->path, number);
    cJSON *comments = NULL, *item;
    if (raw && (!raw->child || find_resolved(forge, number, &nodes, err) == 0))
        comments = cJSON_CreateArray();
    cJSON_ArrayForEach(item, forge_sort_by_id(comments ? raw : NULL)) {
        cJSON *comment = convert_review_comment(item);
        const char *thread = json_string(comment, "thread", "");
        if (map_get(&nodes, json_string(item, "node_id", "none")))
            map_add(&threads, thread);
        json_set_bool(comment, "is_resolved", map_get(&threads, thread));
        cJSON_AddItemToArray(comments, comment);
    }
    map_release(&nodes, NULL);
    map_release(&threads, NULL);
    cJSON_Delete(raw);
    return comments;
}

/* GitHub takes replies only to a thread's first comment. */
static int reply(const struct forge *forge, int64_t number, const cJSON *comment, const char *body,
                 struct error *err)
{
    return forge_discard(forge_send(forge, "POST", github_style_comment_body(body), err,
                                    "%s/pulls/%" PRId64 "/comments/%lld/replies", forge->path,
                                    number, strtoll(json_string(comment, "thread", ""), NULL, 10)));
}

/* Takes a conclusion, or the state of a commit status. */
static bool is_failure(const char *word)
{
    return streq(word, "failure") || streq(word, "timed_out") || streq(word, "startup_failure") ||
           streq(word, "error");
}

static const char *check_state(const char *word)
{
    if (!word || streq(word, "pending") || streq(word, "action_required"))
        return "pending";
    return is_failure(word) ? "failure" : "success";
}

static cJSON *new_check(const char *type, const cJSON *raw, const char *result)
{
    char *id = xformat("%s-%" PRId64, type, json_count(raw, "id", 0));
    cJSON *check = cJSON_CreateObject();
    json_set_string(check, "id", id);
    json_set_string(check, "state", check_state(result));
    free(id);
    return check;
}

/* A job of Actions is also a check run, with the same id. */
static cJSON *convert_check_run(const cJSON *raw)
{
    cJSON *check = new_check("run", raw, forge_text(raw, "conclusion"));
    const char *title = or_empty(forge_text(raw, "output.title"));
    const char *details = or_empty(forge_text(raw, "output.summary"));
    char *summary = xformat("%s%s%s", title, *title && *details ? "\n" : "", details);
    forge_copy_text(check, "name", raw, "name");
    forge_copy_text(check, "url", raw, "html_url");
    json_set_string(check, "summary", summary);
    if (json_get(raw, "run_id") || streq(forge_text(raw, "app.slug"), "github-actions"))
        forge_copy_number(check, "log", raw, "id");
    free(summary);
    return check;
}

static cJSON *convert_status(const cJSON *raw)
{
    cJSON *check = new_check("status", raw, forge_text(raw, "state"));
    forge_copy_text(check, "name", raw, "context");
    forge_copy_text(check, "url", raw, "target_url");
    forge_copy_text(check, "summary", raw, "description");
    return check;
}

static cJSON *list_actions_jobs(const struct forge *forge, const char *commit, struct error *err)
{
    cJSON *runs = forge_list(forge, "workflow_runs", err,
                             "%s/actions/runs?per_page=100&head_sha=%s", forge->path, commit);
    cJSON *jobs = runs ? cJSON_CreateArray() : NULL;
    for (const cJSON *run = runs ? runs->child : NULL; run && jobs; run = run->next)
        jobs = forge_join(jobs, forge_list(forge, "jobs", err,
                                           "%s/actions/runs/%" PRId64 "/jobs?per_page=100",
                                           forge->path, json_count(run, "id", 0)));
    cJSON_Delete(runs);
    return jobs;
}

/* A fine-grained token cannot be given the right to read check runs, and need not have the one for
 * statuses. It then sees the jobs of Actions. */
static cJSON *list_checks(const struct forge *forge, const char *commit, struct error *err)
{
    char *ref = forge_escape(commit);
    cJSON *runs = forge_list(forge, "check_runs", err, "%s/commits/%s/check-runs?per_page=100",
                             forge->path, ref);
    if (!runs && err->kind == ERR_DENIED)
        runs = list_actions_jobs(forge, ref, err);
    cJSON *statuses = NULL;
    if (runs)
        statuses = forge_list(forge, "statuses", err, "%s/commits/%s/status?per_page=100",
                              forge->path, ref);
    if (runs && !statuses && err->kind == ERR_DENIED)
        statuses = cJSON_CreateArray();
    free(ref);
    return forge_join(forge_convert_all(forge_sort_by_id(runs), convert_check_run),
                      forge_convert_all(forge_sort_by_id(statuses), convert_status));
}

static cJSON *convert_repository(const cJSON *raw)
{
    cJSON *repository = cJSON_CreateObject();
    forge_copy_text(repository, "url", raw, "html_url");
    forge_copy_text(repository, "default_branch", raw, "default_branch");
    json_set_bool(repository, "can_push", cJSON_IsTrue(forge_field(raw, "permissions.push")));
    return repository;
}

/* A repository's "permissions" are a user's, so they say nothing about an App. */
static void set_app_rights(cJSON *repository, const cJSON *permissions)
{
    static const char *const needed[][2] = {{"issues", "write"},
                                            {"pull_requests", "write"},
                                            {"actions", "read"},
                                            {"checks", "read"},
                                            {"statuses", "read"}};
    struct list warnings = {0};
    json_set_bool(repository, "can_push", streq(forge_text(permissions, "contents"), "write"));
    for (size_t i = 0; i < COUNT(needed); i++) {
        const char *level = forge_text(permissions, needed[i][0]);
        if (!streq(level, "write") && !streq(level, needed[i][1]))
            list_take(&warnings, xformat("the App lacks the permission \"%s: %s\"", needed[i][0],
                                         needed[i][1]));
    }
    if (warnings.count)
        json_set_strings(repository, "warnings", &warnings);
    list_release(&warnings);
}

static cJSON *get_repository(const struct forge *forge, struct error *err)
{
    cJSON *installation = NULL;
    if (github_app_is_used(forge) && !(installation = github_app_installation(forge, err)))
        return NULL;
    cJSON *repository = forge_convert(forge_get(forge, err, "%s", forge->path), convert_repository);
    if (repository && installation)
        set_app_rights(repository, json_get(installation, "permissions"));
    cJSON_Delete(installation);
    return repository;
}

static cJSON *convert_hook(const cJSON *raw)
{
    static const char *const needed[] = {"issues", "issue_comment", "pull_request",
                                         "pull_request_review", "pull_request_review_comment"};
    struct list events = {0}, missing = {0};
    json_strings(json_get(raw, "events"), &events);
    bool has_all = list_has(&events, "*");
    for (size_t i = 0; i < COUNT(needed) && !has_all; i++)
        if (!list_has(&events, needed[i]))
            list_add(&missing, needed[i]);
    if (!has_all && !list_has(&events, "check_run") && !list_has(&events, "check_suite") &&
        !list_has(&events, "workflow_run") && !list_has(&events, "status"))
        list_add(&missing, "workflow_run");
    cJSON *hook = cJSON_CreateObject();
    forge_copy_number(hook, "id", raw, "id");
    forge_copy_text(hook, "url", raw, "config.url");
    json_set_bool(hook, "is_active", json_bool(raw, "active", true));
    json_set_bool(hook, "is_json", streq(forge_text(raw, "config.content_type"), "json"));
    json_set_strings(hook, "events", &events);
    json_set_strings(hook, "missing_events", &missing);
    list_release(&events);
    list_release(&missing);
    return hook;
}

/* Returns a list with the App's own webhook, if it has one. */
static cJSON *list_app_hook(const struct forge *forge, struct error *err)
{
    cJSON *installation = github_app_installation(forge, err);
    cJSON *settings = installation ? github_app_hook(forge, err) : NULL;
    cJSON *hooks = NULL;
    if (settings || (installation && err->kind == ERR_NOT_FOUND))
        hooks = cJSON_CreateArray();
    if (settings) {
        cJSON *hook = json_push(hooks);
        json_set_number(hook, "id", APP_HOOK_ID);
        json_set(hook, "config", settings);
        json_set(hook, "events", cJSON_Duplicate(json_get(installation, "events"), true));
    }
    cJSON_Delete(installation);
    return hooks;
}

static cJSON *list_hooks(const struct forge *forge, struct error *err)
{
    cJSON *raw = forge_list(forge, NULL, err, "%s/hooks?per_page=100", forge->path);
    if (github_app_is_used(forge) && !raw && err->kind != ERR_UNAVAILABLE)
        raw = cJSON_CreateArray();
    if (github_app_is_used(forge) && raw)
        raw = forge_join(raw, list_app_hook(forge, err));
    return forge_convert_all(raw, convert_hook);
}

static int test_hook(const struct forge *forge, int64_t id, struct error *err)
{
    if (id == APP_HOOK_ID)
        return error_set(err, ERR_CONFLICT,
                         "Redeliver its first ping, under \"Advanced\" in the App's settings.",
                         "GitHub cannot send a test delivery to an App's webhook");
    return forge_discard(
        forge_send(forge, "POST", NULL, err, "%s/hooks/%" PRId64 "/pings", forge->path, id));
}

static bool is_signed(const struct map *headers, const struct buf *body, const char *secret)
{
    return webhook_signature_is_valid(map_get(headers, "x-hub-signature-256"), secret,
                                      buf_text(body), body->size);
}

/* A fork's branch may have the name of one of the repository's own. */
static void read_run_hint(const cJSON *run, struct forge_hint *hint)
{
    const char *source = forge_text(run, "head_repository.full_name");
    if (!is_failure(forge_text(run, "conclusion")) || !forge_text(run, "head_sha") ||
        (source && !streq(source, hint->repo)))
        return;
    hint->subject = FORGE_FAILED_CHECK;
    hint->number = json_count(cJSON_GetArrayItem(json_get(run, "pull_requests"), 0), "number", 0);
    hint->branch = json_string(run, "head_branch", forge_text(run, "check_suite.head_branch"));
    hint->commit = forge_text(run, "head_sha");
}

/* "branches" has those that contain the commit, and not only those that end with it. */
static void read_status_hint(const cJSON *payload, struct forge_hint *hint)
{
    const cJSON *branch;
    if (!is_failure(forge_text(payload, "state")) || !forge_text(payload, "sha"))
        return;
    hint->subject = FORGE_FAILED_CHECK;
    hint->commit = forge_text(payload, "sha");
    cJSON_ArrayForEach(branch, json_get(payload, "branches"))
        if (!hint->branch && streq(forge_text(branch, "commit.sha"), hint->commit))
            hint->branch = forge_text(branch, "name");
}

static void read_hint(const char *event, const cJSON *payload, struct forge_hint *hint)
{
    const cJSON *issue = json_get(payload, "issue"), *pull = json_get(payload, "pull_request");
    hint->repo = forge_text(payload, "repository.full_name");
    hint->sender = forge_text(payload, "sender.login");
    if (issue && (streq(event, "issues") || streq(event, "issue_comment"))) {
        hint->subject = json_get(issue, "pull_request") ? FORGE_PULL : FORGE_ISSUE;
        hint->number = json_count(issue, "number", 0);
    } else if (pull && starts_with(or_empty(event), "pull_request")) {
        hint->subject = FORGE_PULL;
        hint->number = json_count(pull, "number", 0);
        hint->branch = forge_text(pull, "head.ref");
        hint->commit = forge_text(pull, "head.sha");
    } else if (streq(event, "check_run") || streq(event, "check_suite") ||
               streq(event, "workflow_run")) {
        read_run_hint(json_get(payload, event), hint);
    } else if (streq(event, "status")) {
        read_status_hint(payload, hint);
    }
}

const struct forge_kind forge_github = {
    .name = "github",
    .title = "GitHub",
    .api_path = "/api/v3",
    .open = open_repository,
    .add_headers = add_headers,
    .forget_token = github_app_forget_token,
    .get_self = get_self,
    .get_user = get_user,
    .can_write = can_write,
    .get_issue = github_style_get_issue,
    .list_labelings = list_labelings,
    .list_updated = list_updated,
    .list_comments = github_style_list_comments,
    .create_comment = github_style_create_comment,
    .update_comment = github_style_update_comment,
    .get_pull = get_pull,
    .list_pulls = list_pulls,
    .create_pull = create_pull,
    .update_pull = update_pull,
    .list_reviews = list_reviews,
    .list_review_comments = list_review_comments,
    .reply = reply,
    .list_checks = list_checks,
    .read_log = github_style_read_log,
    .get_repository = get_repository,
    .list_hooks = list_hooks,
    .test_hook = test_hook,
    .event_header = "x-github-event",
    .delivery_header = "x-github-delivery",
    .signature_header = "x-hub-signature-256",
    .is_signed = is_signed,
    .read_hint = read_hint,
};
