/* The routes by which a browser or a terminal gets a token. They are public, and set no cookie. */
#include "actors/server/api.h"
#include "actors/service/sign_on/flow.h"
#include "actors/service/sign_on/logins.h"
#include "config/oidc.h"
#include "config/url_host.h"

int api_serve_sign_on(struct api_call *call, struct error *err)
{
    (void)err;
    struct oidc_config oidc;
    struct url_host place;
    bool has_provider =
        oidc_config_read(&oidc, call->service.config) && url_host_parse(&place, oidc.issuer);
    call->service.reply = cJSON_CreateObject();
    json_set_string(call->service.reply, "provider", has_provider ? place.host : NULL);
    return 0;
}

int api_serve_sign_on_start(struct api_call *call, struct error *err)
{
    if (api_read_body(call, err) < 0)
        return -1;
    return flow_start(&call->service, &call->origin, map_get(&call->headers, "host"), err);
}

int api_serve_sign_on_finish(struct api_call *call, struct error *err)
{
    return api_read_body(call, err) < 0 ? -1 : flow_finish(&call->service, &call->origin, err);
}

int api_serve_login_start(struct api_call *call, struct error *err)
{
    return api_read_body(call, err) < 0 ? -1 : logins_start(&call->service, &call->origin, err);
}

int api_serve_login_collect(struct api_call *call, struct error *err)
{
    return api_read_body(call, err) < 0 ? -1 : logins_collect(&call->service, err);
}
