#include <stdio.h>

#include "cli/errand.h"
#include "cli/ui/table.h"
#include "store/search/search.h"

static int ask(struct errand *errand, struct error *err)
{
    const struct list *words = &errand->arguments->words;
    struct buf query = {0};
    double limit = 20;
    if (flag_number(errand->arguments, "--limit", true, MAX_SEARCH_RESULTS, &limit, err) < 0)
        return -1;
    for (size_t i = 0; i < words->count; i++)
        buf_printf(&query, "%s%s", i ? " " : "", words->items[i]);
    char *max = xformat("%.0f", limit);
    struct search_request request = {.query = buf_text(&query), .limit = (int64_t)limit};
    int result =
        errand->client
            ? errand_ask_server(errand, "GET",
                                errand_route("/v1/search", "q", request.query, "limit", max, NULL),
                                NULL, err)
            : store_search(errand->memory_api.store, &request, errand->answer, err);
    buf_release(&query);
    free(max);
    return result;
}

static void show(const cJSON *answer)
{
    const cJSON *job, *results = json_get(answer, "results");
    cJSON_ArrayForEach(job, results) {
        errand_print(job, "id", "  ");
        errand_print(job, "owner", json_get(job, "owner") ? "  " : "");
        printf("%s  ", table_time(json_number(job, "created", 0)).text);
        errand_print(job, "status", "  ");
        errand_print(job, "task", "\n    ");
        errand_print(job, "snippet", "\n");
    }
    if (!cJSON_GetArraySize(results))
        puts("No job has all of these words.");
    if (json_get(answer, "partial"))
        puts("Older jobs are not indexed yet; search again to reach them.");
}

ERRAND(search, ask, show)

static const struct flag flags[] = {{"--limit", "N", "at most this many jobs (20)"}, {0}};

const struct command search_command = {"search",
                                       "WORD...",
                                       "Find the jobs whose conversations have all of some words",
                                       1,
                                       SIZE_MAX,
                                       flags,
                                       search_here,
                                       .remote = search_remotely};
