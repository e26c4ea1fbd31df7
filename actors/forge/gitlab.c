/* GitLab, through version 4 of its REST API. A pull request is a merge request there, and a comment
 * is a note. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "actors/forge/internal.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/timestamp.h"

#define DEVELOPER_ACCESS 30
/* GitLab allows two levels of child pipelines. */
#define MAX_PIPELINE_DEPTH 2
#define MAX_SUBMISSION_S 5
#define SIGNING_TOKEN_PREFIX "whsec_"
#define MAX_SIGNATURE_AGE_S 300

static int open_project(struct forge *forge, struct error *err)
{
    if (forge_open_with_token(forge, err) < 0)
        return -1;
    char *name = forge_escape(forge->repo);
    free(forge->path);
    forge->path = xformat("projects/%s", name);
    free(name);
    return 0;
}

static void add_headers(const struct forge *forge, struct list *headers)
{
    list_take(headers, xformat("Authorization: Bearer %s", forge->token));
}

/* Whether the line is "/word" or "/word ...", after any backslashes. */
static bool is_quick_action(const char *line)
{
    const char *at = line + strspn(line, "\\");
    if (*at++ != '/' || !isalpha((unsigned char)*at))
        return false;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return *at != '/';
}

/* GitLab runs a line such as "/merge" as a command of the token's user, so it gets a backslash,
 * which Markdown hides. Carriage returns go first, since GitLab drops them before it looks. */
static void set_markdown(cJSON *to, const char *key, const char *text)
{
    struct buf plain = {0}, escaped = {0};
    for (; *text; text++)
        if (*text != '\r')
            buf_putc(&plain, *text);
    for (size_t i = 0; i < plain.size; i++) {
        if ((!i || plain.data[i - 1] == '\n') && is_quick_action(plain.data + i))
            buf_putc(&escaped, '\\');
        buf_putc(&escaped, plain.data[i]);
    }
    json_set_string(to, key, buf_text(&escaped));
    buf_release(&plain);
    buf_release(&escaped);
}

/* Sets "body" without the backslashes of set_markdown, so that text reads as it was written. */
static void copy_markdown(cJSON *to, const cJSON *raw, const char *key)
{
    struct buf plain = {0};
    const char *text = json_string(raw, key, "");
    for (const char *at = text; *at; at++)
        if (*at != '\\' || (at > text && at[-1] != '\n') || !is_quick_action(at))
            buf_putc(&plain, *at);
    json_set_string(to, "body", buf_text(&plain));
    buf_release(&plain);
}

static cJSON *convert_user(const struct forge *forge, cJSON *raw)
{
    if (!raw)
        return NULL;
    const char *login = json_string(raw, "username", "");
    char *hidden =
        xformat("%" PRId64 "-%s@users.noreply.%s", json_count(raw, "id", 0), login, forge->host);
    cJSON *user = cJSON_CreateObject();
    json_set_string(user, "login", login);
    forge_copy_number(user, "id", raw, "id");
    json_set_string(user, "name", json_string(raw, "name", login));
    json_set_string(user, "email", hidden);
    free(hidden);
    cJSON_Delete(raw);
    return user;
}

static cJSON *get_self(const struct forge *forge, struct error *err)
{
    return convert_user(forge, forge_get(forge, err, "user"));
}

/* An empty name is no filter, so the name of what comes back is compared. */
static cJSON *get_user(const struct forge *forge, const char *login, struct error *err)
{
    char *name = forge_escape(login);
    cJSON *found = forge_get(forge, err, "users?username=%s", name), *user = NULL;
    if (*login && !strcasecmp(json_string(cJSON_GetArrayItem(found, 0), "username", ""), login))
        user = convert_user(forge, cJSON_DetachItemFromArray(found, 0));
    else if (found)
        error_fill(err, ERR_NOT_FOUND, NULL, "GitLab has no user named %.200s", name);
    cJSON_Delete(found);
    free(name);
    return user;
}

/* "members/all" includes those who have their access from a group. */
static int can_write(const struct forge *forge, const char *login, struct error *err)
{
    cJSON *user = get_user(forge, login, err), *member = NULL;
    if (user)
        member = forge_get(forge, err, "%s/members/all/%" PRId64, forge->path,
                           json_count(user, "id", 0));
    int result = json_count(member, "access_level", 0) >= DEVELOPER_ACCESS &&
                 streq(forge_text(member, "state"), "active") &&
                 !streq(forge_text(member, "membership_state"), "awaiting");
    if (!member && err->kind != ERR_NOT_FOUND)
        result = -1;
    cJSON_Delete(member);
    cJSON_Delete(user);
    return result;
}

