#include "actors/server/anthropic/internal.h"
#include "base/limits.h"

#define ROUTE(verb, pattern, op, object_type)                                                      \
    .api = {verb, "/anthropic/v1/" pattern, op, .handle = anthropic_serve,                         \
            .max_raw_body = MAX_API_JSON},                                                         \
    .object = object_type
#define SKILL_UPLOAD(pattern, object_type)                                                         \
    .api = {"POST",                                                                                \
            "/anthropic/v1/" pattern,                                                              \
            OP_UPLOAD_SKILL,                                                                       \
            .handle = anthropic_serve,                                                             \
            .max_raw_body = 20 * MIB,                                                              \
            .takes_form = true},                                                                   \
    .body = "upload_skill", .read_body = anthropic_read_skill_upload, .object = object_type
/* Refuses every method of a path, and of the paths below it. */
#define UNSUPPORTED(pattern, why)                                                                  \
    .api = {"any", "/anthropic/v1/" pattern, .handle = anthropic_serve,                            \
            .max_raw_body = MAX_API_JSON},                                                         \
    .unsupported = why

static const struct anthropic_route routes[] = {
    {ROUTE("POST", "sessions/{id}/events", OP_SEND_EVENTS, "session"), .body = "send_events"},
    {ROUTE("GET", "sessions/{id}/events", OP_NONE, "session"), .query = "list_events",
     .handle = anthropic_list_events},
    {ROUTE("GET", "sessions/{id}/events/stream", OP_NONE, "session"), .query = "stream_events",
     .handle = anthropic_stream_events},
    {ROUTE("POST", "sessions", OP_CREATE_OBJECT, "session"), .body = "create_session"},
    {ROUTE("GET", "sessions", OP_LIST_OBJECTS, "session"), .query = "list_sessions"},
    {ROUTE("GET", "sessions/{id}", OP_GET_OBJECT, "session")},
    {ROUTE("POST", "sessions/{id}", OP_UPDATE_OBJECT, "session"), .body = "update_session"},
    {ROUTE("DELETE", "sessions/{id}", OP_DELETE_OBJECT, "session")},
    {ROUTE("POST", "sessions/{id}/archive", OP_ARCHIVE_OBJECT, "session")},

    {ROUTE("POST", "agents", OP_CREATE_OBJECT, "agent"), .body = "create_agent"},
    {ROUTE("GET", "agents", OP_LIST_OBJECTS, "agent"), .query = "list"},
    {ROUTE("GET", "agents/{id}", OP_GET_AGENT, "agent"), .query = "get_agent"},
    {ROUTE("POST", "agents/{id}", OP_UPDATE_OBJECT, "agent"), .body = "update_agent"},
    {ROUTE("POST", "agents/{id}/archive", OP_ARCHIVE_OBJECT, "agent")},
    {ROUTE("GET", "agents/{parent}/versions", OP_LIST_OBJECTS, "agent_version"), .query = "page"},

    {ROUTE("POST", "environments", OP_CREATE_OBJECT, "environment"), .body = "create_environment"},
    {ROUTE("GET", "environments", OP_LIST_OBJECTS, "environment"), .query = "list"},
    {ROUTE("GET", "environments/{id}", OP_GET_OBJECT, "environment")},
    {ROUTE("POST", "environments/{id}", OP_UPDATE_OBJECT, "environment"),
     .body = "update_environment"},
    {ROUTE("DELETE", "environments/{id}", OP_DELETE_ENVIRONMENT, "environment")},
    {ROUTE("POST", "environments/{id}/archive", OP_ARCHIVE_OBJECT, "environment")},

    {ROUTE("GET", "sessions/{parent}/threads", OP_LIST_THREADS, "session"),
     .query = "list_threads"},
    {ROUTE("GET", "sessions/{parent}/threads/{id}", OP_GET_THREAD, "session")},
    {ROUTE("POST", "sessions/{parent}/threads/{id}/archive", OP_ARCHIVE_THREAD, "session")},
    {ROUTE("GET", "sessions/{parent}/threads/{id}/events", OP_NONE, "session"), .query = "page",
     .handle = anthropic_list_thread_events},
    {ROUTE("GET", "sessions/{parent}/threads/{id}/stream", OP_NONE, "session"),
     .query = "stream_events", .handle = anthropic_stream_thread_events},

    {.api = {"POST", "/anthropic/v1/files", OP_CREATE_OBJECT, .handle = anthropic_serve,
             .max_raw_body = LIMIT_FILE + MIB, .takes_form = true},
     .object = "file",
     .body = "upload_file",
     .read_body = anthropic_read_upload},
    {ROUTE("GET", "files", OP_LIST_FILES, "file"), .query = "list_files"},
    {ROUTE("GET", "files/{id}", OP_GET_OBJECT, "file")},
    {ROUTE("DELETE", "files/{id}", OP_DELETE_FILE, "file")},
    {.api = {"GET", "/anthropic/v1/files/{id}/content", OP_DOWNLOAD_FILE, .handle = anthropic_serve,
             .type = "application/octet-stream", .max_raw_body = KIB},
     .object = "file"},
    {ROUTE("POST", "sessions/{id}/resources", OP_ADD_RESOURCE, "session"), .body = "file_resource"},
    {ROUTE("GET", "sessions/{id}/resources", OP_LIST_RESOURCES, "session"), .query = "page"},
    {ROUTE("GET", "sessions/{parent}/resources/{id}", OP_GET_RESOURCE, "session")},
    {ROUTE("POST", "sessions/{parent}/resources/{id}", OP_UPDATE_RESOURCE, "session"),
     .body = "update_resource"},
    {ROUTE("DELETE", "sessions/{parent}/resources/{id}", OP_DELETE_RESOURCE, "session")},

    {ROUTE("POST", "memory_stores", OP_CREATE_OBJECT, "memory_store"),
     .body = "create_memory_store"},
    {ROUTE("GET", "memory_stores", OP_LIST_OBJECTS, "memory_store"), .query = "list"},
    {ROUTE("GET", "memory_stores/{id}", OP_GET_OBJECT, "memory_store")},
    {ROUTE("POST", "memory_stores/{id}", OP_UPDATE_OBJECT, "memory_store"),
     .body = "update_memory_store"},
    {ROUTE("DELETE", "memory_stores/{id}", OP_DELETE_OBJECT, "memory_store")},
    {ROUTE("POST", "memory_stores/{id}/archive", OP_ARCHIVE_OBJECT, "memory_store")},
    {ROUTE("POST", "memory_stores/{parent}/memories", OP_PUT_STORED_MEMORY, NULL),
     .body = "create_memory", .query = "memory_view"},
    {ROUTE("GET", "memory_stores/{parent}/memories", OP_LIST_STORED_MEMORIES, NULL),
     .query = "list_memories"},
    {ROUTE("GET", "memory_stores/{parent}/memories/{id}", OP_GET_STORED_MEMORY, NULL),
     .query = "memory_view"},
    {ROUTE("POST", "memory_stores/{parent}/memories/{id}", OP_PUT_STORED_MEMORY, NULL),
     .body = "update_memory", .query = "memory_view"},
    {ROUTE("DELETE", "memory_stores/{parent}/memories/{id}", OP_DELETE_STORED_MEMORY, NULL),
     .query = "delete_memory"},
    {ROUTE("GET", "memory_stores/{parent}/memory_versions", OP_LIST_STORED_VERSIONS, NULL),
     .query = "list_memory_versions"},
    {ROUTE("GET", "memory_stores/{parent}/memory_versions/{id}", OP_GET_STORED_VERSION, NULL),
     .query = "memory_view"},
    {ROUTE("POST", "memory_stores/{parent}/memory_versions/{id}/redact", OP_REDACT_STORED_VERSION,
           NULL)},

    {SKILL_UPLOAD("skills", "skill")},
    {ROUTE("GET", "skills", OP_LIST_SKILL_OBJECTS, "skill"), .query = "list_skills"},
    {ROUTE("GET", "skills/{id}", OP_GET_SKILL, "skill")},
    {ROUTE("DELETE", "skills/{id}", OP_DELETE_SKILL, "skill")},
    {SKILL_UPLOAD("skills/{parent}/versions", "skill_version")},
    {.api = {"GET", "/anthropic/v1/skills/{parent}/versions/{id}/content", OP_DOWNLOAD_SKILL,
             .handle = anthropic_serve, .type = "application/zip", .max_raw_body = KIB},
     .object = "skill_version"},
    {ROUTE("GET", "skills/{parent}/versions", OP_LIST_SKILL_VERSIONS, "skill_version"),
     .query = "page"},
    {ROUTE("GET", "skills/{parent}/versions/{id}", OP_GET_SKILL_VERSION, "skill_version")},
    {ROUTE("DELETE", "skills/{parent}/versions/{id}", OP_DELETE_SKILL, "skill_version")},

    {ROUTE("POST", "vaults", OP_CREATE_OBJECT, "vault"), .body = "create_vault"},
    {ROUTE("GET", "vaults", OP_LIST_OBJECTS, "vault"), .query = "list"},
    {ROUTE("GET", "vaults/{id}", OP_GET_OBJECT, "vault")},
    {ROUTE("POST", "vaults/{id}", OP_UPDATE_OBJECT, "vault"), .body = "update_vault"},
    {ROUTE("DELETE", "vaults/{id}", OP_DELETE_VAULT, "vault")},
    {ROUTE("POST", "vaults/{id}/archive", OP_ARCHIVE_VAULT, "vault")},
    {ROUTE("POST", "vaults/{parent}/credentials", OP_CREATE_CREDENTIAL, "vault_credential"),
     .body = "create_credential"},
    {ROUTE("GET", "vaults/{parent}/credentials", OP_LIST_OBJECTS, "vault_credential"),
     .query = "list"},
    {ROUTE("GET", "vaults/{parent}/credentials/{id}", OP_GET_OBJECT, "vault_credential")},
    {ROUTE("POST", "vaults/{parent}/credentials/{id}", OP_UPDATE_OBJECT, "vault_credential"),
     .body = "update_credential"},
    {ROUTE("DELETE", "vaults/{parent}/credentials/{id}", OP_DELETE_CREDENTIAL, "vault_credential")},
    {ROUTE("POST", "vaults/{parent}/credentials/{id}/archive", OP_ARCHIVE_OBJECT,
           "vault_credential")},
    {ROUTE("POST", "vaults/{parent}/credentials/{id}/mcp_oauth_validate", OP_VALIDATE_CREDENTIAL,
           "vault_credential")},

    {ROUTE("POST", "deployments", OP_CREATE_OBJECT, "deployment"), .body = "create_deployment"},
    {ROUTE("GET", "deployments", OP_LIST_DEPLOYMENTS, "deployment"), .query = "list_deployments"},
    {ROUTE("GET", "deployments/{id}", OP_GET_OBJECT, "deployment")},
    {ROUTE("POST", "deployments/{id}", OP_UPDATE_OBJECT, "deployment"),
     .body = "update_deployment"},
    {ROUTE("POST", "deployments/{id}/archive", OP_ARCHIVE_OBJECT, "deployment")},
    {ROUTE("POST", "deployments/{id}/pause", OP_PAUSE_DEPLOYMENT, "deployment")},
    {ROUTE("POST", "deployments/{id}/unpause", OP_UNPAUSE_DEPLOYMENT, "deployment")},
    {ROUTE("POST", "deployments/{id}/run", OP_RUN_DEPLOYMENT, "deployment")},
    {ROUTE("GET", "deployment_runs", OP_LIST_OBJECTS, "deployment_run"),
     .query = "list_deployment_runs"},
    {ROUTE("GET", "deployment_runs/{id}", OP_GET_OBJECT, "deployment_run")},

    {UNSUPPORTED("environments/{id}/work", "This server runs the sandboxes itself.")},
    {UNSUPPORTED("dreams", "Use a session that has the memory stores attached.")},
    {UNSUPPORTED("messages", "Send model requests to the provider.")},
    {UNSUPPORTED("tunnels", "Let the operator allow the host instead.")},
    {UNSUPPORTED("user_profiles", "Use metadata to tell end users apart.")},
};

