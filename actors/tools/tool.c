#include "actors/tools/tool.h"

#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "actors/tools/files/memory_paths.h"
#include "actors/tools/files/vm_file_call.h"
#include "actors/tools/images.h"

#define ADDRESS_OF(kind, needs_workspace) &kind##_tool,
static const struct tool_kind *const kinds[] = {&verdict_tool, &advisor_tool,
                                                TOOL_KINDS(ADDRESS_OF)};

static void release_call(void *body)
{
    struct tool_call *call = body;
    cJSON_Delete(call->arguments);
    cJSON_Delete(call->settings);
    unreadable_release(&call->unreadable);
    cJSON_Delete(call->policy);
    cJSON_Delete(call->extra);
    blob_cache_release(&call->blob_cache);
    view_release(&call->view);
    free(call->start);
    tree_drop(call->stale_reads);
    tree_drop(call->before_new_rules);
    list_release(&call->roots);
    list_release(&call->left_out);
    memory_context_free(call->memory_context);
    subagent_outcome_free(call->subagent);
    memory_view_release(&call->memory_view);
    list_release(&call->fetched);
    vm_files_release(&call->vm_files);
    buf_release(&call->text);
    tree_drop(call->changes);
    images_release(call);
}

static void release_listing(void *body)
{
    struct tool_listing *listing = body;
    free(listing->entry);
    cJSON_Delete(listing->listed);
}

const struct topic tool_run = {"run tool", release_call};
const struct topic tool_list_offers = {"list a server's tools", release_listing};

static size_t index_of_kind(const cJSON *settings)
{
    const char *name = json_string(settings, "kind", "");
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(kinds[i]->name, name))
            return i;
    abort(); /* the config's validation has checked the name against the same table */
}

const struct tool_kind *tool_kind_of(const cJSON *settings)
{
    if (streq(json_string(settings, "kind", ""), client_tool.name))
        return &client_tool;
    return kinds[index_of_kind(settings)];
}

bool tool_has_effects(const cJSON *settings)
{
    const struct tool_kind *kind = tool_kind_of(settings);
    return kind->has_effects && kind->has_effects(settings);
}

bool tool_only_reads(const cJSON *settings)
{
    const struct tool_kind *kind = tool_kind_of(settings);
    return kind->has_effects ? !kind->has_effects(settings) : kind->only_reads;
}

/* Replaces a placeholder in the object's "description". */
static void fill_in(cJSON *object, const char *placeholder, double value)
{
    const char *text = json_string(object, "description", ""), *at = strstr(text, placeholder);
    if (!at)
        return;
    char *filled = xformat("%.*s%.15g%s", (int)(at - text), text, value, at + strlen(placeholder));
    json_set_string(object, "description", filled);
    free(filled);
}

void tool_define_from_entry(const cJSON *settings, cJSON *definition)
{
    const cJSON *parameter;
    struct list required = {0};
    json_set_string(definition, "description", json_string(settings, "description", ""));
    cJSON *schema = json_set(definition, "parameters", cJSON_CreateObject());
    json_set_string(schema, "type", "object");
    cJSON *properties = json_set(schema, "properties", cJSON_CreateObject());
    cJSON_ArrayForEach(parameter, json_get(settings, "parameters")) {
        cJSON *copy = json_set(properties, parameter->string, cJSON_Duplicate(parameter, true));
        cJSON_DeleteItemFromObjectCaseSensitive(copy, "optional");
        if (!json_bool(parameter, "optional", false) && !json_get(parameter, "default"))
            list_add(&required, parameter->string);
    }
    json_set_strings(schema, "required", &required);
    tool_close_schema(schema);
    list_release(&required);
}

static cJSON *parsed_definitions[COUNT(kinds)];

static void parse_definitions(void)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (kinds[i]->definition)
            parsed_definitions[i] = json_parse_text(kinds[i]->definition);
}

static void add_fixed_definition(const cJSON *settings, cJSON *definition)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    cJSON *parameter;
    pthread_once(&once, parse_definitions);
    json_merge(definition, parsed_definitions[index_of_kind(settings)]);
    if (json_get(settings, "description"))
        json_set_string(definition, "description", json_string(settings, "description", ""));
    fill_in(definition, "{timeout_s}", tool_timeout_s(settings));
    cJSON_ArrayForEach(parameter, json_get(json_get(definition, "parameters"), "properties"))
        fill_in(parameter, "{max_timeout_ms}", tool_max_timeout_s(settings) * 1000);
}

cJSON *tool_definition(const cJSON *settings)
{
    const struct tool_kind *kind = tool_kind_of(settings);
    cJSON *definition = cJSON_CreateObject();
    json_set_string(definition, "name", json_string(settings, "name", ""));
    if (kind->definition)
        add_fixed_definition(settings, definition);
    if (kind->define)
        kind->define(settings, definition);
    return definition;
}

char *tool_argument_text(const cJSON *value)
{
    if (!value)
        return xstrdup("");
    return cJSON_IsString(value) ? xstrdup(value->valuestring) : json_text(value);
}

static char account[256];

static void find_account(void)
{
    struct passwd entry, *found = NULL;
    char buffer[4096];
    getpwuid_r(geteuid(), &entry, buffer, sizeof buffer, &found);
    if (found)
        snprintf(account, sizeof account, "%s", found->pw_name);
    else
        snprintf(account, sizeof account, "%u", geteuid());
}

const char *tool_user(const struct tool_call *call)
{
    return tool_user_of(call->memory_context->owner);
}

