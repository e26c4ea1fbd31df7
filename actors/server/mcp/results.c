/* The tools' results. A model reads them, so each is bounded, and says what it leaves out. */
#include "actors/server/mcp/internal.h"
#include "base/text.h"
#include "store/job_status.h"

#define MAX_ANSWER (16 * KIB)
#define MAX_FIELD (2 * KIB)
#define MAX_LIST (6 * KIB)
#define MAX_JOBS 50

const char *mcp_job_name(const cJSON *job)
{
    return json_string(job, "name", json_string(job, "key", ""));
}

void mcp_set_status_line(cJSON *object, const char *key, const cJSON *job)
{
    long long turns = json_count(job, "turns", 0);
    char *line = xformat("job %s: %s, after %lld turn%s", mcp_job_name(job),
                         job_status_name(job_status_get(job)), turns, turns == 1 ? "" : "s");
    json_set_string(object, key, line);
    free(line);
}

static cJSON *new_result(bool is_error)
{
    cJSON *result = cJSON_CreateObject();
    json_set(result, "content", cJSON_CreateArray());
    json_set_bool(result, "isError", is_error);
    return result;
}

static void add_text(cJSON *result, const char *text)
{
    cJSON *block = json_push(json_get(result, "content"));
    json_set_string(block, "type", "text");
    json_set_string(block, "text", text);
}

static void add_json(cJSON *result, const cJSON *value)
{
    char *text = json_text(value);
    add_text(result, text);
    free(text);
}

/* Takes ownership of the value. */
static cJSON *structured_result(cJSON *value)
{
    cJSON *result = new_result(false);
    add_json(result, value);
    json_set(result, "structuredContent", value);
    return result;
}

cJSON *mcp_error_result(const struct error *err)
{
    cJSON *result = new_result(true);
    char *text = error_text(err);
    add_text(result, text);
    free(text);
    return result;
}

static void copy_text(cJSON *to, const cJSON *from, const char *key, size_t max)
{
    const char *text = json_string(from, key, NULL);
    struct buf capped = {0};
    if (!text)
        return;
    text_cap(&capped, text, strlen(text), max);
    json_set_string(to, key, buf_text(&capped));
    buf_release(&capped);
}

/* If some items do not fit, KEY_omitted says how many. */
static void copy_list(cJSON *to, const cJSON *from, const char *key)
{
    struct list all = {0}, kept = {0};
    size_t size = 0;
    json_strings(json_get(from, key), &all);
    for (size_t i = 0; i < all.count; i++) {
        size += strlen(all.items[i]) + strlen("\"\",");
        if (size <= MAX_LIST)
            list_add(&kept, all.items[i]);
    }
    if (all.count || streq(key, "changed"))
        json_set_strings(to, key, &kept);
    char *omitted = xformat("%s_omitted", key);
    if (kept.count < all.count)
        json_set_number(to, omitted, (double)(all.count - kept.count));
    free(omitted);
    list_release(&all);
    list_release(&kept);
}

static cJSON *summarize(const cJSON *job)
{
    cJSON *summary = cJSON_CreateObject();
    json_set_string(summary, "id", mcp_job_name(job));
    job_status_set(summary, job_status_get(job));
    copy_text(summary, job, "project", MAX_FIELD);
    json_set_number(summary, "turns", json_number(job, "turns", 0));
    if (json_get(json_get(job, "usage"), "usd"))
        json_set_number(summary, "usd", json_number(json_get(job, "usage"), "usd", 0));
    return summary;
}

/* For one repository, "pr_url" and the warnings say the same. */
static void copy_pull_requests(cJSON *to, const cJSON *job)
{
    static const char *const keys[] = {"folder", "repo", "url", "error"};
    const cJSON *pull, *pulls = json_get(job, "pull_requests");
    if (cJSON_GetArraySize(pulls) < 2)
        return;
    cJSON *shown = json_set(to, "pull_requests", cJSON_CreateArray());
    cJSON_ArrayForEach(pull, pulls) {
        cJSON *entry = json_push(shown);
        for (size_t i = 0; i < COUNT(keys); i++)
            copy_text(entry, pull, keys[i], MAX_FIELD);
    }
}

static void add_work(cJSON *described, const cJSON *job)
{
    static const char *const lists[] = {"changed", "left_out", "withheld", "warnings"};
    const cJSON *check = json_get(job, "check"), *approval = json_get(job, "approval");
    copy_text(described, job, "reason", MAX_FIELD);
    copy_text(described, job, "answer", MAX_ANSWER);
    copy_text(described, job, "pr_url", MAX_FIELD);
    copy_pull_requests(described, job);
    if (json_get(check, "passed"))
        json_set_bool(described, "check_passed", json_bool(check, "passed", false));
    for (size_t i = 0; i < COUNT(lists); i++)
        copy_list(described, job, lists[i]);
    if (approval) {
        cJSON *shown = json_set(described, "approval", cJSON_CreateObject());
        copy_text(shown, approval, "tool", MAX_FIELD);
        copy_text(shown, approval, "arguments", MAX_FIELD);
    }
}

