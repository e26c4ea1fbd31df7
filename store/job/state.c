#include "store/job/state.h"

#include <stdio.h>

#include "base/path.h"
#include "store/job/spec.h"

#define MAX_NOTED 200

/* Gives true if it keeps the data. */
typedef bool fold_function(struct job_state *state, cJSON *data);

static void free_trace(void *value)
{
    struct vm_sync_state *trace = value;
    if (!trace)
        return;
    free(trace->name);
    free(trace->lease);
    tree_drop(trace->synced);
    tree_drop(trace->drift);
    list_release(&trace->writing);
    free(trace);
}

static void forget_updates(struct job_state *state)
{
    list_release(&state->instructions_given);
    string_set(&state->date, NULL);
}

static void forget_conversation(struct job_state *state)
{
    forget_updates(state);
    conversation_release(&state->conversation);
    recovery_release(&state->recovery);
    state->shed = 0;
}

static void keep(cJSON **slot, cJSON *value)
{
    cJSON_Delete(*slot);
    *slot = value;
}

static void forget_rounds(struct job_state *state)
{
    while (state->round_count)
        tree_drop(state->rounds[--state->round_count]);
    free(state->rounds);
    state->rounds = NULL;
}

static void forget_earlier_bases(struct job_state *state)
{
    for (size_t i = 0; i < state->earlier_base_count; i++) {
        free(state->earlier_bases[i].commit);
        tree_drop(state->earlier_bases[i].changes);
        tree_drop(state->earlier_bases[i].applied);
    }
    free(state->earlier_bases);
}

void state_release(struct job_state *state)
{
    struct list *lists[] = {&state->left_out, &state->refused,        &state->roots,
                            &state->warnings, &state->steers,         &state->tops,
                            &state->dropped,  &state->dropped_untold, &state->notes};
    char *texts[] = {state->model, state->model_name, state->reason,        state->answer,
                     state->plan,  state->non_answer, state->decline_reason};
    for (size_t i = 0; i < COUNT(lists); i++)
        list_release(lists[i]);
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    forget_conversation(state);
    list_release(&state->check_commands);
    map_release(&state->unstaged, NULL);
    cJSON_Delete(state->relayed);
    cJSON_Delete(state->answer_to_relay);
    map_release(&state->subagents, NULL);
    tree_drop(state->handed);
    free(state->tried);
    cJSON_Delete(state->spec);
    cJSON_Delete(state->prompt);
    cJSON_Delete(state->base);
    cJSON_Delete(state->published);
    view_release(&state->view);
    forget_rounds(state);
    forget_earlier_bases(state);
    tree_drop(state->outside);
    tree_drop(state->saved);
    saved_work_release(&state->saved_work);
    tree_drop(state->unseen);
    tree_drop(state->before_new_rules);
    cJSON_Delete(state->rebase);
    tree_drop(state->flagged);
    versions_release(&state->seen);
    map_release(&state->vms, free_trace);
    map_release(&state->processes, free);
    map_release(&state->exited, NULL);
    map_release(&state->call_ids, NULL);
    *state = (struct job_state){0};
}

bool state_has_ended(const struct job_state *state)
{
    return job_status_is_final(state->status);
}

const char *state_start_folder(const struct job_state *state)
{
    const char *start = json_string(state->spec, "start", "");
    return *start && !json_get(state->base, "workdir") ? start : NULL;
}

struct project_files state_project_files(const struct job_state *state)
{
    const char *start = state_start_folder(state);
    return (struct project_files){.base = state->view.base,
                                  .outside = state->outside,
                                  .prefix = (char *)json_string(state->base, "prefix", ""),
                                  .start = (char *)(start ? start : "")};
}

cJSON *state_open_call(const struct job_state *state, const cJSON *after)
{
    cJSON *parts = json_get(state->turn, "parts"), *part = after   ? after->next
                                                           : parts ? parts->child
                                                                   : NULL;
    while (part && (!part_is(part, "call") || json_get(part, "result")))
        part = part->next;
    return part;
}

