/* Microsoft Azure: Azure OpenAI, and Claude on Foundry. "model" is the deployment's name. */
#include "actors/model/auth.h"
#include "actors/model/platform.h"

static void configure_claude(struct hosting *hosting, const char *resource)
{
    buf_printf(&hosting->address.origin, "https://%s.services.ai.azure.com", resource);
    buf_puts(&hosting->address.prefix, "/anthropic/v1");
    hosting->key_headers[1] = "api-key: ";
}

static void configure(struct hosting *hosting, const struct model_config *model)
{
    struct address *address = &hosting->address;
    const char *resource = model->resource;
    const char *version = model->api_version;
    if (model->api == MODEL_API_ANTHROPIC) {
        configure_claude(hosting, resource);
        return;
    }
    hosting->key_headers[0] = "api-key: ";
    buf_printf(&address->origin, "https://%s.openai.azure.com", resource);
    buf_puts(&address->prefix, "/openai");
    if (version) {
        buf_puts(&address->query, "api-version=");
        url_escape(&address->query, version, "");
    }
    /* Only the dated API versions use the older paths. */
    if (!version || streq(version, "v1") || streq(version, "preview")) {
        buf_puts(&address->prefix, "/v1");
    } else if (model->api == MODEL_API_CHAT) {
        buf_puts(&address->prefix, "/deployments/");
        url_escape(&address->prefix, model->id, "");
    }
}

static const char *remedy(const struct refusal *refusal, const struct model_config *model)
{
    if (refusal_mentions(refusal, "AuthenticationTypeDisabled"))
        return "This resource takes no API keys. Give an Entra token as \"token\".";
    if (refusal->status == 401 && model->auth == &key_auth)
        return "Check that the key belongs to this resource. An Entra token goes in \"token\", "
               "not in \"key\".";
    if (refusal->status == 401 || refusal->status == 403)
        return "Check the token's audience, that this identity has a role such as Cognitive "
               "Services User on the resource, and that its network rules admit this machine.";
    if (refusal_mentions(refusal, "DeploymentNotFound"))
        return "Set \"model\" to the name of a deployment in this resource.";
    if (refusal->status == 404 || refusal_mentions(refusal, "api-version") ||
        refusal_mentions(refusal, "API version"))
        return "Check the resource, \"api\" and \"api_version\". Without \"api_version\", the v1 "
               "API is used.";
    return NULL;
}

const struct platform azure_platform = {.name = "azure", .configure = configure, .remedy = remedy};