static char *next_step(const cJSON *job)
{
    enum job_status status = job_status_get(job);
    if (job_status_is_active(status))
        return xstrdup("The job has not stopped yet. Call wait_job.");
    if (json_get(job, "approval"))
        return xformat("The job waits for a person, and you cannot answer for them. Tell the user "
                       "to look at `reins show %s`, and to run `reins approve` or `reins deny`. "
                       "Then call wait_job.",
                       mcp_job_name(job));
    if (status == JOB_PARKED)
        return xstrdup("The job has paused for the reason given. send_message continues it.");
    if (!cJSON_GetArraySize(json_get(job, "changed")))
        return xstrdup("The job changed no files. send_message gives it more work.");
    return xstrdup("Call get_diff for the changes, which have not been applied to the project.");
}

cJSON *mcp_job_result(const struct mcp_request *request, const struct mcp_outcome *outcome)
{
    (void)request;
    const cJSON *job = outcome->reply;
    cJSON *described = summarize(job);
    char *next = next_step(job);
    if (!job_status_is_active(job_status_get(job)))
        add_work(described, job);
    json_set_string(described, "next", next);
    free(next);
    return structured_result(described);
}

cJSON *mcp_list_result(const struct mcp_request *request, const struct mcp_outcome *outcome)
{
    (void)request;
    const cJSON *job, *all = json_get(outcome->reply, "jobs");
    cJSON *list = cJSON_CreateObject(), *jobs = json_set(list, "jobs", cJSON_CreateArray());
    size_t count = 0;
    cJSON_ArrayForEach(job, all) {
        if (++count > MAX_JOBS)
            break;
        cJSON *summary = summarize(job);
        copy_text(summary, job, "task", MAX_FIELD);
        cJSON_AddItemToArray(jobs, summary);
    }
    if (count > MAX_JOBS || json_get(outcome->reply, "next"))
        json_set_string(list, "note", "Older jobs are left out. `reins ls` lists them.");
    return structured_result(list);
}

/* A page that is not the last ends after a line, or else between two characters. */
static size_t page_size(const struct buf *page, bool is_last)
{
    if (is_last || !page->size)
        return page->size;
    const char *newline = memrchr(page->data, '\n', page->size);
    if (newline)
        return (size_t)(newline - page->data) + 1;
    return MAX(utf8_floor(page->data, page->size - 1), 1);
}

/* JSON cannot carry bytes that are not UTF-8. Returns false if there were any. */
static bool add_patch(cJSON *result, const char *bytes, size_t size)
{
    struct buf text = {0};
    bool is_exact = utf8_valid(bytes, size) && !memchr(bytes, '\0', size);
    if (is_exact)
        buf_add(&text, bytes, size);
    else
        text_escape(&text, bytes, size);
    if (size)
        add_text(result, buf_text(&text));
    buf_release(&text);
    return is_exact;
}

cJSON *mcp_diff_result(const struct mcp_request *request, const struct mcp_outcome *outcome)
{
    const char *name = mcp_job_name(outcome->reply);
    size_t total = outcome->patch_size, start = request->offset;
    size_t end = start + page_size(&outcome->page, start + outcome->page.size >= total);
    if (start && start >= total) {
        struct error err;
        error_fill(&err, ERR_USAGE, "Start again with no offset.", "the patch has only %zu bytes",
                   total);
        return mcp_error_result(&err);
    }
    cJSON *result = new_result(false), *about = cJSON_CreateObject();
    struct list notes = {0};
    if (!add_patch(result, buf_text(&outcome->page), end - start))
        list_take(&notes, xformat("Bytes that are not UTF-8 text are shown as \\xNN, so this copy "
                                  "will not apply. Use `reins apply %s`.",
                                  name));
    if (!total)
        list_add(&notes, "The job has changed no files.");
    if (end < total) {
        json_set_number(about, "next_offset", (double)end);
        list_take(&notes, xformat("The patch is cut after byte %zu of %zu. For the rest, call "
                                  "get_diff with next_offset as the offset.",
                                  end, total));
    }
    if (!job_status_is_final(job_status_get(outcome->reply)))
        list_add(&notes, "The job has not ended, so its changes may not be complete.");
    json_set_strings(about, "notes", &notes);
    if (notes.count)
        add_json(result, about);
    cJSON_Delete(about);
    list_release(&notes);
    return result;
}