uint32_t state_call_number(const struct job_state *state, const cJSON *call)
{
    uint32_t number = state->calls;
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(state->turn, "parts")) {
        number += part_is(part, "call");
        if (part == call)
            break;
    }
    return number;
}

static void add_entry(struct job_state *state, cJSON *entry)
{
    *PUSH(state->conversation.entries, state->conversation.count) = entry;
}

static void add_message(struct job_state *state, const char *from, const char *text)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "from", from);
    json_set_string(message, "text", text);
    recovery_note_message(state, message);
    add_entry(state, message);
    state->finished = state->declined = state->needs_nudge = state->check_passed = false;
}

static bool fold_start(struct job_state *state, cJSON *data)
{
    struct job_state fresh = {.spec = data,
                              .model = xstrdup(json_string(data, "model", "")),
                              .model_name = xstrdup(json_string(data, "model_name", "")),
                              .earlier_usd = state->earlier_usd + state->usage.usd,
                              .inbox_done = state->inbox_done,
                              .rewrites = state->rewrites + 1};
    state_release(state);
    *state = fresh;
    list_add(&state->roots, "/workspace");
    if (spec_folder(data))
        list_add(&state->roots, spec_folder(data));
    add_message(state, "person", json_string(data, "task", ""));
    return true;
}

/* One that comes after the base has its warnings. */
static bool fold_prompt(struct job_state *state, cJSON *data)
{
    cJSON_Delete(state->prompt);
    state->prompt = data;
    struct list notes = state->notes;
    state->notes = (struct list){0};
    for (size_t i = 0; i < notes.count; i++)
        if (!starts_with(notes.items[i], "Warning: "))
            list_add(&state->notes, notes.items[i]);
    list_release(&notes);
    return true;
}

static void note_warning(struct job_state *state, const char *text)
{
    if (text && state->warnings.count < MAX_NOTED)
        list_add_once(&state->warnings, text);
}

/* These go to the model too. */
static void note_sandbox_warnings(struct job_state *state, const cJSON *warnings)
{
    const cJSON *warning;
    cJSON_ArrayForEach(warning, warnings) {
        size_t before = state->warnings.count;
        note_warning(state, cJSON_GetStringValue(warning));
        if (state->warnings.count > before)
            list_take(&state->notes, xformat("Warning: %s", warning->valuestring));
    }
}

/* All that was relative to the old base goes. A "changes" event follows with what still holds. */
static void move_to_new_base(struct job_state *state, const cJSON *place)
{
    struct earlier_base old = {.commit = xstrdup(json_string(state->base, "commit", NULL)),
                               .changes = tree_retain(state->view.changes),
                               .applied = tree_from_json(json_get(state->rebase, "applied"))};
    hash_parse(json_string(state->base, "tree", ""), &old.tree);
    *PUSH(state->earlier_bases, state->earlier_base_count) = old;
    spec_move_to(state->spec, place);
    if (spec_folder(state->spec))
        list_add_once(&state->roots, spec_folder(state->spec));
    tree_set(&state->view.changes, NULL);
    tree_set(&state->unseen, NULL);
    tree_set(&state->before_new_rules, NULL);
    list_release(&state->left_out);
    list_release(&state->refused);
    list_release(&state->notes);
    map_release(&state->subagents, NULL);
    keep(&state->rebase, NULL);
}

static bool fold_base(struct job_state *state, cJSON *data)
{
    if (state->base && json_get(data, "moved_to"))
        move_to_new_base(state, json_get(data, "moved_to"));
    if (state->proof == PROOF_PASSED)
        state->proof = PROOF_STALE;
    cJSON_Delete(state->base);
    state->base = data;
    tree_set(&state->outside, tree_from_json(json_get(data, "outside")));
    forget_rounds(state);
    note_sandbox_warnings(state, json_get(data, "warnings"));
    if (json_get(data, "workdir"))
        list_add_once(&state->roots, json_string(data, "workdir", ""));
    return true;
}

static bool fold_rebase(struct job_state *state, cJSON *data)
{
    keep(&state->rebase, data);
    return true;
}

