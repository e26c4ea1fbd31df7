#include "cli/commands/check/check_schedule.h"

#include "base/clock.h"
#include "base/cron.h"
#include "cli/ui/table.h"
#include "store/job_access.h"
#include "store/permissions.h"

int check_user_rights(const struct checker *checker, const cJSON *entry, const char *project,
                      struct error *err)
{
    if (!checker->knows_users)
        return 0;
    struct store *store = checker->store;
    const char *user = json_string(entry, "user", ""), *group = json_string(entry, "share", NULL);
    struct caller caller = {0};
    int result = users_get(store, user, &caller, err);
    if (result < 0 && err->kind == ERR_NOT_FOUND && !caller.is_disabled)
        error_fill(err, ERR_USAGE, "Make it with `reins user add`.",
                   "its user \"%s\" does not exist", user);
    if (result == 0)
        result = permissions_check(store, checker->config, &caller,
                                   json_string(entry, "agent", "default"), project, err);
    if (result == 0 && group)
        result = access_check_group(store, user, group, err);
    if (result < 0 && caller.user)
        error_context(err, "as its user \"%s\"", user);
    caller_release(&caller);
    return result;
}

/* Returns a description of the next run, which the caller frees, or NULL. */
static char *try_schedule(const struct checker *checker, const cJSON *entry, struct error *err)
{
    double next;
    if (check_user_rights(checker, entry, json_string(entry, "project", NULL), err) < 0 ||
        cron_next(json_string(entry, "cron", ""), json_string(entry, "timezone", "UTC"),
                  clock_wall(), &next, 1, err) < 0)
        return NULL;
    return xformat("`reins serve` runs it next at %s", table_time(next).text);
}

void check_schedules(const struct checker *checker)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(checker->config->root, "schedules")) {
        struct error err;
        char *next = try_schedule(checker, entry, &err);
        checker_report(checker, "schedule", entry->string, next, next ? 0 : -1, &err);
        free(next);
    }
}
