#include "actors/vm/setup.h"

#include <fcntl.h>

#include "actors/broker/allowlist.h"
#include "actors/vm/git_setup.h"
#include "base/text.h"
#include "overlay/overlay.h"

#define OWN_SCRIPT_S 1800
#define SCRIPT_WARNING "reins-warning: "

static const char git_remove[] = "shopt -s nullglob; for f in .git/*; do "
                                 "[[ $f = " GIT_SETUP_LIST "* ]] || rm -rf \"$f\"; done\n";
/* An image may hold commits that are newer than its files, such as the very fix that is asked for.
 */
static const char git_survey[] =
    "exec 2>/dev/null; [ -d .git ] && git rev-parse -q --verify HEAD || exit\n"
    "git rev-parse HEAD >.git/reins-start\n"
    "newer=$(git for-each-ref --no-merged HEAD --format='delete %(refname)')\n"
    "[ -z \"$newer$(git rev-list -1 --reflog --not HEAD)\" ] || {\n"
    "  [ -z \"$newer\" ] || git update-ref --no-deref --stdin <<<\"$newer\"\n"
    "  rm -rf .git/{logs,ORIG_HEAD,FETCH_HEAD}; git repack -adq; git prune; } >/dev/null\n";

void vm_setup_configure(struct guest_connection *link, const struct machine *machine)
{
    const cJSON *record = machine->record, *settings = json_get(machine->facts, "settings");
    struct list variables = {0}, excluded = {0};
    const cJSON *variable;
    json_strings(json_get(record, "env"), &variables);
    cJSON_ArrayForEach(variable, json_get(settings, "env"))
        list_take(&variables, xformat("%s=%s", variable->string, variable->valuestring));
    json_strings(json_get(record, "excluded"), &excluded);
    struct buf *out = guest_connection_begin_frame(link, FRAME_CONFIGURE, 0);
    frame_put_list(out, &variables);
    frame_put_text(out, json_string(settings, "shell_init", ""));
    frame_put_list(out, &excluded);
    frame_put_text(out, json_string(machine->facts, "start", ""));
    guest_connection_send(link);
    list_release(&variables);
    list_release(&excluded);
}

static bool is_restored(const struct machine *machine)
{
    return json_get(machine->record, "from");
}

static bool has_setup_network(const struct machine *machine)
{
    struct buf hosts = {0};
    bool has = allowlist_describe(json_get(machine->facts, "settings"), "setup_network", &hosts);
    buf_release(&hosts);
    return has;
}

/* A kept VM has whatever earlier jobs left in its home, and setup could run that. */
static bool was_used(const struct machine *machine)
{
    return json_bool(machine->record, "was_used", false);
}

bool vm_setup_is_setup(const struct preparation *p)
{
    return p->stage >= STAGE_SETUP && p->stage <= STAGE_SETUP_CONTROL;
}

bool vm_setup_lays_overlay(const struct preparation *p, const struct machine *machine)
{
    if (p->stage == STAGE_SETUP)
        return p->has_overlay && !has_setup_network(machine);
    return p->stage == STAGE_SETUP_CHANGED;
}

void vm_setup_undo_applied(const struct preparation *p, const struct machine *machine,
                           struct view *view)
{
    if (p->stage != STAGE_SETUP || !has_setup_network(machine))
        return;
    struct tree *before = tree_from_json(json_get(machine->facts, "before_job"));
    view_apply(view, before);
    tree_drop(before);
}

bool vm_setup_has_network(const struct preparation *p, const struct machine *machine)
{
    return p->stage == STAGE_SETUP && !was_used(machine);
}

static bool has_work(const struct preparation *p, const struct machine *machine)
{
    const cJSON *settings = json_get(machine->facts, "settings");
    if (p->stage == STAGE_SURVEY)
        return json_get(settings, "workdir");
    if (p->stage == STAGE_OFFER)
        return json_bool(machine->record, "has_cache", false) && !is_restored(machine) && !p->found;
    bool has_setup = *json_string(settings, "setup", "") && !is_restored(machine);
    if (p->stage == STAGE_SETUP_CHANGED)
        return has_setup && p->has_overlay && has_setup_network(machine);
    if (p->stage == STAGE_SETUP_CONTROL)
        return p->failure.kind != ERR_NONE;
    return p->stage != STAGE_SETUP || has_setup;
}