static bool fold_reply(struct job_state *state, cJSON *data)
{
    struct buf text = {0};
    const cJSON *part;
    bool has_calls = false, cut = json_bool(data, "cut", false), broken = false;
    cJSON_ArrayForEach(part, json_get(data, "parts")) {
        if (part_is(part, "text"))
            buf_printf(&text, "%s%s", text.size ? "\n" : "", json_string(part, "text", ""));
        if (part_is(part, "call"))
            map_add(&state->call_ids, json_string(part, "id", ""));
        state->wrote_stars |= strstr(json_string(part, "arguments", ""), "***") != NULL;
        has_calls |= part_is(part, "call");
        broken |= json_get(part, "broken") != NULL;
    }
    string_set(&state->non_answer, json_string(data, "non_answer", NULL));
    if (!text_is_blank(buf_text(&text)) && !state->non_answer)
        string_set(&state->answer, text.data);
    buf_release(&text);
    recovery_note_reply(state, data);
    add_entry(state, data);
    state->turns++;
    state->turn = has_calls ? data : NULL;
    state->signature = CHECKSUM_START;
    state->declined = json_bool(data, "refused", false);
    string_set(&state->decline_reason, json_string(data, "reason", NULL));
    state->needs_nudge = !has_calls && (cut || state->non_answer);
    state->finished = !has_calls && !state->needs_nudge;
    state->cut_in_row = broken || (cut && !has_calls) ? state->cut_in_row + 1 : 0;
    state->non_answers = state->needs_nudge ? state->non_answers + !cut : 0;
    state->last_tokens = json_count(json_get(data, "usage"), "input", 0);
    state->last_weight = (size_t)json_count(data, "weight", 0);
    state->overflows = 0;
    state->must_shrink = false;
    return true;
}

static void note_dropped(struct job_state *state, const cJSON *data)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(data, "dropped")) {
        if (!cJSON_IsString(entry) || !*entry->valuestring || state->dropped.count >= MAX_NOTED)
            continue;
        list_add_once(&state->dropped, entry->valuestring);
        if (!json_get(data, "call"))
            list_add_once(&state->dropped_untold, entry->valuestring);
    }
}

static void note_vm(struct job_state *state, const cJSON *data)
{
    const cJSON *report = json_get(data, "vm");
    const char *entry = json_string(report, "entry", ""), *lease = json_string(report, "lease", "");
    struct vm_sync_state *trace = map_get(&state->vms, entry);
    if (!trace || !streq(trace->lease, lease)) {
        struct vm_sync_state *former = trace;
        trace = NEW(struct vm_sync_state);
        *trace = (struct vm_sync_state){.name = xstrdup(json_string(report, "name", "")),
                                        .lease = xstrdup(lease),
                                        .is_news = former};
        free_trace(map_put(&state->vms, entry, trace));
    }
    trace->is_news &= !json_get(data, "call");
    note_warning(state, json_string(report, "warning", NULL));
    note_sandbox_warnings(state, json_get(report, "warnings"));
    /* What the job refused or merged is still on the VM as it was. */
    static const char *const only_there[] = {"refused", "unsynced"};
    struct view there = view_copy(&state->view);
    for (size_t i = 0; i < COUNT(only_there); i++) {
        struct tree *files = tree_from_json(json_get(data, only_there[i]));
        view_apply(&there, files);
        tree_drop(files);
    }
    tree_set(&trace->synced, tree_retain(there.changes));
    view_release(&there);
    if (json_get(report, "drift")) {
        tree_set(&trace->drift, tree_from_json(json_get(report, "drift")));
        trace->has_drift = true;
    }
    list_add_once(&state->roots, json_string(report, "workspace", "/workspace"));
    if (json_get(report, "top"))
        list_add_once(&state->tops, json_string(report, "top", ""));
    trace->git_used = json_bool(data, "git_used", false);
    trace->is_busy = json_bool(data, "busy", false);
    list_release(&trace->writing);
    json_strings(json_get(data, "writing"), &trace->writing);
    state->has_new_ignore_rules = false;
    tree_set(&state->before_new_rules, NULL);
    note_dropped(state, data);
}

