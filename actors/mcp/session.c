/* Opening a transport, agreeing on a version of the protocol, and ending both. */
#include "actors/mcp/internal.h"
#include "base/text.h"
#include "config/secret_cache.h"

#define DEFAULT_START_S 60
#define DISCOVERY_TIMEOUT_S 3
#define SHOWN_WORDS 600

static const char *const older_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                             "2024-11-05"};

const struct topic mcp_starting = {"MCP server's start", NULL},
                   mcp_discovery = {"MCP server's generation", NULL};

bool mcp_session_is_http(const struct client *client)
{
    return json_get(client->settings, "url");
}

double mcp_session_start_s(const struct client *client)
{
    return json_number(client->settings, "start_s", DEFAULT_START_S);
}

static void end_greeting(struct client *client)
{
    actor_timer(&client->actor, &mcp_starting, -1);
    actor_timer(&client->actor, &mcp_discovery, -1);
    client->discovering = client->initializing = client->confirming = 0;
}

void mcp_session_hang_up(struct client *client, bool politely)
{
    if (client->transport)
        client->transport->close(client->transport, politely);
    client->transport = NULL;
    client->version = NULL;
    client->is_ready = client->may_be_stuck = false;
    end_greeting(client);
}

static void add_last_words(struct buf *out, struct buf *words)
{
    secrets_redact(words->data, words->size);
    buf_trim(words);
    if (!words->size)
        return;
    size_t from = words->size - MIN(words->size, SHOWN_WORDS);
    buf_puts(out, "; the last that it wrote: ");
    text_fold(out, words->data + from, words->size - from);
}

void mcp_session_break_off(struct client *client, enum error_kind kind, const char *why)
{
    struct buf cause = {0};
    buf_printf(&cause, "%s%s",
               client->is_ready || mcp_session_is_http(client) ? "" : "it did not start: ", why);
    if (client->transport)
        add_last_words(&cause, &client->transport->last_words);
    client->skips_discovery &= client->is_ready;
    mcp_session_hang_up(client, false);
    while (client->errands)
        errand_fail(client->errands, kind, cause.data);
    buf_release(&cause);
}

static void initialize(struct client *client)
{
    if (client->initializing)
        return;
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "protocolVersion", older_versions[0]);
    json_set(params, "capabilities", cJSON_CreateObject());
    json_set(params, "clientInfo", mcp_message_own_name());
    client->initializing = mcp_message_ask(client, NULL, "initialize", params, NULL);
}

void mcp_session_greet(struct client *client)
{
    struct error err;
    client->transport = mcp_session_is_http(client)
                            ? mcp_http_open(&client->actor, client->settings, &client->credentials)
                            : mcp_stdio_open(&client->actor, client->settings, &client->credentials,
                                             client->errands->request->vm, &err);
    if (!client->transport) {
        mcp_session_break_off(client, ERR_UNAVAILABLE, err.cause);
        return;
    }
    actor_timer(&client->actor, &mcp_starting, mcp_session_start_s(client));
    if (client->skips_discovery) {
        initialize(client);
        return;
    }
    client->discovering =
        mcp_message_ask(client, CURRENT_VERSION, "server/discover", cJSON_CreateObject(), NULL);
    if (!mcp_session_is_http(client))
        actor_timer(&client->actor, &mcp_discovery, DISCOVERY_TIMEOUT_S);
}

void mcp_session_become_ready(struct client *client)
{
    end_greeting(client);
    client->is_ready = true;
}

void mcp_session_on_discovered(struct client *client, const cJSON *answer)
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

void mcp_session_on_initialized(struct client *client, const cJSON *answer)
{
    const char *version = json_string(json_get(answer, "result"), "protocolVersion", NULL);
    for (size_t i = 0; i < COUNT(older_versions); i++)
        if (streq(version, older_versions[i]))
            client->version = older_versions[i];
    /* One that was only slow, and of the current generation alone, may yet answer the first. */
    if (!version && client->discovering)
        return;
    if (!client->version) {
        char *why =
            version
                ? xformat("it speaks version %.40s of the protocol, which reins does not", version)
                : mcp_message_error(answer);
        mcp_session_break_off(client, ERR_FAILED, why);
        free(why);
        return;
    }
    client->skips_discovery = true;
    client->initializing = 0;
    client->confirming = ++client->last_id;
    mcp_message_send(client, mcp_message_new("notifications/initialized", NULL),
                     client->confirming);
    /* Over HTTP, a request could overtake that. */
    if (!mcp_session_is_http(client))
        mcp_session_become_ready(client);
}

void mcp_session_renew(struct client *client, struct errand *errand)
{
    errand->was_renewed = true;
    errand->id = 0;
    if (!client->is_ready)
        return;
    client->is_ready = false;
    client->version = NULL;
    actor_timer(&client->actor, &mcp_starting, mcp_session_start_s(client));
    initialize(client);
}

void mcp_session_lose(struct client *client, const char *why)
{
    /* Some older servers die of a method that they do not know. */
    if (client->discovering) {
        mcp_session_hang_up(client, false);
        client->skips_discovery = true;
    } else {
        mcp_session_break_off(client, ERR_FAILED, why);
    }
}

void mcp_session_on_timer(void *self, struct message *tick)
{
    struct client *client = self;
    if (tick->topic == &mcp_discovery) {
        initialize(client);
        return;
    }
    char *why = xformat("no answer within %g s (\"start_s\")", mcp_session_start_s(client));
    mcp_session_break_off(client, ERR_UNAVAILABLE, why);
    free(why);
}
