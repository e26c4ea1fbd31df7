#include "actors/publish/publish.h"
#include "actors/service/handlers.h"
#include "store/permissions.h"

int route_pull_request(struct api_call *call, struct error *err)
{
    struct publication order = {.store = call->store,
                                .config = call->config,
                                .key = xstrdup(api_job_key(call)),
                                .by = xstrdup(call->caller.user),
                                .overrides = cJSON_Duplicate(call->json, true)};
    bool published =
        permissions_check_job(call->store, call->config, &call->caller, call->job, err) == 0 &&
        publish_ended(&order, call->cancelled, err) == 0;
    publication_release(&order);
    return published ? api_reply_with_job(call, api_job_key(call), err) : -1;
}
