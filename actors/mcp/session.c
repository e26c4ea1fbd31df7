/* A session with an MCP server: opening the transport, agreeing on a protocol version, and
 * closing. */
#include "actors/mcp/internal.h"
#include "base/jsonrpc.h"
#include "base/log.h"
#include "base/text.h"
#include "config/secret_cache.h"

#define DEFAULT_START_S 60
#define DISCOVERY_TIMEOUT_S 3
#define MAX_SHOWN_OUTPUT 600

static const char *const older_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                             "2024-11-05"};

const struct topic mcp_start_timeout = {"MCP start timeout", NULL},
                   mcp_discovery_timeout = {"MCP discovery timeout", NULL};

bool mcp_session_is_http(const struct mcp_client *client)
{
    return json_get(client->settings, "url");
}

double mcp_session_start_timeout_s(const struct mcp_client *client)
{
    return json_number(client->settings, "start_s", DEFAULT_START_S);
}

static void end_handshake(struct mcp_client *client)
{
    actor_timer(&client->actor, &mcp_start_timeout, -1);
    actor_timer(&client->actor, &mcp_discovery_timeout, -1);
    client->discovering = 0;
    client->initializing = 0;
    client->confirming = 0;
}

void mcp_session_close(struct mcp_client *client, bool gracefully)
{
    if (client->transport)
        client->transport->close(client->transport, gracefully);
    client->transport = NULL;
    client->version = NULL;
    client->is_ready = false;
    client->may_be_stuck = false;
    end_handshake(client);
}

static void add_last_output(struct buf *out, struct buf *words)
{
    secrets_redact(words->data, words->size);
    buf_trim(words);
    if (!words->size)
        return;
    size_t from = words->size - MIN(words->size, MAX_SHOWN_OUTPUT);
    buf_puts(out, "; its last output: ");
    text_fold(out, words->data + from, words->size - from);
}

void mcp_session_fail(struct mcp_client *client, enum error_kind kind, const char *why)
{
    struct buf cause = {0};
    log_for_job(LOG_WARN, actor_job(&client->actor),
                "the session with the MCP server \"%s\" failed: %s",
                json_string(client->settings, "name", ""), why);
    buf_printf(&cause, "%s%s",
               client->is_ready || mcp_session_is_http(client) ? "" : "it did not start: ", why);
    if (client->transport)
        add_last_output(&cause, &client->transport->last_output);
    client->skips_discovery &= client->is_ready;
    mcp_session_close(client, false);
    while (client->requests)
        mcp_pending_fail(client->requests, kind, cause.data);
    buf_release(&cause);
}

cJSON *mcp_session_initialize_params(void)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "protocolVersion", older_versions[0]);
    json_set(params, "capabilities", cJSON_CreateObject());
    json_set(params, "clientInfo", mcp_message_client_info());
    return params;
}

static void initialize(struct mcp_client *client)
{
    if (!client->initializing)
        client->initializing =
            mcp_message_request(client, NULL, "initialize", mcp_session_initialize_params(), NULL);
}

void mcp_session_open(struct mcp_client *client)
{
    struct error err;
    client->transport = mcp_session_is_http(client)
                            ? mcp_http_open(&client->actor, client->settings, &client->credentials)
                            : mcp_stdio_open(&client->actor, client->settings, &client->credentials,
                                             client->requests->request->vm, &err);
    if (!client->transport) {
        mcp_session_fail(client, ERR_UNAVAILABLE, err.cause);
        return;
    }
    actor_timer(&client->actor, &mcp_start_timeout, mcp_session_start_timeout_s(client));
    if (client->skips_discovery) {
        initialize(client);
        return;
    }
    client->discovering =
        mcp_message_request(client, CURRENT_VERSION, "server/discover", cJSON_CreateObject(), NULL);
    if (!mcp_session_is_http(client))
        actor_timer(&client->actor, &mcp_discovery_timeout, DISCOVERY_TIMEOUT_S);
}

void mcp_session_become_ready(struct mcp_client *client)
{
    log_debug("the MCP server \"%s\" is ready, with protocol version %s",
              json_string(client->settings, "name", ""), client->version);
    end_handshake(client);
    client->is_ready = true;
}

void mcp_session_on_discovered(struct mcp_client *client, const cJSON *answer)
{
    struct list versions = {0};
    client->discovering = 0;
    json_strings(json_get(json_get(answer, "result"), "supportedVersions"), &versions);
    if (list_has(&versions, CURRENT_VERSION)) {
        client->version = CURRENT_VERSION;
        mcp_session_become_ready(client);
    } else {
        initialize(client);
    }
    list_release(&versions);
}

void mcp_session_on_initialized(struct mcp_client *client, const cJSON *answer)
{
    const char *version = json_string(json_get(answer, "result"), "protocolVersion", NULL);
    for (size_t i = 0; i < COUNT(older_versions); i++)
        if (streq(version, older_versions[i]))
            client->version = older_versions[i];
    /* A slow server that only knows the current version rejects initialize, but may still answer
     * server/discover. */
    if (!version && client->discovering)
        return;
    if (!client->version) {
        char *why =
            version
                ? xformat("it speaks version %.40s of the protocol, which reins does not", version)
                : mcp_message_error(answer);
        mcp_session_fail(client, ERR_FAILED, why);
        free(why);
        return;
    }
    client->skips_discovery = true;
    client->initializing = 0;
    client->last_id++;
    client->confirming = client->last_id;
    mcp_message_send(client, jsonrpc_notification("notifications/initialized", NULL),
                     client->confirming);
    /* Over HTTP, wait for that POST to end, because a request could overtake it. */
    if (!mcp_session_is_http(client))
        mcp_session_become_ready(client);
}

void mcp_session_renew(struct mcp_client *client, struct mcp_pending *pending)
{
    pending->was_renewed = true;
    pending->id = 0;
    if (!client->is_ready)
        return;
    client->is_ready = false;
    client->version = NULL;
    actor_timer(&client->actor, &mcp_start_timeout, mcp_session_start_timeout_s(client));
    initialize(client);
}

void mcp_session_restart(struct mcp_client *client)
{
    mcp_session_close(client, false);
    /* These were sent in a session that has expired, and closing has cut them off. */
    for (struct mcp_pending *pending = client->requests, *next; pending; pending = next) {
        next = pending->next;
        if (pending->id)
            mcp_pending_fail(pending, ERR_UNAVAILABLE, "its session has ended");
    }
}

void mcp_session_on_lost(struct mcp_client *client, const char *why)
{
    /* Some older servers exit on an unknown method. Start again, and skip server/discover. */
    if (client->discovering) {
        mcp_session_close(client, false);
        client->skips_discovery = true;
    } else {
        mcp_session_fail(client, ERR_FAILED, why);
    }
}

void mcp_session_on_timer(void *self, struct message *tick)
{
    struct mcp_client *client = self;
    if (tick->topic == &mcp_discovery_timeout) {
        initialize(client);
        return;
    }
    char *why = xformat("no answer within %g s (\"start_s\")", mcp_session_start_timeout_s(client));
    mcp_session_fail(client, ERR_UNAVAILABLE, why);
    free(why);
}