static void set_part(struct object_target *target, const char *name, const char *text, size_t size)
{
    char **part = starts_with(name, "{id}") ? &target->id : &target->parent;
    free(*part);
    *part = xmemdup(text, size);
}

static bool matches(const struct anthropic_route *route, const char *path,
                    struct object_target *target)
{
    const char *pattern = route->api.path;
    object_target_release(target);
    while (*pattern && *path) {
        size_t size = *pattern == '{' ? strcspn(path, "/") : 1;
        if (!size || (*pattern != '{' && *pattern != *path))
            return false;
        if (*pattern == '{') {
            set_part(target, pattern, path, size);
            pattern = strchr(pattern, '}');
        }
        pattern++;
        path += size;
    }
    return !*pattern && (!*path || (route->unsupported && *path == '/'));
}

const struct api_route *anthropic_find_route(struct api_call *call, const char *method,
                                             const char *path, struct buf *allowed)
{
    struct object_target *target = &call->service.target;
    for (const struct anthropic_route *route = routes; route < routes + COUNT(routes); route++) {
        if (!matches(route, path, target))
            continue;
        target->type = route->object;
        if (route->unsupported || streq(route->api.method, method))
            return &route->api;
        buf_printf(allowed, "%s%s", allowed->size ? ", " : "", route->api.method);
    }
    return NULL;
}
