/* A session's resources. They are the array "resources" of its data, in the API's shapes. A member
 * whose name begins with "_" is never shown. A kind of resource is one file and one row below. */
#pragma once
#include "actors/service/objects/kind.h"

/* `resource` is among the session's already. `given` is what the caller has sent for it. */
typedef int resource_hook(const struct service_call *call, struct object_change *change,
                          const cJSON *given, cJSON *resource, struct error *err);

struct resource_kind {
    const char *type;
    int max_count;          /* in one session */
    bool has_id;            /* and times; without them it can only be listed */
    bool is_removable;      /* from a session that exists */
    resource_hook *prepare; /* fills in a new resource, which has only its type, id and times */
    resource_hook *update;  /* NULL if it cannot be changed */
    /* Adds to the job's definition. `resources` is an array of those of this kind, and is not
     * empty. */
    int (*define)(const struct service_call *call, const cJSON *resources, cJSON *definition,
                  struct error *err);
};

#define RESOURCE_KINDS(X) X(file) X(repository) X(memory_store)

#define RESOURCE_KIND_DECLARATION(name) extern const struct resource_kind name##_resource;
RESOURCE_KINDS(RESOURCE_KIND_DECLARATION)

/* Adds a resource to the session that is being changed, and returns it or NULL. The caller must
 * then have the job take the new definition. `label` is as for object_new_id. */
const cJSON *resources_add(const struct service_call *call, struct object_change *change,
                           const cJSON *given, const char *label, struct error *err);
/* Adds those of call->params to a new session. */
int resources_add_given(const struct service_call *call, struct object_change *change,
                        struct error *err);
int resources_define(const struct service_call *call, const struct object *session,
                     cJSON *definition, struct error *err);
/* Removes the members that are not shown from each item of an array. */
void resources_hide_private(cJSON *resources);
