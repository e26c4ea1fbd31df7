/* task: hands work to a subagent, and merges the subagent's changes into the workspace.
 * subagent.h describes how the tool and the job divide the work. */
#include "actors/tools/tool.h"
#include "base/mnt.h"
#include "base/schema.h"
#include "base/text.h"
#include "overlay/merge.h"

#define DEFAULT_MAX_DEPTH 2
#define CONFLICTS_FOLDER ".reins/conflicts"
#define MAX_LISTED_PATHS 30
#define MAX_LISTED_WARNINGS 10

static const char definition_text[] =
    "{\"description\":\"Hand a piece of work to a subagent. It has a copy of your workspace and a "
    "machine of its own, and sees nothing of your conversation, so say all that it needs. You get "
    "its answer, and its changes are merged into yours. Calls in one reply run side by side.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"prompt\"],\"properties\":{"
    "\"prompt\":{\"type\":\"string\",\"minLength\":1},"
    "\"agent\":{\"type\":\"string\"},"
    "\"id\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":2147483647,\"description\":"
    "\"The number of an earlier subagent, to send it a follow-up.\"}}}}";

/* For a tool with "has_inline"; see config/roster.h. */
static const char inline_properties[] =
    "{\"system\":{\"type\":\"string\",\"maxLength\":100000,\"description\":\"In place of agent: "
    "the "
    "system prompt for a new agent that has your model and your tools.\"},"
    "\"name\":{\"type\":\"string\",\"minLength\":1,\"maxLength\":256,"
    "\"description\":\"For that agent.\"}}";

static void define(const cJSON *settings, cJSON *definition)
{
    cJSON *properties = json_get(json_get(definition, "parameters"), "properties");
    json_set_string(json_get(properties, "agent"), "description",
                    json_string(settings, "choice", "Leave it out."));
    if (json_bool(settings, "has_inline", false)) {
        cJSON *more = json_parse_text(inline_properties);
        json_merge(properties, more);
        cJSON_Delete(more);
    }
}

/* "general-purpose" is Claude Code's name for the default subagent. */
static int normalize(cJSON *arguments, const cJSON *settings, struct error *err)
{
    (void)err;
    struct list agents = {0};
    json_strings(json_get(settings, "agents"), &agents);
    if (streq(json_string(arguments, "agent", ""), "general-purpose") &&
        !list_has(&agents, "general-purpose"))
        cJSON_DeleteItemFromObjectCaseSensitive(arguments, "agent");
    list_release(&agents);
    return 0;
}

static const char *default_agent(const cJSON *settings, const char *calling_agent)
{
    const char *first = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(settings, "agents"), 0));
    return first ? first : calling_agent;
}

static bool is_inline(const cJSON *arguments, const cJSON *settings)
{
    return json_bool(settings, "has_inline", false) && !json_get(arguments, "agent") &&
           (json_get(arguments, "system") || json_get(arguments, "name") ||
            !json_get(settings, "agents")->child);
}

static void add_implied_arguments(cJSON *arguments, const cJSON *settings,
                                  const char *calling_agent)
{
    if (!json_get(arguments, "agent") && !json_get(arguments, "id") &&
        !is_inline(arguments, settings))
        json_set_string(arguments, "agent", default_agent(settings, calling_agent));
}

static int check_agent(const cJSON *settings, const struct subagent_caller *caller,
                       const char *agent, struct error *err)
{
    struct list known = {0};
    json_strings(json_get(settings, "agents"), &known);
    if (!json_get(settings, "agents"))
        list_add(&known, caller->agent);
    int result = list_has(&known, agent) ? 0 : schema_unknown(err, "agent", agent, &known);
    list_release(&known);
    return result;
}

static int plan_subagent(const cJSON *arguments, const cJSON *settings,
                         const struct subagent_caller *caller, struct subagent_plan *plan,
                         struct error *err)
{
    int64_t max_depth = json_count(settings, "depth", DEFAULT_MAX_DEPTH);
    plan->prompt = json_string(arguments, "prompt", "");
    plan->agent = json_string(arguments, "agent", default_agent(settings, caller->agent));
    plan->follows_up = (uint32_t)json_count(arguments, "id", 0);
    if (plan->follows_up && !map_get(caller->answered, number_key(plan->follows_up).text))
        return error_set(err, ERR_USAGE, "Leave out id to start one.", "you have no subagent %u",
                         plan->follows_up);
    if (plan->follows_up)
        return 0;
    if (caller->depth >= max_depth)
        return error_set(err, ERR_USAGE, "Do the work yourself.", "subagents go only %lld deep",
                         (long long)max_depth);
    if (is_inline(arguments, settings)) {
        plan->agent = json_string(arguments, "name", "subagent");
        plan->system = json_string(arguments, "system", "");
        return 0;
    }
    if (json_get(arguments, "system"))
        return error_set(err, ERR_USAGE, "Give one of them.",
                         "agent and system do not go together");
    return check_agent(settings, caller, plan->agent, err);
}

