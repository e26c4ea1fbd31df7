/* Amazon Bedrock, through its two endpoints: bedrock-runtime and bedrock-mantle. */
#include "actors/model/auth.h"
#include "actors/model/platform.h"

static const char *runtime_domain(const char *region)
{
    if (starts_with(region, "cn-"))
        return "amazonaws.com.cn";
    return starts_with(region, "eusc-") ? "amazonaws.eu" : "amazonaws.com";
}

static void configure_runtime(struct hosting *hosting, const struct model_config *model)
{
    struct address *address = &hosting->address;
    const char *region = model->region;
    buf_printf(&address->origin, "https://bedrock-runtime.%s.%s", region, runtime_domain(region));
    hosting->key_headers[0] = "Authorization: Bearer ";
    if (model->api != MODEL_API_ANTHROPIC) {
        buf_puts(&address->prefix, "/openai/v1");
        return;
    }
    buf_resize(&address->path, 0);
    buf_puts(&address->path, "/model/");
    url_escape(&address->path, model->id, ":");
    buf_puts(&address->path, "/invoke-with-response-stream");
    hosting->framing = FRAMING_AWS_STREAM;
    hosting->fixed_header = NULL;
    hosting->betas_in_body = true;
}

static void configure_mantle(struct hosting *hosting, const struct model_config *model)
{
    struct address *address = &hosting->address;
    buf_printf(&address->origin, "https://bedrock-mantle.%s.api.aws", model->region);
    buf_puts(&address->prefix, model->api == MODEL_API_ANTHROPIC ? "/anthropic/v1" : "/openai/v1");
    hosting->key_headers[0] = "Authorization: Bearer ";
}

static void adapt_body(cJSON *body, const struct model_config *model)
{
    if (model->api != MODEL_API_ANTHROPIC)
        return;
    cJSON_DeleteItemFromObjectCaseSensitive(body, "model");
    cJSON_DeleteItemFromObjectCaseSensitive(body, "stream");
    /* On Bedrock, models before Claude 4.7 accept no later version. */
    if (!json_get(body, "anthropic_version"))
        json_set_string(body, "anthropic_version", "bedrock-2023-05-31");
    struct list betas = {0}, more = {0};
    json_strings(json_get(body, "anthropic_beta"), &betas);
    model_config_betas(model, &more);
    for (size_t i = 0; i < more.count; i++)
        list_add_once(&betas, more.items[i]);
    if (betas.count)
        json_set_strings(body, "anthropic_beta", &betas);
    list_release(&betas);
    list_release(&more);
}

/* AWS answers bad credentials with 403, as it does a missing permission. */
static bool is_expired(const struct refusal *refusal)
{
    return refusal->status == 403 &&
           (refusal_mentions(refusal, "expired") || refusal_mentions(refusal, "security token") ||
            refusal_mentions(refusal, "UnrecognizedClient") ||
            refusal_mentions(refusal, "signature") || refusal_mentions(refusal, "API key"));
}

static const char *remedy(const struct refusal *refusal, const struct model_config *model)
{
    if (refusal_mentions(refusal, "Signature expired") ||
        refusal_mentions(refusal, "Signature not yet current"))
        return "Set this machine's clock: AWS allows a difference of five minutes.";
    if (refusal->status == 401 || is_expired(refusal)) {
        if (model->auth != &sigv4_auth)
            return "Check that the Bedrock API key has not expired, and is for this \"region\".";
        if (model->secret_source)
            return "Sign in to AWS again, and check what \"aws_credentials\" gives.";
        return "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN. "
               "Credentials that expire need a command in \"aws_credentials\".";
    }
    if (refusal->status == 403)
        return "Allow this identity to invoke the model in IAM, and check that the account has "
               "access to the model in this \"region\".";
    if (refusal_mentions(refusal, "on-demand throughput"))
        return "Set \"model\" to an inference profile: the model's id with \"global.\", \"us.\" or "
               "\"eu.\" before it.";
    if (refusal->status == 404 || refusal_mentions(refusal, "model identifier"))
        return "Check that \"model\" is a Bedrock model id or ARN, and that the account can use it "
               "in this \"region\".";
    return NULL;
}

const struct platform bedrock_platform = {.name = "bedrock",
                                          .aws_service = "bedrock",
                                          .configure = configure_runtime,
                                          .adapt_body = adapt_body,
                                          .remedy = remedy,
                                          .is_expired = is_expired};

const struct platform mantle_platform = {.name = "bedrock-mantle",
                                         .aws_service = "bedrock-mantle",
                                         .configure = configure_mantle,
                                         .remedy = remedy,
                                         .is_expired = is_expired};
