#include "cli/commands/check/check_schedule.h"

#include "base/clock.h"
#include "base/cron.h"
#include "cli/ui/table.h"
#include "store/job_access.h"
#include "store/permissions.h"

int check_user_rights(struct store *store, const struct config *config, const cJSON *entry,
                      const char *project, struct error *err)
{
    const char *user = json_string(entry, "user", ""), *group = json_string(entry, "share", NULL);
    struct caller caller = {0};
    int result = users_get(store, user, &caller, err);
    if (result < 0 && err->kind == ERR_NOT_FOUND)
        error_fill(err, ERR_USAGE, "Make it with `reins user add`.",
                   "its user \"%s\" does not exist", user);
    if (result == 0)
        result = permissions_check(store, config, &caller, json_string(entry, "agent", "default"),
                                   project, err);
    if (result == 0 && group)
        result = access_check_group(store, user, group, err);
    if (result < 0 && caller.user)
        error_context(err, "as its user \"%s\"", user);
    caller_release(&caller);
    return result;
}

char *check_schedule(struct store *store, const struct config *config, const cJSON *entry,
                     struct error *err)
{
    double next;
    if (check_user_rights(store, config, entry, json_string(entry, "project", NULL), err) < 0 ||
        cron_next(json_string(entry, "cron", ""), json_string(entry, "timezone", "UTC"),
                  clock_wall(), &next, 1, err) < 0)
        return NULL;
    return xformat("`reins serve` runs it next at %s", table_time(next).text);
}