/* What issues and merge requests share. One that is "locked" is being merged. */
static cJSON *convert_item(const cJSON *raw)
{
    const char *state = json_string(raw, "state", "");
    cJSON *item = cJSON_CreateObject();
    forge_copy_number(item, "number", raw, "iid");
    forge_copy_text(item, "url", raw, "web_url");
    forge_copy_text(item, "title", raw, "title");
    copy_markdown(item, raw, "description");
    forge_copy_text(item, "author", raw, "author.username");
    forge_copy_time(item, "created", raw, "created_at");
    json_set_string(item, "state",
                    streq(state, "closed") || streq(state, "merged") ? state : "open");
    return item;
}

static cJSON *convert_issue(const cJSON *raw)
{
    struct list labels = {0};
    cJSON *issue = convert_item(raw);
    json_strings(json_get(raw, "labels"), &labels);
    json_set_strings(issue, "labels", &labels);
    if (json_bool(raw, "confidential", false))
        json_set_bool(issue, "is_confidential", true);
    list_release(&labels);
    return issue;
}

static cJSON *get_issue(const struct forge *forge, int64_t number, struct error *err)
{
    return forge_convert(forge_get(forge, err, "%s/issues/%" PRId64, forge->path, number),
                         convert_issue);
}

/* "label" is null once the label has been deleted. */
static cJSON *convert_labeling(const cJSON *raw)
{
    if (!streq(forge_text(raw, "action"), "add") || !json_get(raw, "label"))
        return NULL;
    cJSON *label = cJSON_CreateObject();
    forge_copy_number(label, "id", raw, "id");
    forge_copy_text(label, "name", raw, "label.name");
    forge_copy_text(label, "author", raw, "user.username");
    forge_copy_time(label, "created", raw, "created_at");
    return label;
}

static cJSON *list_labelings(const struct forge *forge, int64_t number, struct error *err)
{
    cJSON *raw =
        forge_list(forge, NULL, err, "%s/issues/%" PRId64 "/resource_label_events?per_page=100",
                   forge->path, number);
    return forge_sort_by_id(forge_convert_all(raw, convert_labeling));
}

static const char *collection_of(struct forge_item item)
{
    return item.is_pull ? "merge_requests" : "issues";
}

static cJSON *convert_updated(const cJSON *raw)
{
    cJSON *item = cJSON_CreateObject();
    forge_copy_number(item, "number", raw, "iid");
    json_set_bool(item, "is_pull", json_get(raw, "source_branch"));
    return item;
}

static cJSON *list_updated_in(const struct forge *forge, const char *collection, double since,
                              struct error *err)
{
    cJSON *raw =
        forge_list(forge, NULL, err, "%s/%s?state=opened&per_page=100&updated_after=%.19sZ",
                   forge->path, collection, timestamp_format(since).text);
    return forge_convert_all(raw, convert_updated);
}

/* A project that has its issues turned off refuses to list them. */
static cJSON *list_updated(const struct forge *forge, double since, struct error *err)
{
    cJSON *pulls = list_updated_in(forge, "merge_requests", since, err);
    cJSON *issues = pulls ? list_updated_in(forge, "issues", since, err) : NULL;
    return !issues && err->kind == ERR_DENIED ? pulls : forge_join(pulls, issues);
}

/* A note does not come with its URL. */
static cJSON *convert_note(const struct forge *forge, struct forge_item item, const cJSON *raw)
{
    size_t root_size = strlen(forge->api);
    if (ends_with(forge->api, forge->kind->api_path))
        root_size -= strlen(forge->kind->api_path);
    char *url = xformat("%.*s/%s/-/%s/%" PRId64 "#note_%" PRId64, (int)root_size, forge->api,
                        forge->repo, collection_of(item), item.number, json_count(raw, "id", 0));
    cJSON *comment = cJSON_CreateObject();
    forge_copy_number(comment, "id", raw, "id");
    json_set_string(comment, "url", url);
    copy_markdown(comment, raw, "body");
    forge_copy_text(comment, "author", raw, "author.username");
    forge_copy_time(comment, "created", raw, "created_at");
    forge_copy_time(comment, "updated", raw, "updated_at");
    free(url);
    return comment;
}

