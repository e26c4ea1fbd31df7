/* Forges do not send a webhook again if the server was down, so each repository is also asked what
 * has changed. */
#include "actors/service/issues/internal.h"
#include "base/clock.h"

#define MAX_CLOCK_SKEW_S 300

static int hint_each(const struct pass *pass, const cJSON *items, struct error *err)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, items) {
        struct watch_key key = pass->watch.key;
        key.type = json_bool(item, "is_pull", false) ? WATCH_PULL : WATCH_ISSUE;
        key.number = json_count(item, "number", 0);
        if (watch_hint(pass->store, &key, err) < 0)
            return -1;
    }
    return 0;
}

int sweep_repository(struct pass *pass, struct error *err)
{
    struct repository *repository = repositories_find(&pass->repositories, pass->watch.key.repo);
    cJSON *data = pass->watch.data;
    double now = clock_wall();
    if (!json_get(data, "since")) {
        json_set_number(data, "since", now);
        json_set_number(data, "swept", now);
    }
    if (pass_save(pass, err) < 0 || pass_open_forge(pass, repository, err) < 0)
        return -1;
    cJSON *items = repository->forge.kind->list_updated(
        &repository->forge, json_number(data, "swept", now) - MAX_CLOCK_SKEW_S, err);
    int result = items ? hint_each(pass, items, err) : -1;
    if (result == 0)
        json_set_number(data, "swept", now);
    cJSON_Delete(items);
    return result;
}

int sweep_read_start(const struct pass *pass, double *since, struct error *err)
{
    struct watch_key key = {pass->watch.key.hook, pass->watch.key.repo, WATCH_REPOSITORY, 0};
    struct watch watch = {0};
    int result = watch_get(pass->store, &key, &watch, err);
    *since = json_number(watch.data, "since", clock_wall()) - MAX_CLOCK_SKEW_S;
    watch_release(&watch);
    return result;
}