/* Takes ownership of `added`. Of two versions of a file, the older is the one that the model knows.
 */
static void update_unseen(struct job_state *state, struct tree *added, const char *removed)
{
    const struct tree *both[] = {added, state->unseen};
    struct tree_builder all = {0};
    for (size_t side = 0; side < COUNT(both); side++)
        for (size_t i = 0; i < tree_count(both[side]); i++)
            if (!streq(both[side]->entries[i].path, removed))
                tree_add(&all, both[side]->entries[i].path, &both[side]->entries[i]);
    tree_set(&state->unseen, tree_build(&all));
    tree_drop(added);
}

static void note_unseen(struct job_state *state, const cJSON *data, const struct tree *changes)
{
    struct tree_builder before = {0};
    for (size_t i = 0; json_get(data, "had_person") && i < tree_count(changes); i++)
        tree_add(&before, changes->entries[i].path,
                 view_find(&state->view, changes->entries[i].path));
    struct tree *added =
        json_get(data, "unseen") ? tree_from_json(json_get(data, "unseen")) : tree_build(&before);
    char *read = json_get(data, "caught_up") ? json_path(json_get(data, "caught_up")) : NULL;
    if (added || read)
        update_unseen(state, added, read);
    tree_builder_release(&before);
    free(read);
}

static void note_ignore_rules(struct job_state *state, const struct tree *changes)
{
    for (size_t i = 0; i < tree_count(changes); i++) {
        if (!streq(path_name(changes->entries[i].path), ".gitignore"))
            continue;
        state->has_new_ignore_rules = state->vms.count;
        if (!state->before_new_rules)
            state->before_new_rules = tree_retain(state->view.changes);
    }
}

static void note_unstaged(struct job_state *state, const cJSON *data, const struct tree *changes)
{
    for (size_t i = 0; i < tree_count(changes); i++) {
        const struct entry *file = &changes->entries[i];
        if (!entry_exists(file))
            map_remove(&state->unstaged, file->path);
        else if (!json_get(data, "vm") && !view_find(&state->view, file->path))
            map_add(&state->unstaged, file->path);
    }
}

static bool fold_changes(struct job_state *state, cJSON *data)
{
    const cJSON *item;
    struct tree *changes = tree_from_json(json_get(data, "changes"));
    note_unseen(state, data, changes);
    note_unstaged(state, data, changes);
    if (!json_get(data, "handed"))
        note_ignore_rules(state, changes);
    view_apply(&state->view, changes);
    if (json_get(data, "note"))
        list_add(&state->notes, json_string(data, "note", ""));
    if (tree_count(changes) && state->proof == PROOF_PASSED)
        state->proof = PROOF_STALE;
    tree_drop(changes);
    if (json_get(data, "handed")) {
        tree_set(&state->handed, tree_retain(state->view.changes));
        state->handed_number = (uint32_t)json_count(data, "handed", 0);
        state->usage_since_handed = (struct usage){0};
        string_set(&state->answer, NULL);
    }
    if (json_get(data, "vm"))
        note_vm(state, data);
    if (json_get(data, "left_out")) {
        list_release(&state->left_out);
        json_strings(json_get(data, "left_out"), &state->left_out);
    }
    cJSON_ArrayForEach(item, json_get(data, "seen"))
        versions_set(&state->seen, json_string(item, "path", ""), json_count(item, "version", 0));
    cJSON_ArrayForEach(item, json_get(data, "refused"))
        if (state->refused.count < MAX_NOTED && json_get(item, "path"))
            list_add_once(&state->refused, json_string(item, "path", ""));
    return false;
}

/* With "changes", it also takes files out of the overlay. Those with no source were still being
 * written. */
static bool fold_saved(struct job_state *state, cJSON *data)
{
    saved_work_fold(&state->saved_work, data);
    tree_set(&state->saved, saved_work_files(&state->saved_work));
    if (json_get(data, "changes") && !json_get(data, "source"))
        MAP_EACH(item, &state->vms)
            list_release(&((struct vm_sync_state *)item->value)->writing);
    return fold_changes(state, data);
}