void vm_setup_skip(struct preparation *p, const struct machine *machine)
{
    while (!has_work(p, machine))
        p->stage++;
}

static void plan_base(struct sync *sync, const struct machine *machine, unsigned flags)
{
    const struct history *history = &machine->history;
    sync->puts = tree_retain(sync->wanted.base);
    sync->put_flags = flags;
    for (size_t i = 0; flags != FILE_PRESENT && i < history->count; i++)
        *PUSH(sync->history.files, sync->history.count) = (struct history_file){
            xstrdup(history->files[i].name), fcntl(history->files[i].fd, F_DUPFD_CLOEXEC, 0)};
}

static void add_new_repository(struct buf *script, const struct machine *machine, struct sync *sync)
{
    const cJSON *repositories = json_get(machine->facts, "repositories");
    sync->repositories = cJSON_GetArraySize(repositories) ? cJSON_Duplicate(repositories, true)
                                                          : json_parse_text("[{}]");
    git_setup_add_script(script, sync->repositories);
}

/* The image's own repository stays, unless it could hold what the job is not to see. */
static void plan_over_found(struct preparation *p, const struct machine *machine, struct sync *sync,
                            struct buf *script)
{
    struct overlay between = overlay_between(p->found, sync->wanted.base, NULL);
    sync->puts = tree_retain(between.after);
    overlay_release(&between);
    if (p->commit.size && !*json_string(machine->facts, "hide", ""))
        return;
    buf_puts(script, git_remove);
    add_new_repository(script, machine, sync);
}

static void plan_seed(struct preparation *p, const struct machine *machine, struct sync *sync,
                      struct buf *script)
{
    p->call.flags |= CALL_SETUP;
    if (p->found) {
        plan_over_found(p, machine, sync, script);
    } else if (is_restored(machine)) {
        plan_base(sync, machine, FILE_PRESENT);
    } else {
        plan_base(sync, machine, FILE_BASE);
        buf_add(&sync->had, buf_text(&p->had), p->had.size);
        add_new_repository(script, machine, sync);
    }
}

bool vm_setup_begin(struct preparation *p, const struct machine *machine, struct sync *sync)
{
    const cJSON *settings = json_get(machine->facts, "settings");
    struct buf script = {0};
    p->call.id = UINT32_MAX - p->stage;
    p->call.flags = CALL_CLEAN_SHELL | CALL_NO_INIT;
    p->call.timeout_s = OWN_SCRIPT_S;
    if (p->stage == STAGE_SURVEY) {
        buf_puts(&script, git_survey);
    } else if (p->stage == STAGE_OFFER) {
        p->call.flags |= CALL_VERIFY | CALL_SETUP;
        buf_puts(&script, "[ ! -s \"$OFFERED\" ] || sha256sum -c \"$OFFERED\" &>/dev/null");
        plan_base(sync, machine, FILE_FROM_CACHE);
    } else if (p->stage == STAGE_SEED) {
        plan_seed(p, machine, sync, &script);
    } else {
        p->call.flags = CALL_CLEAN_SHELL | CALL_SETUP;
        p->call.timeout_s = json_number(settings, "setup_s", 1800);
        buf_puts(&script, json_string(settings, "setup", ""));
    }
    free(p->call.script);
    p->call.script = buf_detach(&script);
    return !vm_setup_is_setup(p);
}

static int judge_script(const struct vm_call *call, enum stage stage, struct error *err)
{
    if (!call->status && !(call->ending & DONE_TIMED_OUT))
        return 0;
    struct buf output = {0};
    vm_call_text(&output, call, 1200);
    buf_trim(&output);
    if (stage == STAGE_SEED)
        error_fill(err, ERR_FAILED, "Check the project with `git fsck`, and the VM's git.",
                   "cannot make the git repository in the sandbox:\n%s\n", buf_text(&output));
    else if (call->ending & DONE_TIMED_OUT)
        error_fill(err, ERR_FAILED, "Mend the script, or raise \"setup_s\".",
                   "setup did not end within %g s:\n%s\n", call->timeout_s, buf_text(&output));
    else
        error_fill(err, ERR_FAILED, "Mend the \"setup\" script.",
                   "setup failed with status %d:\n%s\n", call->status, buf_text(&output));
    if (error_text_is_full_disk(buf_text(&output)))
        machine_explain_full_disk(err);
    buf_release(&output);
    return -1;
}

