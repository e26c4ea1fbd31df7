/* A session's outputs are in its job's log. A listing gives each an object, whose id depends only
 * on the session, the path and the content. Once a file has changed or gone, its object is
 * archived: it is no longer listed, but can still be downloaded. */
#include "actors/service/objects/files.h"
#include "base/clock.h"
#include "base/mnt.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "store/job/state_cache.h"

struct refresh {
    const struct service_call *call;
    struct object session;
    struct objects known;
    struct objects added;
    struct map current; /* a set of ids */
    double now;
};

static char *output_id(const struct object *session, const struct entry *entry)
{
    char *seed = xformat("%s %s %s", session->id, hash_hex(&entry->hash).text, entry->path);
    struct hash hash = hash_of(seed, strlen(seed));
    free(seed);
    return xformat("%s_%.24s", file_kind.id_prefix, hash_hex(&hash).text);
}

static void add_output(struct refresh *refresh, const char *id, const struct entry *entry)
{
    struct object *file = PUSH(refresh->added.items, refresh->added.count);
    struct buf path = {0};
    text_escape(&path, entry->path + strlen(MNT_OUTPUTS_IN_VIEW "/"),
                strlen(entry->path) - strlen(MNT_OUTPUTS_IN_VIEW "/"));
    object_init(file, refresh->call, &file_kind, refresh->session.id, "");
    string_set(&file->id, id);
    file->job = xstrdup(refresh->session.job);
    file_object_describe(file, path.data, NULL, hash_hex(&entry->hash).text, entry->size);
    json_set_string(file->data, "path", path.data);
    cJSON *scope = json_set(file->data, "scope", cJSON_CreateObject());
    json_set_string(scope, "type", "session");
    json_set_string(scope, "id", refresh->session.id);
    buf_release(&path);
}

/* A link is listed with the content of the file that it leads to, if the job has recorded one. */
static const struct entry *follow_link(const struct job_state *state, struct blobs *blobs,
                                       const struct entry *link, struct error *err)
{
    char *outside = NULL;
    char *path =
        view_follow_with_mnt(&state->view, blobs, &state->roots, link->path, &outside, err);
    free(outside);
    const struct entry *target = path ? view_find(&state->view, path) : NULL;
    free(path);
    return target;
}

static void read_outputs(struct refresh *refresh, const struct job_state *state)
{
    struct map known = {0};
    const struct entry *entry;
    for (size_t i = 0; i < refresh->known.count; i++)
        map_add(&known, refresh->known.items[i].id);
    for (struct view_walk walk = view_walk(&state->view, MNT_OUTPUTS_IN_VIEW);
         (entry = view_next(&walk));) {
        struct error leads_nowhere;
        const struct entry *target =
            entry->mode == MODE_LINK
                ? follow_link(state, &refresh->call->store->blobs, entry, &leads_nowhere)
                : entry;
        if (!target)
            continue;
        struct entry output = *target;
        output.path = entry->path;
        char *id = output_id(&refresh->session, &output);
        map_add(&refresh->current, id);
        if (!map_get(&known, id))
            add_output(refresh, id, &output);
        free(id);
    }
    map_release(&known, NULL);
}

static bool is_outdated(const struct refresh *refresh, const struct object *file)
{
    bool is_listed = map_get(&refresh->current, file->id) && !json_get(file->data, "_is_deleted");
    return is_listed != !file->archived;
}

/* If the session has been deleted meanwhile, nothing would ever remove the rows. */
static void write_rows(struct refresh *refresh, struct connection *writing)
{
    if (!objects_exists(writing, refresh->session.id))
        return;
    for (size_t i = 0; i < refresh->added.count; i++)
        objects_insert(writing, &refresh->added.items[i]);
    for (size_t i = 0; i < refresh->known.count; i++) {
        struct object *file = &refresh->known.items[i];
        if (!is_outdated(refresh, file))
            continue;
        file->archived = file->archived ? 0 : refresh->now;
        objects_update(writing, file);
    }
}

static int store_differences(struct refresh *refresh, struct error *err)
{
    bool differs = refresh->added.count > 0;
    for (size_t i = 0; i < refresh->known.count; i++)
        differs |= is_outdated(refresh, &refresh->known.items[i]);
    if (!differs)
        return 0;
    struct connection *writing = database_begin(refresh->call->store->database, ACCESS_SYNCED, err);
    write_rows(refresh, writing);
    return database_end(writing);
}

static int compare(struct refresh *refresh, struct error *err)
{
    struct store *store = refresh->call->store;
    struct object_filter filter = {.owner = refresh->session.owner,
                                   .type = file_kind.type,
                                   .parent = refresh->session.id,
                                   .has_archived = true};
    if (objects_list(store, &filter, &refresh->known, err) < 0)
        return -1;
    struct cached_state *cached = state_cache_borrow(store, refresh->session.job, err);
    if (!cached)
        return -1;
    read_outputs(refresh, &cached->state);
    state_cache_return(cached, cached->cursor.bytes >= MIN_CACHED_LOG_BYTES);
    return store_differences(refresh, err);
}

int outputs_refresh(const struct service_call *call, const char *session_id, struct error *err)
{
    struct refresh refresh = {.call = call, .now = timestamp_round(clock_wall())};
    int result = object_find(call, &session_kind, session_id, &refresh.session, err);
    if (result == 0)
        result = compare(&refresh, err);
    object_release(&refresh.session);
    objects_release(&refresh.known);
    objects_release(&refresh.added);
    map_release(&refresh.current, NULL);
    return result;
}