/* An internal note is left out, since a job may repeat it where anybody can read. */
static bool is_public_comment(const cJSON *note)
{
    return !json_bool(note, "system", false) && !json_bool(note, "internal", false) &&
           !json_bool(note, "confidential", false);
}

static cJSON *list_notes(const struct forge *forge, struct forge_item item, struct error *err)
{
    return forge_list(forge, NULL, err, "%s/%s/%" PRId64 "/notes?per_page=100&sort=asc",
                      forge->path, collection_of(item), item.number);
}

/* GitLab's API has no reviews. Submitting one writes a system note with the verdict. */
static const char *verdict_of(const cJSON *note)
{
    static const char *const verdicts[][2] = {{"approved this merge request", "approved"},
                                              {"requested changes", "changes_requested"},
                                              {"left review comments", "commented"}};
    for (size_t i = 0; i < COUNT(verdicts); i++)
        if (json_bool(note, "system", false) && streq(forge_text(note, "body"), verdicts[i][0]))
            return verdicts[i][1];
    return NULL;
}

/* Whether one person wrote both notes at once, as happens when a review is submitted. */
static bool came_together(const cJSON *note, const cJSON *verdict)
{
    double written, submitted;
    return is_public_comment(note) &&
           streq(forge_text(note, "author.username"), forge_text(verdict, "author.username")) &&
           timestamp_parse(json_string(note, "created_at", ""), &written) &&
           timestamp_parse(json_string(verdict, "created_at", ""), &submitted) &&
           submitted - written < MAX_SUBMISSION_S;
}

/* A review's summary is the ordinary note just before its verdict. One with a hidden marker is a
 * program's, and must stay among the comments. */
static bool is_summary(const cJSON *note)
{
    return verdict_of(note->next) && came_together(note, note->next) &&
           !json_get(note, "position") && !strstr(json_string(note, "body", ""), "<!--");
}

/* A thread that is not on the diff counts as comments, because a reply turns any comment into
 * one. */
static cJSON *list_comments(const struct forge *forge, struct forge_item item, struct error *err)
{
    cJSON *notes = list_notes(forge, item, err), *note;
    cJSON *comments = notes ? cJSON_CreateArray() : NULL;
    cJSON_ArrayForEach(note, notes)
        if (is_public_comment(note) && !json_get(note, "position") && !is_summary(note))
            cJSON_AddItemToArray(comments, convert_note(forge, item, note));
    cJSON_Delete(notes);
    return comments;
}

static cJSON *note_body(const char *text)
{
    cJSON *body = cJSON_CreateObject();
    set_markdown(body, "body", text);
    return body;
}

static cJSON *create_comment(const struct forge *forge, struct forge_item item, const char *body,
                             struct error *err)
{
    cJSON *raw = forge_send(forge, "POST", note_body(body), err, "%s/%s/%" PRId64 "/notes",
                            forge->path, collection_of(item), item.number);
    cJSON *comment = raw ? convert_note(forge, item, raw) : NULL;
    cJSON_Delete(raw);
    return comment;
}

static cJSON *update_comment(const struct forge *forge, struct forge_item item, int64_t id,
                             const char *body, struct error *err)
{
    cJSON *raw = forge_send(forge, "PUT", note_body(body), err, "%s/%s/%" PRId64 "/notes/%" PRId64,
                            forge->path, collection_of(item), item.number, id);
    cJSON *comment = raw ? convert_note(forge, item, raw) : NULL;
    cJSON_Delete(raw);
    return comment;
}

static const char *without_draft_prefix(const char *title)
{
    static const char *const prefixes[] = {"Draft:", "[Draft]", "(Draft)"};
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        size_t size = strlen(prefixes[i]);
        if (!strncasecmp(title, prefixes[i], size))
            return title + size + strspn(title + size, " ");
    }
    return title;
}

static cJSON *convert_pull(const cJSON *raw)
{
    cJSON *pull = convert_item(raw);
    json_set_string(pull, "title", without_draft_prefix(json_string(raw, "title", "")));
    json_set_bool(pull, "draft", json_bool(raw, "draft", false));
    forge_copy_text(pull, "head", raw, "source_branch");
    forge_copy_text(pull, "head_commit", raw, "sha");
    forge_copy_text(pull, "base", raw, "target_branch");
    json_set_bool(pull, "from_fork",
                  json_count(raw, "source_project_id", 0) !=
                      json_count(raw, "target_project_id", 0));
    return pull;
}

