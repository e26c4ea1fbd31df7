#include "cli/errand.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/remote/client.h"

int errand_run(struct client *client, const struct arguments *arguments, errand_function *ask,
               void (*show)(const cJSON *answer), struct error *err)
{
    struct session session = {.arguments = arguments};
    struct errand errand = {arguments, client, {0}, cJSON_CreateObject()};
    bool done = client || (session_load_config(&session, NULL, err) == 0 &&
                           session_open_store(&session, err) == 0);
    errand.memory_api = (struct memory_api){session.services.store,
                                            {.rules = json_get(session.config.root, "memory")}};
    done = done &&
           memory_api_choose(&errand.memory_api, flag_text(arguments, "--project"),
                             flag_text(arguments, "--user"), true, err) == 0 &&
           ask(&errand, err) == 0;
    if (done && show)
        (wants_json(arguments) ? print_json : show)(errand.answer);
    if (!done && (err->kind == ERR_NOT_FOUND || err->kind == ERR_DENIED))
        err->kind = ERR_USAGE;
    if (!done && client && client->status == 409)
        err->kind = ERR_CONFLICT;
    cJSON_Delete(errand.answer);
    session_close(&session);
    return done ? EXIT_DONE : -1;
}

char *errand_route(const char *route, ...)
{
    struct buf path = {0};
    va_list pairs;
    va_start(pairs, route);
    buf_puts(&path, route);
    for (const char *name; (name = va_arg(pairs, const char *));)
        client_add_query(&path, name, va_arg(pairs, const char *));
    va_end(pairs);
    return buf_detach(&path);
}

int errand_ask_server(struct errand *errand, const char *method, char *route, cJSON *body,
                      struct error *err)
{
    cJSON_Delete(errand->answer);
    errand->answer = client_json(errand->client, method, route, body, err);
    cJSON_Delete(body);
    free(route);
    return errand->answer ? 0 : -1;
}

void errand_print(const cJSON *object, const char *key, const char *after)
{
    struct buf text = {0};
    const char *value = json_string(object, key, "");
    text_escape(&text, value, strlen(value));
    buf_puts(&text, after);
    print_buf(&text);
}
