#include "actors/vm/origin.h"

#include "actors/vm/git_setup.h"
#include "actors/vm/home_server.h"
#include "actors/vm/lifecycle.h"
#include "actors/vm/params.h"
#include "actors/vm/saved_state.h"
#include "actors/vm/similar_base.h"
#include "base/log.h"

/* The names of the snapshots that a VM could use or make. Each may be NULL. */
struct names {
    char *base, *setup, *lineage;
};

static bool is_clean_room(const struct machine *machine)
{
    return json_bool(machine->params, "clean_room", false);
}

static char *base_id_of(const cJSON *params)
{
    struct buf text = {0};
    buf_puts(&text, json_string(params, "tree", ""));
    json_print(&text, json_get(params, "repositories"));
    struct hash hash = hash_of(text.data, text.size);
    buf_release(&text);
    return xstrdup(hash_hex(&hash).text);
}

static bool is_other_base(const struct machine *machine, const struct vm_record *snapshot)
{
    /* Such a VM is older than the job's base, which was read from it. */
    if (!snapshot->base_tree &&
        (json_get(snapshot->settings, "workdir") || json_get(snapshot->settings, "task")))
        return false;
    char *id = base_id_of(machine->params);
    bool is_other = !streq(id, snapshot->base_id);
    free(id);
    return is_other;
}

static struct vm_record *get_unless_avoided(const struct machine *machine, const char *name)
{
    if (!name || list_has(&machine->origin.avoided, name))
        return NULL;
    return snapshots_get(machine->store, name);
}

int origin_find_state(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    struct origin *origin = &machine->origin;
    const cJSON *wanted = json_get(machine->params, "state");
    struct state_source source = {.user = json_string(machine->params, "owner", NULL),
                                  .id = json_string(wanted, "id", NULL),
                                  .vm_name = json_string(wanted, "vm", NULL),
                                  .workspace_id = json_string(wanted, "lease", NULL),
                                  .copier = machine_job(machine)};
    if (!source.id || is_clean_room(machine))
        return 0;
    struct vm_record *state = saved_state_get(machine->store, source.user, source.id);
    if (!state && source.vm_name && !origin->avoided.count) {
        if (saved_state_copy(machine->store, &source, &origin->wait, spec->cancelled, err) < 0)
            return -1;
        state = saved_state_get(machine->store, source.user, source.id);
    }
    if (state && !list_has(&origin->avoided, state->name) &&
        saved_state_fits(state, spec->settings, is_other_base(machine, state)))
        origin->state = state;
    else
        record_free(state);
    return 0;
}

const char *origin_host(const struct origin *origin)
{
    return origin->state ? record_host(origin->state) : origin->host;
}

/* A kept VM and a "workdir" are caches already. */
static bool may_use_cache(const cJSON *settings)
{
    return driver_snapshot_method(settings) != SNAPSHOTS_NONE &&
           !json_bool(settings, "keep", false) && !json_get(settings, "workdir");
}

/* A clean room must prove that setup works. */
static bool may_cache_setup(const struct machine *machine, const cJSON *settings)
{
    if (!*json_string(settings, "setup", "") || !json_bool(settings, "cache_setup", true) ||
        is_clean_room(machine))
        return false;
    /* Such a setup ran on other files than "tree": see vm_setup_undo_applied. */
    return !(json_get(machine->params, "before_job") && json_get(settings, "setup_network"));
}

/* The answer is remembered, because a job that waits for its turn chooses again and again. */
static int add_image_id(struct origin *origin, const struct vm_spec *spec,
                        const struct vm_record *record, struct buf *seed, struct error *err)
{
    const struct driver *driver = driver_for(spec->settings);
    const char *host = or_empty(record_host(record));
    if (driver->identify_image && !map_get(&origin->image_ids, host)) {
        struct buf id = {0};
        int result = driver->identify_image(spec, record_json(record), &id, err);
        if (result == 0)
            map_put(&origin->image_ids, host, xstrdup(buf_text(&id)));
        buf_release(&id);
        if (result < 0)
            return -1;
    }
    buf_puts(seed, or_empty(map_get(&origin->image_ids, host)));
    return 0;
}

/* Appends what a base depends on, apart from the project. It includes the user, so that users
 * share nothing, and cannot even tell from a job's speed what another has. */
