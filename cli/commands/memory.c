#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/client/client.h"
#include "cli/ui/table.h"
#include "store/memory/memory.h"

static void add_row(struct table *table, const cJSON *item, const char *first)
{
    char *version = xformat("%lld", (long long)json_count(item, "version", 0));
    char *size = xformat("%lld", (long long)json_count(item, "size", 0));
    table_row(table, first, version, json_bool(item, "deleted", false) ? "deleted" : size,
              json_string(item, "author", "(operator)"), json_string(item, "job", "-"),
              json_string(item, "project", "all"), NULL);
    free(version);
    free(size);
}

static void show_ls(const cJSON *reply)
{
    const cJSON *file;
    struct table table = {0};
    table_row(&table, "PATH", "VERSION", "BYTES", "AUTHOR", "JOB", "PROJECT", NULL);
    cJSON_ArrayForEach(file, json_get(reply, "files"))
        add_row(&table, file, json_string(file, "path", ""));
    table_print(&table, "There are no files.");
}

static void show_stores(const cJSON *reply)
{
    const cJSON *store;
    struct table table = {0};
    table_row(&table, "PATH", "STATE", "NAME", NULL);
    cJSON_ArrayForEach(store, json_get(reply, "spaces"))
        table_row(&table, json_string(store, "path", ""),
                  json_bool(store, "writable", false) ? "active" : "archived",
                  json_string(store, "name", ""), NULL);
    table_print(&table, "There are no memory stores.");
}

static void show_written(const cJSON *reply)
{
    print_member(reply, "path", "");
    printf(" is at version %lld.\n", (long long)json_count(reply, "version", 0));
    if (json_bool(reply, "one_project", false))
        puts("Only its project's jobs see it; `--project all` writes it for all.");
}

static void show_removed(const cJSON *reply)
{
    print_member(reply, "path",
                 " is removed; `reins memory log` has its versions, until `reins memory erase`.\n");
}

static void show_log(const cJSON *reply)
{
    const cJSON *version;
    struct table table = {0};
    table_row(&table, "TIME", "VERSION", "BYTES", "AUTHOR", "JOB", "PROJECT", NULL);
    cJSON_ArrayForEach(version, json_get(reply, "versions"))
        add_row(&table, version, table_time(json_number(version, "time", 0)).text);
    table_print(&table, "There are no versions.");
}

static void show_erased(const cJSON *reply)
{
    struct list jobs = {0};
    struct buf names = {0}, text = {0};
    long long kept = json_count(reply, "kept", 0), others = json_count(reply, "other_jobs", 0);
    print_member(reply, "path", " is erased, with all its versions and proposals.\n");
    json_strings(json_get(reply, "jobs"), &jobs);
    list_join(&names, &jobs, 100);
    if (jobs.count) {
        buf_puts(&text, "These jobs used it, and their logs still hold that text: ");
        text_escape(&text, names.data, names.size);
        buf_putc(&text, '\n');
    }
    if (others)
        buf_printf(&text, "The logs of %lld jobs of other users still hold its text.\n", others);
    if (kept)
        buf_printf(&text,
                   "The content of %lld versions is still stored, since another memory or a job "
                   "has the same file, or a job is starting.\n",
                   kept);
    if (text.size)
        buf_puts(&text, "To remove that too, `reins rm` each job, then run `reins gc` where the "
                        "store is.\n");
    print_buf(&text);
    buf_release(&names);
    list_release(&jobs);
}

/* Each line is marked, so that a proposal's text cannot pass for the heading of another. */
static void print_marked(const char *mark, const char *text)
{
    while (*text) {
        struct buf line = {0};
        size_t size = strcspn(text, "\n");
        buf_puts(&line, mark);
        text_escape(&line, text, size);
        buf_putc(&line, '\n');
        print_buf(&line);
        text += size + (text[size] != '\0');
    }
}

