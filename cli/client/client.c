#include "cli/client/transport.h"
#include "cli/job_flags.h"
#include "store/users.h"

bool client_names_server(const struct arguments *arguments)
{
    const struct command *command = arguments->command;
    if (!command_uses_service(command) || !flag_or_variable(arguments, "--server", "REINS_SERVER"))
        return false;
    if (command->scope == USES_SERVICE || flag_text(arguments, "--server"))
        return true;
    /* `audit` shows the server's entries, so a verdict on any others would mislead. */
    return command == &audit_verify_command && !flag_text(arguments, "--state");
}

/* A store that cannot be read may have users too. */
static bool may_have_users_here(const struct arguments *arguments)
{
    struct arguments listing = *arguments;
    listing.command = &user_ls_command; /* which never creates a store */
    struct context context = {.arguments = &listing};
    struct error err;
    cJSON *users = cJSON_CreateArray();
    bool may_have;
    if (context_open_store(&context, &err) == 0)
        may_have = users_list(context.services.store, NULL, users, &err) < 0 || users->child;
    else
        may_have = !context.lacks_store;
    cJSON_Delete(users);
    context_close(&context);
    return may_have;
}

/* On a server's own machine REINS_SERVER is often set for other commands, with no admin's token. */
static struct client *choose_transport(const struct arguments *arguments, struct error *err)
{
    const char *url = flag_or_variable(arguments, "--server", "REINS_SERVER");
    if (client_names_server(arguments))
        return http_client_new(url, err);
    bool may_be_remote = url && !flag_text(arguments, "--state") && !may_have_users_here(arguments);
    /* Without a token, this is the first step of setting that server up. */
    struct client *remote = may_be_remote ? http_client_new(url, err) : NULL;
    return remote ? remote : local_client_new();
}

struct client *client_open(const struct arguments *arguments, struct error *err)
{
    struct client *client = choose_transport(arguments, err);
    if (!client)
        return NULL;
    client->arguments = arguments;
    client->context.arguments = arguments;
    /* With a server the config is optional, but one that is asked for names secrets to withhold. */
    if (client->server && flag_text(arguments, "--config") &&
        context_load_config(&client->context, NULL, err) < 0) {
        client_close(client);
        return NULL;
    }
    return client;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    context_close(&client->context);
    client->transport->release(client);
    free(client->server);
    free(client->out);
    free(client);
}

int client_note_refusal(struct client *client, struct error *err)
{
    switch (err->kind) {
    case ERR_DENIED:
    case ERR_NOT_FOUND:
    case ERR_CONFLICT:
    case ERR_BUSY:
    case ERR_TOO_LONG:
        client->refusal = err->kind;
        err->kind = ERR_USAGE;
        break;
    default:
        break;
    }
    return -1;
}

cJSON *client_request(struct client *client, struct client_request *request, struct error *err)
{
    if (!request->params)
        request->params = cJSON_CreateObject();
    client->refusal = ERR_NONE;
    cJSON *reply = client->transport->call(client, request, err);
    cJSON_Delete(request->params);
    request->params = NULL;
    return reply;
}

cJSON *client_call(struct client *client, enum operation operation, cJSON *params,
                   struct error *err)
{
    struct client_request request = {.operation = operation, .params = params};
    return client_request(client, &request, err);
}

int client_print(const struct client *client, cJSON *reply, void (*show)(const cJSON *reply))
{
    if (!reply)
        return -1;
    if (wants_json(client->arguments))
        print_json(reply);
    else
        show(reply);
    cJSON_Delete(reply);
    return EXIT_DONE;
}

int client_attend_batch(struct client *client, struct batch *batch, struct error *err)
{
    return client->transport->attend_batch(client, batch, err);
}

int client_user(struct client *client, const char **user, struct error *err)
{
    return client->transport->user(client, user, err);
}

int client_make_out(struct client *client, struct error *err)
{
    const char *given = flag_text(client->arguments, "--out");
    if (!given || client->out)
        return 0;
    client->out = job_flags_make_out(given, err);
    return client->out ? 0 : -1;
}

int client_check_server_flag(const struct client *client, const char *flag, struct error *err)
{
    if (client->server || !flag_text(client->arguments, flag))
        return 0;
    return error_set(err, ERR_USAGE, "Name one with --server or REINS_SERVER.", "%s needs a server",
                     flag);
}