static int describe_machine(struct machine *machine, const struct vm_spec *spec,
                            const struct vm_record *record, struct buf *seed, struct error *err)
{
    static const char *const keys[] = {"image", "engine", "engine_args", "root",
                                       "env",   "jump",   "ssh_config",  "copy_on_write"};
    const struct driver *driver = driver_for(spec->settings);
    buf_printf(seed, "%d %s %s %s\n", RECORD_VERSION, driver->name, or_empty(record_host(record)),
               json_string(machine->params, "owner", ""));
    home_server_of(machine->store, spec->settings, seed);
    buf_puts(seed, json_get(machine->params, "has_no_git") ? "\nno git" : "");
    for (size_t i = 0; i < COUNT(keys); i++) {
        buf_printf(seed, "\n%s ", keys[i]);
        if (json_get(spec->settings, keys[i]))
            json_print(seed, json_get(spec->settings, keys[i]));
    }
    return add_image_id(&machine->origin, spec, record, seed, err);
}

static char *name_with(struct store *store, const struct buf *seed, const char *more)
{
    struct error err;
    char *whole = xformat("%s\n%s", buf_text(seed), more), *name = record_name(store, whole, &err);
    if (!name)
        log_failure(LOG_WARN, &err, "cannot use the cache of bases");
    free(whole);
    return name;
}

/* Bases share layers only within a lineage, so a file that one of them hides is in none. */
static char *lineage_name(const struct machine *machine, const struct buf *seed)
{
    struct buf text = {0};
    const cJSON *repository;
    buf_printf(&text, "lineage %s\n%s\n", json_string(machine->params, "project", ""),
               json_string(machine->params, "hide", ""));
    cJSON_ArrayForEach(repository, json_get(machine->params, "repositories"))
        buf_printf(&text, "%s %s\n", json_string(repository, "path", ""),
                   json_string(repository, "object_format", ""));
    char *name = name_with(machine->store, seed, text.data);
    buf_release(&text);
    return name;
}

static void describe_base(const struct machine *machine, struct buf *seed)
{
    struct hash history = history_id(&machine->history);
    cJSON *repositories = vm_params_repositories(machine->params);
    buf_printf(seed, "\n%s %s\n", json_string(machine->params, "tree", ""),
               hash_hex(&history).text);
    git_setup_add_script(seed, repositories);
    cJSON_Delete(repositories);
}

static int find_names(struct machine *machine, const struct vm_spec *spec,
                      const struct vm_record *record, struct names *names, struct error *err)
{
    static const char *const included[] = {"hide",     "project",      "start",
                                           "personal", "dependencies", NULL};
    static const char *const excluded[] = {"idle_s",      "destroy_s", "warm",    "slots",
                                           "hosts",       "cache_mb",  "state_s", "state_mb",
                                           "credentials", NULL};
    struct buf seed = {0};
    if (!may_use_cache(spec->settings) || !json_get(machine->params, "tree"))
        return 0;
    int result = describe_machine(machine, spec, record, &seed, err);
    bool caches_bases = driver_snapshot_method(spec->settings) == SNAPSHOTS_AS_LAYERS ||
                        driver_for(spec->settings)->identify_image;
    if (result == 0 && caches_bases)
        names->lineage = lineage_name(machine, &seed);
    describe_base(machine, &seed);
    if (result == 0 && caches_bases)
        names->base = name_with(machine->store, &seed, "base");
    if (result == 0 && may_cache_setup(machine, spec->settings))
        names->setup = name_with(machine->store, &seed,
                                 vm_params_fingerprint(machine->params, included, excluded).text);
    buf_release(&seed);
    return result;
}

/* Returns false if the state is on another host, or its base can no longer be read. */
static bool use_state(struct machine *machine, struct vm_record *record)
{
    struct origin *origin = &machine->origin;
    if (!origin->state ||
        !streq(or_empty(record_host(origin->state)), or_empty(record_host(record))))
        return false;
    origin->has_other_base = is_other_base(machine, origin->state);
    if (origin->has_other_base &&
        !similar_base_load(machine->store, origin->state, &origin->from_base)) {
        origin->has_other_base = false;
        return false;
    }
    origin->from = record_copy(origin->state);
    bool is_own = streq(origin->state->saved_by, machine_job(machine)) &&
                  !origin->state->is_shared &&
                  !json_bool(json_get(machine->params, "state"), "needs_copy", false);
    json_set_bool(record->json, "may_take_from", is_own);
    json_set_bool(record->json, "keeps_base", !origin->has_other_base);
    return true;
}

static int claim(struct machine *machine, const struct vm_record *record, const char *name,
                 enum snapshot_kind kind, struct error *err)
{
    struct origin *origin = &machine->origin;
    if (!name || list_has(&origin->made, name) || list_has(&origin->avoided, name))
        return 0;
    return snapshots_claim(machine->store, record, name, kind, &origin->wait,
                           kind == SNAPSHOT_BASE ? &origin->base_claim : &origin->setup_claim, err);
}

