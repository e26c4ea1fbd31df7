#include "actors/tools/policy/policy.h"

#include <fnmatch.h>

#include "actors/tools/files/workspace.h"
#include "actors/tools/policy/external.h"
#include "base/ignore.h"
#include "store/users.h"

struct evaluation {
    struct policy_request *request;
    struct caller owner;
    struct list paths;
    const cJSON *edit; /* the item of "edits" that is being checked, or NULL */
};

static void release_request(void *body)
{
    struct policy_request *request = body;
    cJSON_Delete(request->rules);
    cJSON_Delete(request->facts);
    cJSON_Delete(request->definition);
    cJSON_Delete(request->decision);
    tool_run.release(request->call);
    free(request->call);
}

const struct topic policy_evaluate = {"policy", release_request};

static bool glob_matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}

static bool value_matches(const char *pattern, const cJSON *value)
{
    char *text = cJSON_IsString(value) || !value ? NULL : json_text(value);
    bool is_match = value && glob_matches(pattern, text ? text : value->valuestring);
    free(text);
    return is_match;
}

/* Returns the argument that a rule's "match" applies to. It depends on the tool's definition and
 * not on the call, so that an extra argument cannot evade a rule. */
static const cJSON *main_argument(const struct policy_request *request)
{
    const cJSON *declared = json_get(json_get(request->definition, "parameters"), "properties");
    const char *name = request->call->kind->subject;
    if (!name && cJSON_IsObject(declared) && cJSON_GetArraySize(declared) == 1)
        name = declared->child->string;
    return name ? json_get(request->call->arguments, name) : request->call->arguments;
}

/* A rule for everything in a folder also applies to the folder itself, since a search starts
 * there. */
static bool path_matches(const struct tool_call *call, const char *pattern, const char *path)
{
    if (!path || !*path)
        return false;
    struct ignore rule = {0};
    char *inside = xformat("%s/", path + (*path == '/'));
    /* The rules treat /memories/all like any other path from the root. */
    ignore_add(&rule, "", pattern + starts_with(pattern, "./"));
    bool is_match = ignore_covers(&rule, path + (*path == '/')) ||
                    (workspace_has_folder(call, path) && ignore_covers(&rule, inside));
    free(inside);
    ignore_release(&rule);
    return is_match;
}

static bool is_for_owner(const struct evaluation *eval, const cJSON *groups)
{
    return caller_is_among(&(struct caller){.groups = eval->owner.groups}, groups);
}

static bool rule_matches(const struct evaluation *eval, const cJSON *rule, const char *path)
{
    const struct tool_call *call = eval->request->call;
    const cJSON *argument;
    cJSON_ArrayForEach(argument, json_get(rule, "arguments")) {
        const cJSON *value = json_get(eval->edit, argument->string);
        if (!value_matches(argument->valuestring,
                           value ? value : json_get(call->arguments, argument->string)))
            return false;
    }
    return glob_matches(json_string(rule, "tool", "*"),
                        json_string(eval->request->facts, "tool", "")) &&
           (!json_get(rule, "match") ||
            value_matches(json_string(rule, "match", ""), main_argument(eval->request))) &&
           (!json_get(rule, "path") || path_matches(call, json_string(rule, "path", ""), path)) &&
           is_for_owner(eval, json_get(rule, "groups"));
}

/* Returns the number of the first rule that matches, counting from 1, or 0 if none does. */
static int first_match(const struct evaluation *eval, const char *path)
{
    const cJSON *rule;
    int number = 0;
    cJSON_ArrayForEach(rule, eval->request->rules) {
        number++;
        if (rule_matches(eval, rule, path))
            return number;
    }
    return 0;
}