static cJSON *get_pull(const struct forge *forge, int64_t number, struct error *err)
{
    return forge_convert(forge_get(forge, err, "%s/merge_requests/%" PRId64, forge->path, number),
                         convert_pull);
}

static cJSON *convert_own_pull(const cJSON *raw)
{
    cJSON *pull = convert_pull(raw);
    if (!json_bool(pull, "from_fork", false))
        return pull;
    cJSON_Delete(pull);
    return NULL;
}

static cJSON *list_pulls(const struct forge *forge, const char *head, struct error *err)
{
    char *branch = forge_escape(head);
    cJSON *raw =
        forge_list(forge, NULL, err, "%s/merge_requests?state=all&per_page=100&source_branch=%s",
                   forge->path, branch);
    free(branch);
    return forge_convert_all(raw, convert_own_pull);
}

static cJSON *pull_body(const struct forge_pull_fields *fields)
{
    char *title = xformat("%s%s", fields->draft ? "Draft: " : "", fields->title);
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "title", title);
    set_markdown(body, "description", fields->body);
    json_set_string(body, "target_branch", fields->base);
    free(title);
    return body;
}

static cJSON *create_pull(const struct forge *forge, const struct forge_pull_fields *fields,
                          struct error *err)
{
    cJSON *body = pull_body(fields);
    json_set_string(body, "source_branch", fields->head);
    return forge_convert(forge_send(forge, "POST", body, err, "%s/merge_requests", forge->path),
                         convert_pull);
}

static cJSON *update_pull(const struct forge *forge, int64_t number,
                          const struct forge_pull_fields *fields, struct error *err)
{
    cJSON *raw = forge_send(forge, "PUT", pull_body(fields), err, "%s/merge_requests/%" PRId64,
                            forge->path, number);
    return forge_convert(raw, convert_pull);
}

static cJSON *list_reviews(const struct forge *forge, int64_t number, struct error *err)
{
    struct forge_item item = {.is_pull = true, .number = number};
    cJSON *notes = list_notes(forge, item, err), *note;
    cJSON *reviews = notes ? cJSON_CreateArray() : NULL;
    cJSON_ArrayForEach(note, notes) {
        if (!verdict_of(note))
            continue;
        bool has_summary = note != notes->child && is_summary(note->prev);
        /* It is dated by its first comment, so that the summary does not come after those. */
        const cJSON *first = has_summary ? note->prev : note;
        while (first != notes->child && json_get(first->prev, "position") &&
               came_together(first->prev, note))
            first = first->prev;
        cJSON *review = convert_note(forge, item, note);
        forge_copy_time(review, "created", first, "created_at");
        cJSON_DeleteItemFromObjectCaseSensitive(review, "updated");
        copy_markdown(review, has_summary ? note->prev : NULL, "body");
        if (has_summary)
            forge_copy_number(review, "comment", note->prev, "id");
        json_set_string(review, "state", verdict_of(note));
        cJSON_AddItemToArray(reviews, review);
    }
    cJSON_Delete(notes);
    return reviews;
}

/* A removed line has only an old number, and a comment on a file or an image has none. */
static void set_position(cJSON *comment, const cJSON *position)
{
    bool is_old_side = json_get(position, "old_line") && !json_get(position, "new_line");
    forge_copy_text(comment, "path", position, is_old_side ? "old_path" : "new_path");
    forge_copy_number(comment, "line", position, is_old_side ? "old_line" : "new_line");
    json_set_bool(comment, "is_old_side", is_old_side);
    json_set_string(comment, "diff", "");
}

static cJSON *list_review_comments(const struct forge *forge, int64_t number, struct error *err)
{
    struct forge_item item = {.is_pull = true, .number = number};
    cJSON *threads =
        forge_list(forge, NULL, err, "%s/merge_requests/%" PRId64 "/discussions?per_page=100",
                   forge->path, number);
    cJSON *comments = threads ? cJSON_CreateArray() : NULL, *thread, *note;
    cJSON_ArrayForEach(thread, threads) {
        cJSON_ArrayForEach(note, json_get(thread, "notes")) {
            if (!is_public_comment(note) || !json_get(note, "position"))
                continue;
            cJSON *comment = convert_note(forge, item, note);
            forge_copy_text(comment, "thread", thread, "id");
            set_position(comment, json_get(note, "position"));
            json_set_bool(comment, "is_resolved", json_bool(note, "resolved", false));
            cJSON_AddItemToArray(comments, comment);
        }
    }
    cJSON_Delete(threads);
    return forge_sort_by_id(comments);
}

