#include "store/job/summary.h"

#include <math.h>

#include "base/ignore.h"
#include "base/log.h"
#include "base/mnt.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/git/repository.h"
#include "overlay/overlay.h"
#include "overlay/workflows.h"
#include "store/batches.h"
#include "store/job/checks.h"
#include "store/job/published.h"
#include "store/job/settings.h"
#include "store/job/trial.h"

char *job_fingerprint(const struct job_spec *spec)
{
    const char *fields[] = {spec->task,  spec->folder, spec->repo,         spec->ref,
                            spec->agent, spec->model,  spec->project_name, spec->after};
    struct buf all = {0};
    for (size_t i = 0; i < COUNT(fields); i++)
        json_quote(&all, or_empty(fields[i]));
    if (spec->images)
        json_print(&all, spec->images);
    if (spec->repos)
        json_print(&all, spec->repos);
    if (spec->rubric)
        json_print(&all, spec->rubric);
    trial_describe_work(&all, spec);
    struct hash hash = hash_of(all.data, all.size);
    buf_resize(&all, 0);
    buf_putc(&all, '[');
    for (size_t i = 0; i < spec->checks.count; i++) {
        buf_puts(&all, i ? "," : "");
        json_quote(&all, spec->checks.items[i]);
    }
    buf_putc(&all, ']');
    struct hash checks = hash_of(all.data, all.size);
    buf_release(&all);
    return xformat("%s %s", hash_hex(&hash).text, hash_hex(&checks).text);
}

/* A fingerprint that was stored by release 0.1.0 has only the first of the two hashes. */
bool job_is_same(const struct job_spec *spec, const char *fingerprint, const char *effort)
{
    if (!*or_empty(fingerprint) || (spec->effort && !streq(spec->effort, effort)))
        return false;
    char *wanted = job_fingerprint(spec);
    bool is_same = starts_with(wanted, fingerprint);
    free(wanted);
    return is_same;
}

bool job_is_same_as_summary(const struct job_spec *spec, const cJSON *summary)
{
    return job_is_same(spec, json_string(summary, "fingerprint", NULL),
                       json_string(summary, "effort", NULL));
}

cJSON *result_question(const struct job_state *state)
{
    const cJSON *call = state_open_call(state, NULL), *decision = json_get(call, "decision");
    if (state->relayed && !state_has_ended(state))
        return cJSON_Duplicate(state->relayed, true);
    if (!streq(json_string(decision, "then", ""), "ask") || state_has_ended(state))
        return NULL;
    cJSON *question = cJSON_CreateObject();
    char *identity = xformat("%s %s%lld %lld %u %s %s%s", or_empty(state->spec.parent),
                             state->spec.is_grader ? "grader" : "", (long long)state->spec.number,
                             (long long)state->spec.attempt, state_call_number(state, call),
                             json_string(call, "name", ""), json_string(call, "arguments", ""),
                             json_string(decision, "kind", ""));
    struct hash hash = hash_of(identity, strlen(identity));
    struct hash_text id = hash_hex(&hash);
    id.text[24] = '\0';
    json_set_string(question, "id", id.text);
    if (json_get(decision, "kind"))
        json_set_string(question, "kind", json_string(decision, "kind", ""));
    const cJSON *as_run = json_get(call, "normalized") ? json_get(call, "normalized") : call;
    json_set_string(question, "tool", json_string(as_run, "name", ""));
    json_set_string(question, "arguments", json_string(as_run, "arguments", "{}"));
    json_set_string(question, "reason", json_string(decision, "reason", NULL));
    json_set_string(question, "approvers", json_string(decision, "approvers", NULL));
    free(identity);
    return question;
}

/* A call to a client's tool that has just been approved is about to wait for its result. */
static const char *answer_needed_by(const cJSON *decision, bool is_client)
{
    const char *then = json_string(decision, "then", "");
    bool was_asked = json_get(decision, "kind") != NULL;
    if (streq(then, "ask"))
        return was_asked ? "result" : "approval";
    return is_client && !was_asked && streq(then, "allow") ? "result" : NULL;
}

