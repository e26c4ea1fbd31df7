/* A vault's credentials; see store/vaults.h. A secret goes from the request straight into the
 * sealed part of the data, and "auth" gets only the members that are copied by name. */
#include <strings.h>

#include "actors/service/objects/network.h"
#include "base/clock.h"
#include "base/plain_http.h"
#include "base/timestamp.h"
#include "config/hosts.h"
#include "config/secret_cache.h"
#include "config/validate/config.h"
#include "store/vaults.h"

#define MAX_CREDENTIALS 20

/* One change to one credential. */
struct edit {
    struct service_call *call;
    struct object *credential;
    cJSON *auth; /* the credential's */
    struct error *err;
};

/* Stores the member `name` of `given`, if it has one. */
static int take_secret(const struct edit *edit, const cJSON *given, const char *name)
{
    const char *value = json_string(given, name, NULL);
    if (!value)
        return 0;
    if (strlen(value) < MIN_SECRET)
        return error_set(edit->err, ERR_USAGE, "Use a longer one.",
                         "%s has fewer than %d bytes, so it could not be redacted", name,
                         MIN_SECRET);
    bool has_control = json_has_nul(value);
    for (const uint8_t *at = (const uint8_t *)value; *at; at++)
        has_control |= *at < ' ' || *at == 0x7f;
    if (has_control)
        return error_set(edit->err, ERR_USAGE, "Check that it does not end in a newline.",
                         "%s has a control character, so it cannot be sent in a header", name);
    return stored_secret_set(edit->call->store, edit->credential, name, value, edit->err);
}

static int take_url(const struct edit *edit, cJSON *to, const cJSON *given, const char *name)
{
    const char *url = json_string(given, name, NULL);
    if (!url)
        return 0;
    json_set_string(to, name, url);
    if (check_web_url(url, edit->err) == 0 &&
        plain_http_check(url, "the credential", "Use https.", edit->err) == 0)
        return 0;
    error_context(edit->err, "%s", name);
    return -1;
}

static int take_expiry(const struct edit *edit, const cJSON *given)
{
    const char *text = json_string(given, "expires_at", NULL);
    double time = 0;
    if (text && (!timestamp_parse(text, &time) || time <= clock_wall()))
        return error_set(edit->err, ERR_USAGE, "Give one such as 2030-04-01T09:30:00Z.",
                         "expires_at is not a time with a zone in the future");
    if (cJSON_HasObjectItem(given, "expires_at"))
        json_set_string(edit->auth, "expires_at", text ? timestamp_format(time).text : NULL);
    return 0;
}

/* A credential keeps the way in which its client authenticates. */
static int take_client(const struct edit *edit, cJSON *refresh, const cJSON *given)
{
    if (!json_get(refresh, "token_endpoint_auth"))
        object_copy_given(json_set(refresh, "token_endpoint_auth", cJSON_CreateObject()), given,
                          "type");
    else if (given && !stored_secret_exists(edit->credential, "client_secret"))
        return error_set(edit->err, ERR_USAGE, "Create a new credential.",
                         "refresh.token_endpoint_auth: this credential has no client secret");
    return take_secret(edit, given, "client_secret");
}

static int take_refresh(const struct edit *edit, const cJSON *given)
{
    if (json_get(given, "token_endpoint"))
        json_set(edit->auth, "refresh", cJSON_CreateObject());
    cJSON *refresh = json_get(edit->auth, "refresh");
    if (!refresh)
        return error_set(edit->err, ERR_USAGE, "Create a new credential.",
                         "refresh: this credential was created without it");
    object_copy_given(refresh, given, "client_id");
    object_copy_given(refresh, given, "resource");
    if (json_get(given, "scope"))
        object_copy_given(refresh, given, "scope");
    if (!*json_string(refresh, "scope", ""))
        json_set(refresh, "scope", NULL);
    if (take_url(edit, refresh, given, "token_endpoint") < 0 ||
        take_secret(edit, given, "refresh_token") < 0)
        return -1;
    return take_client(edit, refresh, json_get(given, "token_endpoint_auth"));
}

static int take_for_server(const struct edit *edit, const cJSON *given)
{
    if (take_url(edit, edit->auth, given, "mcp_server_url") < 0 ||
        take_secret(edit, given, "token") < 0 || take_secret(edit, given, "access_token") < 0 ||
        take_expiry(edit, given) < 0)
        return -1;
    return json_get(given, "refresh") ? take_refresh(edit, json_get(given, "refresh")) : 0;
}