/* Shows both texts from the first line in which they differ. */
static void show_proposal(const cJSON *proposal)
{
    const char *old = json_string(proposal, "current", ""),
               *new = json_string(proposal, "text", "");
    size_t shared = 0;
    for (size_t at = 0; old[at] && old[at] == new[at]; at++)
        shared = old[at] == '\n' ? at + 1 : shared;
    printf("%lld: %s", (long long)json_count(proposal, "id", 0),
           json_bool(proposal, "deleted", false) ? "delete " : "");
    print_member(proposal, "path", ", from the job ");
    print_member(proposal, "job", json_get(proposal, "author") ? " of " : "");
    print_member(proposal, "author",
                 json_bool(proposal, "stale", false) ? " (the file has changed since)\n" : "\n");
    print_marked("  - ", old + shared);
    print_marked("  + ", new + shared);
}

static void show_proposals(const cJSON *reply)
{
    const cJSON *proposal, *all = json_get(reply, "proposals");
    cJSON_ArrayForEach(proposal, all)
        show_proposal(proposal);
    if (!cJSON_GetArraySize(all))
        puts("No proposal is waiting.");
}

static void show_rejected(const cJSON *reply)
{
    print_member(reply, "path", " stays as it is.\n");
}

/* Returns the parameters that the first word, --project and --user stand for. */
static cJSON *path_params(const struct arguments *arguments)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "path", arguments_word(arguments, 0));
    flag_to_param(arguments, "--project", params);
    flag_to_param(arguments, "--user", params);
    return params;
}

/* Does nothing if `text` is NULL. It frees the parameters if it fails. */
static int add_number(cJSON *params, const char *name, const char *text, int min, struct error *err)
{
    if (!text)
        return 0;
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits >= 16 || text[digits] || strtod(text, NULL) < min) {
        cJSON_Delete(params);
        return error_set(err, ERR_USAGE, NULL, "\"%.50s\" is not a whole number from %d", text,
                         min);
    }
    json_set_number(params, name, strtod(text, NULL));
    return 0;
}

/* Frees the parameters. A file that has changed meanwhile has the exit code of a conflict. */
static int request_and_print(const struct arguments *arguments, struct client_request request,
                             void (*show)(const cJSON *reply), struct error *err)
{
    cJSON *reply = client_request(arguments->client, &request, err);
    if (!reply && arguments->client->refusal == ERR_CONFLICT)
        err->kind = ERR_CONFLICT;
    return client_print(arguments->client, reply, show);
}

static int call_and_print(const struct arguments *arguments, enum operation operation,
                          cJSON *params, void (*show)(const cJSON *reply), struct error *err)
{
    return request_and_print(
        arguments, (struct client_request){.operation = operation, .params = params}, show, err);
}

static int run_ls(const struct arguments *arguments, struct error *err)
{
    const char *path = arguments_word(arguments, 0);
    bool lists_stores = streq(path, STORES) || streq(path, STORES "/");
    return call_and_print(arguments, OP_LIST_MEMORIES, path_params(arguments),
                          lists_stores ? show_stores : show_ls, err);
}

static int run_log(const struct arguments *arguments, struct error *err)
{
    return call_and_print(arguments, OP_LIST_MEMORY_VERSIONS, path_params(arguments), show_log,
                          err);
}

static int run_erase(const struct arguments *arguments, struct error *err)
{
    return call_and_print(arguments, OP_ERASE_MEMORY, path_params(arguments), show_erased, err);
}

static int run_proposals(const struct arguments *arguments, struct error *err)
{
    return call_and_print(arguments, OP_LIST_PROPOSALS, NULL, show_proposals, err);
}

static int run_get(const struct arguments *arguments, struct error *err)
{
    struct buf content = {0}, safe = {0};
    struct client_request request = {
        .operation = OP_GET_MEMORY, .params = path_params(arguments), .bytes = &content};
    if (add_number(request.params, "version", flag_text(arguments, "--version"), 1, err) < 0)
        return -1;
    cJSON *reply = client_request(arguments->client, &request, err);
    int code = reply ? EXIT_DONE : -1;
    if (reply && isatty(STDOUT_FILENO)) {
        /* An agent wrote it, so it must not be able to move the cursor. */
        text_escape(&safe, buf_text(&content), content.size);
        print_buf(&safe);
    } else if (reply) {
        print_exactly(&content);
    }
    cJSON_Delete(reply);
    buf_release(&content);
    return code;
}