/* Results come in any order, so they are summed. Only the start of the text counts, since its end
 * may name a log file that differs each time. */
static void sign(struct job_state *state, const cJSON *call, const cJSON *data)
{
    const cJSON *changed = json_get(data, json_get(data, "changes") ? "changes" : "remembered");
    char *changes = changed ? json_text(changed) : NULL;
    const char *texts[] = {json_string(call, "name", ""), json_string(call, "arguments", ""),
                           changes ? changes : ""};
    const char *output = json_string(data, "text", "");
    size_t size = strlen(output);
    uint64_t sum = checksum(CHECKSUM_START, output, size > 4000 ? size - 200 : size);
    for (size_t i = 0; i < COUNT(texts); i++)
        sum = checksum(sum, texts[i], strlen(texts[i]) + 1);
    state->signature += json_bool(data, "waited", false) ? state->turns : sum;
    free(changes);
}

static void close_turn(struct job_state *state)
{
    bool seen = false;
    for (size_t i = 0; i < MAX_CYCLE; i++)
        seen |= state->recent[i] == state->signature;
    state->recent[state->turns % MAX_CYCLE] = state->signature;
    state->repeats = seen ? state->repeats + 1 : 0;
    state->warned_of_repeats &= seen;
    state->calls = state_call_number(state, NULL);
    state->turn = NULL;
}

static cJSON *open_call_of(const struct job_state *state, const cJSON *data)
{
    cJSON *call = state_open_call(state, NULL);
    while (call && !streq(json_string(call, "id", ""), json_string(data, "call", "")))
        call = state_open_call(state, call);
    return call;
}

static bool fold_result(struct job_state *state, cJSON *data)
{
    cJSON *call = open_call_of(state, data);
    if (!call)
        return false;
    fold_changes(state, data);
    sign(state, call, data);
    json_strings(json_get(data, "instructions"), &state->instructions_given);
    keep(&state->relayed, NULL);
    if (json_get(data, "subagent"))
        map_add(&state->subagents, number_key((uint64_t)json_count(data, "subagent", 0)).text);
    if (json_get(data, "plan"))
        string_set(&state->plan, json_string(data, "plan", ""));
    const cJSON *exited;
    cJSON_ArrayForEach(exited, json_get(data, "exited"))
        map_add(&state->exited, exited->string);
    if (json_get(data, "process")) {
        char id[24];
        snprintf(id, sizeof id, "%u", state_call_number(state, call));
        free(map_put(&state->processes, id,
                     xstrdup(json_string(json_get(data, "vm"), "entry", ""))));
    }
    cJSON *result = json_set(call, "result", cJSON_CreateObject());
    static const char *const shown[] = {"text", "error", "image"};
    for (size_t i = 0; i < COUNT(shown); i++)
        if (json_get(data, shown[i]))
            json_set(result, shown[i], cJSON_DetachItemFromObjectCaseSensitive(data, shown[i]));
    if (!state_open_call(state, NULL))
        close_turn(state);
    return false;
}

static bool fold_decision(struct job_state *state, cJSON *data)
{
    cJSON *call = open_call_of(state, data);
    return call && json_set(call, "decision", data);
}

static bool fold_relay(struct job_state *state, cJSON *data)
{
    keep(&state->relayed, data);
    return true;
}

static void note_check(struct job_state *state, const cJSON *data, bool passed)
{
    state->check_passed = passed;
    state->proof = passed ? PROOF_PASSED : PROOF_STALE;
    list_release(&state->check_commands);
    json_strings(json_get(data, "commands"), &state->check_commands);
}

static bool fold_tried(struct job_state *state, cJSON *data)
{
    char *text = xformat(
        "An earlier attempt made the changes that are in your workspace. Its answer was:\n%s",
        json_string(data, "answer", "(none)"));
    add_message(state, "harness", text);
    string_set(&state->tried, json_string(data, "kept", ""));
    string_set(&state->answer, json_string(data, "answer", NULL));
    keep(&state->relayed, NULL);
    state->tried_turns = (size_t)json_count(data, "turns", 0);
    state->finished = job_status_get(data) == JOB_DONE;
    if (state->finished || job_status_get(data) == JOB_CHECK_FAILED)
        note_check(state, data, state->finished);
    free(text);
    return false;
}