static int reply(const struct forge *forge, int64_t number, const cJSON *comment, const char *body,
                 struct error *err)
{
    char *thread = forge_escape(json_string(comment, "thread", ""));
    cJSON *note = forge_send(forge, "POST", note_body(body), err,
                             "%s/merge_requests/%" PRId64 "/discussions/%s/notes", forge->path,
                             number, thread);
    free(thread);
    return forge_discard(note);
}

static const char *check_state(const cJSON *raw)
{
    const char *status = json_string(raw, "status", "");
    if (streq(status, "failed"))
        return json_bool(raw, "allow_failure", false) ? "success" : "failure";
    bool is_over = streq(status, "success") || streq(status, "canceled") ||
                   streq(status, "skipped") || streq(status, "manual");
    return is_over ? "success" : "pending";
}

/* The checks of one commit, while they are collected. */
struct check_list {
    const struct forge *forge;
    cJSON *checks;
    struct map pipelines; /* the ids of those that count */
    struct map jobs;      /* the ids that have been seen */
};

static struct number_key key_of(const cJSON *raw)
{
    return number_key((uint64_t)json_count(raw, "id", 0));
}

/* Takes a job, a trigger job or a commit status, which share one series of ids. */
static cJSON *add_check(struct check_list *list, const cJSON *raw)
{
    char *id = xformat("job-%" PRId64, json_count(raw, "id", 0));
    cJSON *check = json_push(list->checks);
    map_add(&list->jobs, key_of(raw).text);
    json_set_string(check, "id", id);
    free(id);
    forge_copy_text(check, "name", raw, "name");
    json_set_string(check, "url", json_string(raw, "web_url", json_string(raw, "target_url", "")));
    json_set_string(check, "summary",
                    json_string(raw, "description", json_string(raw, "failure_reason", "")));
    json_set_string(check, "state", check_state(raw));
    return check;
}

static cJSON *list_of_pipeline(const struct forge *forge, const cJSON *pipeline, const char *what,
                               struct error *err)
{
    return forge_sort_by_id(forge_list(forge, NULL, err, "%s/pipelines/%" PRId64 "/%s?per_page=100",
                                       forge->path, json_count(pipeline, "id", 0), what));
}

/* A pipeline whose definition is invalid fails with no job, and so is a check itself. */
static void add_empty_pipeline(struct check_list *list, const cJSON *pipeline)
{
    char *id = xformat("pipeline-%" PRId64, json_count(pipeline, "id", 0));
    cJSON *check = json_push(list->checks);
    json_set_string(check, "id", id);
    json_set_string(check, "name", "pipeline");
    forge_copy_text(check, "url", pipeline, "web_url");
    json_set_string(check, "summary", "The pipeline failed before it had a job.");
    json_set_string(check, "state", "failure");
    free(id);
}

/* A trigger job is replaced by its child pipeline, unless that is another project's. */
static int add_pipeline(struct check_list *list, const cJSON *pipeline, int depth,
                        struct error *err)
{
    cJSON *jobs = list_of_pipeline(list->forge, pipeline, "jobs", err), *job;
    cJSON *triggers = jobs ? list_of_pipeline(list->forge, pipeline, "bridges", err) : NULL;
    int result = triggers ? 0 : -1;
    map_add(&list->pipelines, key_of(pipeline).text);
    cJSON_ArrayForEach(job, jobs)
        forge_copy_number(add_check(list, job), "log", job, "id");
    for (job = triggers ? triggers->child : NULL; job && result == 0; job = job->next) {
        const cJSON *child = json_get(job, "downstream_pipeline");
        map_add(&list->jobs, key_of(job).text);
        if (depth < MAX_PIPELINE_DEPTH && !json_bool(job, "allow_failure", false) &&
            json_count(child, "project_id", -1) == json_count(pipeline, "project_id", 0))
            result = add_pipeline(list, child, depth + 1, err);
        else
            add_check(list, job);
    }
    if (triggers && !jobs->child && !triggers->child &&
        streq(forge_text(pipeline, "status"), "failed") &&
        !streq(forge_text(pipeline, "source"), "external"))
        add_empty_pipeline(list, pipeline);
    cJSON_Delete(triggers);
    cJSON_Delete(jobs);
    return result;
}