cJSON *result_waiting_calls(const struct job_state *state)
{
    cJSON *waiting = cJSON_CreateArray();
    for (const cJSON *call = NULL; (call = state_open_call(state, call));) {
        const cJSON *decision = json_get(call, "decision");
        bool is_client = streq(json_string(json_get(call, "origin"), "kind", NULL), "client");
        const char *needs = answer_needed_by(decision, is_client);
        if (!needs)
            continue;
        cJSON *entry = json_push(waiting);
        json_set_string(entry, "call", json_string(call, "id", ""));
        json_set_string(entry, "needs", needs);
        json_set_bool(entry, "is_client", is_client);
        json_set_string(entry, "approvers", json_string(decision, "approvers", NULL));
    }
    threads_list_waiting(&state->threads, waiting);
    return waiting;
}

cJSON *result_total_usage(const struct job_state *state)
{
    struct usage total = state->usage;
    threads_add_unbilled(&state->threads, &total);
    return usage_to_json(&total);
}

static void describe_outcome(cJSON *outcome, const struct rubric_state *rubric)
{
    json_set_string(outcome, "id", json_string(rubric->given, "id", NULL));
    json_set_number(outcome, "iteration", (double)rubric->iteration);
    json_set_bool(outcome, "is_grading", rubric->is_grading);
}

static void describe_defined(cJSON *summary, const struct job_state *state)
{
    cJSON *defined = json_set(summary, "defined", cJSON_CreateObject());
    json_set_string(defined, "name", json_string(state->spec.definition, "name", NULL));
    json_set(defined, "waiting", result_waiting_calls(state));
    json_set(defined, "usage", result_total_usage(state));
    json_set(defined, "own_usage", usage_to_json(&state->own_usage));
    if (rubric_is_open(&state->rubric))
        describe_outcome(json_set(defined, "outcome", cJSON_CreateObject()), &state->rubric);
    json_set_bool(defined, "ended_by_usd", state->ended_by_usd && state_has_ended(state));
}

static cJSON *common_fields(const struct job_state *state, const char *key)
{
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "id", job_id_of(key));
    job_status_set(result, state->status);
    json_set_string(result, "reason", state->reason);
    json_set_number(result, "turns", (double)(state->turns + state->tried_turns));
    json_set(result, "usage", usage_to_json(&state->usage));
    json_set_string(result, "model", state->model_name);
    json_set_number(result, "seconds", round(state->seconds * 1000) / 1000);
    json_set_number(result, "attempt", (double)MAX(state->spec.attempt, 1));
    json_set_string(result, "base_commit",
                    published_fork(state, "", json_string(state->base, "commit", NULL)));
    json_set_string(result, "pr_url", json_string(state->published, "url", NULL));
    const cJSON *pulls = json_get(state->published, "pull_requests");
    if (pulls)
        json_set(result, "pull_requests", cJSON_Duplicate(pulls, true));
    trial_add_reward(result, state);
    cJSON *question = result_question(state);
    if (question)
        json_set(result, "approval", question);
    return result;
}

cJSON *result_summary(const struct job_state *state, const char *key)
{
    cJSON *summary = common_fields(state, key);
    struct buf task = {0};
    cJSON_DeleteItemFromObjectCaseSensitive(json_get(summary, "approval"), "arguments");
    text_one_line(&task, or_empty(state->spec.task), 200);
    json_set_string(summary, "task", buf_text(&task));
    json_set_string(summary, "project", job_spec_project_label(&state->spec));
    if (state->spec.project_entry)
        json_set_string(summary, "project_entry", state->spec.project_entry);
    if (state->spec.tree)
        json_set_bool(summary, "uploaded", true);
    json_set_string(summary, "agent", state->spec.agent);
    json_set_string(summary, "model_entry", or_default(state->next_model, state->spec.model));
    if (state->spec.effort)
        json_set_string(summary, "effort", or_empty(state->spec.effort));
    if (settings_attached(&state->spec))
        json_set_string(summary, "attached", settings_attached(&state->spec));
    if (state->spec.definition)
        describe_defined(summary, state);
    if (settings_is_plan_mode(&state->spec))
        json_set_string(summary, "mode", "plan");
    if (trial_grader(&state->spec))
        json_set_string(summary, "grader", trial_grader_hash(&state->spec).text);
    if (state->earlier_end.is_set && trial_grader(&state->spec))
        json_set_bool(summary, "is_regrading", true);
    json_set_string(summary, "config", state->spec.config);
    json_set_string(summary, "fingerprint", state->spec.fingerprint);
    json_set_number(summary, "usd_of_all_attempts", state->earlier_usd + state->usage.usd);
    buf_release(&task);
    return summary;
}

void result_add_name(struct list *names, const char *path)
{
    struct buf shown = {0};
    if (utf8_valid(path, strlen(path)))
        buf_puts(&shown, path);
    else
        text_escape(&shown, path, strlen(path));
    list_take(names, buf_detach(&shown));
}

