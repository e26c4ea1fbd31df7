/* Memory, skills and search. The rights are the store's. */
#include "actors/service/handlers.h"
#include "actors/service/memory_api.h"
#include "store/search/search.h"

static int open_memory_api(struct memory_api *memory_api, const struct api_call *call,
                           struct error *err)
{
    *memory_api = (struct memory_api){
        call->store, {.name = call->caller.user, .rules = json_get(call->config->root, "memory")}};
    return memory_api_choose(memory_api, api_query(call, "project"), api_query(call, "user"),
                             call->caller.admin, err);
}

static cJSON *new_reply(struct api_call *call)
{
    return call->reply = cJSON_CreateObject();
}

static const char *required(const struct api_call *call, const char *name, struct error *err)
{
    if (!api_query(call, name))
        error_fill(err, ERR_USAGE, NULL, "the query needs a %s", name);
    return api_query(call, name);
}

int route_list_memories(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    const char *path = api_query(call, "path");
    return memory_api_list(&memory_api, path ? path : MEMORIES, new_reply(call), err);
}

int route_get_memory(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    const char *path = required(call, "path", err);
    int64_t version = 0;
    if (!path || api_query_count(call, "version", 1, INT32_MAX, &version, err) < 0 ||
        store_memory_read(memory_api.store, &memory_api.user, path, &version, &call->bytes, err) <
            0)
        return -1;
    call->type = "application/octet-stream";
    call->etag = xformat("\"%lld\"", (long long)version);
    return 0;
}

int route_change_memory(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    struct memory_change change = {.entry.path = required(call, "path", err),
                                   .entry.mode = streq(call->route->method, "PUT") ? MODE_FILE : 0,
                                   .content = &call->body,
                                   .expected = ANY_VERSION};
    if (!change.entry.path ||
        api_query_count(call, "if_version", 0, INT32_MAX, &change.expected, err) < 0)
        return -1;
    return memory_api_write(&memory_api, change, new_reply(call), err);
}

int route_memory_log(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    const char *path = required(call, "path", err);
    return path ? memory_api_log(&memory_api, path, new_reply(call), err) : -1;
}

int route_restore_memory(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    return memory_api_restore(&memory_api, json_string(call->json, "path", ""),
                              json_count(call->json, "version", 1), new_reply(call), err);
}

int route_erase_memory(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    return store_memory_erase(memory_api.store, &memory_api.user,
                              json_string(call->json, "path", ""), new_reply(call), err);
}

int route_proposals(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    return memory_api_proposals(&memory_api, new_reply(call), err);
}

int route_decide(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    char *end;
    int64_t id = strtoll(call->parameter, &end, 10);
    if (*end)
        return error_set(err, ERR_NOT_FOUND, NULL, "a proposal goes by its number");
    return store_proposal_decide(memory_api.store, &memory_api.user, id,
                                 ends_with(call->route->path, "/accept"), new_reply(call), err);
}

int route_list_skills(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    return memory_api_skills(&memory_api, new_reply(call), err);
}

int route_change_skill(struct api_call *call, struct error *err)
{
    struct memory_api memory_api;
    if (open_memory_api(&memory_api, call, err) < 0)
        return -1;
    const char *path = required(call, "path", err);
    return path ? memory_api_put_skill(&memory_api, path, json_get(call->json, "files"),
                                       new_reply(call), err)
                : -1;
}

int route_search(struct api_call *call, struct error *err)
{
    struct search_request request = {
        .user = call->caller.user, .query = required(call, "q", err), .limit = 20};
    if (!request.query ||
        api_query_count(call, "limit", 1, MAX_SEARCH_RESULTS, &request.limit, err) < 0)
        return -1;
    return store_search(call->store, &request, new_reply(call), err);
}
