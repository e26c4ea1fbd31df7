/* plan: the model's to-do list. It is stored in the result event, so it survives compaction. */
#include "actors/tools/tool.h"

#define MAX_PLAN_BYTES 20000

static int normalize(cJSON *arguments, const cJSON *settings, struct error *err)
{
    (void)settings;
    (void)err;
    cJSON *item;
    cJSON_ArrayForEach(item, json_get(arguments, "items"))
        if (streq(json_string(item, "status", ""), "completed"))
            json_set_string(item, "status", "done");
    return 0;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const cJSON *item;
    struct buf plan = {0};
    cJSON_ArrayForEach(item, json_get(call->arguments, "items"))
        buf_printf(&plan, "- [%s] %s\n", json_string(item, "status", "pending"),
                   json_string(item, "text", ""));
    bool fits = plan.size <= MAX_PLAN_BYTES;
    if (fits) {
        json_set_string(call->extra, "plan", buf_text(&plan));
        buf_puts(&call->text, "The plan is saved.");
    }
    buf_release(&plan);
    if (fits)
        return 0;
    return error_set(err, ERR_USAGE, "Shorten it.", "a plan holds at most %d bytes",
                     MAX_PLAN_BYTES);
}

static const char definition[] =
    "{\"description\":\"Replace your to-do list. It is kept word for word when the conversation "
    "is shortened.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"items\"],\"properties\":{"
    "\"items\":{\"type\":\"array\",\"items\":{\"type\":\"object\",\"required\":[\"text\"],"
    "\"properties\":{\"text\":{\"type\":\"string\"},\"status\":{\"type\":\"string\","
    "\"enum\":[\"pending\",\"in_progress\",\"done\"]}}}}}}}";

const struct tool_kind plan_tool = {.name = "plan",
                                    .definition = definition,
                                    .max_bytes = MAX_PLAN_BYTES,
                                    .normalize = normalize,
                                    .run = run};
