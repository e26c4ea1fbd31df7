/* The sql tool, which runs a configured statement or a query that the model wrote. This file is the
 * parent's side; child.c has the rest. */
#include "actors/tools/sql/sql.h"

#include "actors/tools/tool.h"
#include "base/spawner.h"
#include "config/placeholders.h"
#include "config/secret_cache.h"

#define MAX_RESULT_BYTES 30000
#define DEFAULT_ROWS 200
/* Extra time for the database to report its own timeout, which is more informative than a kill. */
#define GRACE_S 2
/* PostgreSQL truncates a longer name, which could then be another user's role. */
#define MAX_ROLE 63

static bool is_free(const cJSON *settings)
{
    return !json_get(settings, "statement");
}

static bool has_effects(const cJSON *settings)
{
    return !json_bool(settings, "read_only", true);
}

static void define(const cJSON *settings, cJSON *definition)
{
    cJSON *entry = cJSON_Duplicate(settings, true);
    if (is_free(settings)) {
        cJSON *parameters = json_set(entry, "parameters", cJSON_CreateObject());
        cJSON *query = json_set(parameters, "query", cJSON_CreateObject());
        json_set_string(query, "type", "string");
        json_set_string(query, "description",
                        json_get(settings, "sqlite")
                            ? "One SELECT for SQLite. sqlite_schema lists the tables."
                            : "One SELECT for PostgreSQL. information_schema lists the tables.");
    }
    tool_define_from_entry(entry, definition);
    cJSON_Delete(entry);
}

static const char *role_pattern(const cJSON *settings)
{
    return json_string(settings, "role", is_free(settings) ? "{{" PLACEHOLDER_USER "}}" : NULL);
}

bool sql_role_is_per_user(const cJSON *settings)
{
    return strstr(or_empty(role_pattern(settings)), "{{");
}

static int add_role(cJSON *request, const cJSON *settings, const char *user, struct error *err)
{
    const char *pattern = role_pattern(settings);
    char *role = pattern ? placeholders_fill(pattern, user) : NULL;
    bool fits = !role || strlen(role) <= MAX_ROLE;
    json_set_string(request, "role", role);
    free(role);
    return fits ? 0 : error_set(err, ERR_DENIED, NULL, "the name of the owner's role is too long");
}

static int add_password(cJSON *request, const cJSON *settings, const char *user,
                        const atomic_bool *cancelled, struct error *err)
{
    const cJSON *source = json_get(json_get(settings, "passwords"), user);
    source = source ? source : json_get(settings, "password");
    if (!source)
        return 0;
    char *password = secrets_cached(source);
    if (!password)
        password = secrets_read(source, cancelled, err);
    if (!password) {
        error_context(err, "the database's password");
        return -1;
    }
    json_set_string(request, "password", password);
    free(password);
    return 0;
}

static int add_login(cJSON *request, const cJSON *settings, const char *user,
                     const atomic_bool *cancelled, struct error *err)
{
    if (json_get(settings, "sqlite"))
        return 0;
    if (add_role(request, settings, user, err) < 0)
        return -1;
    return add_password(request, settings, user, cancelled, err);
}

/* `query` is used unless the config has a statement. */
static cJSON *make_request(const cJSON *settings, const char *query)
{
    cJSON *request = cJSON_CreateObject();
    json_set_string(request, "sqlite", json_string(settings, "sqlite", NULL));
    json_set_string(request, "postgresql", json_string(settings, "postgresql", NULL));
    json_set_string(request, "text", json_string(settings, "statement", query));
    json_set_bool(request, "free", is_free(settings));
    json_set_bool(request, "read_only", !has_effects(settings));
    json_set_number(request, "timeout_s", tool_timeout_s(settings));
    json_set_number(request, "max_rows", json_number(settings, "max_rows", DEFAULT_ROWS));
    return request;
}

static int run_child(const cJSON *request, struct buf *output, const atomic_bool *cancelled,
                     struct error *err)
{
    struct list argv = {0};
    char *input = json_text(request);
    double timeout_s = json_number(request, "timeout_s", 0);
    struct spawn_io io = {.input = input, .timeout_s = timeout_s + GRACE_S, .cancelled = cancelled};
    list_add_all(&argv, "/proc/self/exe", SQL_CHILD_WORD, NULL);
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .inherit_env = true}, &io, err);
    if (result < 0 && err->kind == ERR_UNAVAILABLE && !*err->remedy)
        error_fill(err, ERR_GONE, NULL, "the database did not answer within %g s", timeout_s);
    if (result < 0 && !io.errors.size && !json_bool(request, "read_only", true) &&
        !json_get(request, "trial"))
        error_remedy(err, TOOL_OUTCOME_UNKNOWN);
    secrets_redact(io.output.data, io.output.size);
    buf_puts(output, buf_text(&io.output));
    spawn_io_release(&io);
    list_release(&argv);
    free(input);
    return result;
}

static int check_arguments(const cJSON *arguments, struct error *err)
{
    const cJSON *argument;
    cJSON_ArrayForEach(argument, arguments)
        if (cJSON_IsString(argument) && json_has_nul(argument->valuestring))
            return error_set(err, ERR_USAGE, NULL, "wrong arguments: %s: it has a NUL",
                             argument->string);
    return 0;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    cJSON *request = make_request(call->settings, json_string(call->arguments, "query", ""));
    cJSON *values = json_set(request, "values", cJSON_Duplicate(call->arguments, true));
    json_set_string(values, "user", tool_user(call));
    json_set_number(request, "max_bytes", (double)call->max_bytes);
    bool is_ready = check_arguments(call->arguments, err) == 0 &&
                    add_login(request, call->settings, tool_user(call), cancelled, err) == 0;
    int result = is_ready ? run_child(request, &call->text, cancelled, err) : -1;
    cJSON_Delete(request);
    if (result == 0)
        return 0;
    /* A database error is reported to the model, and never fails the job. */
    err->kind = ERR_USAGE;
    secrets_redact(err->cause, strlen(err->cause));
    return -1;
}

int sql_try(const cJSON *settings, const char *user, double timeout_s, const atomic_bool *cancelled,
            struct error *err)
{
    struct buf output = {0};
    /* SQLite reads its file only for a statement that needs the schema. */
    cJSON *request = make_request(
        settings, json_get(settings, "sqlite") ? "SELECT 1 FROM sqlite_schema" : "SELECT 1");
    json_set_string(request, "trial", user ? "prepare" : "ping");
    json_set_number(request, "timeout_s", MIN(tool_timeout_s(settings), timeout_s));
    int result = add_login(request, settings, or_empty(user), cancelled, err);
    if (result == 0)
        result = run_child(request, &output, cancelled, err);
    if (result < 0)
        secrets_redact(err->cause, strlen(err->cause));
    buf_release(&output);
    cJSON_Delete(request);
    return result;
}

const struct tool_kind sql_tool = {.name = "sql",
                                   .is_slow = true,
                                   .max_bytes = MAX_RESULT_BYTES,
                                   .define = define,
                                   .has_effects = has_effects,
                                   .run = run};
