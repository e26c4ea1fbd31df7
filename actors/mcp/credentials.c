#include "actors/mcp/credentials.h"

#include "actors/broker/secrets.h"
#include "config/blanks.h"

static void release(void *body)
{
    struct mcp_credentials *credentials = body;
    cJSON_Delete(credentials->settings);
    free(credentials->user);
    list_release(&credentials->lines);
}

const struct topic mcp_fetching = {"MCP server's secrets", release};

static void add_headers(struct list *lines, const cJSON *settings, const char *user,
                        const char *secret)
{
    const cJSON *header;
    bool has_secret = false;
    cJSON_ArrayForEach(header, json_get(settings, "headers")) {
        struct buf line = {0};
        const char *at = header->valuestring;
        buf_printf(&line, "%s: ", header->string);
        for (char *name; (name = blanks_next(&at, &line, NULL)); free(name)) {
            has_secret |= same(name, BLANK_SECRET);
            buf_puts(&line, secret && same(name, BLANK_SECRET) ? secret : user);
        }
        list_take(lines, buf_detach(&line));
    }
    if (secret && !has_secret)
        list_take(lines, xformat("Authorization: Bearer %s", secret));
}

static int add_variables(struct list *lines, const cJSON *settings, const atomic_bool *cancelled,
                         struct error *err)
{
    const cJSON *variable;
    cJSON_ArrayForEach(variable, json_get(settings, "env")) {
        char *value = cJSON_IsString(variable) ? xstrdup(variable->valuestring)
                                               : secrets_read(variable, cancelled, err);
        if (!value) {
            error_context(err, "env.%s", variable->string);
            return -1;
        }
        list_take(lines, xformat("%s=%s", variable->string, value));
        free(value);
    }
    return 0;
}

int mcp_credentials_fetch(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct mcp_credentials *wanted = body;
    const cJSON *entry = json_get(wanted->settings, "secret_entry");
    char *secret = entry ? secrets_fetch(entry, cancelled, err) : NULL;
    if (entry && !secret) {
        error_context(err, "the secret \"%s\"", json_string(wanted->settings, "secret", ""));
        return -1;
    }
    add_headers(&wanted->lines, wanted->settings, wanted->user, secret);
    free(secret);
    return add_variables(&wanted->lines, wanted->settings, cancelled, err);
}

bool mcp_credentials_at_hand(const cJSON *settings, const char *user, struct list *lines)
{
    const cJSON *entry = json_get(settings, "secret_entry");
    char *secret = entry ? secrets_cached(entry) : NULL;
    if (json_get(settings, "env") || (entry && !secret))
        return false;
    list_release(lines);
    add_headers(lines, settings, user, secret);
    free(secret);
    return true;
}