static bool is_superseded(const cJSON *pipeline)
{
    for (const cJSON *later = pipeline->next; later; later = later->next)
        if (streq(forge_text(later, "ref"), forge_text(pipeline, "ref")) &&
            !streq(forge_text(later, "source"), "external"))
            return !streq(forge_text(pipeline, "source"), "external");
    return false;
}

static int add_pipelines(struct check_list *list, const char *commit, struct error *err)
{
    cJSON *pipelines = forge_sort_by_id(forge_list(
        list->forge, NULL, err, "%s/pipelines?per_page=100&sha=%s", list->forge->path, commit));
    int result = pipelines ? 0 : -1;
    for (const cJSON *at = pipelines ? pipelines->child : NULL; at && result == 0; at = at->next)
        if (!is_superseded(at))
            result = add_pipeline(list, at, 0, err);
    cJSON_Delete(pipelines);
    return result;
}

/* A merged results pipeline runs on a commit of its own, whose parent is the branch's. Just after a
 * push, the merge request still shows the previous one. */
static int add_merged_results(struct check_list *list, int64_t number, const char *commit,
                              struct error *err)
{
    const struct forge *forge = list->forge;
    cJSON *pull = forge_get(forge, err, "%s/merge_requests/%" PRId64, forge->path, number);
    const cJSON *pipeline = json_get(pull, "head_pipeline");
    int result = pull ? 0 : -1;
    if (ends_with(json_string(pipeline, "ref", ""), "/merge") &&
        json_count(pipeline, "project_id", 0) == json_count(pull, "target_project_id", 0)) {
        struct list parents = {0};
        char *sha = forge_escape(json_string(pipeline, "sha", ""));
        cJSON *merge = forge_get(forge, err, "%s/repository/commits/%s", forge->path, sha);
        json_strings(json_get(merge, "parent_ids"), &parents);
        result = forge_discard(merge);
        if (list_has(&parents, commit))
            result = add_pipeline(list, pipeline, 0, err);
        list_release(&parents);
        free(sha);
    }
    cJSON_Delete(pull);
    return result;
}

static int add_merge_requests(struct check_list *list, const char *commit, struct error *err)
{
    cJSON *pulls =
        forge_list(list->forge, NULL, err, "%s/repository/commits/%s/merge_requests?per_page=100",
                   list->forge->path, commit);
    int result = pulls ? 0 : -1;
    for (const cJSON *at = pulls ? pulls->child : NULL; at && result == 0; at = at->next)
        if (streq(forge_text(at, "state"), "opened") && streq(forge_text(at, "sha"), commit))
            result = add_merged_results(list, json_count(at, "iid", 0), commit, err);
    cJSON_Delete(pulls);
    return result;
}

/* The statuses of a commit include the jobs of all its pipelines. */
static int add_statuses(struct check_list *list, const char *commit, struct error *err)
{
    cJSON *statuses =
        forge_list(list->forge, NULL, err, "%s/repository/commits/%s/statuses?per_page=100",
                   list->forge->path, commit);
    const cJSON *status;
    cJSON_ArrayForEach(status, forge_sort_by_id(statuses)) {
        uint64_t pipeline = (uint64_t)json_count(status, "pipeline_id", 0);
        if (!map_get(&list->jobs, key_of(status).text) &&
            (!pipeline || map_get(&list->pipelines, number_key(pipeline).text)))
            add_check(list, status);
    }
    return forge_discard(statuses);
}

static bool has_ci(const struct forge *forge)
{
    struct error err;
    cJSON *project = forge_get(forge, &err, "%s", forge->path);
    bool is_off = streq(forge_text(project, "builds_access_level"), "disabled");
    cJSON_Delete(project);
    return !is_off;
}

