/* What one user holds of the server, so that none can use up what all need. */
#include "actors/server/http/internal.h"

/* Fewer than the store has readers, and far fewer than the lane has workers. */
#define WORKERS_PER_USER 4

struct share *share_of(struct server *server, const char *user)
{
    user = user ? user : "";
    if (!map_get(&server->shares, user))
        map_put(&server->shares, user, NEW(struct share));
    return map_get(&server->shares, user);
}

static void serve_waiting(struct share *share)
{
    while (share->first && share->workers < WORKERS_PER_USER) {
        struct http_request *request = share->first;
        if (!(share->first = request->next))
            share->last = NULL;
        share->workers++;
        request_hand_over(request, api_serve);
    }
}

void share_serve(struct http_request *request)
{
    struct share *share = request->share;
    *(share->last ? &share->last->next : &share->first) = request;
    share->last = request;
    serve_waiting(share);
}

void share_on_served(struct share *share)
{
    share->workers--;
    serve_waiting(share);
}

void shares_resume_all(struct server *server)
{
    MAP_EACH(item, &server->shares)
        for (struct http_request *request = ((struct share *)item->value)->first; request;
             request = request->next)
            request_resume(request);
}
