#include "actors/service/objects/resources.h"

#include "actors/service/objects/sessions.h"
#include "base/clock.h"
#include "base/timestamp.h"

#define ID_PREFIX "sesrsc"
#define MAX_PAGE 1000

#define ROW(name) &name##_resource,
static const struct resource_kind *const kinds[] = {RESOURCE_KINDS(ROW)};
#undef ROW

static const struct resource_kind *kind_of(const cJSON *resource)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(kinds[i]->type, json_string(resource, "type", "")))
            return kinds[i];
    abort(); /* the schemas allow no other type */
}

/* The array refers to the session's own items. */
static cJSON *list_of_kind(const struct object *session, const struct resource_kind *kind)
{
    cJSON *found = cJSON_CreateArray(), *resource;
    cJSON_ArrayForEach(resource, json_get(session->data, "resources"))
        if (kind_of(resource) == kind)
            cJSON_AddItemReferenceToArray(found, resource);
    return found;
}

static int check_count(const struct object *session, const struct resource_kind *kind,
                       struct error *err)
{
    cJSON *others = list_of_kind(session, kind);
    int count = cJSON_GetArraySize(others);
    cJSON_Delete(others);
    if (count >= kind->max_count)
        return error_set(err, ERR_USAGE, NULL, "a session has at most %d resources of the type %s",
                         kind->max_count, kind->type);
    return 0;
}

const cJSON *resources_add(const struct service_call *call, struct object_change *change,
                           const cJSON *given, const char *label, struct error *err)
{
    const struct resource_kind *kind = kind_of(given);
    if (check_count(&change->object, kind, err) < 0)
        return NULL;
    object_set_default(change->object.data, "resources", "[]");
    cJSON *resource = json_push(json_get(change->object.data, "resources"));
    double place = json_number(change->object.data, "_resources_added", 0) + 1;
    json_set_number(change->object.data, "_resources_added", place);
    json_set_number(resource, "_place", place);
    json_set_string(resource, "type", kind->type);
    if (kind->has_id) {
        struct timestamp now = timestamp_format(clock_wall());
        char *id = object_new_id(call, ID_PREFIX, label);
        json_set_string(resource, "id", id);
        json_set_string(resource, "created_at", now.text);
        json_set_string(resource, "updated_at", now.text);
        free(id);
    }
    return kind->prepare(call, change, given, resource, err) < 0 ? NULL : resource;
}

int resources_add_given(const struct service_call *call, struct object_change *change,
                        struct error *err)
{
    const cJSON *given;
    size_t index = 0;
    cJSON_ArrayForEach(given, json_get(call->params, "resources")) {
        if (!resources_add(call, change, given, number_key(index).text, err)) {
            error_context(err, "resources[%zu]", index);
            return -1;
        }
        index++;
    }
    return 0;
}

int resources_define(const struct service_call *call, const struct object *session,
                     cJSON *definition, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < COUNT(kinds); i++) {
        cJSON *resources = list_of_kind(session, kinds[i]);
        if (resources->child)
            result = kinds[i]->define(call, resources, definition, err);
        cJSON_Delete(resources);
    }
    return result;
}

static cJSON *hide_private(cJSON *resource)
{
    for (cJSON *member = resource->child, *next; member; member = next) {
        next = member->next;
        if (*member->string == '_')
            cJSON_Delete(cJSON_DetachItemViaPointer(resource, member));
    }
    return resource;
}

void resources_hide_private(cJSON *resources)
{
    cJSON *resource;
    cJSON_ArrayForEach(resource, resources)
        hide_private(resource);
}

static cJSON *find(const struct object *session, const char *id, struct error *err)
{
    cJSON *resource;
    cJSON_ArrayForEach(resource, json_get(session->data, "resources"))
        if (streq(json_string(resource, "id", ""), id))
            return resource;
    error_fill(err, ERR_NOT_FOUND, NULL, "the session has no resource \"%.100s\"", id);
    return NULL;
}

/* A route names the session as the parent. Afterwards the session is the target, and the
 * resource's id is the parameter "resource". */
static void target_session(struct service_call *call)
{
    json_set_string(call->params, "resource", call->target.id);
    free(call->target.id);
    call->target.id = call->target.parent;
    call->target.parent = NULL;
}