static bool fold_model(struct job_state *state, cJSON *data);

static bool fold_next(struct job_state *state, cJSON *data)
{
    if (!json_get(state->spec, "first_agent"))
        json_set_string(state->spec, "first_agent", json_string(state->spec, "agent", ""));
    json_set_string(state->spec, "agent", json_string(data, "agent", ""));
    json_set_string(state->spec, "model", json_string(data, "model", ""));
    fold_model(state, data);
    keep(&state->prompt, NULL);
    forget_conversation(state);
    add_message(state, "person", json_string(state->spec, "task", ""));
    add_message(state, "harness", json_string(data, "text", ""));
    map_release(&state->vms, free_trace);
    map_release(&state->processes, free);
    map_release(&state->subagents, NULL);
    versions_release(&state->seen);
    string_set(&state->plan, NULL);
    state->checks_failed = state->repeats = 0;
    state->last_tokens = 0;
    state->turns_before = state->turns;
    state->seconds_before = json_number(data, "seconds", 0);
    return false;
}

static bool fold_answer(struct job_state *state, cJSON *data)
{
    if (!json_get(data, "call")) {
        keep(&state->relayed, NULL);
        keep(&state->answer_to_relay, data);
        return true;
    }
    json_set_string(data, "then", json_bool(data, "approved", false) ? "allow" : "deny");
    return fold_decision(state, data);
}

static bool fold_steer(struct job_state *state, cJSON *data)
{
    list_add(&state->steers, json_string(data, "text", ""));
    state->inbox_done = MAX(state->inbox_done, json_count(data, "mail", 0));
    return false;
}

static bool fold_message(struct job_state *state, cJSON *data)
{
    add_message(state, json_string(data, "from", "harness"), json_string(data, "text", ""));
    state->warned_of_repeats |= json_bool(data, "about_repeats", false);
    if (json_get(data, "date"))
        string_set(&state->date, json_string(data, "date", ""));
    state->was_told_of_lost_work |= json_bool(data, "about_lost_work", false);
    if (json_bool(data, "notes", false))
        list_release(&state->notes);
    if (!streq(json_string(data, "from", ""), "person"))
        return false;
    state->was_told_of_lost_work = false;
    list_release(&state->dropped_untold);
    struct list rest = {0};
    for (size_t i = 1; i < state->steers.count; i++)
        list_add(&rest, state->steers.items[i]);
    list_release(&state->steers);
    state->steers = rest;
    state->repeats = state->cut_in_row = state->checks_failed = state->overflows = 0;
    state->non_answers = 0;
    /* The person may have given the model a larger window. If not, one refusal shows that. */
    state->ceiling = 0;
    return false;
}

static bool fold_check(struct job_state *state, cJSON *data)
{
    note_check(state, data, json_bool(data, "passed", false));
    if (!state->check_passed) {
        state->checks_failed++;
        add_message(state, "harness", json_string(data, "text", ""));
    }
    return false;
}

static bool fold_recovery(struct job_state *state, cJSON *data)
{
    recovery_apply(state, data);
    if (json_get(data, "summary"))
        forget_updates(state);
    return false;
}

static bool fold_overflow(struct job_state *state, cJSON *data)
{
    recovery_apply(state, data);
    state->ceiling = (size_t)json_count(data, "ceiling", 0);
    state->overflows++;
    state->must_shrink = true;
    return false;
}

static bool fold_compact(struct job_state *state, cJSON *data)
{
    conversation_compact(&state->conversation, data);
    forget_updates(state);
    state->rewrites++;
    state->must_shrink = false;
    return false;
}

