#include "cli/eval/results/causes.h"

#include <math.h>

#include "base/text.h"
#include "store/job_status.h"

#define MAX_CAUSE 200

static char *with_reason(const char *what, const cJSON *line)
{
    const char *reason = json_string(line, "reason", "");
    return xformat("%s%s%s", what, *reason ? ": " : "", reason);
}

static char *describe_null(const cJSON *line)
{
    const cJSON *grade = json_get(line, "grade");
    const char *error = json_string(grade, "error", "");
    if (*error)
        return xstrdup(error);
    if (grade)
        return xstrdup("the grader gave no reward");
    char *what = xformat("not graded (%s)", job_status_name(job_status_get(line)));
    char *text = with_reason(what, line);
    free(what);
    return text;
}

static char *describe_failure(const cJSON *line, double reward)
{
    const cJSON *grade = json_get(line, "grade"), *changed = json_get(line, "changed");
    enum job_status status = job_status_get(line);
    if (status == JOB_LIMIT)
        return with_reason("the job stopped", line);
    if (status == JOB_FAILED)
        return with_reason("the job failed", line);
    if (status == JOB_CANCELLED)
        return xstrdup("the job was cancelled");
    if (json_bool(grade, "timed_out", false))
        return xstrdup("the grader timed out");
    if (status == JOB_CHECK_FAILED)
        return xstrdup("the job's own check failed");
    if (reward > 0)
        return xstrdup("the grader gave a partial reward");
    if (changed && !changed->child)
        return xstrdup("the job changed no file in the project");
    if (json_number(grade, "status", 0) != 0)
        return xformat("the grader exited with status %.0f", json_number(grade, "status", 0));
    return xstrdup("the grader gave a reward of 0 or less");
}

/* Words with a digit or a slash are ids, times and paths, which would give each trial a cause of
 * its own. Statuses are kept, because 1 and 127, or 401 and 503, have different remedies. */
static char *key_of(const char *text, bool is_null)
{
    struct buf key = {0};
    struct list words = {0};
    list_split(&words, text, ' ');
    buf_putc(&key, is_null ? 'n' : 'f');
    for (size_t i = 0; i < words.count; i++) {
        const char *before = i ? words.items[i - 1] : "";
        bool is_status = streq(before, "status") || streq(before, "HTTP");
        if (is_status || !strpbrk(words.items[i], "0123456789/"))
            buf_printf(&key, " %s", words.items[i]);
    }
    list_release(&words);
    return buf_detach(&key);
}

const struct cause *causes_find(struct causes *causes, const cJSON *line, double reward)
{
    if (reward >= 1)
        return NULL;
    struct buf text = {0};
    bool is_null = isnan(reward);
    char *whole = is_null ? describe_null(line) : describe_failure(line, reward);
    text_one_line(&text, whole, MAX_CAUSE);
    char *key = key_of(buf_text(&text), is_null);
    struct cause *cause = map_get(&causes->by_key, key);
    if (!cause) {
        cause = NEW(struct cause);
        *cause = (struct cause){
            .text = xstrdup(buf_text(&text)), .index = causes->count, .is_null = is_null};
        *PUSH(causes->items, causes->count) = cause;
        map_put(&causes->by_key, key, cause);
    }
    cause->varies |= !streq(cause->text, buf_text(&text));
    buf_release(&text);
    free(whole);
    free(key);
    return cause;
}

char *cause_text(const struct cause *cause)
{
    return xformat("%s%s", cause->text, cause->varies ? " (or similar)" : "");
}

void causes_release(struct causes *causes)
{
    for (size_t i = 0; i < causes->count; i++)
        free(causes->items[i]->text);
    free(causes->items);
    map_release(&causes->by_key, free);
}
