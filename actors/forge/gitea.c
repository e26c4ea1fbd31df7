/* Gitea and Forgejo, which have the same API in all that is used here. A server describes its own
 * at /swagger.v1.json. */
#include <inttypes.h>
#include <strings.h>

#include "actors/forge/github_style.h"
#include "actors/forge/internal.h"
#include "actors/forge/webhook_signature.h"
#include "base/timestamp.h"

/* The default of MAX_RESPONSE_ITEMS. A server that has less sends shorter pages. */
#define LIMIT "limit=50"
#define DRAFT_PREFIX "WIP: "

static void add_headers(const struct forge *forge, struct list *headers)
{
    list_add(headers, "Accept: application/json");
    list_take(headers, xformat("Authorization: token %s", forge->token));
}

static bool has(const cJSON *raw, const char *path, const char *text)
{
    return streq(or_empty(forge_text(raw, path)), text);
}

static cJSON *convert_user(const cJSON *raw)
{
    cJSON *user = cJSON_CreateObject();
    forge_copy_text(user, "login", raw, "login");
    forge_copy_number(user, "id", raw, "id");
    forge_copy_text(user, "name", raw, has(raw, "full_name", "") ? "login" : "full_name");
    forge_copy_text(user, "email", raw, "email");
    return user;
}

/* This is what Gitea shows for a private address, unless NO_REPLY_ADDRESS is changed. */
static cJSON *hide_email(const struct forge *forge, cJSON *user)
{
    if (!user)
        return NULL;
    char *email = xformat("%s@noreply.%s", json_string(user, "login", ""), forge->host);
    json_set_string(user, "email", email);
    free(email);
    return user;
}

static cJSON *get_self(const struct forge *forge, struct error *err)
{
    return hide_email(forge, forge_convert(forge_get(forge, err, "user"), convert_user));
}

/* Users see their own private address, and a site's administrator sees everybody's. */
static cJSON *get_user(const struct forge *forge, const char *login, struct error *err)
{
    char *name = forge_escape(login);
    cJSON *self = forge_get(forge, err, "user");
    cJSON *user =
        forge_convert(self ? forge_get(forge, err, "users/%s", name) : NULL, convert_user);
    if (json_bool(self, "is_admin", false) || has(self, "login", login))
        hide_email(forge, user);
    cJSON_Delete(self);
    free(name);
    return user;
}

static bool is_write(const char *permission)
{
    return streq(permission, "write") || streq(permission, "admin") || streq(permission, "owner");
}

/* Frees `users`, and fails if it is NULL. */
static int includes_user(cJSON *users, const char *login)
{
    const cJSON *user;
    int result = users ? 0 : -1;
    cJSON_ArrayForEach(user, users)
        if (strcasecmp(json_string(user, "login", ""), login) == 0)
            result = 1;
    cJSON_Delete(users);
    return result;
}

static bool is_refusal(const struct error *err)
{
    return err->kind == ERR_DENIED || err->kind == ERR_NOT_FOUND;
}

/* A person's own repository has none, and answers 405. */
static cJSON *list_teams(const struct forge *forge, struct error *err)
{
    cJSON *teams = forge_list(forge, NULL, err, "%s/teams", forge->path);
    return !teams && err->kind == ERR_CONFLICT ? cJSON_CreateArray() : teams;
}

static bool team_writes(const cJSON *team)
{
    return is_write(json_string(json_get(team, "units_map"), "repo.code", ""));
}

static bool all_teams_write(const cJSON *teams)
{
    const cJSON *team;
    cJSON_ArrayForEach(team, teams)
        if (!team_writes(team))
            return false;
    return true;
}

static cJSON *list_members(const struct forge *forge, const cJSON *team, struct error *err)
{
    return forge_list_numbered(forge, NULL, err, "teams/%" PRId64 "/members?" LIMIT,
                               json_count(team, "id", 0));
}

/* A team whose members the token may not see counts as empty. get_repository warns of it. */
static int is_in_writing_team(const struct forge *forge, const cJSON *teams, const char *login,
                              struct error *err)
{
    const cJSON *team;
    cJSON_ArrayForEach(team, teams) {
        int result = team_writes(team) ? includes_user(list_members(forge, team, err), login) : 0;
        if (result > 0 || (result < 0 && !is_refusal(err)))
            return result;
    }
    return 0;
}

