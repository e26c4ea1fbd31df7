#include "actors/vm/setup.h"

#include <fcntl.h>

#include "actors/broker/allowlist.h"
#include "actors/vm/adopt.h"
#include "actors/vm/git_setup.h"
#include "actors/vm/params.h"
#include "actors/vm/similar_base.h"
#include "base/text.h"
#include "overlay/overlay.h"
#include "vm/task_layout.h"

#define SCRIPT_TIMEOUT_S 1800
#define SCRIPT_WARNING "reins-warning: "

static const char git_remove[] = "shopt -s nullglob; for f in .git/*; do "
                                 "[[ $f = " GIT_SETUP_LIST "* ]] || rm -rf \"$f\"; done\n";
/* Prints the commit of the image's repository, and deletes its newer commits. Those could contain
 * the very fix that the job is asked for. */
static const char git_inspect_workdir[] =
    "exec 2>/dev/null; [ -d .git ] && git rev-parse -q --verify HEAD || exit\n"
    "git rev-parse HEAD >.git/reins-start\n"
    "newer=$(git for-each-ref --no-merged HEAD --format='delete %(refname)')\n"
    "[ -z \"$newer$(git rev-list -1 --reflog --not HEAD)\" ] || {\n"
    "  [ -z \"$newer\" ] || git update-ref --no-deref --stdin <<<\"$newer\"\n"
    "  rm -rf .git/{logs,ORIG_HEAD,FETCH_HEAD}; git repack -adq; git prune; } >/dev/null\n";

static bool is_for_task(const struct machine *machine)
{
    return json_get(json_get(machine->params, "settings"), "task");
}

const char *vm_setup_workdir(const struct machine *machine)
{
    const char *given = json_string(json_get(machine->params, "settings"), "workdir", NULL);
    return json_string(machine->record->json, "workdir", given);
}

/* A task's commands start in its working folder, which may be another path to the workspace. */
static void put_shell_init(struct buf *out, const struct machine *machine)
{
    const char *workdir = is_for_task(machine) ? vm_setup_workdir(machine) : NULL;
    struct buf init = {0};
    if (workdir && !streq(workdir, machine->record->workspace)) {
        buf_puts(&init, "builtin cd ");
        buf_shell_word(&init, workdir);
        buf_putc(&init, '\n');
    } else if (streq(workdir, TASK_SPARE_WORKSPACE)) {
        buf_puts(&init, "builtin cd /\n");
    }
    buf_puts(&init, json_string(json_get(machine->params, "settings"), "shell_init", ""));
    frame_put_text(out, buf_text(&init));
    buf_release(&init);
}

void vm_setup_configure(struct guest_connection *link, const struct machine *machine)
{
    const cJSON *record = machine->record->json, *settings = json_get(machine->params, "settings");
    struct list variables = {0}, excluded = {0};
    const cJSON *variable;
    json_strings(json_get(record, "env"), &variables);
    cJSON_ArrayForEach(variable, json_get(settings, "env"))
        list_take(&variables, xformat("%s=%s", variable->string, variable->valuestring));
    json_strings(json_get(record, "excluded"), &excluded);
    struct buf *out = guest_connection_begin_frame(link, FRAME_CONFIGURE, 0);
    frame_put_list(out, &variables);
    put_shell_init(out, machine);
    frame_put_list(out, &excluded);
    frame_put_text(out, json_string(machine->params, "start", ""));
    frame_put_number(out, json_bool(settings, "mnt", false));
    guest_connection_send(link);
    list_release(&variables);
    list_release(&excluded);
}

/* Returns true if the VM started from a snapshot that was saved after setup. */
static bool has_had_setup(const struct machine *machine)
{
    return machine->origin.from && record_snapshot_kind(machine->origin.from) != SNAPSHOT_BASE;
}

static bool has_setup_network(const struct machine *machine)
{
    struct buf hosts = {0};
    bool has = allowlist_describe(json_get(machine->params, "settings"), "setup_network", &hosts);
    buf_release(&hosts);
    return has;
}

