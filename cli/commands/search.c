#include "store/search/search.h"

#include "cli/client/client.h"
#include "cli/ui/table.h"

static void show(const cJSON *reply)
{
    const cJSON *job, *results = json_get(reply, "results");
    cJSON_ArrayForEach(job, results) {
        print_member(job, "id", "  ");
        print_member(job, "owner", json_get(job, "owner") ? "  " : "");
        printf("%s  ", table_time(json_number(job, "created", 0)).text);
        print_member(job, "status", "  ");
        print_member(job, "task", "\n    ");
        print_member(job, "snippet", "\n");
    }
    if (!cJSON_GetArraySize(results))
        puts("No job has all of these words.");
    if (json_get(reply, "partial"))
        puts("Older jobs are not indexed yet; search again to reach them.");
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct buf query = {0};
    double limit = 0;
    if (flag_number(arguments, "--limit", true, MAX_SEARCH_RESULTS, &limit, err) < 0)
        return -1;
    for (size_t i = 0; i < arguments->words.count; i++)
        buf_printf(&query, "%s%s", i ? " " : "", arguments->words.items[i]);
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "q", buf_text(&query));
    if (limit > 0)
        json_set_number(params, "limit", limit);
    buf_release(&query);
    return client_print(arguments->client, client_call(arguments->client, OP_SEARCH, params, err),
                        show);
}

static const struct flag flags[] = {{"--limit", "N", "list at most this many jobs (default: 20)"},
                                    {0}};

const struct command search_command = {
    "search", "WORD...",   "Find the jobs whose conversations contain all of these words",
    1,        SIZE_MAX,    flags,
    run,      USES_SERVICE};
