#include "actors/service/handlers.h"
#include "store/audit.h"

#define MAX_PAGE 1000

int route_audit(struct api_call *call, struct error *err)
{
    int64_t after = 0, max = MAX_PAGE;
    if (api_query_count(call, "after", 0, INT64_MAX, &after, err) < 0 ||
        api_query_count(call, "limit", 1, MAX_PAGE, &max, err) < 0)
        return -1;
    call->reply = cJSON_CreateObject();
    cJSON *entries = json_set(call->reply, "entries", cJSON_CreateArray());
    return audit_seal(call->store, err) < 0
               ? -1
               : audit_list(call->store, call->caller.user, api_query(call, "job"), after, max,
                            entries, err);
}
