#include <math.h>
#include <stdio.h>

#include "base/clock.h"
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
               json_string(entry, "who", AUDIT_OPERATOR), json_string(entry, "what", ""));
    if (json_get(entry, "data"))
        json_print(&line, json_get(entry, "data"));
    text_one_line(&shown, line.data, 4 * line.size);
    buf_putc(&shown, '\n');
    print_buf(&shown);
    buf_release(&line);
}

/* Takes a time as the entries show it, or an age such as 7d. */
static int read_time(const struct arguments *arguments, const char *flag, cJSON *filter,
                     struct error *err)
{
    static const char *const formats[] = {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"};
    static const int unit_s[] = {60, 3600, 86400};
    static const char units[] = "mhd";
    const char *text = flag_text(arguments, flag);
    if (!text)
        return 0;
    size_t digits = strspn(text, "0123456789");
    const char *unit = digits && strlen(text) == digits + 1 ? strchr(units, text[digits]) : NULL;
    double time = unit ? clock_wall() - strtod(text, NULL) * unit_s[unit - units] : NAN;
    for (size_t i = 0; i < COUNT(formats); i++) {
        struct tm parts = {.tm_isdst = -1};
        const char *end = strptime(text, formats[i], &parts);
        if (end && !*end)
            time = (double)mktime(&parts);
    }
    if (isnan(time))
        return error_set(err, ERR_USAGE,
                         "Give 2026-01-31, \"2026-01-31 14:00\", or an age such as 30m, 12h or 7d.",
                         "%s cannot be \"%.50s\"", flag, text);
    json_set_number(filter, flag + strlen("--"), floor(MAX(time, 0)));
    return 0;
}

static int read_filter(const struct arguments *arguments, cJSON *filter, struct error *err)
{
    flag_to_param(arguments, "--who", filter);
    flag_to_param(arguments, "--what", filter);
    flag_to_param(arguments, "--text", filter);
    if (read_time(arguments, "--since", filter, err) < 0)
        return -1;
    return read_time(arguments, "--until", filter, err);
}

/* Frees `params`. Returns a reply that has entries, or NULL. */
static cJSON *read_page(struct client *client, cJSON *params, struct error *err)
{
    cJSON *page = client_call(client, OP_LIST_AUDIT, params, err);
    if (!page || cJSON_IsArray(json_get(page, "entries")))
        return page;
    error_fill(err, ERR_FAILED, "Check the server's URL.", "the reply has no entries");
    cJSON_Delete(page);
    return NULL;
}

/* With --last, makes the filter begin that many entries before its end. */
static int skip_to_last(struct client *client, cJSON *filter, struct error *err)
{
    double last = 0;
    if (flag_number(client->arguments, "--last", true, PAGE, &last, err) < 0)
        return -1;
    if (!last)
        return 0;
    cJSON *params = cJSON_Duplicate(filter, true);
    json_set_bool(params, "newest", true);
    json_set_number(params, "limit", last);
    cJSON *page = read_page(client, params, err);
    if (!page)
        return -1;
    const cJSON *newest = json_get(page, "entries")->child;
    if (newest) {
        json_set_number(filter, "after", json_number(newest->prev, "n", 1) - 1);
        json_set_number(filter, "before", json_number(newest, "n", 0) + 1);
    }
    cJSON_Delete(page);
    return 0;
}

/* Returns how many entries it printed, or -1. */
static int64_t print_pages(struct client *client, cJSON *filter, struct error *err)
{
    int64_t printed = 0;
    for (bool has_more = true; has_more && !ferror(stdout);) {
        cJSON *page = read_page(client, cJSON_Duplicate(filter, true), err), *entry;
        int64_t before = json_count(filter, "after", 0), count = 0;
        if (!page)
            return -1;
        cJSON_ArrayForEach(entry, json_get(page, "entries")) {
            if (wants_json(client->arguments))
                print_json(entry);
            else
                print_entry(entry);
            json_set_number(filter, "after", (double)json_count(entry, "n", 0));
            count++;
        }
        has_more = json_count(filter, "after", 0) > before && count >= PAGE;
        printed += count;
        cJSON_Delete(page);
    }
    return printed;
}

static int print_all(struct client *client, const char *job, struct error *err)
{
    cJSON *filter = cJSON_CreateObject();
    int result = read_filter(client->arguments, filter, err);
    const char *when_none = job ? "The audit has nothing on that job." : "The audit is empty.";
    if (filter->child)
        when_none = "The audit has no such entries.";
    json_set_string(filter, "job", job);
    json_set_number(filter, "limit", PAGE);
    if (result == 0)
        result = skip_to_last(client, filter, err);
    int64_t printed = result < 0 ? -1 : print_pages(client, filter, err);
    cJSON_Delete(filter);
    if (!printed && !wants_json(client->arguments))
        puts(when_none);
    return printed < 0 ? -1 : EXIT_DONE;
}

/* The audit also has removed jobs, so the word is taken for a prefix only if it names none. */
static int run(const struct arguments *arguments, struct error *err)
{
    struct client *client = arguments->client;
    const char *word = arguments_word(arguments, 0);
    if (!word)
        return print_all(client, NULL, err);
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "job", word);
    json_set_number(params, "limit", 1);
    cJSON *page = read_page(client, params, err);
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

static const struct flag flags[] = {
    {"--who", "NAME", "only what this user did"},
    {"--what", "KIND", "only this kind, such as user_add, or these kinds, such as user"},
    {"--text", "TEXT", "only entries whose data has this text"},
    {"--since", "TIME", "from this time on, such as 2026-01-31 or 7d"},
    {"--until", "TIME", "before this time"},
    {"--last", "N", "only the last N of them, up to 1000"},
    {0}};

const struct command audit_command = {
    "audit", "[JOB]", "Show who asked for what, and what was done", 0, 1, flags, run, USES_SERVICE};

static void print_verdict(const cJSON *verdict)
{
    print_text(stdout,
               "The chain of %lld entries is whole. Keep its head elsewhere, for --head:\n%s\n",
               (long long)json_count(verdict, "entries", 0), json_string(verdict, "head", ""));
}

static int verify(const struct arguments *arguments, struct error *err)
{
    /* A server takes an empty parameter for none, and would then check less than was asked. */
    if (streq(flag_text(arguments, "--head"), ""))
        return error_set(err, ERR_USAGE, "Give the 64 hex digits that `audit verify` printed.",
                         "--head is empty");
    cJSON *params = cJSON_CreateObject();
    flag_to_param(arguments, "--head", params);
    cJSON *verdict = client_call(arguments->client, OP_VERIFY_AUDIT, params, err);
    if (verdict && !json_bool(verdict, "whole", false)) {
        error_fill(err, ERR_FAILED, json_string(verdict, "remedy", NULL), "%s",
                   json_string(verdict, "problem", "the reply has no verdict"));
        cJSON_Delete(verdict);
        return -1;
    }
    cJSON_DeleteItemFromObjectCaseSensitive(verdict, "whole");
    return client_print(arguments->client, verdict, print_verdict);
}

static const struct flag verify_flags[] = {
    {"--head", "HASH", "an earlier head, which the chain must still pass through"}, {0}};

const struct command audit_verify_command = {
    .name = "audit verify",
    .words = "",
    .summary = "Find entries of the audit that were changed or removed",
    .flags = verify_flags,
    .run = verify,
    .scope = ADMINISTERS};
