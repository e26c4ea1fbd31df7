#include <stdio.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/remote/job.h"
#include "cli/ui/table.h"
#include "store/audit.h"

#define PAGE 1000

/* Gives the entries after a number, or NULL. */
typedef cJSON *page_function(void *source, const char *job, int64_t after, struct error *err);
typedef char *find_function(void *source, const char *word, struct error *err);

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

static int print_all(const struct arguments *arguments, page_function *read_page, void *source,
                     const char *job, struct error *err)
{
    for (int64_t after = 0, before = -1; after > before && !ferror(stdout);) {
        cJSON *entries = read_page(source, job, before = after, err);
        const cJSON *entry;
        if (!entries)
            return -1;
        cJSON_ArrayForEach(entry, entries) {
            (wants_json(arguments) ? print_json : print_entry)(entry);
            after = json_count(entry, "n", 0);
        }
        bool is_last = cJSON_GetArraySize(entries) < PAGE;
        cJSON_Delete(entries);
        if (!after && !wants_json(arguments))
            puts(job ? "The audit has nothing on that job." : "The audit is empty.");
        if (is_last)
            break;
    }
    return EXIT_DONE;
}

/* The audit also has removed jobs, so the word is taken for a prefix only if it names none. */
static int print_job(const struct arguments *arguments, page_function *read_page,
                     find_function *find, void *source, struct error *err)
{
    const char *word = arguments->words.count ? arguments->words.items[0] : NULL;
    cJSON *entries = word ? read_page(source, word, 0, err) : NULL;
    if (word && !entries)
        return -1;
    bool is_prefix = word && !entries->child;
    char *whole = is_prefix ? find(source, word, err) : NULL;
    int code = is_prefix && !whole && err->kind == ERR_AMBIGUOUS
                   ? -1
                   : print_all(arguments, read_page, source, whole ? whole : word, err);
    cJSON_Delete(entries);
    free(whole);
    return code;
}

static char *find_stored(void *store, const char *word, struct error *err)
{
    return store_find(store, word, err);
}

static char *find_served(void *client, const char *word, struct error *err)
{
    return remote_job_find(client, word, err);
}

static cJSON *read_stored(void *store, const char *job, int64_t after, struct error *err)
{
    cJSON *entries = cJSON_CreateArray();
    if (audit_list(store, NULL, job, after, PAGE, entries, err) == 0)
        return entries;
    cJSON_Delete(entries);
    return NULL;
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct session session = {.arguments = arguments};
    int code = session_open_store(&session, err) < 0 || audit_seal(session.services.store, err) < 0
                   ? -1
                   : print_job(arguments, read_stored, find_stored, session.services.store, err);
    session_close(&session);
    return code;
}

static cJSON *read_served(void *client, const char *job, int64_t after, struct error *err)
{
    struct buf path = {0};
    buf_printf(&path, "/v1/audit?limit=%d&after=%lld", PAGE, (long long)after);
    client_add_query(&path, "job", job);
    cJSON *reply = client_json(client, "GET", path.data, NULL, err);
    cJSON *entries = cJSON_DetachItemFromObjectCaseSensitive(reply, "entries");
    if (reply && !entries)
        error_fill(err, ERR_FAILED, "Check the server's URL.", "the reply has no entries");
    cJSON_Delete(reply);
    buf_release(&path);
    return entries;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return print_job(arguments, read_served, find_served, client, err);
}

const struct command audit_command = {.name = "audit",
                                      .words = "[JOB]",
                                      .summary = "Show who asked for what, and what was done",
                                      .max = 1,
                                      .run = run,
                                      .remote = remote};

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
    struct session session = {.arguments = arguments};
    struct audit_summary verdict;
    struct hash earlier;
    if (given && !hash_parse(given, &earlier))
        return error_set(err, ERR_USAGE, "Give the 64 hex digits that `audit verify` printed.",
                         "\"%.100s\" is not a head", given);
    bool is_whole =
        session_open_store(&session, err) == 0 && audit_seal(session.services.store, err) == 0 &&
        audit_verify(session.services.store, given ? &earlier : NULL, &verdict, err) == 0;
    if (is_whole)
        print_verdict(arguments, &verdict);
    session_close(&session);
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
