#include <stdio.h>

#include "base/text.h"
#include "cli/client/job.h"
#include "cli/ui/table.h"
#include "store/audit.h"

#define PAGE 1000

static void print_entry(const cJSON *entry)
{
    struct buf line = {0}, shown = {0};
    buf_printf(&line, "%6lld  %s  %s  %s  %s  ", (long long)json_count(entry, "n", 0),
               table_time(json_number(entry, "time", 0)).text, json_string(entry, "job", "-"),
               json_string(entry, "who", "(operator)"), json_string(entry, "what", ""));
    if (json_get(entry, "data"))
        json_print(&line, json_get(entry, "data"));
    text_one_line(&shown, line.data, 4 * line.size);
    buf_putc(&shown, '\n');
    print_buf(&shown);
    buf_release(&line);
}

/* Returns a reply with the entries after a number, or NULL. */
static cJSON *read_page(struct client *client, const char *job, int64_t after, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    json_set_number(params, "limit", PAGE);
    json_set_number(params, "after", (double)after);
    json_set_string(params, "job", job);
    cJSON *page = client_call(client, OP_LIST_AUDIT, params, err);
    if (!page || cJSON_IsArray(json_get(page, "entries")))
        return page;
    error_fill(err, ERR_FAILED, "Check the server's URL.", "the reply has no entries");
    cJSON_Delete(page);
    return NULL;
}

static int print_all(struct client *client, const char *job, struct error *err)
{
    bool as_json = wants_json(client->arguments), has_more = true;
    int64_t after = 0;
    while (has_more && !ferror(stdout)) {
        cJSON *page = read_page(client, job, after, err), *entries = json_get(page, "entries"),
              *entry;
        int64_t before = after;
        if (!page)
            return -1;
        cJSON_ArrayForEach(entry, entries) {
            if (as_json)
                print_json(entry);
            else
                print_entry(entry);
            after = json_count(entry, "n", 0);
        }
        has_more = after > before && cJSON_GetArraySize(entries) >= PAGE;
        cJSON_Delete(page);
    }
    if (!after && !as_json)
        puts(job ? "The audit has nothing on that job." : "The audit is empty.");
    return EXIT_DONE;
}

/* The audit also has removed jobs, so the word is taken for a prefix only if it names none. */
static int run(const struct arguments *arguments, struct error *err)
{
    struct client *client = arguments->client;
    const char *word = arguments_word(arguments, 0);
    if (!word)
        return print_all(client, NULL, err);
    cJSON *page = read_page(client, word, 0, err);
    if (!page)
        return -1;
    bool is_prefix = !json_get(page, "entries")->child;
    cJSON_Delete(page);
    char *name = is_prefix ? client_find_job(client, word, err) : NULL;
    if (is_prefix && !name && err->kind == ERR_AMBIGUOUS)
        return -1;
    int code = print_all(client, name ? name : word, err);
    free(name);
    return code;
}

const struct command audit_command = {
    "audit", "[JOB]", "Show who asked for what, and what was done", 0, 1, NULL, run, USES_SERVICE};

static void print_verdict(const struct arguments *arguments, const struct audit_summary *verdict)
{
    cJSON *result = cJSON_CreateObject();
    json_set_number(result, "entries", (double)verdict->entries);
    json_set_string(result, "head", hash_hex(&verdict->head).text);
    if (wants_json(arguments))
        print_json(result);
    else
        printf("The chain of %lld entries is whole. Keep its head elsewhere, for --head:\n%s\n",
               (long long)verdict->entries, json_string(result, "head", ""));
    cJSON_Delete(result);
}

static int verify(const struct arguments *arguments, struct error *err)
{
    const char *given = flag_text(arguments, "--head");
    struct context context = {.arguments = arguments};
    struct audit_summary verdict;
    struct hash earlier;
    /* `audit` would show the server's entries, so a verdict on any others would mislead. */
    if (*or_empty(getenv("REINS_SERVER")) && !flag_text(arguments, "--state"))
        return error_set(err, ERR_USAGE,
                         "Run it on the server's machine, and name the state folder with --state.",
                         "REINS_SERVER is set, but a server's audit cannot be verified through it");
    if (given && !hash_parse(given, &earlier))
        return error_set(err, ERR_USAGE, "Give the 64 hex digits that `audit verify` printed.",
                         "\"%.100s\" is not a head", given);
    bool is_whole =
        context_open_store(&context, err) == 0 && audit_seal(context.services.store, err) == 0 &&
        audit_verify(context.services.store, given ? &earlier : NULL, &verdict, err) == 0;
    if (is_whole)
        print_verdict(arguments, &verdict);
    context_close(&context);
    return is_whole ? EXIT_DONE : -1;
}

static const struct flag verify_flags[] = {
    {"--head", "HASH", "an earlier head, which the chain must still pass through"}, {0}};

const struct command audit_verify_command = {
    .name = "audit verify",
    .words = "",
    .summary = "Find entries of the audit that were changed or removed",
    .flags = verify_flags,
    .run = verify};