const char *tool_user_of(const char *owner)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (owner)
        return owner;
    pthread_once(&once, find_account);
    return account;
}

static int run_on_worker(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct tool_call *call = body;
    int result = call->kind->run(call, cancelled, err);
    if (result < 0 || call->vm_files.is_needed)
        return result;
    return memory_paths_commit(call, err);
}

static void run_on_vm(struct tool *tool, struct message *request)
{
    struct tool_call *call = request->body;
    struct vm_call on_vm = {.id = call->id, .maybe_started = call->maybe_started};
    struct error err;
    if (tool->kind->prepare(call, tool->settings, &on_vm, &err) < 0) {
        vm_call_release(&on_vm);
        actor_reply(request, &err);
        return;
    }
    struct vm_call *body = NEW(struct vm_call);
    *body = on_vm;
    body->view = view_copy(&call->view);
    body->before_new_rules = tree_retain(call->before_new_rules);
    body->memory_context = call->memory_context;
    call->memory_context = NULL;
    tool->on_vm = request;
    tool->vm_request = actor_ask(&tool->actor, call->vm, &vm_run, body);
    if (request->cancelled)
        actor_cancel(tool->vm_request);
}

bool tool_validate(struct tool *tool, struct message *request)
{
    struct tool_call *call = request->body;
    struct error err;
    call->kind = tool->kind;
    call->max_bytes =
        (size_t)json_count(tool->settings, "max_bytes", (int64_t)tool->kind->max_bytes);
    call->settings = cJSON_Duplicate(tool->settings, true);
    call->extra = cJSON_CreateObject();
    int result = tool_check_arguments(tool->settings, tool->parameters, call->arguments, &err);
    if (result == 0 && call->maybe_started && tool_has_effects(tool->settings))
        result = error_set(&err, ERR_GONE, TOOL_OUTCOME_UNKNOWN,
                           "this call was cut off by a restart, and was not sent again");
    if (result < 0)
        actor_reply(request, &err);
    return result == 0;
}

static void on_run(void *self, struct message *request)
{
    struct tool *tool = self;
    if (!tool_validate(tool, request))
        return;
    if (tool->kind->run && ((struct tool_call *)request->body)->vm)
        vm_file_call_start(tool, request);
    else if (tool->kind->run)
        actor_serve(request, tool->kind->is_slow ? LANE_SLOW : LANE_QUICK, run_on_worker);
    else
        run_on_vm(tool, request);
}

void tool_add_vm_report(cJSON *result, const struct vm_call *on_vm)
{
    json_set(result, "vm", cJSON_Duplicate(on_vm->report, true));
    json_set_strings(result, "left_out", &on_vm->left_out);
    json_merge(result, on_vm->memory);
    if (on_vm->dropped.count)
        json_set_strings(result, "dropped", &on_vm->dropped);
    if (on_vm->writing.count)
        json_set_strings(result, "writing", &on_vm->writing);
    if (on_vm->unsynced)
        json_set(result, "unsynced", tree_to_json(on_vm->unsynced));
    if (on_vm->had_terminal)
        json_set_bool(result, "had_person", true);
    if (on_vm->ending & DONE_GIT_USED)
        json_set_bool(result, "git_used", true);
    if (on_vm->ending & DONE_BUSY)
        json_set_bool(result, "busy", true);
}

void tool_take_vm_changes(struct tool_call *call, const struct vm_call *on_vm)
{
    if (on_vm->memory_note.size) {
        buf_end_line(&call->text);
        buf_puts(&call->text, on_vm->memory_note.data);
    }
    tree_set(&call->changes, tree_retain(on_vm->changes));
}

static void on_vm_reply(void *self, struct message *reply)
{
    struct tool *tool = self;
    struct message *request = tool->on_vm;
    struct tool_call *call = request->body;
    const struct vm_call *on_vm = reply->body;
    if (tool->kind->run) {
        vm_file_call_on_answer(tool, reply);
        return;
    }
    tool->on_vm = NULL;
    if (!reply->err) {
        tool->kind->finish(call, on_vm);
        tool_take_vm_changes(call, on_vm);
        tool_add_vm_report(call->extra, on_vm);
    } else if (reply->err->kind == ERR_GONE) {
        error_context(reply->err, "the machine was lost during this call");
        error_remedy(reply->err,
                     "It is unknown whether the command ran or how it ended, and none of its "
                     "changes to files were kept. The next command gets a new machine.");
    }
    actor_reply(request, reply->err);
}

static void on_cancel(void *self, struct message *request)
{
    struct tool *tool = self;
    if (request == tool->on_vm)
        actor_cancel(tool->vm_request);
}

void tool_release(void *self)
{
    struct tool *tool = self;
    cJSON_Delete(tool->settings);
    cJSON_Delete(tool->parameters);
    view_release(&tool->view);
}

actor_id tool_spawn(struct actor *parent, const cJSON *settings)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &tool_run, on_run},
                                          {MESSAGE_CANCEL, &tool_run, on_cancel},
                                          {MESSAGE_REPLY, &vm_run, on_vm_reply},
                                          {MESSAGE_REPLY, &vm_file_work, vm_file_call_on_work},
                                          {0}};
    static const struct actor_kind common_actor = {"tool", sizeof(struct tool), routes,
                                                   tool_release};
    const struct tool_kind *kind = tool_kind_of(settings);
    struct tool *tool = actor_spawn(kind->actor ? kind->actor : &common_actor, parent);
    tool->kind = kind;
    tool->settings = cJSON_Duplicate(settings, true);
    return tool->actor.id;
}