/* A project that has CI turned off refuses to list pipelines or statuses. */
static cJSON *list_checks(const struct forge *forge, const char *commit, struct error *err)
{
    struct check_list list = {.forge = forge, .checks = cJSON_CreateArray()};
    char *sha = forge_escape(commit);
    if ((add_pipelines(&list, sha, err) < 0 || add_merge_requests(&list, sha, err) < 0 ||
         add_statuses(&list, sha, err) < 0) &&
        (err->kind != ERR_DENIED || has_ci(forge))) {
        cJSON_Delete(list.checks);
        list.checks = NULL;
    }
    map_release(&list.pipelines, NULL);
    map_release(&list.jobs, NULL);
    free(sha);
    return list.checks;
}

static int read_log(const struct forge *forge, const cJSON *check, struct buf *out,
                    struct error *err)
{
    return forge_download(forge, out, err, "%s/jobs/%" PRId64 "/trace", forge->path,
                          json_count(check, "log", 0));
}

/* "permissions" leaves out access through a group that the project is shared with. */
static cJSON *get_repository(const struct forge *forge, struct error *err)
{
    cJSON *raw = forge_get(forge, err, "%s", forge->path), *repository = NULL;
    cJSON *self = raw ? get_self(forge, err) : NULL;
    int can_push = self ? can_write(forge, json_string(self, "login", ""), err) : -1;
    if (can_push >= 0) {
        repository = cJSON_CreateObject();
        forge_copy_text(repository, "url", raw, "web_url");
        forge_copy_text(repository, "default_branch", raw, "default_branch");
        json_set_bool(repository, "can_push", can_push);
    }
    cJSON_Delete(self);
    cJSON_Delete(raw);
    return repository;
}

static cJSON *convert_hook(const cJSON *raw)
{
    static const char *const needed[] = {"issues_events", "note_events", "merge_requests_events",
                                         "pipeline_events"};
    struct list events = {0}, missing = {0};
    const cJSON *member;
    cJSON_ArrayForEach(member, raw)
        if (cJSON_IsTrue(member) && ends_with(or_empty(member->string), "_events"))
            list_add(&events, member->string);
    for (size_t i = 0; i < COUNT(needed); i++)
        if (!list_has(&events, needed[i]))
            list_add(&missing, needed[i]);
    cJSON *hook = cJSON_CreateObject();
    forge_copy_number(hook, "id", raw, "id");
    forge_copy_text(hook, "url", raw, "url");
    json_set_bool(hook, "is_active",
                  streq(json_string(raw, "alert_status", "executable"), "executable"));
    json_set_bool(hook, "is_json", true);
    json_set_strings(hook, "events", &events);
    json_set_strings(hook, "missing_events", &missing);
    list_release(&events);
    list_release(&missing);
    return hook;
}

static cJSON *list_hooks(const struct forge *forge, struct error *err)
{
    return forge_convert_all(forge_list(forge, NULL, err, "%s/hooks?per_page=100", forge->path),
                             convert_hook);
}

/* A push is the one event that every project has an example of. GitLab answers 422 if the receiver
 * has refused the delivery, which was sent all the same. */
static int test_hook(const struct forge *forge, int64_t id, struct error *err)
{
    int result = forge_discard(forge_send(
        forge, "POST", NULL, err, "%s/hooks/%" PRId64 "/test/push_events", forge->path, id));
    return result < 0 && err->kind != ERR_CONFLICT ? -1 : 0;
}

/* Compares in constant time, also in the length. */
static bool is_same_secret(const char *given, const char *expected)
{
    struct hash first = hash_of(given, strlen(given)), second = hash_of(expected, strlen(expected));
    return !CRYPTO_memcmp(first.bytes, second.bytes, sizeof first.bytes);
}

/* The format is that of Standard Webhooks. */
static char *expected_signature(const struct buf *key, const char *id, const char *time,
                                const struct buf *body)
{
    struct buf message = {0}, signature = {0};
    struct hash mac;
    buf_printf(&message, "%s.%s.", id, time);
    buf_add(&message, buf_text(body), body->size);
    if (!HMAC(EVP_sha256(), key->data, (int)key->size, (const uint8_t *)message.data, message.size,
              mac.bytes, NULL))
        abort();
    buf_puts(&signature, "v1,");
    base64_encode(&signature, mac.bytes, sizeof mac.bytes);
    buf_release(&message);
    return buf_detach(&signature);
}