/* Adds an ignore-style rule for each path that git filters through LFS, or for each submodule. */
static void read_rules(struct ignore *rules, const struct entry *file, struct blobs *blobs)
{
    struct buf text = {0};
    struct list lines = {0};
    struct error err;
    char *folder = path_parent(file->path);
    if (blobs->get(blobs, &file->hash, &text, &err) == 0)
        list_split(&lines, buf_text(&text), '\n');
    else
        log_failure(LOG_WARN, &err, "cannot read %s, so the result may lack a warning", file->path);
    for (size_t i = 0; i < lines.count; i++) {
        char *line = lines.items[i] + strspn(lines.items[i], " \t"), *rule = NULL;
        if (strstr(line, "filter=lfs"))
            rule = xmemdup(line, strcspn(line, " \t"));
        else if (starts_with(line, "path = "))
            rule = xformat("/%s", line + strlen("path = "));
        ignore_add(rules, folder, rule ? rule : "");
        free(rule);
    }
    free(folder);
    list_release(&lines);
    buf_release(&text);
}

/* Reads the rule files in the folders above the changes, each before those below it. */
static void read_rules_above(struct ignore *rules, const struct view *view, const char *name,
                             struct blobs *blobs)
{
    const char *previous = NULL;
    for (size_t i = 0; i < tree_count(view->changes); i++) {
        const char *path = tree_at(view->changes, i)->path;
        for (size_t size = 0; path + size <= path_name(path);
             size += strcspn(path + size, "/") + 1) {
            /* The paths in a folder are adjacent, so each folder is looked at once. */
            if (previous && strncmp(previous, path, size) == 0)
                continue;
            char *file = xformat("%.*s%s", (int)size, path, name);
            if (tree_find(view->base, file))
                read_rules(rules, tree_find(view->base, file), blobs);
            free(file);
        }
        previous = path;
    }
}

static void warn_of(struct list *warnings, const struct view *view, struct blobs *blobs,
                    const char *rules_file, const char *what)
{
    struct ignore rules = {0};
    struct list paths = {0};
    struct buf text = {0};
    read_rules_above(&rules, view, rules_file, blobs);
    for (size_t i = 0; rules.count && i < tree_count(view->changes); i++)
        if (ignore_covers(&rules, tree_at(view->changes, i)->path))
            result_add_name(&paths, tree_at(view->changes, i)->path);
    buf_puts(&text, what);
    list_join(&text, &paths, 10);
    if (paths.count)
        list_add(warnings, text.data);
    buf_release(&text);
    list_release(&paths);
    ignore_release(&rules);
}

static void list_secrets(const struct job_state *state, struct list *paths)
{
    for (size_t i = 0; i < tree_count(state->flagged); i++) {
        const struct entry *entry = tree_at(state->flagged, i);
        if (entry_same(entry, tree_find(state->view.changes, entry->path)))
            result_add_name(paths, entry->path);
    }
}

static void flag_secrets(cJSON *result, const struct job_state *state, struct list *warnings)
{
    struct list paths = {0};
    struct buf text = {0};
    list_secrets(state, &paths);
    json_set_strings(result, "secrets", &paths);
    buf_puts(&text, "the changes hold a secret; take it out before you commit or share them: ");
    list_join(&text, &paths, 10);
    if (paths.count)
        list_add(warnings, text.data);
    buf_release(&text);
    list_release(&paths);
}

/* After `git rm --cached`, the model still has the file and the user would not. */
static void warn_of_untracked(struct list *warnings, const struct job_state *state)
{
    struct list paths = {0};
    struct buf text = {0};
    for (size_t i = 0; i < state->left_out.count; i++) {
        char *path = xstrdup(state->left_out.items[i]);
        if (ends_with(path, "/"))
            path[strlen(path) - 1] = '\0';
        struct view base = {.base = state->view.base};
        if (*path && (view_find(&base, path) || view_has_folder(&base, path)) &&
            !view_find(&state->view, path) && !view_has_folder(&state->view, path))
            list_add(&paths, state->left_out.items[i]);
        free(path);
    }
    buf_puts(&text,
             "the job stopped tracking these, so applying deletes them, as `git pull` would; "
             "copy them first if you need them: ");
    list_join(&text, &paths, 10);
    if (paths.count)
        list_add(warnings, text.data);
    list_release(&paths);
    buf_release(&text);
}