static cJSON *decision_of(const struct evaluation *eval, int number)
{
    const cJSON *rule = number ? cJSON_GetArrayItem(eval->request->rules, number - 1) : NULL;
    cJSON *decision = cJSON_CreateObject();
    json_set_string(decision, "then", json_string(rule, "then", "allow"));
    json_set(decision, "rule", number ? cJSON_CreateNumber(number) : NULL);
    json_set_string(decision, "reason", json_string(rule, "reason", NULL));
    json_set_string(decision, "approvers", json_string(rule, "approvers", NULL));
    return decision;
}

static bool decision_is(const cJSON *decision, const char *then)
{
    return streq(json_string(decision, "then", ""), then);
}

/* Takes ownership of both decisions and returns the stricter. A call that needs two different
 * groups of approvers is denied, since one approval cannot cover both. */
static cJSON *stricter(cJSON *current, cJSON *next)
{
    const char *group = json_string(current, "approvers", NULL);
    const char *other = json_string(next, "approvers", NULL);
    bool both_ask = decision_is(current, "ask") && decision_is(next, "ask");
    if (both_ask && group && other && !streq(group, other)) {
        json_set_string(next, "then", "deny");
        json_set_string(next, "reason",
                        "its paths need different approvers; change them one by one");
    }
    bool keeps_current = current && !decision_is(next, "deny") &&
                         (both_ask ? group != NULL : !decision_is(current, "allow"));
    cJSON_Delete(keeps_current ? next : current);
    return keeps_current ? current : next;
}

/* Each path and each replacement is checked separately, so that an allowed one cannot carry a
 * forbidden one with it. */
static void decide(struct evaluation *eval, const atomic_bool *cancelled)
{
    struct policy_request *request = eval->request;
    struct map applied = {0};
    json_set(request->facts, "arguments", cJSON_Duplicate(request->call->arguments, true));
    json_set_strings(request->facts, "paths", &eval->paths);
    json_set_strings(request->facts, "groups", &eval->owner.groups);
    const cJSON *edits =
        request->call->kind == &edit_tool ? json_get(request->call->arguments, "edits") : NULL;
    size_t count = MAX(eval->paths.count, (size_t)cJSON_GetArraySize(edits));
    for (size_t i = 0; i < MAX(count, 1) && !decision_is(request->decision, "deny"); i++) {
        if (edits)
            eval->edit = eval->edit ? eval->edit->next : edits->child;
        size_t path_index = edits ? 0 : i;
        int number = first_match(eval, eval->paths.count ? eval->paths.items[path_index] : NULL);
        if (!map_add(&applied, number_key((uint64_t)number).text))
            continue;
        cJSON *decision = decision_of(eval, number);
        const cJSON *rule = number ? cJSON_GetArrayItem(request->rules, number - 1) : NULL;
        if (json_get(rule, "program"))
            external_decide(rule, request->facts, cancelled, decision);
        request->decision = stricter(request->decision, decision);
    }
    json_set_string(request->decision, "call", json_string(request->facts, "call", ""));
    json_set_string(request->decision, "tool", json_string(request->facts, "tool", ""));
    map_release(&applied, NULL);
}

static int evaluate(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct evaluation eval = {.request = body};
    const char *owner = json_string(eval.request->facts, "owner", NULL);
    struct tool_call *call = eval.request->call;
    int result = call->kind->name_paths ? call->kind->name_paths(call, &eval.paths, err) : 0;
    if (result == 0 && owner && users_get(eval.request->store, owner, &eval.owner, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        result = -1;
    if (result == 0)
        decide(&eval, cancelled);
    caller_release(&eval.owner);
    list_release(&eval.paths);
    return *cancelled ? error_set(err, ERR_CANCELLED, NULL, "cancelled") : result;
}

static void on_evaluate(void *self, struct message *message)
{
    (void)self;
    actor_serve(message, LANE_SLOW, evaluate);
}

actor_id policy_spawn(struct actor *parent)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &policy_evaluate, on_evaluate}, {0}};
    static const struct actor_kind kind = {"policy", sizeof(struct actor), routes, NULL};
    return ((struct actor *)actor_spawn(&kind, parent))->id;
}
