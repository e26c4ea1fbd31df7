/* `reins login` and `reins logout`. actors/service/sign_on/logins.h describes the exchange. */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawner.h"
#include "cli/client/http/saved_logins.h"
#include "cli/client/http/server_link.h"
#include "cli/ui/table.h"

#define POLL_MS 1000

static int receive(void *text, const char *bytes, size_t size, struct error *err)
{
    buf_add(text, bytes, size);
    if (((struct buf *)text)->size > MIB)
        return error_set(err, ERR_FAILED, NULL, "the server's reply is longer than 1 MiB");
    return 0;
}

/* Sends a body with one member, or none if `name` is NULL. */
static cJSON *call(struct http_client *http, const char *method, const char *path, const char *name,
                   const char *value, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    struct buf text = {0};
    if (name)
        json_set_string(params, name, value);
    char *body = json_text(params);
    struct server_link_request request = {.method = method,
                                          .path = path,
                                          .type = name ? "application/json" : NULL,
                                          .body = body,
                                          .size = strlen(body),
                                          .receive = receive,
                                          .context = &text};
    int result = server_link_send(http, &request, err);
    cJSON *reply = result < 0 ? NULL : json_parse(buf_text(&text), text.size);
    if (result == 0 && !reply)
        error_fill(err, ERR_FAILED, "Check that this is the address of a reins server.",
                   "the reply of %s is not JSON", http->client.server);
    buf_release(&text);
    free(body);
    cJSON_Delete(params);
    return reply;
}

/* A token that the server refuses needs no revoking. */
static int revoke_token(struct http_client *http, const cJSON *login, struct error *err)
{
    if (server_link_set_token(http, json_string(login, "token", ""), "the saved token", err) < 0)
        return -1;
    cJSON *reply = call(http, "DELETE", "/v1/tokens/current", NULL, NULL, err);
    int result = reply || http->status == 401 ? 0 : -1;
    cJSON_Delete(reply);
    return result;
}

/* The URL is printed too, so a failure here does not matter. */
static void open_browser(const char *url)
{
    struct list argv = {0};
    struct error err;
    const char *chosen = or_empty(getenv("BROWSER"));
    if (!*chosen && !*or_empty(getenv("DISPLAY")) && !*or_empty(getenv("WAYLAND_DISPLAY")))
        return;
    list_add_all(&argv, *chosen ? chosen : "xdg-open", url, NULL);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int child = spawn_child(&(struct spawn){.argv = &argv, .inherit_env = true, .detached = true},
                            (int[]){null, null, null}, 3, &err);
    close_fd(&child);
    close_fd(&null);
    list_release(&argv);
}

static void show_code(const struct http_client *http, const struct arguments *arguments,
                      const cJSON *started)
{
    const char *page = json_string(started, "page", "");
    bool has_page = starts_with(page, "https://") || starts_with(page, "http://");
    char *url = has_page ? xformat("%s#/login", page) : xformat("%s/#/login", http->client.server);
    print_text(stderr, "In a browser on any machine, open\n\n    %s\n\nand enter the code %s\n",
               url, json_string(started, "code", ""));
    if (!flag_text(arguments, "--no-browser"))
        open_browser(url);
    free(url);
}

static cJSON *await_token(struct http_client *http, const char *secret, struct error *err)
{
    struct outage outage = {0};
    for (;;) {
        cJSON *reply = call(http, "POST", "/v1/logins/collect", "secret", secret, err);
        if (reply && !json_bool(reply, "waiting", false))
            return reply;
        /* 429 is the limit on a user's tokens, and the code is used up by then. */
        if (!reply && (http->status == 429 || !outage_wait_and_retry(&outage, http, err)))
            return NULL;
        if (reply)
            poll(NULL, 0, POLL_MS);
        cJSON_Delete(reply);
    }
}

static cJSON *get_from_browser(struct http_client *http, const struct arguments *arguments,
                               struct error *err)
{
    char machine[65] = "";
    gethostname(machine, sizeof machine - 1);
    cJSON *started = call(http, "POST", "/v1/logins", "machine", machine, err);
    if (!started)
        return NULL;
    show_code(http, arguments, started);
    cJSON *login = await_token(http, json_string(started, "secret", ""), err);
    cJSON_DeleteItemFromObjectCaseSensitive(login, "waiting");
    cJSON_Delete(started);
    if (!login || json_string(login, "token", NULL))
        return login;
    error_fill(err, ERR_FAILED, NULL, "the server's reply has no token");
    cJSON_Delete(login);
    return NULL;
}

