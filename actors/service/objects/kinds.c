/* What every kind of object has in common: ids, lookups, metadata and how it is shown. */
#include "actors/service/objects/kind.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/timestamp.h"

#define ID_DIGITS 24
#define MAX_METADATA_KEYS 16
#define MAX_METADATA_KEY 64
#define MAX_METADATA_VALUE 512

const struct object_kind *object_kind_find(const char *type)
{
#define ROW(name) &name##_kind,
    static const struct object_kind *const kinds[] = {OBJECT_KINDS(ROW)};
#undef ROW
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(kinds[i]->type, type))
            return kinds[i];
    abort(); /* types come from the route table and from rows that a kind has written */
}

char *object_new_id(const struct service_call *call, const char *prefix, const char *label)
{
    char random[ID_DIGITS + 1] = "";
    if (!call->request_id)
        random_hex(random, ID_DIGITS);
    char *seed = xformat("%s %s %s", or_default(call->request_id, random), prefix, label);
    struct hash hash = hash_of(seed, strlen(seed));
    free(seed);
    return xformat("%s_%.*s", prefix, ID_DIGITS, hash_hex(&hash).text);
}

void object_init(struct object *object, const struct service_call *call,
                 const struct object_kind *kind, const char *parent, const char *label)
{
    double now = timestamp_round(clock_wall());
    *object = (struct object){.id = object_new_id(call, kind->id_prefix, label),
                              .owner = xstrdup(call->caller.account),
                              .type = xstrdup(kind->type),
                              .parent = xstrdup(or_empty(parent)),
                              .created = now,
                              .updated = now,
                              .data = cJSON_CreateObject()};
}

int object_find(const struct service_call *call, const struct object_kind *kind, const char *id,
                struct object *object, struct error *err)
{
    return objects_get(call->store, call->caller.account, kind->type, id, object, err);
}

int object_find_active(const struct service_call *call, const struct object_kind *kind,
                       const char *id, struct object *object, struct error *err)
{
    if (object_find(call, kind, id, object, err) < 0)
        return -1;
    if (object->archived)
        return error_set(err, ERR_USAGE, "Use another.", "the %s \"%s\" is archived", kind->type,
                         id);
    return 0;
}

int object_find_target(const struct service_call *call, struct object *object, struct error *err)
{
    const struct object_target *target = &call->target;
    if (object_find(call, object_kind_find(target->type), target->id, object, err) < 0)
        return -1;
    if (target->parent && !streq(target->parent, object->parent))
        return error_set(err, ERR_NOT_FOUND, NULL, "there is no %s \"%s\" in \"%.100s\"",
                         target->type, target->id, target->parent);
    return 0;
}

int object_find_parent(const struct service_call *call, struct object *parent, struct error *err)
{
    const struct object_kind *kind = object_kind_find(call->target.type)->parent;
    return kind ? object_find(call, kind, call->target.parent, parent, err) : 0;
}

cJSON *object_show(const struct service_call *call, const struct object *object, struct error *err)
{
    const struct object_kind *kind = object_kind_find(object->type);
    const cJSON *member;
    cJSON *shown = cJSON_CreateObject();
    json_set_string(shown, "id", object->id);
    json_set_string(shown, "type", object->type);
    json_set_string(shown, "created_at", timestamp_format(object->created).text);
    json_set_string(shown, "updated_at", timestamp_format(object->updated).text);
    json_set(shown, "archived_at", NULL);
    if (object->archived)
        json_set_string(shown, "archived_at", timestamp_format(object->archived).text);
    cJSON_ArrayForEach(member, object->data)
        if (*member->string != '_')
            json_set(shown, member->string, cJSON_Duplicate(member, true));
    if (!kind->present || kind->present(call, object, shown, err) == 0)
        return shown;
    cJSON_Delete(shown);
    return NULL;
}

int object_reply(struct service_call *call, const struct object *object, struct error *err)
{
    cJSON *shown = object_show(call, object, err);
    if (!shown)
        return -1;
    cJSON_Delete(call->reply);
    call->reply = shown;
    return 0;
}

void object_copy_given(cJSON *data, const cJSON *params, const char *key)
{
    const cJSON *given = cJSON_GetObjectItemCaseSensitive(params, key);
    if (given)
        json_set(data, key, cJSON_Duplicate(given, true));
}

void object_set_default(cJSON *data, const char *key, const char *text)
{
    if (!json_get(data, key))
        json_set(data, key, json_parse_text(text));
}

static int check_metadata(const cJSON *metadata, struct error *err)
{
    const cJSON *item;
    bool fits = cJSON_GetArraySize(metadata) <= MAX_METADATA_KEYS;
    cJSON_ArrayForEach(item, metadata)
        fits &= utf8_length(item->string) <= MAX_METADATA_KEY &&
                utf8_length(item->valuestring) <= MAX_METADATA_VALUE;
    if (fits)
        return 0;
    return error_set(err, ERR_USAGE, "Keep longer data elsewhere.",
                     "metadata has at most %d keys of %d characters, with values of %d",
                     MAX_METADATA_KEYS, MAX_METADATA_KEY, MAX_METADATA_VALUE);
}

int object_patch_metadata(cJSON *data, const cJSON *params, struct error *err)
{
    const cJSON *item;
    if (!json_get(params, "metadata"))
        return 0;
    object_set_default(data, "metadata", "{}");
    cJSON *metadata = json_get(data, "metadata");
    cJSON_ArrayForEach(item, json_get(params, "metadata")) {
        if (cJSON_IsString(item))
            json_set_string(metadata, item->string, item->valuestring);
        else
            cJSON_DeleteItemFromObjectCaseSensitive(metadata, item->string);
    }
    return check_metadata(metadata, err);
}
