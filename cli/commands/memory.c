#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/errand.h"
#include "cli/remote/client.h"
#include "cli/ui/table.h"

#define FILE_ROUTE "/v1/memories/file"

static const char *word(const struct errand *errand, size_t at)
{
    return at < errand->arguments->words.count ? errand->arguments->words.items[at] : NULL;
}

/* Takes `route`, and adds what the flags choose. */
static char *route_for(const struct errand *errand, char *route)
{
    char *whole = errand_route(route, "project", flag_text(errand->arguments, "--project"), "user",
                               flag_text(errand->arguments, "--user"), NULL);
    free(route);
    return whole;
}

/* NULL leaves *number as it is. */
static int parse_number(const char *text, int64_t min, int64_t *number, struct error *err)
{
    if (!text)
        return 0;
    size_t digits = strspn(text, "0123456789");
    if (digits && digits < 16 && !text[digits] && (*number = strtoll(text, NULL, 10)) >= min)
        return 0;
    return error_set(err, ERR_USAGE, NULL, "\"%.50s\" is not a whole number from %lld", text,
                     (long long)min);
}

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

static int ask_ls(struct errand *errand, struct error *err)
{
    const char *path = word(errand, 0) ? word(errand, 0) : MEMORIES;
    return errand->client
               ? errand_ask_server(
                     errand, "GET",
                     route_for(errand, errand_route("/v1/memories", "path", path, NULL)), NULL, err)
               : memory_api_list(&errand->memory_api, path, errand->answer, err);
}

static void show_ls(const cJSON *answer)
{
    const cJSON *file;
    struct table table = {0};
    table_row(&table, "PATH", "VERSION", "BYTES", "AUTHOR", "JOB", "PROJECT", NULL);
    cJSON_ArrayForEach(file, json_get(answer, "files"))
        add_row(&table, file, json_string(file, "path", ""));
    table_print(&table, "There are no files.");
}

static int ask_get(struct errand *errand, struct error *err)
{
    const char *path = word(errand, 0), *wanted = flag_text(errand->arguments, "--version");
    struct buf content = {0};
    int64_t version = 0;
    if (parse_number(wanted, 1, &version, err) < 0)
        return -1;
    char *route =
        route_for(errand, errand_route(FILE_ROUTE, "path", path, "version", wanted, NULL));
    int result = errand->client
                     ? client_get_bytes(errand->client, route, &content, err)
                     : store_memory_read(errand->memory_api.store, &errand->memory_api.user, path,
                                         &version, &content, err);
    struct buf safe = {0};
    /* An agent wrote it, so on a terminal it must not be able to move the cursor. */
    text_escape(&safe, buf_text(&content), content.size);
    if (result == 0 && isatty(STDOUT_FILENO))
        print_buf(&safe);
    else if (result == 0)
        print_exactly(&content);
    buf_release(&safe);
    buf_release(&content);
    free(route);
    return result;
}

/* NULL for `content` deletes. */
static int change_file(struct errand *errand, const struct buf *content, struct error *err)
{
    const char *expected = flag_text(errand->arguments, "--if-version");
    struct memory_change change = {
        .entry = {.path = word(errand, 0), .mode = content ? MODE_FILE : 0},
        .content = content,
        .expected = ANY_VERSION};
    if (parse_number(expected, 0, &change.expected, err) < 0)
        return -1;
    if (!errand->client)
        return memory_api_write(&errand->memory_api, change, errand->answer, err);
    char *route = route_for(
        errand, errand_route(FILE_ROUTE, "path", change.entry.path, "if_version", expected, NULL));
    if (!content)
        return errand_ask_server(errand, "DELETE", route, NULL, err);
    cJSON_Delete(errand->answer);
    errand->answer =
        client_send_bytes(errand->client, "PUT", route, buf_text(content), content->size, err);
    free(route);
    return errand->answer ? 0 : -1;
}

static int ask_put(struct errand *errand, struct error *err)
{
    struct buf content = {0};
    int result = file_read_fd(STDIN_FILENO, LIMIT_MEMORY_FILE, &content) < 0
                     ? error_set(err, ERR_USAGE, "Give a file of at most 1 MiB on stdin.",
                                 "cannot read the input: %m")
                     : change_file(errand, &content, err);
    buf_release(&content);
    return result;
}

static int ask_rm(struct errand *errand, struct error *err)
{
    return change_file(errand, NULL, err);
}

static void show_written(const cJSON *answer)
{
    errand_print(answer, "path", "");
    printf(" is at version %lld.\n", (long long)json_count(answer, "version", 0));
    if (json_bool(answer, "one_project", false))
        puts("Only its project's jobs see it; `--project all` writes it for all.");
}

static void show_removed(const cJSON *answer)
{
    errand_print(answer, "path",
                 " is removed; `reins memory log` has its versions, until `reins memory erase`.\n");
}

static int ask_log(struct errand *errand, struct error *err)
{
    const char *path = word(errand, 0);
    return errand->client ? errand_ask_server(errand, "GET",
                                              route_for(errand, errand_route("/v1/memories/log",
                                                                             "path", path, NULL)),
                                              NULL, err)
                          : memory_api_log(&errand->memory_api, path, errand->answer, err);
}

static void show_log(const cJSON *answer)
{
    const cJSON *version;
    struct table table = {0};
    table_row(&table, "TIME", "VERSION", "BYTES", "AUTHOR", "JOB", "PROJECT", NULL);
    cJSON_ArrayForEach(version, json_get(answer, "versions"))
        add_row(&table, version, table_time(json_number(version, "time", 0)).text);
    table_print(&table, "There are no versions.");
}