static cJSON *get_from_input(struct http_client *http, struct error *err)
{
    struct buf text = {0};
    int result = file_read_fd(STDIN_FILENO, KIB, &text) < 0
                     ? error_errno(err, "cannot read a token from standard input")
                     : server_link_set_token(http, buf_text(&text), "standard input", err);
    buf_release(&text);
    cJSON *me = result < 0 ? NULL : call(http, "GET", "/v1/me", NULL, NULL, err);
    if (!me) {
        if (http->status == 401)
            error_remedy(err, "Nothing is saved.");
        return NULL;
    }
    cJSON *login = cJSON_CreateObject();
    json_set_string(login, "user", json_string(me, "user", ""));
    json_set_string(login, "token", http->token);
    cJSON_Delete(me);
    return login;
}

static void report_login(const struct arguments *arguments, const char *server, cJSON *login)
{
    cJSON_DeleteItemFromObjectCaseSensitive(login, "token");
    json_set_string(login, "server", server);
    if (*or_empty(getenv("REINS_TOKEN")))
        print_text(stderr, "reins: warning: REINS_TOKEN is set, and commands use it instead\n");
    if (wants_json(arguments)) {
        print_json(login);
        return;
    }
    print_text(stdout, "Signed in to %s as %s", server, json_string(login, "user", ""));
    if (json_get(login, "expires"))
        print_text(stdout, ", until %s", table_time(json_number(login, "expires", 0)).text);
    puts(".");
    if (!*or_empty(getenv("REINS_SERVER")))
        print_text(stdout, "To use it without --server: export REINS_SERVER=%s\n", server);
}

/* A token from an earlier login is revoked, since nothing else has it. One that was given with
 * --with-token has no "id", and may be in use elsewhere. */
static int log_in(struct http_client *http, const struct arguments *arguments, const cJSON *earlier,
                  struct error *err)
{
    cJSON *login = flag_text(arguments, "--with-token") ? get_from_input(http, err)
                                                        : get_from_browser(http, arguments, err);
    int result = login ? saved_logins_put(http->client.server, login, err) : -1;
    bool replaces = json_get(earlier, "id") &&
                    !streq(json_string(earlier, "token", ""), json_string(login, "token", ""));
    if (result == 0 && replaces && revoke_token(http, earlier, err) < 0)
        print_text(stderr, "reins: warning: the earlier token is not revoked: %s\n", err->cause);
    if (result == 0)
        report_login(arguments, http->client.server, login);
    cJSON_Delete(login);
    return result;
}

static int log_out(struct http_client *http, const struct arguments *arguments, const cJSON *login,
                   struct error *err)
{
    bool revokes = login && !flag_text(arguments, "--keep-token");
    if (revokes && revoke_token(http, login, err) < 0) {
        error_remedy(err, "The token is still saved. Try again, or add --keep-token.");
        return -1;
    }
    if (login && saved_logins_put(http->client.server, NULL, err) < 0)
        return -1;
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "server", http->client.server);
    json_set_bool(result, "forgotten", login != NULL);
    json_set_bool(result, "revoked", revokes && http->status != 401);
    if (wants_json(arguments))
        print_json(result);
    else if (json_bool(result, "revoked", false))
        print_text(stdout, "Signed out of %s, and the token is revoked.\n", http->client.server);
    else if (login)
        print_text(stdout, "Signed out of %s.\n", http->client.server);
    else
        print_text(stdout, "No token is saved for %s.\n", http->client.server);
    cJSON_Delete(result);
    return 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *url = flag_or_variable(arguments, "--server", "REINS_SERVER");
    struct http_client http = {0};
    cJSON *saved = NULL;
    if (!url)
        return error_set(err, ERR_USAGE, "Name one with --server or REINS_SERVER.",
                         "`reins %s` needs a server", arguments->command->name);
    int result = server_link_open(&http, url, err);
    if (result == 0)
        result = saved_logins_get(http.client.server, &saved, err);
    if (result == 0 && arguments->command == &login_command)
        result = log_in(&http, arguments, saved, err);
    else if (result == 0)
        result = log_out(&http, arguments, saved, err);
    cJSON_Delete(saved);
    server_link_close(&http);
    free(http.client.server);
    return result;
}

static const struct flag login_flags[] = {
    {"--server", "URL", "the server to sign in to (REINS_SERVER)"},
    {"--no-browser", NULL, "only print the address, even on a desktop"},
    {"--with-token", NULL, "save the token that is on standard input instead"},
    {0}};
static const struct flag logout_flags[] = {
    {"--server", "URL", "the server to sign out of (REINS_SERVER)"},
    {"--keep-token", NULL, "forget the token here, but do not revoke it"},
    {0}};

const struct command login_command = {
    "login", "", "Sign in to a server through a browser", 0, 0, login_flags, run, WORKS_ON_FILES};
const struct command logout_command = {
    "logout", "", "Revoke the token that login saved", 0, 0, logout_flags, run, WORKS_ON_FILES};