/* A used kept VM has whatever earlier jobs left in its home, and setup could run that. */
static bool was_used(const struct machine *machine)
{
    return machine->record->was_used;
}

bool vm_setup_runs_script(const struct vm_setup *setup)
{
    return setup->stage >= STAGE_SETUP && setup->stage <= STAGE_SETUP_CONTROL;
}

bool vm_setup_applies_overlay(const struct vm_setup *setup, const struct machine *machine)
{
    if (setup->stage == STAGE_SETUP)
        return setup->has_overlay && !has_setup_network(machine);
    return setup->stage == STAGE_SETUP_CHANGED || setup->stage == STAGE_SYNC;
}

bool vm_setup_reports_files(const struct vm_setup *setup)
{
    return setup->stage == STAGE_ADOPT || setup->stage == STAGE_SYNC;
}

void vm_setup_undo_applied(const struct vm_setup *setup, const struct machine *machine,
                           struct view *view)
{
    if (setup->stage != STAGE_SETUP || !has_setup_network(machine))
        return;
    struct tree *before = tree_from_json(json_get(machine->params, "before_job"));
    view_apply(view, before);
    tree_drop(before);
}

bool vm_setup_has_network(const struct vm_setup *setup, const struct machine *machine)
{
    return setup->stage == STAGE_SETUP && !was_used(machine);
}

static bool has_work(const struct vm_setup *setup, const struct machine *machine)
{
    const cJSON *settings = json_get(machine->params, "settings");
    const struct origin *origin = &machine->origin;
    bool has_setup = *json_string(settings, "setup", "") && !has_had_setup(machine);
    switch (setup->stage) {
    case STAGE_READ_WORKDIR:
        return json_get(settings, "workdir") && !origin->from;
    case STAGE_ADOPT:
        return origin->from;
    case STAGE_REUSE_GIT:
        return origin->has_other_base;
    case STAGE_HOST_CACHE:
        return json_bool(machine->record->json, "has_cache", false) && !origin->from &&
               !setup->found;
    case STAGE_UPLOAD_BASE:
        return !origin_has_base(origin);
    case STAGE_SAVE_BASE:
        return origin->base_claim;
    case STAGE_SETUP:
        return has_setup;
    case STAGE_PACKAGES:
        return has_setup && json_get(settings, "packages");
    case STAGE_SETUP_CHANGED:
        return has_setup && setup->has_overlay && has_setup_network(machine);
    case STAGE_SETUP_CONTROL:
        return setup->failure.kind != ERR_NONE;
    case STAGE_SYNC:
        return setup->is_out_of_sync && !has_setup;
    case STAGE_SAVE:
    case STAGE_READY:
        break;
    }
    return true;
}

void vm_setup_skip(struct vm_setup *setup, const struct machine *machine)
{
    while (!has_work(setup, machine))
        setup->stage++;
}

static void plan_history(struct sync *sync, const struct history *history,
                         const struct list *skipped)
{
    for (size_t i = 0; i < history->count; i++) {
        if (list_has(skipped, history->files[i].name))
            continue;
        struct history_file *file = PUSH(sync->history.files, sync->history.count);
        *file = history->files[i];
        file->name = xstrdup(file->name);
        file->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    }
}

static void plan_base(struct sync *sync, const struct machine *machine, unsigned flags)
{
    sync->puts = tree_retain(sync->wanted.base);
    sync->put_flags = flags;
    plan_history(sync, &machine->history, &(struct list){0});
}

static void add_new_repository(struct buf *script, const struct machine *machine, struct sync *sync)
{
    if (json_get(machine->params, "has_no_git"))
        return;
    sync->repositories = vm_params_repositories(machine->params);
    git_setup_add_script(script, sync->repositories);
}

static bool is_on_clean_base(const struct machine *machine)
{
    return record_snapshot_kind(machine->origin.from) == SNAPSHOT_BASE;
}

