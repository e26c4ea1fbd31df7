/* Environments: what a session's sandbox may reach, and which packages it has. */
#include "actors/service/objects/kind.h"

#define MAX_ENVIRONMENTS 10000
#define DEFAULT_CONFIG                                                                             \
    "{\"type\": \"cloud\", \"networking\": {\"type\": \"unrestricted\"}, \"packages\": {\"type\":" \
    " \"packages\", \"apt\": [], \"cargo\": [], \"gem\": [], \"go\": [], \"npm\": [], \"pip\": "   \
    "[]}}"

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    (void)err;
    cJSON *data = change->object.data;
    if (json_get(call->params, "name"))
        object_copy_given(data, call->params, "name");
    object_copy_given(data, call->params, "description");
    object_set_default(data, "description", "null");
    object_set_default(data, "metadata", "{}");
    object_set_default(data, "config", DEFAULT_CONFIG);
    json_set_string(data, "scope", "account");
    return 0;
}

const struct object_kind environment_kind = {.type = "environment",
                                             .id_prefix = "env",
                                             .max_count = MAX_ENVIRONMENTS,
                                             .deleted_type = "environment_deleted",
                                             .prepare = prepare};

int op_delete_environment(struct service_call *call, struct error *err)
{
    json_set_string(call->reply, "environment_id", call->target.id);
    return op_delete_object(call, err);
}