static bool has_valid_signature(const struct map *headers, const struct buf *body,
                                const char *digits)
{
    const char *id = map_get(headers, "webhook-id"), *time = map_get(headers, "webhook-timestamp");
    struct buf key = {0};
    struct list given = {0};
    bool is_valid = false;
    if (id && time && fabs(strtod(time, NULL) - clock_wall()) <= MAX_SIGNATURE_AGE_S &&
        base64_decode(&key, digits, strlen(digits)) && key.size) {
        char *expected = expected_signature(&key, id, time, body);
        list_split(&given, or_empty(map_get(headers, "webhook-signature")), ' ');
        for (size_t i = 0; i < given.count; i++)
            is_valid |= is_same_secret(given.items[i], expected);
        free(expected);
    }
    list_release(&given);
    buf_release(&key);
    return is_valid;
}

/* A hook has a signing token, or a secret token that is sent as it is. */
static bool is_signed(const struct map *headers, const struct buf *body, const char *secret)
{
    const char *token = map_get(headers, "x-gitlab-token");
    if (starts_with(secret, SIGNING_TOKEN_PREFIX))
        return has_valid_signature(headers, body, secret + strlen(SIGNING_TOKEN_PREFIX));
    return token && is_same_secret(token, secret);
}

static void read_pull_hint(const cJSON *pull, struct forge_hint *hint)
{
    hint->subject = FORGE_PULL;
    hint->number = json_count(pull, "iid", 0);
    hint->branch = forge_text(pull, "source_branch");
    hint->commit = forge_text(pull, "last_commit.id");
}

/* A fork's branch, or a tag, may have the name of one of the project's branches. */
static void read_pipeline_hint(const cJSON *payload, struct forge_hint *hint)
{
    const cJSON *pipeline = json_get(payload, "object_attributes");
    const cJSON *pull = json_get(payload, "merge_request");
    if (!streq(forge_text(pipeline, "status"), "failed") || !forge_text(pipeline, "sha") ||
        json_bool(pipeline, "tag", false) ||
        json_count(pull, "source_project_id", 0) != json_count(pull, "target_project_id", 0))
        return;
    hint->subject = FORGE_FAILED_CHECK;
    hint->number = json_count(pull, "iid", 0);
    hint->branch = json_string(pull, "source_branch", forge_text(pipeline, "ref"));
    hint->commit = forge_text(pipeline, "sha");
}

static void read_hint(const char *event, const cJSON *payload, struct forge_hint *hint)
{
    (void)event;
    const char *kind = forge_text(payload, "object_kind");
    const cJSON *object = json_get(payload, "object_attributes");
    bool is_note = streq(kind, "note");
    hint->repo = forge_text(payload, "project.path_with_namespace");
    hint->sender = forge_text(payload, "user.username");
    if (streq(kind, "issue") || streq(kind, "work_item") ||
        (is_note && json_get(payload, "issue"))) {
        hint->subject = FORGE_ISSUE;
        hint->number = json_count(is_note ? json_get(payload, "issue") : object, "iid", 0);
    } else if (streq(kind, "merge_request")) {
        read_pull_hint(object, hint);
    } else if (is_note && json_get(payload, "merge_request")) {
        read_pull_hint(json_get(payload, "merge_request"), hint);
    } else if (streq(kind, "pipeline")) {
        read_pipeline_hint(payload, hint);
    }
}

const struct forge_kind forge_gitlab = {
    .name = "gitlab",
    .title = "GitLab",
    .api_path = "/api/v4",
    .has_subgroups = true,
    .open = open_project,
    .add_headers = add_headers,
    .get_self = get_self,
    .get_user = get_user,
    .can_write = can_write,
    .get_issue = get_issue,
    .list_labelings = list_labelings,
    .list_updated = list_updated,
    .list_comments = list_comments,
    .create_comment = create_comment,
    .update_comment = update_comment,
    .get_pull = get_pull,
    .list_pulls = list_pulls,
    .create_pull = create_pull,
    .update_pull = update_pull,
    .list_reviews = list_reviews,
    .list_review_comments = list_review_comments,
    .reply = reply,
    .list_checks = list_checks,
    .read_log = read_log,
    .get_repository = get_repository,
    .list_hooks = list_hooks,
    .test_hook = test_hook,
    .event_header = "x-gitlab-event",
    .delivery_header = "idempotency-key",
    .signature_header = "x-gitlab-token",
    .is_signed = is_signed,
    .read_hint = read_hint,
};
