/* Gives the reason that a deployment cannot create a session its name in the API. */
#include "actors/broker/allowlist.h"
#include "actors/service/objects/agents.h"
#include "actors/service/objects/multiagent.h"
#include "actors/service/objects/network.h"
#include "actors/service/schedules/deployments.h"
#include "config/network_rules.h"
#include "config/url_host.h"

#define RATE_LIMITED "session_rate_limited_error"
#define REJECTED "session_creation_rejected_error"

/* A kind of object that a session needs, and the errors for one that is gone or archived. */
struct reference {
    const char *type, *if_gone, *if_archived;
};

static const struct reference environment = {"environment", "environment_not_found_error",
                                             "environment_archived_error"},
                              agent = {"agent", "agent_archived_error", "agent_archived_error"},
                              vault = {"vault", "vault_not_found_error", "vault_archived_error"},
                              file = {"file", "file_not_found_error", "file_not_found_error"},
                              memory_store = {"memory_store", "session_resource_not_found_error",
                                              "memory_store_archived_error"},
                              skill = {"skill", "skill_not_found_error", "skill_not_found_error"};

/* Once one reference has failed, the others are not looked up. */
struct lookup {
    const struct service_call *call;
    cJSON *definition; /* what the environment adds to a session's */
    const char *type;
    bool has_failed;
    struct error *err;
};

static void look_up(struct lookup *lookup, const struct reference *reference, const char *id)
{
    const struct service_call *call = lookup->call;
    struct object object = {0};
    if (!id || lookup->has_failed)
        return;
    if (objects_get(call->store, call->caller.account, reference->type, id, &object, lookup->err) <
        0) {
        lookup->has_failed = true;
        lookup->type = lookup->err->kind == ERR_NOT_FOUND ? reference->if_gone : NULL;
    } else if (object.archived) {
        error_fill(lookup->err, ERR_USAGE, NULL, "the %s \"%s\" is archived", reference->type, id);
        lookup->has_failed = true;
        lookup->type = reference->if_archived;
    } else if (reference == &environment) {
        environment_define(json_get(object.data, "config"), lookup->definition);
    }
    object_release(&object);
}

static void look_up_in_events(struct lookup *lookup, const cJSON *events)
{
    const cJSON *event, *block;
    cJSON_ArrayForEach(event, events) {
        look_up(lookup, &file, json_string(json_get(event, "rubric"), "file_id", NULL));
        cJSON_ArrayForEach(block, json_get(event, "content"))
            look_up(lookup, &file, json_string(json_get(block, "source"), "file_id", NULL));
    }
}

static void check_mcp_server(struct lookup *lookup, const cJSON *server)
{
    const cJSON *settings = json_get(lookup->definition, "environment");
    const cJSON *hosts = json_get(settings, "only_hosts");
    struct url_host target;
    if (lookup->has_failed || !hosts || json_bool(settings, "mcp_servers", false) ||
        !url_host_parse(&target, json_string(server, "url", "")) ||
        network_rules_cover(hosts, target_text(target.host, target.port).text))
        return;
    error_fill(lookup->err, ERR_USAGE, "Add it to allowed_hosts, or set allow_mcp_servers.",
               "the environment does not allow the MCP server's host %s", target.host);
    lookup->has_failed = true;
    lookup->type = "mcp_egress_blocked_error";
}

/* Reads the version that a reference pins. It is left empty for a roster's entry without an id. */
static void look_up_in_agent(struct lookup *lookup, const cJSON *pinned, struct object *version)
{
    const char *id = json_string(pinned, "id", NULL);
    const cJSON *item;
    look_up(lookup, &agent, id);
    if (!id || lookup->has_failed)
        return;
    lookup->has_failed = agent_find_version(lookup->call, id, json_count(pinned, "version", 0),
                                            version, lookup->err) < 0;
    cJSON_ArrayForEach(item, json_get(version->data, "skills"))
        if (streq(json_string(item, "type", ""), "custom"))
            look_up(lookup, &skill, json_string(item, "skill_id", NULL));
    cJSON_ArrayForEach(item, json_get(version->data, "mcp_servers"))
        check_mcp_server(lookup, item);
}

static void look_up_in_agents(struct lookup *lookup, const cJSON *pinned)
{
    struct object first = {0}, member = {0};
    const cJSON *item;
    look_up_in_agent(lookup, pinned, &first);
    cJSON_ArrayForEach(item, multiagent_roster(first.data)) {
        look_up_in_agent(lookup, item, &member);
        object_release(&member);
    }
    object_release(&first);
}

int run_check_references(const struct service_call *call, const struct object *deployment,
                         const char **type, struct error *err)
{
    struct lookup lookup = {.call = call, .definition = cJSON_CreateObject(), .err = err};
    const cJSON *data = deployment->data, *item;
    look_up(&lookup, &environment, json_string(data, "environment_id", NULL));
    cJSON_ArrayForEach(item, json_get(data, "vault_ids"))
        look_up(&lookup, &vault, item->valuestring);
    cJSON_ArrayForEach(item, json_get(data, "resources")) {
        look_up(&lookup, &file, json_string(item, "file_id", NULL));
        look_up(&lookup, &memory_store, json_string(item, "memory_store_id", NULL));
    }
    look_up_in_events(&lookup, json_get(data, "initial_events"));
    look_up_in_agents(&lookup, json_get(data, "agent"));
    cJSON_Delete(lookup.definition);
    *type = lookup.type;
    return lookup.has_failed ? -1 : 0;
}

const char *run_error_type(const struct error *failure)
{
    if (failure->kind == ERR_QUOTA || failure->kind == ERR_BUSY)
        return RATE_LIMITED;
    return failure->kind == ERR_FAILED ? "unknown_error" : REJECTED;
}

bool run_error_pauses(const char *type)
{
    return !streq(type, RATE_LIMITED) && !streq(type, REJECTED);
}
