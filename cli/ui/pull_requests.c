#include "cli/ui/pull_requests.h"

#include "base/text.h"

#define MAX_LINE 2000

static void add_line(struct list *lines, const char *folder, const char *url, const char *error)
{
    struct buf text = {0}, line = {0};
    if (!url && !error)
        return;
    if (*folder)
        buf_printf(&text, "%s: ", folder);
    buf_puts(&text, or_default(url, "none"));
    if (error)
        buf_printf(&text, " (failed: %s)", error);
    text_one_line(&line, buf_text(&text), MAX_LINE);
    list_take(lines, buf_detach(&line));
    buf_release(&text);
}

void pull_requests_list(const cJSON *result, struct list *lines)
{
    const cJSON *pull, *pulls = json_get(result, "pull_requests");
    if (!pulls)
        add_line(lines, "", json_string(result, "pr_url", NULL), NULL);
    cJSON_ArrayForEach(pull, pulls)
        add_line(lines, json_string(pull, "folder", ""), json_string(pull, "url", NULL),
                 json_string(pull, "error", NULL));
}