static void plan_adoption(struct vm_setup *setup, const struct machine *machine, struct sync *sync,
                          const struct tree *job_changes, struct buf *script)
{
    const struct origin *origin = &machine->origin;
    setup->call.flags |= CALL_ADOPT;
    if (origin->has_other_base)
        tree_set(&sync->wanted.base, tree_retain(origin->from_base));
    tree_set(&sync->setup_changes, record_setup_changes(origin->from));
    adopt_add_listing(&sync->listing, origin->from, sync->wanted.base,
                      (const struct tree *[]){setup->hints, job_changes});
    adopt_add_script(script, origin->from,
                     origin->state && json_get(json_get(machine->params, "state"), "vm"));
}

static void plan_git_reuse(struct vm_setup *setup, const struct machine *machine,
                           struct buf *script)
{
    cJSON *repositories = vm_params_repositories(machine->params);
    setup->call.flags |= CALL_NO_SCAN;
    git_setup_add_reuse_script(script, json_get(machine->origin.from->json, "repositories"),
                               repositories, &machine->history, is_on_clean_base(machine));
    cJSON_Delete(repositories);
}

/* Where a job has built something, the files that differ must be newer than that. */
static void plan_over_snapshot(struct vm_setup *setup, const struct machine *machine,
                               struct sync *sync, struct buf *script)
{
    sync->puts = similar_base_difference(setup->found, sync->wanted.base);
    sync->put_flags = is_on_clean_base(machine) ? FILE_BASE : 0;
    plan_history(sync, &machine->history, &setup->reused);
    add_new_repository(script, machine, sync);
}

/* Uploads only what differs from the "workdir". The image's own repository is kept, unless it could
 * contain files that are hidden from the job. */
static void plan_over_workdir(struct vm_setup *setup, const struct machine *machine,
                              struct sync *sync, struct buf *script)
{
    struct overlay between = overlay_between(setup->found, sync->wanted.base, NULL);
    sync->puts = tree_retain(between.after);
    overlay_release(&between);
    if (setup->commit.size && !*json_string(machine->params, "hide", ""))
        return;
    buf_puts(script, git_remove);
    add_new_repository(script, machine, sync);
}

static void plan_upload(struct vm_setup *setup, const struct machine *machine, struct sync *sync,
                        struct buf *script)
{
    setup->call.flags |= machine->record->builds_base ? CALL_NO_SCAN : CALL_SETUP;
    if (is_for_task(machine) && !machine->origin.from)
        return; /* its files are the base, and the task may be about its repository */
    if (machine->origin.from) {
        plan_over_snapshot(setup, machine, sync, script);
    } else if (setup->found) {
        plan_over_workdir(setup, machine, sync, script);
    } else {
        plan_base(sync, machine, FILE_BASE);
        buf_add(&sync->cache_hits, buf_text(&setup->cache_hits), setup->cache_hits.size);
        add_new_repository(script, machine, sync);
    }
}

bool vm_setup_begin(struct vm_setup *setup, const struct machine *machine, struct sync *sync,
                    const struct tree *job_changes)
{
    const cJSON *settings = json_get(machine->params, "settings");
    struct buf script = {0};
    setup->call.id = UINT32_MAX - setup->stage;
    setup->call.flags = CALL_CLEAN_SHELL | CALL_NO_INIT;
    setup->call.timeout_s = SCRIPT_TIMEOUT_S;
    if (setup->stage == STAGE_READ_WORKDIR) {
        buf_puts(&script, is_for_task(machine) ? "" : git_inspect_workdir);
    } else if (setup->stage == STAGE_ADOPT) {
        plan_adoption(setup, machine, sync, job_changes, &script);
    } else if (setup->stage == STAGE_REUSE_GIT) {
        plan_git_reuse(setup, machine, &script);
    } else if (setup->stage == STAGE_SYNC) {
        /* If a new ignore rule takes files out, that must be the result of the job's own call. */
        setup->call.kind = CALL_COLLECT;
        setup->call.flags |= CALL_NO_SCAN;
    } else if (setup->stage == STAGE_HOST_CACHE) {
        setup->call.flags |= CALL_VERIFY | CALL_SETUP;
        buf_puts(&script, "[ ! -s \"$OFFERED\" ] || sha256sum -c \"$OFFERED\" &>/dev/null");
        plan_base(sync, machine, FILE_FROM_CACHE);
    } else if (setup->stage == STAGE_UPLOAD_BASE) {
        plan_upload(setup, machine, sync, &script);
    } else {
        setup->call.flags = CALL_CLEAN_SHELL | CALL_SETUP;
        setup->call.timeout_s = vm_setup_timeout_s(settings);
        const char *key = setup->stage == STAGE_PACKAGES ? "packages" : "setup";
        buf_puts(&script, json_string(settings, key, ""));
    }
    free(setup->call.script);
    setup->call.script = buf_detach(&script);
    return !vm_setup_runs_script(setup) && setup->stage != STAGE_SYNC;
}