static int ask_restore(struct errand *errand, struct error *err)
{
    int64_t version = 0;
    if (parse_number(word(errand, 1), 1, &version, err) < 0)
        return -1;
    if (!errand->client)
        return memory_api_restore(&errand->memory_api, word(errand, 0), version, errand->answer,
                                  err);
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "path", word(errand, 0));
    json_set_number(body, "version", (double)version);
    return errand_ask_server(errand, "POST", route_for(errand, xstrdup("/v1/memories/restore")),
                             body, err);
}

static int ask_erase(struct errand *errand, struct error *err)
{
    if (!errand->client)
        return store_memory_erase(errand->memory_api.store, &errand->memory_api.user,
                                  word(errand, 0), errand->answer, err);
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "path", word(errand, 0));
    return errand_ask_server(errand, "POST", route_for(errand, xstrdup("/v1/memories/erase")), body,
                             err);
}

static void show_erased(const cJSON *answer)
{
    struct list jobs = {0};
    struct buf names = {0}, text = {0};
    long long kept = json_count(answer, "kept", 0), others = json_count(answer, "other_jobs", 0);
    errand_print(answer, "path", " is erased, with all its versions and proposals.\n");
    json_strings(json_get(answer, "jobs"), &jobs);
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

static int ask_proposals(struct errand *errand, struct error *err)
{
    return errand->client ? errand_ask_server(errand, "GET", xstrdup("/v1/proposals"), NULL, err)
                          : memory_api_proposals(&errand->memory_api, errand->answer, err);
}

/* Each line is marked, so that a proposal's text cannot pass for the heading of another. */
static void print_marked(const char *mark, const char *text)
{
    for (size_t size; *text; text += size + (text[size] != '\0')) {
        struct buf line = {0};
        buf_puts(&line, mark);
        text_escape(&line, text, size = strcspn(text, "\n"));
        buf_putc(&line, '\n');
        print_buf(&line);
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
    errand_print(proposal, "path", ", from the job ");
    errand_print(proposal, "job", json_get(proposal, "author") ? " of " : "");
    errand_print(proposal, "author",
                 json_bool(proposal, "stale", false) ? " (the file has changed since)\n" : "\n");
    print_marked("  - ", old + shared);
    print_marked("  + ", new + shared);
}

static void show_proposals(const cJSON *answer)
{
    const cJSON *proposal, *all = json_get(answer, "proposals");
    cJSON_ArrayForEach(proposal, all)
        show_proposal(proposal);
    if (!cJSON_GetArraySize(all))
        puts("No proposal is waiting.");
}

static int ask_decision(struct errand *errand, struct error *err)
{
    bool accept = errand->arguments->command == &memory_accept_command;
    int64_t id = 0;
    if (parse_number(word(errand, 0), 1, &id, err) < 0)
        return -1;
    if (!errand->client)
        return store_proposal_decide(errand->memory_api.store, &errand->memory_api.user, id, accept,
                                     errand->answer, err);
    return errand_ask_server(
        errand, "POST",
        xformat("/v1/proposals/%lld/%s", (long long)id, accept ? "accept" : "reject"), NULL, err);
}

static void show_rejected(const cJSON *answer)
{
    errand_print(answer, "path", " stays as it is.\n");
}

ERRAND(ls, ask_ls, show_ls)
ERRAND(get, ask_get, NULL)
ERRAND(put, ask_put, show_written)
ERRAND(rm, ask_rm, show_removed)
ERRAND(log, ask_log, show_log)
ERRAND(restore, ask_restore, show_written)
ERRAND(erase, ask_erase, show_erased)
ERRAND(proposals, ask_proposals, show_proposals)
ERRAND(accept, ask_decision, show_written)
ERRAND(reject, ask_decision, show_rejected)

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

const struct command memory_ls_command = {"memory ls", "[PATH]", "List the files in memory", 0, 1,
                                          view_flags,  ls_here,  .remote = ls_remotely};
const struct command memory_get_command = {"memory get", "PATH",   "Print a file in memory", 1, 1,
                                           get_flags,    get_here, .remote = get_remotely};
const struct command memory_put_command = {
    "memory put",          "PATH", "Write stdin to a file in memory", 1, 1, write_flags, put_here,
    .remote = put_remotely};
const struct command memory_rm_command = {"memory rm", "PATH",  "Remove a file from memory", 1, 1,
                                          write_flags, rm_here, .remote = rm_remotely};
const struct command memory_log_command = {"memory log", "PATH",   "List a file's versions", 1, 1,
                                           view_flags,   log_here, .remote = log_remotely};
const struct command memory_restore_command = {"memory restore",
                                               "PATH VERSION",
                                               "Bring back an earlier version of a file",
                                               2,
                                               2,
                                               user_flags,
                                               restore_here,
                                               .remote = restore_remotely};
const struct command memory_erase_command = {"memory erase",
                                             "PATH",
                                             "Erase a file and all its versions for good",
                                             1,
                                             1,
                                             user_flags,
                                             erase_here,
                                             .remote = erase_remotely};
const struct command memory_proposals_command = {"memory proposals",
                                                 "",
                                                 "Show the agents' changes that wait for a person",
                                                 0,
                                                 0,
                                                 NULL,
                                                 proposals_here,
                                                 .remote = proposals_remotely};
const struct command memory_accept_command = {
    "memory accept",          "NUMBER", "Accept a proposal", 1, 1, NULL, accept_here,
    .remote = accept_remotely};
const struct command memory_reject_command = {
    "memory reject",          "NUMBER", "Reject a proposal", 1, 1, NULL, reject_here,
    .remote = reject_remotely};
