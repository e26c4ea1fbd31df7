#include <stdio.h>

#include "base/path.h"
#include "cli/context.h"
#include "cli/state/open_store.h"
#include "store/db/backup.h"
#include "store/db/sqlite_to_postgres.h"
#include "store/sealed.h"

static void report_backup(const struct arguments *arguments, const char *path, int64_t bytes)
{
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "file", path);
    json_set_number(result, "bytes", (double)bytes);
    if (wants_json(arguments))
        print_json(result);
    else
        print_text(stdout, "Wrote %s, of %.1f MB.\n", path, (double)bytes / 1e6);
    cJSON_Delete(result);
}

static int back_up(const struct arguments *arguments, struct error *err)
{
    struct context context = {.arguments = arguments};
    char *folder = context_state_folder(arguments);
    char *path = path_absolute(NULL, arguments->words.items[0]);
    int64_t bytes = 0;
    int code = context_load_config(&context, NULL, err);
    if (code == 0 && json_get(context.config.root, "store"))
        code = error_set(err, ERR_USAGE, "Back it up with pg_dump.",
                         "the config's \"store\" is on PostgreSQL");
    if (code == 0)
        code = refuse_second_store(arguments, folder, err);
    if (code == 0)
        code = backup_write(folder, path, &bytes, err);
    if (code == 0)
        report_backup(arguments, path, bytes);
    free(path);
    free(folder);
    context_close(&context);
    return code;
}

const struct command store_backup_command = {
    .name = "store backup",
    .words = "FILE",
    .summary = "Write a consistent copy of the SQLite store, also while it is in use",
    .min = 1,
    .max = 1,
    .run = back_up};

static void report_copy(const struct arguments *arguments, const struct copy_counts *copied)
{
    cJSON *result = cJSON_CreateObject();
    json_set_number(result, "jobs", (double)copied->jobs);
    json_set_number(result, "rows", (double)copied->rows);
    if (wants_json(arguments))
        print_json(result);
    else
        printf("Copied %lld jobs, and %lld rows in all. From now on, use only a config whose "
               "\"store\" is that database.\n",
               (long long)copied->jobs, (long long)copied->rows);
    cJSON_Delete(result);
}

static int copy_to(const struct arguments *arguments, const char *url, struct error *err)
{
    if (!url || !database_is_url(url))
        return error_set(err, ERR_USAGE,
                         "Give a postgresql:// URL, or set it as \"store\" in the config.",
                         "there is no PostgreSQL database to copy to");
    struct copy_counts copied;
    char *folder = context_state_folder(arguments);
    int code = sqlite_to_postgres(folder, url, &copied, err);
    if (code == 0)
        report_copy(arguments, &copied);
    free(folder);
    return code;
}

static int copy(const struct arguments *arguments, struct error *err)
{
    if (arguments->words.count)
        return copy_to(arguments, arguments->words.items[0], err);
    struct context context = {.arguments = arguments};
    int code = context_load_config(&context, NULL, err);
    if (code == 0)
        code = copy_to(arguments, json_string(context.config.root, "store", NULL), err);
    context_close(&context);
    return code;
}

const struct command store_copy_command = {
    .name = "store copy",
    .words = "[URL]",
    .summary = "Copy the SQLite store to an empty PostgreSQL database (default: the config's)",
    .max = 1,
    .run = copy};

static int forget_key(const struct arguments *arguments, struct error *err)
{
    struct context context = {.arguments = arguments};
    int code = context_open_store(&context, err);
    if (code == 0)
        code = sealed_forget_key(context.services.store, err);
    if (code == 0 && wants_json(arguments))
        puts("{}");
    else if (code == 0)
        puts("The store now accepts a new encryption key. Users must give their secrets again.");
    context_close(&context);
    return code;
}

const struct command store_forget_key_command = {
    .name = "store forget-key",
    .summary = "Let the store take a new encryption key, after the old one was lost or leaked",
    .run = forget_key};