/* Only the repository's administrators may ask, and the answer leaves out ordinary teams. */
static int has_own_write_access(const struct forge *forge, const char *login, struct error *err)
{
    char *name = forge_escape(login);
    cJSON *reply = forge_get(forge, err, "%s/collaborators/%s/permission", forge->path, name);
    int result = !reply && !is_refusal(err) ? -1 : is_write(json_string(reply, "permission", ""));
    cJSON_Delete(reply);
    free(name);
    return result;
}

/* No one request answers this. The possible assignees are all who may write, but also the members
 * of teams that may only read. */
static int can_write(const struct forge *forge, const char *login, struct error *err)
{
    int result = includes_user(forge_list(forge, NULL, err, "%s/assignees", forge->path), login);
    if (result <= 0)
        return result;
    cJSON *teams = list_teams(forge, err);
    if (!teams)
        return -1;
    if (!all_teams_write(teams))
        result = has_own_write_access(forge, login, err);
    if (result == 0)
        result = is_in_writing_team(forge, teams, login, err);
    cJSON_Delete(teams);
    return result;
}

/* The body of a label's event is "1" if it was added, and empty if it was removed. */
static cJSON *convert_labeling(const cJSON *raw)
{
    if (!has(raw, "type", "label") || !has(raw, "body", "1") || !json_get(raw, "label"))
        return NULL;
    cJSON *labeling = cJSON_CreateObject();
    forge_copy_number(labeling, "id", raw, "id");
    forge_copy_text(labeling, "name", raw, "label.name");
    forge_copy_text(labeling, "author", raw, "user.login");
    forge_copy_time(labeling, "created", raw, "created_at");
    return labeling;
}

/* With no "page", the whole timeline comes at once. Its pages are filtered after they are cut, so
 * an empty one would not mean the end. */
static cJSON *list_labelings(const struct forge *forge, int64_t number, struct error *err)
{
    return forge_convert_all(
        forge_list(forge, NULL, err, "%s/issues/%" PRId64 "/timeline", forge->path, number),
        convert_labeling);
}

static cJSON *list_updated(const struct forge *forge, double since, struct error *err)
{
    return forge_convert_all(forge_list(forge, NULL, err,
                                        "%s/issues?state=open&since=%.19sZ&" LIMIT, forge->path,
                                        timestamp_format(since).text),
                             github_style_convert_updated);
}

/* A draft is a pull request whose title has one of these prefixes, by default. */
static const char *without_draft_prefix(const char *title)
{
    static const char *const prefixes[] = {"WIP:", "[WIP]"};
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        size_t size = strlen(prefixes[i]);
        if (strncasecmp(title, prefixes[i], size) == 0)
            return title + size + strspn(title + size, " ");
    }
    return title;
}

static cJSON *convert_pull(const cJSON *raw)
{
    cJSON *pull = cJSON_CreateObject();
    const char *title = json_string(raw, "title", "");
    forge_copy_number(pull, "number", raw, "number");
    forge_copy_text(pull, "url", raw, "html_url");
    json_set_string(pull, "title", without_draft_prefix(title));
    forge_copy_text(pull, "body", raw, "body");
    forge_copy_text(pull, "author", raw, "user.login");
    forge_copy_time(pull, "created", raw, "created_at");
    forge_copy_text(pull, "state", raw, "state");
    if (json_bool(raw, "merged", false))
        json_set_string(pull, "state", "merged");
    json_set_bool(pull, "draft", without_draft_prefix(title) != title);
    /* Once the branch is deleted, "ref" is refs/pull/N/head. */
    forge_copy_text(pull, "head", raw, "head.label");
    forge_copy_text(pull, "head_commit", raw, "head.sha");
    forge_copy_text(pull, "base", raw, "base.ref");
    json_set_bool(pull, "from_fork",
                  json_count(json_get(raw, "head"), "repo_id", 0) !=
                      json_count(json_get(raw, "base"), "repo_id", 0));
    return pull;
}

static cJSON *get_pull(const struct forge *forge, int64_t number, struct error *err)
{
    return forge_convert(forge_get(forge, err, "%s/pulls/%" PRId64, forge->path, number),
                         convert_pull);
}