static int check_script(const struct vm_call *call, enum vm_setup_stage stage, struct error *err)
{
    if (!call->status && !(call->ending & DONE_TIMED_OUT))
        return 0;
    struct buf output = {0};
    vm_call_text(&output, call, 1200);
    buf_trim(&output);
    if (stage == STAGE_REUSE_GIT || stage == STAGE_UPLOAD_BASE)
        error_fill(err, ERR_FAILED, "Check the project with `git fsck`, and the VM's git.",
                   "cannot make the git repository in the sandbox:\n%s\n", buf_text(&output));
    else if (stage == STAGE_PACKAGES)
        error_fill(err, ERR_FAILED, "Check the environment's \"packages\".",
                   "the packages could not be installed%s:\n%s\n",
                   call->ending & DONE_TIMED_OUT ? " in time" : "", buf_text(&output));
    else if (call->ending & DONE_TIMED_OUT)
        error_fill(err, ERR_FAILED, "Fix the script, or raise \"setup_s\".",
                   "setup did not end within %g s:\n%s\n", call->timeout_s, buf_text(&output));
    else
        error_fill(err, ERR_FAILED, "Fix the \"setup\" script.",
                   "setup failed with status %d:\n%s\n", call->status, buf_text(&output));
    if (error_text_is_full_disk(buf_text(&output)))
        machine_explain_full_disk(err);
    buf_release(&output);
    return -1;
}

static void collect_warnings(struct machine *machine, const struct vm_call *call)
{
    struct list lines = {0}, warnings = {0};
    list_split(&lines, buf_text(&call->head), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        struct buf line = {0};
        if (starts_with(lines.items[i], SCRIPT_WARNING)) {
            text_one_line(&line, lines.items[i] + strlen(SCRIPT_WARNING), 300);
            list_add_once(&machine->warnings, buf_text(&line));
            list_add_once(&warnings, buf_text(&line));
        }
        buf_release(&line);
    }
    if (warnings.count)
        json_set_strings(machine->record->json, "base_warnings", &warnings);
    list_release(&warnings);
    list_release(&lines);
}

static void save_workdir(struct vm_setup *setup, const struct sync *sync)
{
    struct view found = {0};
    view_apply(&found, sync->changes);
    setup->found = view_difference(&(struct view){0}, &found);
    view_release(&found);
    const char *output = buf_text(&setup->call.head);
    size_t digits = strspn(output, "0123456789abcdef");
    buf_add(&setup->commit, output, digits == 40 || digits == 64 ? digits : 0);
}

static int check_control(const struct vm_setup *setup, struct error *err)
{
    if (check_script(&setup->call, setup->stage, err) < 0) {
        *err = setup->failure;
        error_context(
            err, "setup ran only before the changes were applied, so what it built or installed is "
                 "from the unchanged project. It cannot be repeated without \"setup_network\", "
                 "which changed code never gets");
        return 1;
    }
    *err = setup->failure;
    error_context(err,
                  "without \"setup_network\", which changed code never gets, setup works on the "
                  "unchanged project but not with the changes");
    error_remedy(err,
                 "If the changes need a new download, its host must be in the VM's \"network\".");
    return -1;
}