static bool fold_model(struct job_state *state, cJSON *data)
{
    string_set(&state->model, json_string(data, "model", ""));
    string_set(&state->model_name, json_string(data, "model_name", ""));
    recovery_note_new_model(state);
    state->rewrites++;
    state->ceiling = state->last_weight = 0;
    return false;
}

static bool fold_limit(struct job_state *state, cJSON *data)
{
    json_set_number(state->spec, "usd", json_number(data, "usd", 0));
    return false;
}

static bool fold_warning(struct job_state *state, cJSON *data)
{
    note_warning(state, json_string(data, "text", ""));
    return false;
}

static void drop_warnings(struct job_state *state, const char *prefix)
{
    struct list earlier = state->warnings;
    state->warnings = (struct list){0};
    for (size_t i = 0; i < earlier.count; i++)
        if (!starts_with(earlier.items[i], prefix))
            note_warning(state, earlier.items[i]);
    list_release(&earlier);
}

static bool fold_publish(struct job_state *state, cJSON *data)
{
    const cJSON *warning;
    drop_warnings(state, NOT_PUBLISHED);
    cJSON_ArrayForEach(warning, json_get(data, "warnings"))
        note_warning(state, warning->valuestring);
    cJSON_Delete(state->published);
    state->published = data;
    return true;
}

static bool fold_secrets(struct job_state *state, cJSON *data)
{
    tree_set(&state->flagged, tree_from_json(json_get(data, "files")));
    return false;
}

static bool fold_end(struct job_state *state, cJSON *data)
{
    recovery_undo(state);
    state->status = job_status_get(data);
    if (state->status == JOB_UNKNOWN)
        state->status = JOB_FAILED;
    string_set(&state->reason, json_string(data, "reason", NULL));
    /* A job that was parked must give the same zip as one that was not, so that is no round. */
    if (state_has_ended(state)) {
        *PUSH(state->rounds, state->round_count) = tree_retain(state->view.changes);
        keep(&state->rebase, NULL);
    }
    state->ended_by_budget = json_bool(data, "budget", false);
    state->inbox_done = MAX(state->inbox_done, json_count(data, "mail", 0));
    return false;
}

/* The model is told before its first command, which could be `git checkout -- .`. */
static void note_lost_commits(struct job_state *state)
{
    MAP_EACH(item, &state->vms) {
        struct vm_sync_state *trace = item->value;
        if (trace->git_used && state->view.changes)
            list_add_once(&state->notes,
                          "Your next command runs on a new machine. Your files are all there, but "
                          "not your commits, branches or stashes: git shows your earlier work as "
                          "uncommitted changes, which `git checkout` or `git clean` would undo.");
    }
}

static bool fold_resume(struct job_state *state, cJSON *data)
{
    state->status = JOB_RUNNING;
    string_set(&state->reason, NULL);
    if (json_bool(data, "afresh", false)) {
        state->turns_before = state->turns;
        state->seconds_before = state->seconds;
        saved_work_begin_round(&state->saved_work);
        drop_warnings(state, SCAN_FAILED);
        note_lost_commits(state);
    }
    return false;
}

/* What went before was another job's, and was paid for there. */
static bool fold_fork(struct job_state *state, cJSON *data)
{
    state->usage = (struct usage){.unpriced = state->usage.unpriced};
    state->turns_before = state->turns;
    state->seconds = state->seconds_before = 0;
    state->inbox_done = 0;
    drop_warnings(state, SCAN_FAILED);
    saved_work_begin_round(&state->saved_work);
    cJSON_Delete(state->published);
    state->published = NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(state->spec, "publish");
    map_release(&state->subagents, NULL);
    cJSON_DeleteItemFromObjectCaseSensitive(state->spec, "parent");
    versions_release(&state->seen); /* /memories/me may be somebody else's now */
    list_release(&state->steers);
    json_set_string(state->spec, "out", json_string(data, "out", NULL));
    json_set_string(state->spec, "fingerprint", json_string(data, "fingerprint", ""));
    json_set_number(state->spec, "attempt", 1);
    json_set_string(state->spec, "account", json_string(data, "account", NULL));
    if (json_bool(data, "is_another_owners", false) ||
        !streq(json_string(state->spec, "owner", NULL), json_string(data, "owner", NULL)))
        json_set_string(state->spec, "instructions", json_string(data, "instructions", NULL));
    if (json_get(data, "effort"))
        json_set_string(state->spec, "effort", json_string(data, "effort", ""));
    if (json_get(data, "effort") && state->prompt)
        json_set_string(state->prompt, "effort", json_string(data, "effort", ""));
    json_set_string(state->spec, "owner", json_string(data, "owner", NULL));
    return false;
}