/* Frees `raw`, and fails if it is NULL. */
static int add_pulls_from(cJSON *found, const char *head, cJSON *raw)
{
    cJSON *pulls = forge_convert_all(raw, convert_pull), *pull;
    int result = pulls ? 0 : -1;
    cJSON_ArrayForEach(pull, pulls)
        if (has(pull, "head", head) && !json_bool(pull, "from_fork", false))
            cJSON_AddItemToArray(found, cJSON_Duplicate(pull, true));
    cJSON_Delete(pulls);
    return result;
}

/* The list cannot be filtered by its head. */
static cJSON *list_pulls(const struct forge *forge, const char *head, struct error *err)
{
    cJSON *found = cJSON_CreateArray();
    if (add_pulls_from(found, head,
                       forge_list(forge, NULL, err, "%s/pulls?state=open&" LIMIT, forge->path)) ==
            0 &&
        add_pulls_from(found, head,
                       forge_get(forge, err, "%s/pulls?state=closed&sort=recentupdate&" LIMIT,
                                 forge->path)) == 0)
        return found;
    cJSON_Delete(found);
    return NULL;
}

static cJSON *pull_body(const struct forge_pull_fields *fields)
{
    cJSON *body = github_style_comment_body(fields->body);
    char *title = xformat("%s%s", fields->draft ? DRAFT_PREFIX : "", fields->title);
    json_set_string(body, "title", title);
    json_set_string(body, "base", fields->base);
    free(title);
    return body;
}

