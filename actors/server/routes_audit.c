#include "actors/server/handlers.h"
#include "actors/store/audit.h"

#define PAGE_MOST 1000

int route_audit(struct api_call *call, struct error *err)
{
    int64_t after = 0, most = PAGE_MOST;
    if (api_query_count(call, "after", 0, INT64_MAX, &after, err) < 0 ||
        api_query_count(call, "limit", 1, PAGE_MOST, &most, err) < 0)
        return -1;
    call->reply = cJSON_CreateObject();
    cJSON *entries = json_set(call->reply, "entries", cJSON_CreateArray());
    return audit_seal(call->store, err) < 0
               ? -1
               : audit_list(call->store, call->caller.user, api_query(call, "job"), after, most,
                            entries, err);
}