static int use_cache(struct machine *machine, struct vm_record *record, const struct names *names,
                     bool claims, struct error *err)
{
    struct origin *origin = &machine->origin;
    bool has_layers = driver_snapshot_method(record->settings) == SNAPSHOTS_AS_LAYERS;
    origin->from = get_unless_avoided(machine, names->setup);
    if (origin->from)
        return 0;
    origin->from = get_unless_avoided(machine, names->base);
    bool builds_base = !origin->from && may_use_cache(record->settings);
    if (builds_base && claims) {
        if (claim(machine, record, names->base, SNAPSHOT_BASE, err) < 0)
            return -1;
        builds_base = origin->base_claim;
    }
    if (origin->base_claim) {
        origin->from = similar_base_find(machine, names->lineage, &origin->from_base);
        origin->has_other_base = origin->from;
        string_set(&origin->base_claim->lineage, origin->from ? NULL : names->lineage);
    }
    record->builds_base = builds_base && has_layers;
    if (!claims || record->builds_base)
        return 0;
    return claim(machine, record, names->setup, SNAPSHOT_SETUP, err);
}

void origin_describe(const struct machine *machine, struct vm_record *record)
{
    const struct vm_record *from = machine->origin.from;
    const cJSON *params = machine->params;
    string_set(&record->user, json_string(params, "owner", NULL));
    string_set(&record->base_tree, json_string(params, "tree", NULL));
    free(record->base_id);
    record->base_id = base_id_of(params);
    json_set(record->json, "repositories", vm_params_repositories(params));
    string_set(&record->from, from ? from->name : NULL);
    if (!origin_has_base(&machine->origin))
        return;
    record->setup_time = from->setup_time;
    json_set(record->json, "drift", cJSON_Duplicate(json_get(from->json, "drift"), true));
    json_set(record->json, "base_warnings",
             cJSON_Duplicate(json_get(from->json, "base_warnings"), true));
}

static void forget_choice(struct origin *origin)
{
    record_free(origin->from);
    origin->from = NULL;
    tree_set(&origin->from_base, NULL);
    origin->has_other_base = false;
}

int origin_choose(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                  bool claims, struct error *err)
{
    struct origin *origin = &machine->origin;
    struct names names = {0};
    forget_choice(origin);
    record->builds_base = false;
    bool has_state = use_state(machine, record);
    int result =
        has_state && !origin->has_other_base ? 0 : machine_open_history(machine, spec, err);
    if (result == 0 && !has_state)
        result = find_names(machine, spec, record, &names, err);
    if (result == 0 && !has_state)
        result = use_cache(machine, record, &names, claims, err);
    if (result == 0 && claims && origin->from)
        snapshots_touch(machine->store, origin->from);
    origin_describe(machine, record);
    free(names.base);
    free(names.setup);
    free(names.lineage);
    return result;
}

bool origin_has_base(const struct origin *origin)
{
    return origin->from && !origin->has_other_base;
}

bool origin_save(struct machine *machine, struct vm_record **claim, const atomic_bool *cancelled)
{
    struct vm_record *vm = machine->record;
    struct error err;
    bool ends_vm = driver_snapshot_method(vm->settings) == SNAPSHOTS_AS_LAYERS;
    list_add(&machine->origin.made, (*claim)->name);
    string_set(&machine->origin.host, record_host(vm));
    string_set(&machine->origin.vm_name, ends_vm ? vm->name : NULL);
    if (snapshots_save(machine->store, vm, claim, ends_vm, cancelled, &err) < 0)
        log_failure(err.kind == ERR_NOT_FOUND ? LOG_DEBUG : LOG_WARN, &err,
                    "cannot cache the VM %s for later jobs", vm->name);
    return ends_vm;
}

void origin_reset(struct origin *origin, struct store *store)
{
    snapshots_drop_claim(store, &origin->base_claim);
    snapshots_drop_claim(store, &origin->setup_claim);
    forget_choice(origin);
    record_free(origin->state);
    origin->state = NULL;
}

void origin_release(struct origin *origin)
{
    forget_choice(origin);
    record_free(origin->state);
    record_free(origin->base_claim);
    record_free(origin->setup_claim);
    free(origin->host);
    free(origin->vm_name);
    free(origin->wait.name);
    map_release(&origin->image_ids, free);
    list_release(&origin->made);
    list_release(&origin->avoided);
}