/* Returns the same values as vm_setup_finish_stage. */
static int check_stage(struct vm_setup *setup, const struct machine *machine, struct error *err)
{
    if (setup->stage == STAGE_SETUP_CONTROL)
        return check_control(setup, err);
    if (setup->stage == STAGE_SETUP_CHANGED)
        check_script(&setup->call, setup->stage, &setup->failure);
    bool must_succeed = setup->stage == STAGE_REUSE_GIT || setup->stage == STAGE_UPLOAD_BASE ||
                        setup->stage == STAGE_SETUP || setup->stage == STAGE_PACKAGES;
    if (!must_succeed || check_script(&setup->call, setup->stage, err) == 0)
        return 0;
    if (setup->stage == STAGE_SETUP && was_used(machine) && setup->call.refusals.count &&
        has_setup_network(machine))
        error_remedy(
            err,
            "A kept VM has \"setup_network\" only for its first job. Let setup skip what is "
            "installed already, or start over with `reins vm rm %s`.",
            machine->record->name);
    return -1;
}

/* Deletions are kept too, so that a VM that starts from a snapshot does not undo them. */
static void add_setup_changes(struct tree **setup_changes, const struct sync *sync)
{
    const struct tree *both[] = {sync->setup_changes, sync->changes};
    struct tree_builder all = {0};
    for (size_t side = 0; side < COUNT(both); side++)
        for (size_t i = 0; i < tree_count(both[side]); i++)
            tree_add(&all, tree_at(both[side], i)->path, tree_at(both[side], i));
    tree_set(setup_changes, tree_build(&all));
}

static void finish_adoption(struct vm_setup *setup, const struct machine *machine,
                            const struct sync *sync)
{
    struct view there = view_copy(&sync->wanted);
    struct tree_builder files = {0};
    const struct entry *entry;
    view_apply(&there, sync->changes);
    if (machine->origin.has_other_base) {
        for (struct view_walk walk = view_walk(&there, ""); (entry = view_next(&walk));)
            tree_add(&files, entry->path, entry);
        setup->found = tree_build(&files);
    } else {
        setup->is_out_of_sync = there.changes;
    }
    view_release(&there);
}

int vm_setup_finish_stage(struct vm_setup *setup, struct machine *machine, const struct sync *sync,
                          struct tree **setup_changes, struct error *err)
{
    struct vm_call *call = &setup->call;
    int verdict = check_stage(setup, machine, err);
    if (verdict)
        return verdict;
    if (setup->stage == STAGE_READ_WORKDIR)
        save_workdir(setup, sync);
    /* The stage fails if any cached file has the wrong hash. Then every file is uploaded. */
    if (setup->stage == STAGE_HOST_CACHE && !call->status)
        buf_add(&setup->cache_hits, buf_text(&call->cache_hits), call->cache_hits.size);
    if (setup->stage == STAGE_UPLOAD_BASE) {
        collect_warnings(machine, call);
        similar_base_note_packs(machine->record, &machine->history);
        machine_close_history(machine);
        tree_set(&setup->found, NULL);
        buf_release(&setup->cache_hits);
    }
    if (setup->stage == STAGE_ADOPT)
        finish_adoption(setup, machine, sync);
    if (setup->stage == STAGE_REUSE_GIT)
        list_split(&setup->reused, buf_text(&call->head), '\n');
    if (vm_setup_reports_files(setup))
        tree_set(setup_changes, tree_retain(sync->setup_changes));
    if (!has_had_setup(machine) || !origin_has_base(&machine->origin))
        machine->record->setup_time = call->guest_time;
    if (vm_setup_runs_script(setup)) {
        add_setup_changes(setup_changes, sync);
        record_set_setup_changes(machine->record, *setup_changes);
        machine->can_snapshot = !(call->ending & DONE_BUSY);
    }
    vm_call_release(call);
    *call = (struct vm_call){0};
    setup->stage++;
    return 0;
}

void vm_setup_release(struct vm_setup *setup)
{
    vm_call_release(&setup->call);
    tree_drop(setup->found);
    list_release(&setup->reused);
    buf_release(&setup->commit);
    buf_release(&setup->cache_hits);
    *setup = (struct vm_setup){0};
}
