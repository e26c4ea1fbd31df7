#include "cli/client/client.h"
#include "cli/ui/table.h"

struct size_text {
    char text[32];
};

static struct size_text size_of(const cJSON *object, const char *key)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)json_count(object, key, 0);
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT(units); unit++)
        size /= 1024;
    struct size_text shown;
    snprintf(shown.text, sizeof shown.text, "%.*f %s", unit ? 1 : 0, size, units[unit]);
    return shown;
}

static void show_largest(const cJSON *jobs)
{
    struct table table = {0};
    const cJSON *job;
    table_row(&table, "LARGEST JOBS", "SIZE", NULL);
    cJSON_ArrayForEach(job, jobs)
        table_row(&table, json_string(job, "id", ""), size_of(job, "bytes").text, NULL);
    putchar('\n');
    table_print(&table, "");
}

static void show(const cJSON *reply)
{
    struct table table = {0};
    const cJSON *user;
    table_row(&table, "USER", "USED", "QUOTA", "JOBS", "PROJECTS", "MEMORIES", "MANAGED", NULL);
    cJSON_ArrayForEach(user, json_get(reply, "users"))
        table_row(&table, json_string(user, "user", ""), size_of(user, "bytes").text,
                  size_of(user, "quota").text, size_of(user, "jobs").text,
                  size_of(user, "projects").text, size_of(user, "memories").text,
                  size_of(user, "managed").text, NULL);
    table_print(&table, "There are no users. Only a server's users have a quota.");
    if (cJSON_GetArraySize(json_get(reply, "largest_jobs")))
        show_largest(json_get(reply, "largest_jobs"));
}

static int run(const struct arguments *arguments, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    flag_to_param(arguments, "--user", params);
    json_set_bool(params, "all", flag_text(arguments, "--all"));
    return client_print(arguments->client,
                        client_call(arguments->client, OP_GET_STORAGE, params, err), show);
}

static const struct flag flags[] = {{"--all", NULL, "for an admin: every user"},
                                    {"--user", "NAME", "for an admin: this user"},
                                    {0}};

const struct command storage_command = {.name = "storage",
                                        .summary = "Show how much of your storage quota is in use",
                                        .flags = flags,
                                        .run = run,
                                        .scope = USES_SERVICE};
