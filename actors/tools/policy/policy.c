#include "actors/tools/policy/policy.h"

#include <fnmatch.h>

#include "actors/tools/files/workspace.h"
#include "actors/tools/policy/external.h"
#include "base/ignore.h"
#include "store/users.h"

struct hearing {
    struct policy_case *c;
    struct caller owner;
    struct list paths;
    const cJSON *edit; /* the item of "edits" that is being judged, or NULL */
};

static void release_case(void *body)
{
    struct policy_case *c = body;
    cJSON_Delete(c->rules);
    cJSON_Delete(c->facts);
    cJSON_Delete(c->definition);
    cJSON_Delete(c->decision);
    tool_run.release(c->call);
    free(c->call);
}

const struct topic policy_judge = {"policy", release_case};

static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}

static bool value_fits(const char *pattern, const cJSON *value)
{
    char *text = cJSON_IsString(value) || !value ? NULL : json_text(value);
    bool fitting = value && fits(pattern, text ? text : value->valuestring);
    free(text);
    return fitting;
}

/* It goes by the tool and not by the call, so that a further argument changes nothing. */
static const cJSON *main_argument(const struct policy_case *c)
{
    const cJSON *declared = json_get(json_get(c->definition, "parameters"), "properties");
    const char *name = c->call->kind->subject;
    if (!name && cJSON_IsObject(declared) && cJSON_GetArraySize(declared) == 1)
        name = declared->child->string;
    return name ? json_get(c->call->arguments, name) : c->call->arguments;
}

/* A rule for all that is in a folder is one for the folder too, since a search begins there. */
static bool path_fits(const struct tool_call *call, const char *pattern, const char *path)
{
    if (!path || !*path)
        return false;
    struct ignore rule = {0};
    char *inside = xformat("%s/", path + (*path == '/'));
    /* To these rules, /memories/all is a path from the top like any other. */
    ignore_add(&rule, "", pattern + starts_with(pattern, "./"));
    bool fitting = ignore_covers(&rule, path + (*path == '/')) ||
                   (workspace_has_folder(call, path) && ignore_covers(&rule, inside));
    free(inside);
    ignore_release(&rule);
    return fitting;
}

static bool is_for_owner(const struct hearing *h, const cJSON *groups)
{
    return caller_is_among(&(struct caller){.groups = h->owner.groups}, groups);
}

static bool matches(const struct hearing *h, const cJSON *rule, const char *path)
{
    const struct tool_call *call = h->c->call;
    const cJSON *argument;
    cJSON_ArrayForEach(argument, json_get(rule, "arguments")) {
        const cJSON *value = json_get(h->edit, argument->string);
        if (!value_fits(argument->valuestring,
                        value ? value : json_get(call->arguments, argument->string)))
            return false;
    }
    return fits(json_string(rule, "tool", "*"), json_string(h->c->facts, "tool", "")) &&
           (!json_get(rule, "match") ||
            value_fits(json_string(rule, "match", ""), main_argument(h->c))) &&
           (!json_get(rule, "path") || path_fits(call, json_string(rule, "path", ""), path)) &&
           is_for_owner(h, json_get(rule, "groups"));
}

/* Gives the rule's number, or 0. */
static int first_match(const struct hearing *h, const char *path)
{
    const cJSON *rule;
    int number = 0;
    cJSON_ArrayForEach(rule, h->c->rules)
        if (number++, matches(h, rule, path))
            return number;
    return 0;
}

static cJSON *ruling_of(const struct hearing *h, int number)
{
    const cJSON *rule = number ? cJSON_GetArrayItem(h->c->rules, number - 1) : NULL;
    cJSON *ruling = cJSON_CreateObject();
    json_set_string(ruling, "then", json_string(rule, "then", "allow"));
    json_set(ruling, "rule", number ? cJSON_CreateNumber(number) : NULL);
    json_set_string(ruling, "reason", json_string(rule, "reason", NULL));
    json_set_string(ruling, "approvers", json_string(rule, "approvers", NULL));
    return ruling;
}

static bool rules_so(const cJSON *ruling, const char *then)
{
    return streq(json_string(ruling, "then", ""), then);
}

/* Takes both, and gives the stricter. One answer cannot speak for two groups of approvers. */
static cJSON *stricter(cJSON *held, cJSON *next)
{
    const char *group = json_string(held, "approvers", NULL);
    const char *other = json_string(next, "approvers", NULL);
    bool both_ask = rules_so(held, "ask") && rules_so(next, "ask");
    if (both_ask && group && other && !streq(group, other)) {
        json_set_string(next, "then", "deny");
        json_set_string(next, "reason",
                        "its paths need different approvers; change them one by one");
    }
    bool keeps =
        held && !rules_so(next, "deny") && (both_ask ? group != NULL : !rules_so(held, "allow"));
    cJSON_Delete(keeps ? next : held);
    return keeps ? held : next;
}

/* Each path and each replacement is judged by itself, so that a harmless one cannot carry another
 * along. */
static void decide(struct hearing *h, const atomic_bool *cancelled)
{
    struct policy_case *c = h->c;
    struct map heard = {0};
    json_set(c->facts, "arguments", cJSON_Duplicate(c->call->arguments, true));
    json_set_strings(c->facts, "paths", &h->paths);
    json_set_strings(c->facts, "groups", &h->owner.groups);
    const cJSON *edits = c->call->kind == &edit_tool ? json_get(c->call->arguments, "edits") : NULL;
    size_t count = MAX(h->paths.count, (size_t)cJSON_GetArraySize(edits));
    for (size_t i = 0; i < MAX(count, 1) && !rules_so(c->decision, "deny"); i++) {
        if (edits)
            h->edit = h->edit ? h->edit->next : edits->child;
        int number = first_match(h, h->paths.count ? h->paths.items[edits ? 0 : i] : NULL);
        if (!map_add(&heard, number_key((uint64_t)number).text))
            continue;
        cJSON *ruling = ruling_of(h, number);
        const cJSON *rule = number ? cJSON_GetArrayItem(c->rules, number - 1) : NULL;
        if (json_get(rule, "program"))
            program_decide(rule, c->facts, cancelled, ruling);
        c->decision = stricter(c->decision, ruling);
    }
    json_set_string(c->decision, "call", json_string(c->facts, "call", ""));
    json_set_string(c->decision, "tool", json_string(c->facts, "tool", ""));
    map_release(&heard, NULL);
}

static int judge(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct hearing h = {.c = body};
    const char *owner = json_string(h.c->facts, "owner", NULL);
    struct tool_call *call = h.c->call;
    int result = call->kind->name_paths ? call->kind->name_paths(call, &h.paths, err) : 0;
    if (result == 0 && owner && users_get(h.c->store, owner, &h.owner, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        result = -1;
    if (result == 0)
        decide(&h, cancelled);
    caller_release(&h.owner);
    list_release(&h.paths);
    return *cancelled ? error_set(err, ERR_CANCELLED, NULL, "cancelled") : result;
}

static void on_judge(void *self, struct message *request)
{
    (void)self;
    actor_serve(request, LANE_SLOW, judge);
}

actor_id policy_spawn(struct actor *parent)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &policy_judge, on_judge}, {0}};
    static const struct actor_kind kind = {"policy", sizeof(struct actor), routes, NULL};
    return ((struct actor *)actor_spawn(&kind, parent))->id;
}
