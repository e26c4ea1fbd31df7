/* The recall tool: a full-text search of the project's earlier jobs. */
#include <time.h>

#include "actors/tools/tool.h"
#include "store/search/search.h"

#define MAX_RESULT_BYTES 30000

static void show(struct buf *out, const cJSON *job)
{
    char day[16];
    time_t created = (time_t)json_number(job, "created", 0);
    const char *owner = json_string(job, "owner", NULL);
    strftime(day, sizeof day, "%Y-%m-%d", gmtime_r(&created, &(struct tm){0}));
    buf_printf(out, "%s (%s%s%s, %s): %s\n  %s\n", json_string(job, "id", ""), owner ? owner : "",
               owner ? ", " : "", day, json_string(job, "status", ""), json_string(job, "task", ""),
               json_string(job, "snippet", ""));
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    struct search_request request = {.user = call->memory_context->owner,
                                     .query = json_string(call->arguments, "query", ""),
                                     .except = call->memory_context->job,
                                     .scope = call->memory_context->scope,
                                     .limit = json_count(call->arguments, "limit", 10),
                                     .cancelled = cancelled};
    const cJSON *job;
    cJSON *answer = cJSON_CreateObject();
    int result = store_search(call->memory_context->store, &request, answer, err);
    cJSON_ArrayForEach(job, json_get(answer, "results"))
        show(&call->text, job);
    if (!call->text.size)
        buf_puts(&call->text, "No earlier job has all of these words.\n");
    if (json_get(answer, "partial"))
        buf_puts(&call->text, "[Older jobs are not indexed yet. Ask again to reach them.]\n");
    json_set_bool(call->extra, "recalled", true);
    cJSON_Delete(answer);
    return result;
}

static const char definition[] =
    "{\"description\":\"Search the conversations of earlier jobs for all of some words. Returns "
    "each job's task, how it ended and an excerpt.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"query\"],\"properties\":{"
    "\"query\":{\"type\":\"string\",\"minLength\":1,\"description\":\"A few distinctive words; put "
    "a phrase in double quotes.\"},"
    "\"limit\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":100}}}}";

const struct tool_kind recall_tool = {.name = "recall",
                                      .definition = definition,
                                      .only_reads = true,
                                      .is_slow = true,
                                      .max_bytes = MAX_RESULT_BYTES,
                                      .run = run};
