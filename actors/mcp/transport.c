#include "actors/mcp/transport.h"

const struct topic mcp_wake = {"MCP server's news", NULL};

void mcp_transport_tell(struct mcp_transport *transport, struct mcp_event news)
{
    if (!transport->news_count)
        actor_tell(transport->owner, transport->owner->id, &mcp_wake, NULL);
    *PUSH(transport->news, transport->news_count) = news;
}

void mcp_transport_hear(struct mcp_transport *transport, cJSON *message)
{
    if (json_get(message, "id"))
        mcp_transport_tell(transport, (struct mcp_event){.kind = MCP_HEARD, .message = message});
    else
        cJSON_Delete(message);
}

void mcp_event_free(struct mcp_event *news, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cJSON_Delete(news[i].message);
        free(news[i].why);
    }
    free(news);
}

void mcp_transport_release(struct mcp_transport *transport)
{
    mcp_event_free(transport->news, transport->news_count);
    free(transport->session);
    buf_release(&transport->last_words);
}