/* Returns what the subagent changed, with the earlier version of each file. */
static struct overlay changes_of(const struct subagent_outcome *outcome)
{
    struct tree *after = view_difference(&outcome->began, &outcome->ended);
    struct tree_builder before = {0};
    for (size_t i = 0; i < tree_count(after); i++) {
        const struct entry *earlier = view_find(&outcome->began, tree_at(after, i)->path);
        if (earlier)
            tree_add(&before, tree_at(after, i)->path, earlier);
    }
    return (struct overlay){.before = tree_build(&before), .after = after};
}

/* The subagent's version of each conflicting file goes to a folder where the model can read it. */
static int merge(struct tool_call *call, struct list *merged, struct list *conflicts,
                 struct error *err)
{
    struct overlay theirs = changes_of(call->subagent);
    struct tree *fitting = NULL;
    struct tree_builder changes = {0};
    int result = merge_partially(&call->view, &theirs, call->blobs, &fitting, conflicts, err);
    for (size_t i = 0; i < tree_count(fitting); i++) {
        tree_add(&changes, tree_at(fitting, i)->path, tree_at(fitting, i));
        list_take(merged, mnt_from_view(tree_at(fitting, i)->path));
    }
    for (size_t i = 0; i < conflicts->count; i++) {
        const struct entry *version = view_find(&call->subagent->ended, conflicts->items[i]);
        char *path = mnt_from_view(conflicts->items[i]);
        char *aside = xformat(CONFLICTS_FOLDER "/%u/%s", call->id, path + (*path == '/'));
        free(conflicts->items[i]);
        conflicts->items[i] = path;
        if (version)
            tree_add(&changes, aside, version);
        free(aside);
    }
    call->changes = tree_build(&changes);
    tree_drop(fitting);
    overlay_release(&theirs);
    return result;
}

static void describe_outcome(struct tool_call *call, const struct list *merged, bool has_conflicts)
{
    const struct subagent_outcome *outcome = call->subagent;
    struct buf *text = &call->text;
    if (outcome->answer)
        text_cap(text, outcome->answer, strlen(outcome->answer), call->max_bytes);
    buf_end_line(text);
    buf_printf(text, "[Subagent %u: %s", outcome->number, job_status_name(outcome->status));
    if (outcome->reason)
        buf_printf(text, ", %.500s", outcome->reason);
    if (merged->count) {
        buf_puts(text, ". Merged into your workspace: ");
        list_join(text, merged, MAX_LISTED_PATHS);
    } else if (!has_conflicts) {
        buf_puts(text, ". It changed no files");
    }
    buf_puts(text, ".]");
}

static void describe_conflicts(struct tool_call *call, const struct list *conflicts)
{
    buf_puts(&call->text, "\n[CONFLICT: these changed on both sides, and stay as you had them: ");
    list_join(&call->text, conflicts, MAX_LISTED_PATHS);
    buf_printf(&call->text,
               ". Its versions are under " CONFLICTS_FOLDER "/%u/, except for files that it "
               "deleted. Merge what you need, and remove that folder.]",
               call->id);
}

static void describe_problems(struct buf *text, const struct subagent_outcome *outcome)
{
    const struct list *warnings = &outcome->warnings;
    /* The subagent's VM is gone, so the model can only have this work done again. */
    for (size_t i = 0; i < outcome->undelivered.count; i++)
        buf_printf(text, "\n[Not in the changes that it handed back: %s]",
                   outcome->undelivered.items[i]);
    for (size_t i = 0; i < MIN(warnings->count, MAX_LISTED_WARNINGS); i++)
        buf_printf(text, "\n[Its warning: %.500s]", warnings->items[i]);
    if (warnings->count > MAX_LISTED_WARNINGS)
        buf_printf(text, "\n[It had %zu more warnings.]", warnings->count - MAX_LISTED_WARNINGS);
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct subagent_outcome *outcome = call->subagent;
    struct list merged = {0}, conflicts = {0};
    int result = merge(call, &merged, &conflicts, err);
    if (result == 0) {
        describe_outcome(call, &merged, conflicts.count > 0);
        if (conflicts.count)
            describe_conflicts(call, &conflicts);
        describe_problems(&call->text, outcome);
        json_set_number(call->extra, "subagent", outcome->number);
        json_set_string(call->extra, "job", outcome->job_id);
        if (outcome->status != JOB_DONE)
            json_set_bool(call->extra, "error", true);
    } else if (err->kind != ERR_UNAVAILABLE) {
        err->kind = ERR_FAILED; /* the model cannot fix a failed merge, so it ends the job */
    }
    list_release(&merged);
    list_release(&conflicts);
    return result;
}

const struct tool_kind task_tool = {.name = "task",
                                    .definition = definition_text,
                                    .define = define,
                                    .subject = "prompt",
                                    .max_bytes = 30000,
                                    .normalize = normalize,
                                    .add_implied_arguments = add_implied_arguments,
                                    .plan_subagent = plan_subagent,
                                    .run = run};
