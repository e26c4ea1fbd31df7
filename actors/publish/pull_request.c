/* Creates or updates a job's pull request. */
#include "actors/publish/internal.h"
#include "base/log.h"

#define CHECKSUM_MARKER "\n<!-- reins "

/* Finds the branch's open pull request, or else one that was closed with this same commit. Sets
 * *found to NULL if there is neither. */
static int find_pull_request(const struct publish_context *p, cJSON **found, struct error *err)
{
    cJSON *all = p->forge.kind->list_pulls(&p->forge, p->branch, err), *pull, *best = NULL;
    int result = all ? 0 : -1;
    cJSON_ArrayForEach(pull, all) {
        if (streq(json_string(pull, "head", ""), p->branch) &&
            (streq(json_string(pull, "state", ""), "open") ||
             (!best && streq(json_string(pull, "head_commit", ""), p->commit))))
            best = pull;
    }
    *found = best ? cJSON_DetachItemViaPointer(all, best) : NULL;
    cJSON_Delete(all);
    return result;
}

/* Appends a hash of the title, target and text, so that reins can later tell whether someone has
 * edited them. */
static char *with_checksum(const char *title, const char *target, const char *text, size_t size)
{
    char *all = xformat("%s\n%s\n%.*s", title, target, (int)size, text);
    struct hash hash = hash_of(all, strlen(all));
    free(all);
    return xformat("%.*s" CHECKSUM_MARKER "%.16s -->", (int)size, text, hash_hex(&hash).text);
}

static bool is_unedited(const cJSON *pull)
{
    const char *body = json_string(pull, "body", ""), *marker = NULL;
    for (const char *at = body; (at = strstr(at, CHECKSUM_MARKER)); at++)
        marker = at;
    if (!marker)
        return false;
    char *expected = with_checksum(json_string(pull, "title", ""), json_string(pull, "base", ""),
                                   body, (size_t)(marker - body));
    bool unedited = streq(expected, body);
    free(expected);
    return unedited;
}

/* A pull request that is closed, or that someone has edited, is left as it is. */
static int update_pull_request(const struct publish_context *p, struct forge_pull_fields *fields,
                               const cJSON *pull, struct error *err)
{
    if (!streq(json_string(pull, "state", ""), "open") || !is_unedited(pull))
        return 0;
    fields->draft = json_bool(pull, "draft", false);
    cJSON *reply =
        p->forge.kind->update_pull(&p->forge, json_count(pull, "number", 0), fields, err);
    int result = reply ? 0 : -1;
    cJSON_Delete(reply);
    return result;
}

/* The forge refuses if another process has just created the pull request, so after a refusal it is
 * looked up again. */
static int create_pull_request(const struct publish_context *p,
                               const struct forge_pull_fields *fields, cJSON **pull,
                               struct error *err)
{
    struct error lookup_err;
    *pull = p->forge.kind->create_pull(&p->forge, fields, err);
    if (!*pull && err->kind == ERR_CONFLICT && find_pull_request(p, pull, &lookup_err) < 0)
        log_failure(LOG_DEBUG, &lookup_err, "cannot look for an existing pull request");
    return *pull ? 0 : -1;
}

int pull_request_open(struct publish_context *p, struct error *err)
{
    cJSON *pull = NULL;
    char *body = with_checksum(p->title, p->target, p->body, strlen(p->body));
    struct forge_pull_fields fields = {.title = p->title,
                                       .body = body,
                                       .head = p->branch,
                                       .base = p->target,
                                       .draft = p->settings.draft};
    int result = find_pull_request(p, &pull, err);
    if (result == 0 && pull)
        result = update_pull_request(p, &fields, pull, err);
    else if (result == 0)
        result = create_pull_request(p, &fields, &pull, err);
    /* To the caller, these are refusals to publish, and not its own lack of rights or of a job. */
    if (result < 0 && (err->kind == ERR_DENIED || err->kind == ERR_NOT_FOUND))
        err->kind = ERR_CONFLICT;
    const char *url = json_string(pull, "url", "");
    if (result == 0 && !starts_with(url, "https://") && !starts_with(url, "http://"))
        result = error_set(err, ERR_CONFLICT, "Check the host's \"api\".",
                           "%s's response has no pull request URL", p->forge.kind->title);
    p->pr_url = xstrdup(url);
    cJSON_Delete(pull);
    free(body);
    return result;
}