/* A placeholder in one of these would break the sandbox's shell or its proxy. */
static bool is_reserved(const char *name)
{
    static const char *const names[] = {
        "PATH",     "HOME",   "SHELL",      "BASH_ENV",    "ENV",      "IFS",      "WORKSPACE",
        "MEMORIES", "SKILLS", "http_proxy", "https_proxy", "no_proxy", "all_proxy"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (!strcasecmp(name, names[i]))
            return true;
    return starts_with(name, "LD_");
}

static int check_variable(const char *name, struct error *err)
{
    if (name[strspn(name, LETTERS)] || strchr("0123456789", *name))
        return error_set(err, ERR_USAGE, "Use letters, digits and underscores.",
                         "secret_name: \"%.100s\" is not a variable's name", name);
    if (is_reserved(name))
        return error_set(err, ERR_USAGE, "Choose another.",
                         "secret_name: the sandbox needs %s itself", name);
    return 0;
}

static int check_hosts(const cJSON *hosts, struct error *err)
{
    const cJSON *host;
    struct host_rule rule;
    cJSON_ArrayForEach(host, hosts)
        if (strchr(host->valuestring, ':') || !host_rule_parse(host->valuestring, &rule) ||
            streq(rule.host, "*"))
            return error_set(
                err, ERR_USAGE, "Write it like api.example.com or *.example.com, with no port.",
                "networking.allowed_hosts: \"%.300s\" is not a host", host->valuestring);
    return 0;
}

/* A new credential goes everywhere, unless it names its locations. */
static int take_locations(const struct edit *edit, const cJSON *given)
{
    static const char *const names[] = {"header", "body"};
    object_set_default(edit->auth, "injection_location", "{}");
    cJSON *location = json_get(edit->auth, "injection_location");
    bool has_any = false;
    for (size_t i = 0; i < COUNT(names); i++) {
        bool is_on = json_bool(given, names[i], json_bool(location, names[i], !given));
        json_set_bool(location, names[i], is_on);
        has_any |= is_on;
    }
    if (has_any)
        return 0;
    return error_set(edit->err, ERR_USAGE, "Enable header or body.",
                     "injection_location: the secret could be used nowhere");
}

static int take_variable(const struct edit *edit, const cJSON *given)
{
    object_copy_given(edit->auth, given, "secret_name");
    if (json_get(given, "networking"))
        object_copy_given(edit->auth, given, "networking");
    if (check_variable(json_string(edit->auth, "secret_name", ""), edit->err) < 0 ||
        check_hosts(json_get(json_get(given, "networking"), "allowed_hosts"), edit->err) < 0 ||
        take_locations(edit, json_get(given, "injection_location")) < 0)
        return -1;
    return take_secret(edit, given, "secret_value");
}

static int take_auth(const struct edit *edit, const cJSON *given)
{
    const char *type = json_string(given, "type", "");
    if (!streq(json_string(edit->auth, "type", type), type))
        return error_set(edit->err, ERR_USAGE, "Create a new credential.",
                         "type: this one is %s, which cannot be changed",
                         json_string(edit->auth, "type", ""));
    json_set_string(edit->auth, "type", type);
    return streq(type, "environment_variable") ? take_variable(edit, given)
                                               : take_for_server(edit, given);
}

static bool have_same_key(const cJSON *auth, const cJSON *other)
{
    const char *name = json_string(auth, "secret_name", NULL);
    if (name)
        return streq(name, json_string(other, "secret_name", NULL));
    return credential_urls_match(json_string(auth, "mcp_server_url", ""),
                                 json_string(other, "mcp_server_url", ""));
}

static int check_unique(const struct edit *edit)
{
    const struct object *new = edit->credential;
    const struct object_filter filter = {
        .owner = new->owner, .type = new->type, .parent = new->parent};
    struct objects others = {0};
    int result = objects_list(edit->call->store, &filter, &others, edit->err);
    for (const struct object *other = others.items; other && other < others.items + others.count;
         other++)
        if (!streq(other->id, new->id) && have_same_key(edit->auth, credential_auth(other)))
            result =
                error_set(edit->err, ERR_CONFLICT, "Update or archive that one.",
                          "the vault's credential %s has the same %s", other->id,
                          json_get(edit->auth, "secret_name") ? "secret_name" : "mcp_server_url");
    objects_release(&others);
    return result;
}

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    cJSON *data = change->object.data;
    const cJSON *given = json_get(call->params, "auth");
    object_copy_given(data, call->params, "display_name");
    object_set_default(data, "display_name", "null");
    object_set_default(data, "metadata", "{}");
    object_set_default(data, "auth", "{}");
    json_set_string(data, "vault_id", change->object.parent);
    const struct edit edit = {call, &change->object, json_get(data, "auth"), err};
    if (given && take_auth(&edit, given) < 0) {
        error_context(err, "auth");
        return -1;
    }
    return change->old ? 0 : check_unique(&edit);
}

static int purge(struct service_call *call, struct object_change *change, struct error *err)
{
    (void)call;
    (void)err;
    stored_secret_purge(&change->object);
    return 0;
}

const struct object_kind credential_kind = {.type = CREDENTIAL_TYPE,
                                            .id_prefix = "vcrd",
                                            .parent = &vault_kind,
                                            .max_count = MAX_CREDENTIALS,
                                            .deleted_type = "vault_credential_deleted",
                                            .prepare = prepare,
                                            .prepare_archive = purge};
