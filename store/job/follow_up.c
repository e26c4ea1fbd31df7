#include "store/job/follow_up.h"

#include "base/mnt.h"
#include "base/text.h"
#include "config/resolved_agent.h"
#include "store/job/spec.h"
#include "store/job/summary.h"

char *follow_up_briefing(const struct job_state *earlier)
{
    struct buf text = {0};
    struct list changed = {0};
    for (size_t i = 0; i < tree_count(earlier->view.changes); i++)
        if (utf8_valid(tree_at(earlier->view.changes, i)->path,
                       strlen(tree_at(earlier->view.changes, i)->path)))
            list_take(&changed, mnt_from_view(tree_at(earlier->view.changes, i)->path));
    buf_printf(&text, "Another agent, \"%s\", has worked on this before you. ",
               job_spec_agent(&earlier->spec));
    buf_puts(&text, changed.count ? "Its changes are in your workspace, uncommitted: "
                                  : "It changed no files");
    list_join(&text, &changed, 100);
    buf_printf(&text, ".\n\nIts answer was:\n%s", earlier->answer ? earlier->answer : "(none)");
    list_release(&changed);
    return buf_detach(&text);
}

static int load_ended(struct store *store, const char *key, struct job_state *state,
                      struct error *err)
{
    if (state_load(state, store, key, err) < 0)
        return -1;
    return state_has_ended(state) && state->base
               ? 0
               : error_set(err, ERR_USAGE, "Wait for it, or cancel it.",
                           "the job \"%s\" has not ended with a workspace", job_id_of(key));
}

static void inherit_text(char **own, const char *earlier)
{
    if (!*own)
        string_set(own, earlier);
}

static void inherit_project(struct job_spec *spec, const struct job_spec *earlier)
{
    inherit_text(&spec->folder, earlier->folder);
    inherit_text(&spec->repo, earlier->repo);
    inherit_text(&spec->ref, earlier->ref);
    inherit_text(&spec->ref_of_folder, earlier->ref_of_folder);
    inherit_text(&spec->tree, earlier->tree);
    inherit_text(&spec->commit, earlier->commit);
    inherit_text(&spec->project_name, earlier->project_name);
    inherit_text(&spec->project_entry, earlier->project_entry);
    inherit_text(&spec->start, earlier->start);
    inherit_text(&spec->setup, earlier->setup);
    inherit_text(&spec->image, earlier->image);
    inherit_text(&spec->check, earlier->check);
    inherit_text(&spec->extra_check, earlier->extra_check);
    if (!spec->env)
        spec->env = cJSON_Duplicate(earlier->env, true);
    if (!spec->repos)
        spec->repos = cJSON_Duplicate(earlier->repos, true);
    if (!spec->upload)
        spec->upload = cJSON_Duplicate(earlier->upload, true);
    if (!spec->include.count)
        list_extend(&spec->include, &earlier->include);
}

int follow_up_set_project(struct store *store, const char *key, struct job_spec *spec,
                          struct error *err)
{
    struct job_state earlier = {0};
    int result = load_ended(store, key, &earlier, err);
    inherit_project(spec, &earlier.spec);
    string_set(&spec->after, key);
    state_release(&earlier);
    return result;
}

static int check_hide(const struct config *config, const struct job_spec *spec, const cJSON *base,
                      struct error *err)
{
    struct list hidden = {0};
    const cJSON *pattern;
    int result = 0;
    list_split(&hidden, json_string(base, "hide", ""), '\n');
    cJSON_ArrayForEach(pattern, json_get(config_entry(config, "agents", spec->agent), "hide"))
        if (!list_has(&hidden, pattern->valuestring + starts_with(pattern->valuestring, "./")))
            result =
                error_set(err, ERR_USAGE, "Choose an agent that hides no more than its own did.",
                          "the earlier job's base does not hide \"%s\"", pattern->valuestring);
    list_release(&hidden);
    return result;
}

static int add_earlier_work(struct store *store, const struct config *config, struct append *append,
                            struct job_state *state, struct error *err)
{
    struct job_state earlier = {0};
    int result = load_ended(store, or_empty(state->spec.after), &earlier, err) < 0
                     ? -1
                     : check_hide(config, &state->spec, earlier.base, err);
    if (result == 0) {
        cJSON *changes = cJSON_CreateObject(), *message = cJSON_CreateObject();
        char *briefing = follow_up_briefing(&earlier);
        char *text = xformat("%s\n\nIts task was:\n%s", briefing, or_empty(earlier.spec.task));
        json_set(changes, "changes", tree_to_json(earlier.view.changes));
        json_set_string(message, "text", text);
        state_append(state, append, EVENT_BASE, cJSON_Duplicate(earlier.base, true));
        state_append(state, append, EVENT_CHANGES, changes);
        if (earlier.flagged) {
            cJSON *secrets = cJSON_CreateObject();
            json_set(secrets, "files", tree_to_json(earlier.flagged));
            state_append(state, append, EVENT_SECRETS, secrets);
        }
        state_append(state, append, EVENT_MESSAGE, message);
        free(briefing);
        free(text);
    }
    state_release(&earlier);
    return result;
}

int follow_up_create(struct store *store, const struct config *config, const char *key,
                     const struct job_spec *spec, const char *shared, struct error *err)
{
    struct job_state state = {0};
    struct append append = {.key = xstrdup(key)};
    state_append(&state, &append, EVENT_START, spec_start_event(spec, config, 1));
    int made = spec->after ? add_earlier_work(store, config, &append, &state, err) : 0;
    cJSON *summary = result_summary(&state, key);
    append.summary = json_text(summary);
    if (made == 0)
        made = store_create(store, &append, spec->owner, shared, job_spec_project_label(spec), err);
    cJSON_Delete(summary);
    state_release(&state);
    append_release(&append);
    return made;
}
