#include "store/stored_secret.h"

#include "config/job_secrets.h"
#include "store/sealed.h"

static char *context_of(const struct object *object, const char *name)
{
    return xformat("%s\n%s\n%s", object->owner, object->id, name);
}

static const char *sealed_text(const struct object *object, const char *name)
{
    return json_string(json_get(object->data, SEALED_MEMBER), name, NULL);
}

int stored_secret_set(struct store *store, struct object *object, const char *name,
                      const char *value, struct error *err)
{
    char *context = context_of(object, name);
    char *sealed = sealed_make(store, context, value, err);
    free(context);
    if (!sealed)
        return -1;
    if (!json_get(object->data, SEALED_MEMBER))
        json_set(object->data, SEALED_MEMBER, cJSON_CreateObject());
    json_set_string(json_get(object->data, SEALED_MEMBER), name, sealed);
    free(sealed);
    return 0;
}

bool stored_secret_exists(const struct object *object, const char *name)
{
    return sealed_text(object, name) != NULL;
}

void stored_secret_purge(struct object *object)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object->data, SEALED_MEMBER);
}

char *stored_secret_get(struct store *store, const struct object *object, const char *name,
                        const char *job, struct error *err)
{
    if (!stored_secret_exists(object, name)) {
        error_fill(err, ERR_NOT_FOUND, NULL, "%s has no %s", object->id, name);
        return NULL;
    }
    char *context = context_of(object, name);
    char *value = sealed_open(store, context, sealed_text(object, name), err);
    if (value)
        job_secrets_remember(job, object->id, value);
    free(context);
    return value;
}

cJSON *stored_secret_reference(const struct object *object, const char *name)
{
    cJSON *reference = cJSON_CreateObject();
    json_set_string(reference, "account", object->owner);
    json_set_string(reference, "type", object->type);
    json_set_string(reference, "id", object->id);
    json_set_string(reference, "secret", name);
    return reference;
}

int stored_secret_find(struct store *store, const cJSON *reference, struct object *object,
                       struct error *err)
{
    return objects_get(store, json_string(reference, "account", ""),
                       json_string(reference, "type", ""), json_string(reference, "id", ""), object,
                       err);
}
