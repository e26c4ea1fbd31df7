#include "actors/publish/webhook_payload.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"

#define MAX_VALUE_BYTES (64 * KIB)

static const cJSON *field_of(const cJSON *value, const char *path)
{
    struct list steps = {0};
    list_split(&steps, path, '.');
    for (size_t i = 0; value && i < steps.count; i++) {
        const char *step = steps.items[i];
        value = cJSON_IsArray(value) && isdigit((unsigned char)*step)
                    ? cJSON_GetArrayItem(value, (int)strtol(step, NULL, 10))
                    : json_get(value, step);
    }
    list_release(&steps);
    return value;
}

static bool matches(const cJSON *value, const cJSON *wanted)
{
    if (cJSON_IsString(wanted))
        return cJSON_IsString(value) && fnmatch(wanted->valuestring, value->valuestring, 0) == 0;
    if (!value)
        return false;
    return cJSON_IsNumber(wanted) ? json_equal(value, wanted) : cJSON_Compare(value, wanted, true);
}

bool webhook_payload_matches(const cJSON *payload, const cJSON *condition)
{
    const cJSON *value = field_of(payload, condition->string), *wanted;
    if (!cJSON_IsArray(condition))
        return matches(value, condition);
    cJSON_ArrayForEach(wanted, condition)
        if (matches(value, wanted))
            return true;
    return false;
}

/* Gitea does not say where a run's commit is from, but a push is to the repository itself. */
static bool is_push_on_gitea(const cJSON *run)
{
    return !cJSON_GetObjectItemCaseSensitive(run, "head_repository") &&
           streq(json_string(run, "event", ""), "push");
}

/* A deleted fork appears as null, and a check suite from a fork has no branch. */
bool webhook_payload_is_from_fork(const cJSON *payload)
{
    static const char *const heads[][2] = {{"workflow_run", "head_repository.full_name"},
                                           {"pull_request", "head.repo.full_name"}};
    static const char *const suites[] = {"check_suite", "check_run.check_suite"};
    static const char *const merge_requests[] = {"merge_request", "object_attributes"};
    const cJSON *own = field_of(payload, "repository.full_name");
    bool is_fork = false;
    for (size_t i = 0; i < COUNT(heads); i++) {
        const cJSON *subject = json_get(payload, heads[i][0]);
        is_fork |= subject && !is_push_on_gitea(subject) &&
                   !cJSON_Compare(field_of(subject, heads[i][1]), own, true);
    }
    for (size_t i = 0; i < COUNT(suites); i++) {
        const cJSON *suite = field_of(payload, suites[i]);
        is_fork |= suite && !json_get(suite, "head_branch");
    }
    for (size_t i = 0; i < COUNT(merge_requests); i++) {
        const cJSON *request = json_get(payload, merge_requests[i]);
        is_fork |= json_count(request, "source_project_id", 0) !=
                   json_count(request, "target_project_id", 0);
    }
    return is_fork;
}

static void add_value(struct buf *out, const cJSON *value)
{
    struct buf raw = {0}, clean = {0};
    if (cJSON_IsString(value))
        json_bytes(&raw, value->valuestring);
    else
        json_print(&raw, value);
    text_fold(&clean, buf_text(&raw), raw.size);
    text_cap(out, buf_text(&clean), clean.size, MAX_VALUE_BYTES);
    buf_release(&raw);
    buf_release(&clean);
}

/* GitHub sends null for an empty text, so only a field that is missing altogether is an error. */
static bool is_null(const cJSON *payload, char *path)
{
    char *dot = strrchr(path, '.');
    if (dot)
        *dot = '\0';
    const cJSON *parent = dot ? field_of(payload, path) : payload;
    if (dot)
        *dot = '.';
    return cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(parent, dot ? dot + 1 : path));
}

static int add_field(struct buf *out, const cJSON *payload, const char *at, struct error *err)
{
    at += strspn(at, " ");
    char *path = xmemdup(at, strcspn(at, " }"));
    const cJSON *value = *path ? field_of(payload, path) : NULL;
    int result = 0;
    if (value)
        add_value(out, value);
    else if (!is_null(payload, path))
        result = error_set(err, ERR_USAGE, "Fix the hook's template, or narrow its \"when\".",
                           "the payload has no field \"%.200s\"", path);
    free(path);
    return result;
}

char *webhook_payload_fill(const cJSON *payload, const char *template, struct error *err)
{
    struct buf out = {0};
    for (;;) {
        const char *open = strstr(template, "{{");
        const char *close = open ? strstr(open, "}}") : NULL;
        if (!close)
            break;
        buf_add(&out, template, (size_t)(open - template));
        if (add_field(&out, payload, open + 2, err) < 0) {
            buf_release(&out);
            return NULL;
        }
        template = close + 2;
    }
    buf_puts(&out, template);
    return buf_detach(&out);
}