static int reply_with(struct service_call *call, const char *id, struct error *err)
{
    struct object session = {0};
    const cJSON *resource =
        object_find_target(call, &session, err) < 0 ? NULL : find(&session, id, err);
    if (resource) {
        cJSON_Delete(call->reply);
        call->reply = hide_private(cJSON_Duplicate(resource, true));
    }
    object_release(&session);
    return resource ? 0 : -1;
}

static int refuse_archived(const struct object_change *change, struct error *err)
{
    if (change->object.archived)
        return error_set(err, ERR_USAGE, "Create a new one.", "the session is archived");
    return 0;
}

static int prepare_addition(struct service_call *call, struct object_change *change,
                            struct error *err)
{
    if (refuse_archived(change, err) < 0 || !resources_add(call, change, call->params, "", err))
        return -1;
    return session_redefine(call, change, err);
}

int op_add_resource(struct service_call *call, struct error *err)
{
    char *id = object_new_id(call, ID_PREFIX, "");
    int result = object_change(call, prepare_addition, err);
    if (result == 0)
        result = reply_with(call, id, err);
    free(id);
    return result;
}

int op_get_resource(struct service_call *call, struct error *err)
{
    target_session(call);
    return reply_with(call, param_text(call, "resource"), err);
}

static int prepare_update(struct service_call *call, struct object_change *change,
                          struct error *err)
{
    cJSON *resource = find(&change->object, param_text(call, "resource"), err);
    if (!resource || refuse_archived(change, err) < 0)
        return -1;
    if (!kind_of(resource)->update)
        return error_set(err, ERR_USAGE, NULL, "a resource of the type %s cannot be updated",
                         kind_of(resource)->type);
    json_set_string(resource, "updated_at", timestamp_format(clock_wall()).text);
    if (kind_of(resource)->update(call, change, call->params, resource, err) < 0)
        return -1;
    return session_redefine(call, change, err);
}

int op_update_resource(struct service_call *call, struct error *err)
{
    target_session(call);
    if (object_change(call, prepare_update, err) < 0)
        return -1;
    return reply_with(call, param_text(call, "resource"), err);
}

static int prepare_removal(struct service_call *call, struct object_change *change,
                           struct error *err)
{
    cJSON *resource = find(&change->object, param_text(call, "resource"), err);
    if (!resource || refuse_archived(change, err) < 0)
        return -1;
    if (!kind_of(resource)->is_removable)
        return error_set(err, ERR_USAGE, "Create a session without it.",
                         "removing a resource of the type %s is not supported",
                         kind_of(resource)->type);
    cJSON_Delete(cJSON_DetachItemViaPointer(json_get(change->object.data, "resources"), resource));
    return session_redefine(call, change, err);
}

int op_delete_resource(struct service_call *call, struct error *err)
{
    target_session(call);
    json_set_string(call->reply, "id", param_text(call, "resource"));
    json_set_string(call->reply, "session_resource_id", param_text(call, "resource"));
    json_set_string(call->reply, "type", "session_resource_deleted");
    return object_change(call, prepare_removal, err);
}

/* A resource's place in the order in which they were added. It stays the same when others are
 * removed, so it serves as a cursor. */
static int64_t place_of(const cJSON *resource)
{
    return json_count(resource, "_place", 0);
}

static int fill_page(struct service_call *call, const struct object *session, struct error *err)
{
    const cJSON *resource;
    char *end;
    int64_t left = INT64_MAX, after = strtoll(or_default(param_text(call, "page"), "0"), &end, 10);
    if (*end)
        return error_set(err, ERR_USAGE, "Send back a page's \"next_page\".",
                         "page: that is not a cursor");
    if (param_count(call, "limit", 1, MAX_PAGE, &left, err) < 0)
        return -1;
    cJSON *page = json_set(call->reply, "data", cJSON_CreateArray());
    json_set(call->reply, "next_page", NULL);
    cJSON_ArrayForEach(resource, json_get(session->data, "resources")) {
        if (place_of(resource) <= after || left-- <= 0)
            continue;
        cJSON_AddItemToArray(page, hide_private(cJSON_Duplicate(resource, true)));
        if (!left && resource->next)
            json_set_string(call->reply, "next_page",
                            number_key((uint64_t)place_of(resource)).text);
    }
    return 0;
}

int op_list_resources(struct service_call *call, struct error *err)
{
    struct object session = {0};
    int result = object_find_target(call, &session, err);
    if (result == 0)
        result = fill_page(call, &session, err);
    object_release(&session);
    return result;
}
