/* Limits how many workers one user has at a time, so that nobody can starve the others. */
#include "actors/server/http/internal.h"

/* Fewer than the store has readers, and far fewer than the lane has workers. */
#define WORKERS_PER_USER 4

/* Sign-ins have a quota of their own, so that a provider that hangs delays no other public route.
 */
struct user_quota *user_quota_of(struct server *server, const struct api_call *call)
{
    const char *user = or_empty(call->service.caller.user);
    if (call->route && call->route->asks_provider)
        user = "(sign-on)";
    if (!map_get(&server->quotas, user))
        map_put(&server->quotas, user, NEW(struct user_quota));
    return map_get(&server->quotas, user);
}

static void serve_waiting(struct user_quota *quota)
{
    while (quota->first && quota->workers < WORKERS_PER_USER) {
        struct http_request *request = quota->first;
        quota->first = request->next;
        if (!quota->first)
            quota->last = NULL;
        quota->workers++;
        request_hand_over(request, api_serve);
    }
}

void user_quota_serve(struct http_request *request)
{
    struct user_quota *quota = request->quota;
    if (quota->last)
        quota->last->next = request;
    else
        quota->first = request;
    quota->last = request;
    serve_waiting(quota);
}

void user_quota_on_served(struct user_quota *quota)
{
    quota->workers--;
    serve_waiting(quota);
}

void user_quotas_resume_all(struct server *server)
{
    MAP_EACH(item, &server->quotas)
        for (struct http_request *request = ((struct user_quota *)item->value)->first; request;
             request = request->next)
            request_resume(request);
}