/* With NULL for `content`, it removes the file. */
static int change_file(const struct arguments *arguments, const struct buf *content,
                       struct error *err)
{
    struct client_request request = {.operation = content ? OP_PUT_MEMORY : OP_REMOVE_MEMORY,
                                     .params = path_params(arguments),
                                     .data = content};
    if (add_number(request.params, "if_version", flag_text(arguments, "--if-version"), 0, err) < 0)
        return -1;
    return request_and_print(arguments, request, content ? show_written : show_removed, err);
}

static int run_put(const struct arguments *arguments, struct error *err)
{
    struct buf content = {0};
    int code;
    if (file_read_fd(STDIN_FILENO, LIMIT_MEMORY_FILE, &content) < 0)
        code = error_set(err, ERR_USAGE, "Give a file of at most 1 MiB on stdin.",
                         "cannot read the input: %m");
    else
        code = change_file(arguments, &content, err);
    buf_release(&content);
    return code;
}

static int run_rm(const struct arguments *arguments, struct error *err)
{
    return change_file(arguments, NULL, err);
}

static int run_restore(const struct arguments *arguments, struct error *err)
{
    cJSON *params = path_params(arguments);
    if (add_number(params, "version", arguments_word(arguments, 1), 1, err) < 0)
        return -1;
    return call_and_print(arguments, OP_RESTORE_MEMORY, params, show_written, err);
}

static int run_decide(const struct arguments *arguments, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    if (add_number(params, "number", arguments_word(arguments, 0), 1, err) < 0)
        return -1;
    if (arguments->command == &memory_accept_command)
        return call_and_print(arguments, OP_ACCEPT_PROPOSAL, params, show_written, err);
    return call_and_print(arguments, OP_REJECT_PROPOSAL, params, show_rejected, err);
}

#define PROJECT_FLAG                                                                               \
    {                                                                                              \
        "--project", "NAME", "as this project's jobs see it; `memory ls` has the names, or all"    \
    }
#define USER_FLAG                                                                                  \
    {                                                                                              \
        "--user", "NAME", "for an admin: the folders of a removed user, such as ann:1"             \
    }
static const struct flag view_flags[] = {PROJECT_FLAG, USER_FLAG, {0}};
static const struct flag user_flags[] = {USER_FLAG, {0}};
static const struct flag get_flags[] = {
    {"--version", "N", "an earlier version"}, PROJECT_FLAG, USER_FLAG, {0}};
static const struct flag write_flags[] = {
    {"--if-version", "N", "refuse unless the file is at this version; 0 if it must be new"},
    PROJECT_FLAG,
    USER_FLAG,
    {0}};

const struct command memory_ls_command = {
    "memory ls", "[PATH]",    "List the files in memory, or with /stores the memory stores",
    0,           1,           view_flags,
    run_ls,      USES_SERVICE};
const struct command memory_get_command = {
    "memory get", "PATH", "Print a file in memory", 1, 1, get_flags, run_get, USES_SERVICE};
const struct command memory_put_command = {
    "memory put", "PATH",      "Write stdin to a file in memory", 1, 1, write_flags,
    run_put,      USES_SERVICE};
const struct command memory_rm_command = {
    "memory rm", "PATH", "Remove a file from memory", 1, 1, write_flags, run_rm, USES_SERVICE};
const struct command memory_log_command = {
    "memory log", "PATH", "List a file's versions", 1, 1, view_flags, run_log, USES_SERVICE};
const struct command memory_restore_command = {
    "memory restore", "PATH VERSION", "Restore an earlier version of a file", 2, 2, user_flags,
    run_restore,      USES_SERVICE};
const struct command memory_erase_command = {
    "memory erase", "PATH",      "Erase a file and all its versions permanently", 1, 1, user_flags,
    run_erase,      USES_SERVICE};
const struct command memory_proposals_command = {
    "memory proposals", "",          "Show the agents' changes that wait for review", 0, 0, NULL,
    run_proposals,      USES_SERVICE};
const struct command memory_accept_command = {
    "memory accept", "NUMBER", "Accept a proposal", 1, 1, NULL, run_decide, USES_SERVICE};
const struct command memory_reject_command = {
    "memory reject", "NUMBER", "Reject a proposal", 1, 1, NULL, run_decide, USES_SERVICE};