/* There is no default case, so that the compiler reports a type that has no fold. */
static fold_function *fold_of(enum event_type type)
{
    switch (type) {
    case EVENT_START:
        return fold_start;
    case EVENT_FORK:
        return fold_fork;
    case EVENT_PROMPT:
        return fold_prompt;
    case EVENT_BASE:
        return fold_base;
    case EVENT_REBASE:
        return fold_rebase;
    case EVENT_STEER:
        return fold_steer;
    case EVENT_MESSAGE:
        return fold_message;
    case EVENT_REPLY:
        return fold_reply;
    case EVENT_DECISION:
        return fold_decision;
    case EVENT_RELAY:
        return fold_relay;
    case EVENT_ANSWER:
        return fold_answer;
    case EVENT_RESULT:
        return fold_result;
    case EVENT_CHANGES:
        return fold_changes;
    case EVENT_SAVED:
        return fold_saved;
    case EVENT_SECRETS:
        return fold_secrets;
    case EVENT_CHECK:
        return fold_check;
    case EVENT_OVERFLOW:
        return fold_overflow;
    case EVENT_COMPACT:
        return fold_compact;
    case EVENT_RECOVERY:
        return fold_recovery;
    case EVENT_MODEL:
        return fold_model;
    case EVENT_LIMIT:
        return fold_limit;
    case EVENT_TRIED:
        return fold_tried;
    case EVENT_NEXT:
        return fold_next;
    case EVENT_WARNING:
        return fold_warning;
    case EVENT_PUBLISH:
        return fold_publish;
    case EVENT_END:
        return fold_end;
    case EVENT_RESUME:
        return fold_resume;
    case EVENT_SPEND: /* has only a usage, which is counted for every event */
    case EVENT_TEXT:
    case EVENT_THINKING:
    case EVENT_TROUBLE:
    case EVENT_CALL:
    case EVENT_COMMIT:
    case EVENT_UNKNOWN:
        break;
    }
    return NULL;
}

void state_apply(struct job_state *state, enum event_type type, cJSON *data)
{
    fold_function *fold = fold_of(type);
    bool kept = fold && fold(state, data);
    struct usage usage = usage_from_json(json_get(data, "usage"));
    usage_add(&state->usage, &usage);
    usage_add(&state->usage_since_handed, &usage);
    state->seconds = json_number(data, "seconds", state->seconds);
    if (!kept)
        cJSON_Delete(data);
}

struct loading {
    struct job_state *state;
    int64_t base_seq;
    bool paused;
    struct hash tree;
};

/* A base's tree is read between two reads of the log, which would otherwise hold two connections.
 */
static void fold_event(void *context, const struct event *event)
{
    struct loading *loading = context;
    if (loading->paused)
        return;
    cJSON *data = json_parse_text(event->data);
    if (event->type == EVENT_BASE) {
        loading->paused = hash_parse(json_string(data, "tree", NULL), &loading->tree);
        loading->base_seq = event->seq;
    }
    state_apply(loading->state, event->type, data);
}

int state_load(struct job_state *state, struct store *store, const char *key, struct error *err)
{
    struct loading loading = {.state = state};
    do {
        struct tree *base = NULL;
        if (loading.paused && tree_load(&store->blobs, &loading.tree, &base, err) < 0)
            return -1;
        if (loading.paused)
            tree_set(&state->view.base, base);
        loading.paused = false;
        if (store_events(store, key, loading.base_seq, fold_event, &loading, err) < 0)
            return -1;
    } while (loading.paused);
    return 0;
}