static void set_warnings(cJSON *result, const struct job_state *state, struct blobs *blobs)
{
    struct list warnings = {0};
    list_extend(&warnings, &state->warnings);
    flag_secrets(result, state, &warnings);
    warn_of_untracked(&warnings, state);
    saved_work_warn(&state->saved_work, &warnings);
    warn_of(
        &warnings, &state->view, blobs, ".gitattributes",
        "the patch cannot stand alone, since git keeps these in LFS; apply the overlay instead: ");
    warn_of(&warnings, &state->view, blobs, ".gitmodules",
            "these lie in a submodule, so the patch needs it checked out, and they are committed "
            "there: ");
    json_set_strings(result, "warnings", &warnings);
    list_release(&warnings);
}

static void set_workflows(cJSON *result, const struct job_state *state, struct blobs *blobs)
{
    struct list paths = {0}, names = {0};
    workflows_list_changed(&state->view, json_string(state->base, "prefix", ""), blobs, &paths);
    for (size_t i = 0; i < paths.count; i++)
        result_add_name(&names, paths.items[i]);
    if (names.count)
        json_set_strings(result, "workflows", &names);
    list_release(&names);
    list_release(&paths);
}

static void add_workspace_paths(struct list *paths, const struct list *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!mnt_has(more->items[i]))
            list_add(paths, more->items[i]);
}

/* A URL may be a path on the server, so it is left out. */
static cJSON *describe_repos(const struct job_state *state)
{
    cJSON *repos = cJSON_Duplicate(json_get(state->base, "repos"), true), *repo;
    cJSON_ArrayForEach(repo, repos) {
        if (repository_is_local(json_string(repo, "url", "")))
            cJSON_DeleteItemFromObjectCaseSensitive(repo, "url");
        if (published_move_of(state, repo->string))
            json_set_string(repo, "commit", published_fork(state, repo->string, NULL));
    }
    return repos;
}

static void set_outputs(cJSON *result, const struct job_state *state)
{
    struct tree *outputs = view_changes_below(&state->view, MNT_OUTPUTS_IN_VIEW, true);
    struct list names = {0};
    for (size_t i = 0; i < tree_count(outputs); i++)
        result_add_name(&names, tree_at(outputs, i)->path);
    if (names.count)
        json_set_strings(result, "outputs", &names);
    list_release(&names);
    tree_drop(outputs);
}

cJSON *result_make(const struct job_state *state, const char *key, struct blobs *blobs)
{
    cJSON *result = common_fields(state, key);
    struct list changed = {0}, left_out = {0}, saved = {0};
    for (size_t i = 0; i < tree_count(state->saved); i++)
        list_add(&saved, tree_at(state->saved, i)->path);
    add_workspace_paths(&left_out, &state->left_out);
    add_workspace_paths(&left_out, &state->refused);
    struct view whole = published_whole_view(state, state->view.changes);
    for (size_t i = 0; i < tree_count(whole.changes); i++) {
        const char *path = tree_at(whole.changes, i)->path;
        if (!mnt_has(path))
            result_add_name(overlay_reserves(path) ? &left_out : &changed, path);
    }
    view_release(&whole);
    list_sort(&left_out);
    json_set_string(result, "answer", state->answer);
    json_set(result, "check", checks_result(state));
    rubric_add_to_result(&state->rubric, result);
    json_set_strings(result, "changed", &changed);
    json_set_strings(result, "left_out", &left_out);
    if (saved.count)
        json_set_strings(result, "saved", &saved);
    const cJSON *withheld = json_get(state->base, "withheld");
    json_set(result, "withheld", withheld ? cJSON_Duplicate(withheld, true) : cJSON_CreateArray());
    if (json_get(state->base, "repos"))
        json_set(result, "repos", describe_repos(state));
    trial_add_grade(result, state);
    set_outputs(result, state);
    set_workflows(result, state, blobs);
    set_warnings(result, state, blobs);
    list_release(&saved);
    list_release(&changed);
    list_release(&left_out);
    return result;
}

void result_correct_status(cJSON *result, struct store *store, const char *key)
{
    if (job_status_get(result) != JOB_RUNNING || store_is_locked(store, key))
        return;
    if (batches_job_is_queued(store, key)) {
        job_status_set(result, JOB_QUEUED);
        return;
    }
    job_status_set(result, JOB_PARKED);
    json_set_string(result, "reason", "the process that ran it has ended");
}
