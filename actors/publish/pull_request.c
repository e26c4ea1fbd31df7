/* Creates or updates a job's pull request. */
#include "actors/publish/internal.h"
#include "base/log.h"

#define CHECKSUM_MARKER "\n<!-- reins "
#define LINKS_HEADING "The same job changed other repositories too:\n"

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

static const char *find_checksum(const char *body)
{
    const char *marker = NULL;
    for (const char *at = body; (at = strstr(at, CHECKSUM_MARKER)); at++)
        marker = at;
    return marker;
}

static bool is_unedited(const cJSON *pull)
{
    const char *body = json_string(pull, "body", ""), *marker = find_checksum(body);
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

const char *pull_request_url(const struct publish_context *p)
{
    return or_default(p->pr_url, json_string(p->last, "url", NULL));
}

/* Returns the paragraph that begins the description, or "". */
static char *make_links(const struct publish_context *p)
{
    struct buf links = {0};
    for (size_t i = 0; i < p->job->count; i++) {
        const struct publish_context *other = p->job->repos[i];
        if (other == p)
            continue;
        buf_puts(&links, links.size ? "" : LINKS_HEADING);
        buf_printf(&links, "- `%s`: %s\n", other->forge.repo,
                   or_default(pull_request_url(other), "no pull request yet"));
    }
    buf_puts(&links, links.size ? "\n" : "");
    return buf_detach(&links);
}

/* To the caller, these are refusals to publish, and not its own lack of rights or of a job. */
static int as_refusal(int result, struct error *err)
{
    if (result < 0 && (err->kind == ERR_DENIED || err->kind == ERR_NOT_FOUND))
        err->kind = ERR_CONFLICT;
    return result;
}

int pull_request_check_open(const struct publish_context *p, struct error *err)
{
    int64_t number = json_count(p->last, "number", 0);
    if (!number || !p->settings.append || (!p->settings.closes && !p->state.spec.requested_by))
        return 0;
    cJSON *pull = p->forge.kind->get_pull(&p->forge, number, err);
    const char *state = json_string(pull, "state", "");
    int result = pull ? 0 : -1;
    if (pull && !streq(state, "open"))
        result = error_set(err, ERR_CONFLICT, "Start a new job for further changes.",
                           "the job's pull request has been %s", state);
    cJSON_Delete(pull);
    return as_refusal(result, err);
}

/* The URL goes into other descriptions, so it must be one word. */
static bool is_plain_url(const char *url)
{
    return (starts_with(url, "https://") || starts_with(url, "http://")) &&
           !strpbrk(url, " \t\r\n<>`");
}

int pull_request_open(struct publish_context *p, struct error *err)
{
    cJSON *pull = NULL;
    p->links = make_links(p);
    char *text = xformat("%s%s", p->links, p->body);
    char *body = with_checksum(p->title, p->target, text, strlen(text));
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
    const char *url = json_string(pull, "url", "");
    if (result == 0 && !is_plain_url(url))
        result = error_set(err, ERR_CONFLICT, "Check the host's \"api\".",
                           "%s's response has no pull request URL", p->forge.kind->title);
    p->pr_url = result == 0 ? xstrdup(url) : NULL;
    p->pr_number = json_count(pull, "number", 0);
    cJSON_Delete(pull);
    free(body);
    free(text);
    return as_refusal(result, err);
}

static int replace_links(const struct publish_context *p, const cJSON *pull, const char *links,
                         struct error *err)
{
    const char *old = json_string(pull, "body", ""), *end = find_checksum(old);
    const char *gap = starts_with(old, LINKS_HEADING) ? strstr(old, "\n\n") : NULL;
    const char *rest = gap ? gap + 2 : old;
    if (!end || rest > end || starts_with(old, links))
        return 0;
    struct forge_pull_fields fields = {.title = json_string(pull, "title", ""),
                                       .head = p->branch,
                                       .base = json_string(pull, "base", "")};
    char *text = xformat("%s%.*s", links, (int)(end - rest), rest);
    char *body = with_checksum(fields.title, fields.base, text, strlen(text));
    fields.body = body;
    int result = update_pull_request(p, &fields, pull, err);
    free(body);
    free(text);
    return result;
}

int pull_request_link(const struct publish_context *p, struct error *err)
{
    int64_t number = p->pr_url ? p->pr_number : json_count(p->last, "number", 0);
    char *links = make_links(p);
    int result = 0;
    if (number && !streq(links, p->links)) {
        cJSON *pull = p->forge.kind->get_pull(&p->forge, number, err);
        result = pull ? replace_links(p, pull, links, err) : -1;
        cJSON_Delete(pull);
    }
    free(links);
    return as_refusal(result, err);
}
