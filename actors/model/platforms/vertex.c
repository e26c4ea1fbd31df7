/* Google Vertex AI: Claude through streamRawPredict, other models through the chat endpoint. */
#include "actors/model/platform.h"

static void put_origin(struct buf *out, const char *region)
{
    if (streq(region, "global"))
        buf_puts(out, "https://aiplatform.googleapis.com");
    else if (streq(region, "us") || streq(region, "eu"))
        buf_printf(out, "https://aiplatform.%s.rep.googleapis.com", region);
    else
        buf_printf(out, "https://%s-aiplatform.googleapis.com", region);
}

static void configure(struct hosting *hosting, const struct model_config *model)
{
    struct address *address = &hosting->address;
    const char *region = model->region;
    put_origin(&address->origin, region);
    buf_puts(&address->prefix, "/v1/projects/");
    url_escape(&address->prefix, model->project, ":");
    buf_printf(&address->prefix, "/locations/%s", region);
    if (model->api != MODEL_API_ANTHROPIC) {
        buf_puts(&address->prefix, "/endpoints/openapi");
        return;
    }
    buf_resize(&address->path, 0);
    buf_puts(&address->path, "/publishers/anthropic/models/");
    url_escape(&address->path, model->id, "@");
    buf_puts(&address->path, ":streamRawPredict");
    hosting->fixed_header = NULL;
}

static void adapt_body(cJSON *body, const struct model_config *model)
{
    const char *name = json_string(body, "model", "");
    if (model->api == MODEL_API_ANTHROPIC) {
        cJSON_DeleteItemFromObjectCaseSensitive(body, "model");
        if (!json_get(body, "anthropic_version"))
            json_set_string(body, "anthropic_version", "vertex-2023-10-16");
    } else if (*name && !strchr(name, '/')) {
        /* This endpoint wants the publisher before the model. */
        char *full = xformat("google/%s", name);
        json_set_string(body, "model", full);
        free(full);
    }
}

static const char *remedy(const struct refusal *refusal, const struct model_config *model)
{
    (void)model;
    if (refusal->status == 401)
        return "\"token\" must give an OAuth access token, as `gcloud auth print-access-token` "
               "does. Sign in to Google Cloud again.";
    if (refusal->status == 403)
        return "Check \"project\", that it has billing and the Vertex AI API enabled, and that "
               "this identity has the role roles/aiplatform.user.";
    if (refusal->status == 404 || refusal_mentions(refusal, "not servable"))
        return "Check \"model\" and \"region\", and enable the model for the project in Model "
               "Garden.";
    if (refusal->status == 429)
        return "Raise the project's quota for this model, or set \"region\" to \"global\".";
    return NULL;
}

const struct platform vertex_platform = {
    .name = "vertex", .configure = configure, .adapt_body = adapt_body, .remedy = remedy};