static cJSON *create_pull(const struct forge *forge, const struct forge_pull_fields *fields,
                          struct error *err)
{
    cJSON *body = pull_body(fields);
    json_set_string(body, "head", fields->head);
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

static cJSON *list_raw_reviews(const struct forge *forge, int64_t number, struct error *err)
{
    return forge_list_numbered(forge, NULL, err, "%s/pulls/%" PRId64 "/reviews?" LIMIT, forge->path,
                               number);
}

/* Returns NULL for a review that is pending or only requested. */
static const char *review_state(const cJSON *raw)
{
    if (has(raw, "state", "APPROVED"))
        return "approved";
    if (has(raw, "state", "REQUEST_CHANGES"))
        return "changes_requested";
    return has(raw, "state", "COMMENT") ? "commented" : NULL;
}

/* Gitea also marks a verdict as dismissed when its author gives another. */
static bool is_dismissed(const cJSON *raw)
{
    if (!json_bool(raw, "dismissed", false))
        return false;
    for (const cJSON *later = raw->next; later; later = later->next)
        if (has(later, "user.login", or_empty(forge_text(raw, "user.login"))) &&
            review_state(later) && !has(later, "state", "COMMENT"))
            return false;
    return true;
}

static cJSON *convert_review(const cJSON *raw)
{
    if (!review_state(raw) || is_dismissed(raw))
        return NULL;
    cJSON *review = cJSON_CreateObject();
    forge_copy_number(review, "id", raw, "id");
    forge_copy_text(review, "url", raw, "html_url");
    forge_copy_text(review, "body", raw, "body");
    forge_copy_text(review, "author", raw, "user.login");
    forge_copy_time(review, "created", raw, "submitted_at");
    json_set_string(review, "state", review_state(raw));
    return review;
}

static cJSON *list_reviews(const struct forge *forge, int64_t number, struct error *err)
{
    return forge_convert_all(list_raw_reviews(forge, number, err), convert_review);
}

/* A thread has no id: it is all the comments on one line. */
static cJSON *convert_review_comment(const cJSON *raw)
{
    cJSON *comment = github_style_convert_comment(raw);
    bool is_old_side = !json_count(raw, "position", 0);
    int64_t line = json_count(raw, is_old_side ? "original_position" : "position", 0);
    char *thread =
        xformat("%c%" PRId64 ":%s", is_old_side ? '-' : '+', line, json_string(raw, "path", ""));
    json_set_string(comment, "thread", thread);
    forge_copy_text(comment, "path", raw, "path");
    json_set_number(comment, "line", (double)line);
    json_set_bool(comment, "is_old_side", is_old_side);
    forge_copy_text(comment, "diff", raw, "diff_hunk");
    json_set_bool(comment, "is_resolved", json_get(raw, "resolver"));
    forge_copy_number(comment, "review", raw, "pull_request_review_id");
    free(thread);
    return comment;
}

static int add_comments_of(const struct forge *forge, int64_t number, const cJSON *review,
                           cJSON *all, struct error *err)
{
    cJSON *raw = forge_list(forge, NULL, err, "%s/pulls/%" PRId64 "/reviews/%" PRId64 "/comments",
                            forge->path, number, json_count(review, "id", 0));
    const cJSON *comment;
    int result = raw ? 0 : -1;
    cJSON_ArrayForEach(comment, raw)
        cJSON_AddItemToArray(all, convert_review_comment(comment));
    cJSON_Delete(raw);
    return result;
}

static cJSON *list_review_comments(const struct forge *forge, int64_t number, struct error *err)
{
    cJSON *reviews = list_raw_reviews(forge, number, err), *all = cJSON_CreateArray(), *review;
    int result = reviews ? 0 : -1;
    cJSON_ArrayForEach(review, reviews)
        if (result == 0 && review_state(review) && json_count(review, "comments_count", 0))
            result = add_comments_of(forge, number, review, all, err);
    cJSON_Delete(reviews);
    if (result == 0)
        return forge_sort_by_id(all);
    cJSON_Delete(all);
    return NULL;
}

/* A site's administrator sees other people's pending reviews too. */
static int delete_if_own(const struct forge *forge, int64_t number, const cJSON *review,
                         struct error *err)
{
    cJSON *self = get_self(forge, err);
    int result = self ? 0 : -1;
    if (self && has(review, "user.login", json_string(self, "login", "")))
        result = forge_discard(forge_send(forge, "DELETE", NULL, err,
                                          "%s/pulls/%" PRId64 "/reviews/%" PRId64, forge->path,
                                          number, json_count(review, "id", 0)));
    cJSON_Delete(self);
    return result;
}

/* A reply that was cut off can leave its comment in a pending review, which the next reply would
 * submit along with its own. */
static int delete_pending_review(const struct forge *forge, int64_t number, struct error *err)
{
    cJSON *reviews = list_raw_reviews(forge, number, err), *review;
    int result = reviews ? 0 : -1;
    cJSON_ArrayForEach(review, reviews)
        if (result == 0 && has(review, "state", "PENDING"))
            result = delete_if_own(forge, number, review, err);
    cJSON_Delete(reviews);
    return result;
}

/* The API has no replies, so this is a review with one comment on the same line. */
static int reply(const struct forge *forge, int64_t number, const cJSON *comment, const char *body,
                 struct error *err)
{
    if (delete_pending_review(forge, number, err) < 0)
        return -1;
    cJSON *review = github_style_comment_body(""), *answer = github_style_comment_body(body);
    const char *side = json_bool(comment, "is_old_side", false) ? "old_position" : "new_position";
    forge_copy_text(answer, "path", comment, "path");
    forge_copy_number(answer, side, comment, "line");
    json_set_string(review, "event", "COMMENT");
    cJSON_AddItemToArray(json_set(review, "comments", cJSON_CreateArray()), answer);
    return forge_discard(forge_send(forge, "POST", review, err, "%s/pulls/%" PRId64 "/reviews",
                                    forge->path, number));
}

static const char *check_state(const char *status)
{
    if (streq(status, "failure") || streq(status, "error"))
        return "failure";
    return streq(status, "pending") ? "pending" : "success";
}

/* Each job of Gitea Actions has a status, whose URL is the job's without the host. */
static bool is_actions_job(const cJSON *check)
{
    const char *url = json_string(check, "url", "");
    return *url == '/' && strstr(url, "/actions/runs/");
}

static cJSON *convert_status(const cJSON *raw)
{
    cJSON *check = cJSON_CreateObject();
    json_set_string(check, "id", number_key((uint64_t)json_count(raw, "id", 0)).text);
    forge_copy_text(check, "name", raw, "context");
    forge_copy_text(check, "url", raw, "target_url");
    forge_copy_text(check, "summary", raw, "description");
    json_set_string(check, "state", check_state(json_string(raw, "status", "")));
    if (is_actions_job(check) && has(raw, "description", "Has been cancelled"))
        json_set_string(check, "state", "success");
    return check;
}

static int match_jobs_of(const struct forge *forge, int64_t run, cJSON *checks, struct error *err)
{
    cJSON *jobs = forge_list_numbered(forge, "jobs", err, "%s/actions/runs/%" PRId64 "/jobs?" LIMIT,
                                      forge->path, run);
    cJSON *job, *check;
    cJSON_ArrayForEach(job, jobs)
        cJSON_ArrayForEach(check, checks)
            if (is_actions_job(check) &&
                ends_with(json_string(job, "html_url", ""), json_string(check, "url", "")))
                forge_copy_number(check, "log", job, "id");
    return forge_discard(jobs);
}

/* A run may have been deleted. */
static int match_known_runs(const struct forge *forge, cJSON *checks, struct error *err)
{
    for (size_t i = 0; i < forge->known_run_count; i++)
        if (match_jobs_of(forge, forge->known_runs[i], checks, err) < 0 && !is_refusal(err))
            return -1;
    return 0;
}

/* Forgejo and Gitea before 1.25 cannot list a run's jobs, so their checks have no logs. */
static int match_jobs(const struct forge *forge, const char *commit, cJSON *checks,
                      struct error *err)
{
    cJSON *runs = forge_list_numbered(forge, "workflow_runs", err,
                                      "%s/actions/runs?head_sha=%s&" LIMIT, forge->path, commit);
    const cJSON *run;
    int result = runs ? 0 : -1;
    if (!runs && is_refusal(err))
        result = match_known_runs(forge, checks, err);
    cJSON_ArrayForEach(run, runs)
        if (result == 0)
            result = match_jobs_of(forge, json_count(run, "id", 0), checks, err);
    cJSON_Delete(runs);
    return result < 0 && is_refusal(err) ? 0 : result;
}

static void finish_actions_job(const struct forge *forge, cJSON *check)
{
    const char *host = strstr(forge->api, "://") + strlen("://");
    int origin_size = (int)(host + strcspn(host, "/") - forge->api);
    char *url = xformat("%.*s%s", origin_size, forge->api, json_string(check, "url", ""));
    char *summary = xformat("%s%s", json_string(check, "summary", ""),
                            json_get(check, "log") ? "" : " (the token cannot find its log)");
    json_set_string(check, "url", url);
    json_set_string(check, "summary", summary);
    free(summary);
    free(url);
}

static int add_logs(const struct forge *forge, const char *commit, cJSON *checks, struct error *err)
{
    cJSON *check;
    bool has_jobs = false;
    cJSON_ArrayForEach(check, checks)
        has_jobs |= is_actions_job(check);
    if (has_jobs && match_jobs(forge, commit, checks, err) < 0)
        return -1;
    cJSON_ArrayForEach(check, checks)
        if (is_actions_job(check))
            finish_actions_job(forge, check);
    return 0;
}

static cJSON *list_checks(const struct forge *forge, const char *commit, struct error *err)
{
    char *name = forge_escape(commit);
    cJSON *raw = forge_list_numbered(forge, "statuses", err, "%s/commits/%s/status?" LIMIT,
                                     forge->path, name);
    cJSON *checks = forge_convert_all(forge_sort_by_id(raw), convert_status);
    if (checks && add_logs(forge, name, checks, err) < 0) {
        cJSON_Delete(checks);
        checks = NULL;
    }
    free(name);
    return checks;
}

/* Warns if can_write would miss somebody. */
static int check_teams(const struct forge *forge, const cJSON *teams, bool is_admin,
                       struct list *warnings, struct error *err)
{
    const cJSON *team;
    if (all_teams_write(teams))
        return 0;
    if (!is_admin)
        list_add(warnings, "collaborators and owners will be taken for readers, unless the token's "
                           "user is made an administrator of the repository");
    cJSON_ArrayForEach(team, teams) {
        if (!team_writes(team) || is_write(json_string(team, "permission", "")) ||
            forge_discard(list_members(forge, team, err)) == 0)
            continue;
        if (!is_refusal(err))
            return -1;
        list_take(warnings, xformat("the team %s will be taken for readers, unless the token has "
                                    "read:organization and its user joins that team",
                                    json_string(team, "name", "")));
    }
    return 0;
}

static cJSON *get_repository(const struct forge *forge, struct error *err)
{
    struct list warnings = {0};
    cJSON *raw = forge_get(forge, err, "%s", forge->path), *repository = NULL;
    cJSON *teams = raw ? list_teams(forge, err) : NULL;
    const cJSON *rights = json_get(raw, "permissions");
    if (teams &&
        check_teams(forge, teams, json_bool(rights, "admin", false), &warnings, err) == 0) {
        repository = cJSON_CreateObject();
        forge_copy_text(repository, "url", raw, "html_url");
        forge_copy_text(repository, "default_branch", raw, "default_branch");
        json_set_bool(repository, "can_push", json_bool(rights, "push", false));
        json_set_strings(repository, "warnings", &warnings);
    }
    list_release(&warnings);
    cJSON_Delete(teams);
    cJSON_Delete(raw);
    return repository;
}

static cJSON *convert_hook(const cJSON *raw)
{
    static const char *const needed[] = {"issues",
                                         "issue_label",
                                         "issue_comment",
                                         "pull_request",
                                         "pull_request_comment",
                                         "pull_request_review",
                                         "pull_request_sync",
                                         "status"};
    struct list events = {0}, missing = {0};
    cJSON *hook = cJSON_CreateObject();
    json_strings(json_get(raw, "events"), &events);
    /* These are Forgejo's names. */
    if (list_has(&events, "pull_request_review_comment"))
        list_add_once(&events, "pull_request_review");
    if (list_has(&events, "action_run_failure"))
        list_add_once(&events, "status");
    for (size_t i = 0; i < COUNT(needed); i++)
        if (!list_has(&events, needed[i]))
            list_add(&missing, needed[i]);
    forge_copy_number(hook, "id", raw, "id");
    forge_copy_text(hook, "url", raw, "config.url");
    json_set_bool(hook, "is_active", json_bool(raw, "active", false));
    json_set_bool(hook, "is_json", has(raw, "config.content_type", "json"));
    json_set_strings(hook, "events", &events);
    json_set_strings(hook, "missing_events", &missing);
    list_release(&events);
    list_release(&missing);
    return hook;
}

static cJSON *list_hooks(const struct forge *forge, struct error *err)
{
    return forge_convert_all(forge_list_numbered(forge, NULL, err, "%s/hooks?" LIMIT, forge->path),
                             convert_hook);
}

static int test_hook(const struct forge *forge, int64_t id, struct error *err)
{
    return forge_discard(
        forge_send(forge, "POST", NULL, err, "%s/hooks/%" PRId64 "/tests", forge->path, id));
}

/* Gitea's own signature is GitHub's without the "sha256=". */
static bool is_signed(const struct map *headers, const struct buf *body, const char *secret)
{
    char *given = xformat("sha256=%s", or_empty(map_get(headers, "x-gitea-signature")));
    bool is_valid = webhook_signature_is_valid(given, secret, buf_text(body), body->size);
    free(given);
    return is_valid;
}

static void read_check_hint(const char *event, const cJSON *payload, struct forge_hint *hint)
{
    const cJSON *run = json_get(payload, event);
    if (starts_with(event, "workflow_")) {
        hint->run = json_count(run, streq(event, "workflow_job") ? "run_id" : "id", 0);
        hint->run_commit = forge_text(run, "head_sha");
    }
    if (streq(event, "status") &&
        streq(check_state(json_string(payload, "state", "")), "failure")) {
        hint->commit = forge_text(payload, "sha");
    } else if (starts_with(event, "workflow_") && has(run, "conclusion", "failure")) {
        hint->commit = forge_text(run, "head_sha");
        hint->branch = forge_text(run, "head_branch");
    } else if (streq(event, "action_run_failure")) { /* Forgejo's */
        hint->commit = forge_text(payload, "run.commit_sha");
        hint->repo = forge_text(payload, "run.repository.full_name");
    }
    if (hint->commit)
        hint->subject = FORGE_FAILED_CHECK;
}

static void read_hint(const char *event, const cJSON *payload, struct forge_hint *hint)
{
    const cJSON *pull = json_get(payload, "pull_request"), *issue = json_get(payload, "issue");
    hint->repo = forge_text(payload, "repository.full_name");
    hint->sender = forge_text(payload, "sender.login");
    if (pull || issue) {
        hint->subject = pull || json_get(issue, "pull_request") ? FORGE_PULL : FORGE_ISSUE;
        hint->number = json_count(pull ? pull : issue, "number", 0);
        hint->branch = forge_text(pull, "head.label");
        hint->commit = forge_text(pull, "head.sha");
    } else {
        read_check_hint(or_empty(event), payload, hint);
    }
}

const struct forge_kind forge_gitea = {
    .name = "gitea",
    .title = "Gitea",
    .api_path = "/api/v1",
    .open = forge_open_with_token,
    .add_headers = add_headers,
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
    .event_header = "x-gitea-event",
    .delivery_header = "x-gitea-delivery",
    .signature_header = "x-gitea-signature",
    .is_signed = is_signed,
    .read_hint = read_hint,
};
