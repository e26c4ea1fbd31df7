#include "actors/mcp/transport.h"

const struct topic mcp_wake = {"MCP transport events", NULL};

void mcp_transport_push(struct mcp_transport *transport, struct mcp_event event)
{
    if (!transport->event_count)
        actor_tell(transport->owner, transport->owner->id, &mcp_wake, NULL);
    *PUSH(transport->events, transport->event_count) = event;
}

void mcp_transport_push_message(struct mcp_transport *transport, cJSON *message)
{
    if (json_get(message, "id"))
        mcp_transport_push(transport,
                           (struct mcp_event){.kind = MCP_MESSAGE_RECEIVED, .message = message});
    else
        cJSON_Delete(message);
}

void mcp_event_free(struct mcp_event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cJSON_Delete(events[i].message);
        free(events[i].why);
    }
    free(events);
}

void mcp_transport_release(struct mcp_transport *transport)
{
    mcp_event_free(transport->events, transport->event_count);
    free(transport->session);
    buf_release(&transport->last_output);
}
