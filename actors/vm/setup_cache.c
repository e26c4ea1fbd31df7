#include "actors/vm/setup_cache.h"

#include "actors/vm/home_server.h"
#include "base/clock.h"
#include "store/vm_records.h"

/* A clean room must prove that setup works, and a kept VM or a "workdir" is a cache itself. */
static char *name_of_copy(const struct machine *machine)
{
    static const char *const important[] = {"tree",     "repositories", "hide",  "project", "start",
                                            "personal", "dependencies", "owner", NULL};
    static const char *const unimportant[] = {"idle_s", "destroy_s", "warm", "slots", NULL};
    const cJSON *facts = machine->facts, *settings = json_get(facts, "settings");
    struct error ignored;
    if (!driver_for(settings)->save_snapshot || !*json_string(settings, "setup", "") ||
        !json_bool(settings, "cache_setup", true) || json_bool(settings, "keep", false) ||
        json_get(settings, "workdir") || json_bool(facts, "clean_room", false) ||
        !json_get(facts, "tree") ||
        (json_get(facts, "before_job") && json_get(settings, "setup_network")))
        return NULL;
    struct buf seed = {0};
    buf_puts(&seed, record_fingerprint(facts, important, unimportant).text);
    buf_printf(&seed, " %d ", RECORD_VERSION);
    home_server_of(machine->store, settings, &seed);
    char *name = record_name(machine->store, seed.data, &ignored);
    buf_release(&seed);
    return name;
}

static bool is_stale(const cJSON *copy)
{
    return json_number(copy, "created", 0) < clock_wall() - COPY_LIFE_S;
}

cJSON *setup_cache_find(const struct machine *machine)
{
    char *name = name_of_copy(machine);
    cJSON *copy = NULL;
    struct error ignored;
    if (name)
        store_vm_get(machine->store, name, &copy, &ignored);
    free(name);
    if (streq(json_string(copy, "job", ""), OWNER_COPIES) && !is_stale(copy))
        return copy;
    cJSON_Delete(copy);
    return NULL;
}

void setup_cache_save(const struct machine *machine, const atomic_bool *cancelled)
{
    char *name = json_get(machine->record, "from") ? NULL : name_of_copy(machine);
    if (!name)
        return;
    struct store *store = machine->store;
    struct vm_spec spec = record_spec(machine->record, store->folder, cancelled);
    struct error ignored;
    cJSON *copy = cJSON_Duplicate(machine->record, true);
    json_set_string(copy, "name", name);
    json_set_bool(copy, "is_copy", true);
    /* Until it is whole it is the job's, and is swept if the job is cut off. */
    if (store_vm_add(store, copy, &ignored) > 0) {
        bool saved =
            driver_for(spec.settings)->save_snapshot(&spec, machine->record, name, &ignored) == 0;
        json_set_string(copy, "job", OWNER_COPIES);
        if (!saved || store_vm_put(store, copy, &ignored) < 0)
            record_destroy(store, copy, NULL, &ignored);
        setup_cache_trim(store, false, cancelled);
    }
    cJSON_Delete(copy);
    free(name);
}

static bool is_wanted(const cJSON *copy, const cJSON *records, bool all)
{
    const cJSON *other;
    size_t newer = 0;
    cJSON_ArrayForEach(other, records) {
        if (streq(json_string(other, "from", ""), json_string(copy, "name", NULL)))
            return true;
        newer += streq(json_string(other, "job", ""), OWNER_COPIES) &&
                 streq(json_string(other, "site", ""), json_string(copy, "site", "")) &&
                 json_number(other, "created", 0) > json_number(copy, "created", 0);
    }
    return !all && !is_stale(copy) && newer < MAX_COPIES;
}

void setup_cache_trim(struct store *store, bool all, const atomic_bool *cancelled)
{
    cJSON *records = cJSON_CreateArray(), *record;
    struct error ignored;
    store_vm_list(store, NULL, records, &ignored);
    cJSON_ArrayForEach(record, records)
        if (streq(json_string(record, "job", ""), OWNER_COPIES) &&
            !is_wanted(record, records, all) && !home_server_is_other(store, record) &&
            store_vm_take(store, record, OWNER_NOBODY, &ignored) > 0)
            record_destroy(store, record, cancelled, &ignored);
    cJSON_Delete(records);
}