static void take_warnings(struct machine *machine, const struct vm_call *call)
{
    struct list lines = {0};
    list_split(&lines, buf_text(&call->head), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        struct buf line = {0};
        if (starts_with(lines.items[i], SCRIPT_WARNING)) {
            text_one_line(&line, lines.items[i] + strlen(SCRIPT_WARNING), 300);
            list_add_once(&machine->warnings, buf_text(&line));
        }
        buf_release(&line);
    }
    list_release(&lines);
}

static void take_survey(struct preparation *p, const struct sync *sync)
{
    struct view found = {0};
    view_apply(&found, sync->changes);
    p->found = found.changes;
    const char *said = buf_text(&p->call.head);
    size_t digits = strspn(said, "0123456789abcdef");
    buf_add(&p->commit, said, digits == 40 || digits == 64 ? digits : 0);
}

static int judge_control(const struct preparation *p, struct error *err)
{
    if (judge_script(&p->call, p->stage, err) < 0) {
        *err = p->failure;
        error_context(
            err, "setup ran only before the changes were laid, so what it built or installed is "
                 "from the unchanged project. It cannot be repeated without \"setup_network\", "
                 "which changed code never gets");
        return 1;
    }
    *err = p->failure;
    error_context(err,
                  "without \"setup_network\", which changed code never gets, setup works on the "
                  "unchanged project but not with the changes");
    error_remedy(err,
                 "If the changes need a new download, its host must be in the VM's \"network\".");
    return -1;
}

/* Returns as vm_setup_conclude does. */
static int judge_stage(struct preparation *p, const struct machine *machine, struct error *err)
{
    if (p->stage == STAGE_SETUP_CONTROL)
        return judge_control(p, err);
    if (p->stage == STAGE_SETUP_CHANGED)
        judge_script(&p->call, p->stage, &p->failure);
    if ((p->stage != STAGE_SEED && p->stage != STAGE_SETUP) ||
        judge_script(&p->call, p->stage, err) == 0)
        return 0;
    if (p->stage == STAGE_SETUP && was_used(machine) && p->call.refusals.count &&
        has_setup_network(machine))
        error_remedy(
            err,
            "A kept VM has \"setup_network\" only for its first job. Let setup skip what is "
            "installed already, or start anew with `reins vm rm %s`.",
            json_string(machine->record, "name", ""));
    return -1;
}

static void add_drift(struct tree **drift, const struct sync *sync)
{
    struct view all = {.changes = tree_retain(sync->drift)};
    view_apply(&all, sync->changes);
    tree_set(drift, all.changes);
}

int vm_setup_conclude(struct preparation *p, struct machine *machine, const struct sync *sync,
                      struct tree **drift, struct error *err)
{
    struct vm_call *call = &p->call;
    int verdict = judge_stage(p, machine, err);
    if (verdict)
        return verdict;
    if (p->stage == STAGE_SURVEY)
        take_survey(p, sync);
    /* If any file in the cache is not what its name says, all are sent. */
    if (p->stage == STAGE_OFFER && !call->status)
        buf_add(&p->had, buf_text(&call->had), call->had.size);
    if (p->stage == STAGE_SEED) {
        take_warnings(machine, call);
        history_release(&machine->history);
        tree_set(&p->found, NULL);
        buf_release(&p->had);
        if (is_restored(machine))
            tree_set(drift, tree_from_json(json_get(machine->record, "drift")));
    }
    if (vm_setup_is_setup(p)) {
        add_drift(drift, sync);
        machine->is_quiet = !(call->ending & DONE_BUSY);
    }
    vm_call_release(call);
    p->stage++;
    return 0;
}

void vm_setup_release(struct preparation *p)
{
    vm_call_release(&p->call);
    tree_drop(p->found);
    buf_release(&p->commit);
    buf_release(&p->had);
    *p = (struct preparation){0};
}
