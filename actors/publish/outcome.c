/* Describes how publishing went: as a "publish" event, and as one error for all repositories. */
#include "actors/publish/internal.h"
#include "base/text.h"

struct hash_text outcome_digest(const struct publish_job *job)
{
    cJSON *manifest = overlay_manifest(
        &(struct overlay){.before = job->overlay.before, .after = job->overlay.after});
    char *text = json_text(manifest);
    struct hash hash = hash_of(text, strlen(text));
    free(text);
    cJSON_Delete(manifest);
    return hash_hex(&hash);
}

static void describe_repository(cJSON *entry, const struct publish_context *p)
{
    int64_t number = p->pr_url ? p->pr_number : json_count(p->last, "number", 0);
    json_set_string(entry, "folder", p->folder);
    json_set_string(entry, "host", p->forge.host);
    json_set_string(entry, "repo", p->forge.repo);
    json_set_string(entry, "branch", p->branch);
    json_set_string(entry, "base", or_default(p->target, p->settings.base));
    json_set_string(entry, "commit",
                    p->is_pushed ? p->commit : json_string(p->last, "commit", NULL));
    json_set_string(entry, "url", pull_request_url(p));
    json_set(entry, "number", number ? cJSON_CreateNumber((double)number) : NULL);
    if (p->failure.kind)
        json_set_string(entry, "error", p->failure.cause);
}

static void add_with_folder(struct list *all, const struct publish_context *p,
                            const struct list *texts, const char *separator)
{
    for (size_t i = 0; i < texts->count; i++)
        list_take(all, xformat("%s%s%s", p->folder, *p->folder ? separator : "", texts->items[i]));
}

static void warn_of_loose_files(struct list *warnings, const struct publish_job *job)
{
    struct buf names = {0}, text = {0};
    if (!job->loose_files.count)
        return;
    list_join(&names, &job->loose_files, 5);
    buf_puts(&text, "no pull request has these files, which are in none of the repositories: ");
    text_one_line(&text, buf_text(&names), 1000);
    list_take(warnings, buf_detach(&text));
    buf_release(&names);
}

static void add_lists(cJSON *event, const struct publish_job *job)
{
    struct list pushed = {0}, warnings = {0}, workflows = {0};
    for (size_t i = 0; i < job->count; i++) {
        const struct publish_context *p = job->repos[i];
        if (p->is_pushed)
            list_add(&pushed, p->folder);
        add_with_folder(&warnings, p, &p->warnings, ": ");
        add_with_folder(&workflows, p, &p->workflows, "/");
    }
    warn_of_loose_files(&warnings, job);
    json_set_strings(event, "pushed", &pushed);
    json_set_strings(event, "warnings", &warnings);
    if (workflows.count)
        json_set_strings(event, "workflows", &workflows);
    list_release(&pushed);
    list_release(&warnings);
    list_release(&workflows);
}

/* The event's own members are about the first pull request. */
static void add_first(cJSON *event, const cJSON *entries)
{
    static const char *const keys[] = {"url", "repo", "branch", "base", "commit"};
    const cJSON *first = entries->child;
    while (!json_get(first, "url") && first->next)
        first = first->next;
    for (size_t i = 0; i < COUNT(keys); i++)
        json_set_string(event, keys[i], json_string(first, keys[i], NULL));
}

cJSON *outcome_event(const struct publish_job *job, const struct error *failure)
{
    cJSON *event = cJSON_CreateObject(), *entries = cJSON_CreateArray();
    for (size_t i = 0; i < job->count; i++)
        describe_repository(json_push(entries), job->repos[i]);
    add_first(event, entries);
    if (job->state.spec.repos) /* each has its own, unless one was given for all */
        json_set_string(event, "base", job->settings.base);
    json_set_string(event, "title", job->repos[0]->title);
    if (failure)
        json_set_string(event, "error", failure->cause);
    else
        json_set_string(event, "digest", outcome_digest(job).text);
    json_set_string(event, "by", job->request->by);
    json_set(event, "requested_by", cJSON_Duplicate(job->requested_by, true));
    json_set_bool(event, "append", job->settings.append);
    json_set(event, "pull_requests", entries);
    add_lists(event, job);
    return event;
}

cJSON *outcome_repeat(const struct publish_job *job)
{
    cJSON *event = cJSON_Duplicate(job->state.published, true);
    json_set(event, "pushed", cJSON_CreateArray());
    return event;
}

/* An outage comes first, since a retry may get further. */
static const struct error *main_failure(const struct publish_job *job)
{
    const struct error *chosen = NULL;
    for (size_t i = 0; i < job->count; i++) {
        const struct error *failure = &job->repos[i]->failure;
        if (failure->kind && (!chosen || failure->kind == ERR_UNAVAILABLE))
            chosen = failure;
    }
    return chosen;
}

static void add_summary(struct buf *out, const struct publish_job *job, bool has_failed)
{
    for (size_t i = 0; i < job->count; i++) {
        const struct publish_context *p = job->repos[i];
        if (has_failed && p->failure.kind)
            buf_printf(out, "%s%s failed: %.500s", out->size ? "; " : "", p->folder,
                       p->failure.cause);
        else if (!has_failed && !p->failure.kind && pull_request_url(p))
            buf_printf(out, "%s%s is published as %.200s", out->size ? "; " : "", p->folder,
                       pull_request_url(p));
    }
}

int outcome_error(const struct publish_job *job, struct error *err)
{
    const struct error *failure = main_failure(job);
    struct buf text = {0};
    if (!failure)
        return 0;
    *err = *failure;
    if (job->count == 1)
        return -1;
    add_summary(&text, job, false);
    add_summary(&text, job, true);
    error_fill(err, failure->kind, NULL, "%s", buf_text(&text));
    error_remedy(err, "%.400s%s`reins pr` finishes the rest.", failure->remedy,
                 *failure->remedy ? " " : "");
    buf_release(&text);
    return -1;
}
