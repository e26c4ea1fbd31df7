/* Memory stores, as objects and as resources of a session. memories.c has their contents. */
#include <ctype.h>

#include "actors/service/objects/resources.h"
#include "actors/service/objects/sessions.h"
#include "base/mnt.h"
#include "store/memory/stores.h"

#define MAX_STORES 1000000
#define MAX_ATTACHED 8
#define MAX_SLUG 250 /* leaves room for a number within a file name's 255 bytes */

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    static const char *const keys[] = {"name", "description"};
    cJSON *data = change->object.data;
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_get(call->params, keys[i]))
            object_copy_given(data, call->params, keys[i]);
    object_set_default(data, "description", "\"\"");
    object_set_default(data, "metadata", "{}");
    const char *name = json_string(data, "name", "");
    for (const char *at = name; *at; at++)
        if ((uint8_t)*at < ' ' || *at == 0x7f)
            return error_set(err, ERR_USAGE, NULL, "name: it has a control character");
    return 0;
}

static void write_removal(const struct object *store, struct connection *writing)
{
    memory_store_clear(writing, store->id);
}

const struct object_kind memory_store_kind = {.type = MEMORY_STORE,
                                              .id_prefix = "memstore",
                                              .max_count = MAX_STORES,
                                              .deleted_type = "memory_store_deleted",
                                              .prepare = prepare,
                                              .write_removal = write_removal};

/* Returns the name in lower case, with a hyphen for each inner run of other characters. */
static char *slug_of(const char *name)
{
    struct buf slug = {0};
    for (const char *at = name; *at && slug.size < MAX_SLUG; at++) {
        if (!isalnum((uint8_t)*at))
            continue;
        if (slug.size && !isalnum((uint8_t)at[-1]))
            buf_putc(&slug, '-');
        buf_putc(&slug, *at);
    }
    return path_fold_case(buf_detach(&slug));
}

static bool has_resource(const struct object *session, const char *key, const char *value)
{
    const cJSON *resource;
    cJSON_ArrayForEach(resource, json_get(session->data, "resources"))
        if (streq(json_string(resource, key, NULL), value))
            return true;
    return false;
}

static void set_mount_path(const struct object *session, const struct object *store,
                           cJSON *resource)
{
    char *slug = slug_of(json_string(store->data, "name", ""));
    char *first = path_join(MNT_MEMORY, *slug ? slug : store->id), *path = xstrdup(first);
    for (int number = 2; has_resource(session, "mount_path", path); number++) {
        free(path);
        path = xformat("%s-%d", first, number);
    }
    json_set_string(resource, "mount_path", path);
    free(slug);
    free(first);
    free(path);
}

static int attach(const struct service_call *call, struct object_change *change, const cJSON *given,
                  cJSON *resource, struct error *err)
{
    struct object store = {0};
    const char *id = json_string(given, "memory_store_id", "");
    if (has_resource(&change->object, "memory_store_id", id))
        return error_set(err, ERR_USAGE, NULL, "the memory store \"%s\" is attached twice", id);
    int result = object_find_active(call, &memory_store_kind, id, &store, err);
    if (result == 0) {
        json_set_string(resource, "memory_store_id", id);
        json_set_string(resource, "access", json_string(given, "access", "read_write"));
        json_set_string(resource, "instructions", json_string(given, "instructions", NULL));
        object_copy_given(resource, store.data, "name");
        object_copy_given(resource, store.data, "description");
        set_mount_path(&change->object, &store, resource);
    }
    object_release(&store);
    return result;
}

static int check_agent(const struct service_call *call, cJSON *definition, struct error *err)
{
    struct agent_config agent;
    int result = session_resolve_agent(call, definition, &agent, err);
    if (result == 0 && agent.has_workspace && agent.is_memory_off)
        result = error_set(err, ERR_DENIED, "Leave the store out, or ask the operator.",
                           "memory is turned off for your sessions on this server");
    else if (result == 0 && agent.has_workspace && !agent.has_mnt)
        result =
            error_set(err, ERR_USAGE, "The operator must choose a VM that can have \"mnt\".",
                      "memory stores are not supported on this server's VM \"%s\"", agent.vm_name);
    agent_config_release(&agent);
    return result;
}

/* See store/memory/attached.h. */
static int define(const struct service_call *call, const cJSON *resources, cJSON *definition,
                  struct error *err)
{
    const cJSON *resource;
    cJSON_ArrayForEach(resource, resources) {
        cJSON *store = json_push(json_get(definition, "memory_stores"));
        json_set_string(store, "id", json_string(resource, "memory_store_id", ""));
        json_set_string(store, "path", json_string(resource, "mount_path", ""));
        json_set_bool(store, "read_only", streq(json_string(resource, "access", ""), "read_only"));
        object_copy_given(store, resource, "name");
        object_copy_given(store, resource, "description");
        object_copy_given(store, resource, "instructions");
    }
    return check_agent(call, definition, err);
}

const struct resource_kind memory_store_resource = {
    .type = MEMORY_STORE, .max_count = MAX_ATTACHED, .prepare = attach, .define = define};
