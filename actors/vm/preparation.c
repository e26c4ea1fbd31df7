#include "actors/vm/preparation.h"

#include <fcntl.h>

#include "base/ignore.h"

#include "overlay/overlay.h"

#define OWN_SCRIPT_S 1800

/* The repository is written by hand, since each run of git costs milliseconds. */
static const char git_start[] =
    "command -v git >/dev/null || { rm -rf .git; exit; }\n"
    "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1\n"
    "mkdir -p .git/{objects,refs/heads,refs/tags,info}\n"
    "echo 'ref: refs/heads/main' >.git/HEAD\n"
    "printf '%s\\n' '[core]' repositoryformatversion=0 filemode=true bare=false fsync=none "
    "logallrefupdates=true '[user]' name=reins email=reins@example.invalid '[gc]' auto=0 "
    "'[maintenance]' auto=false >.git/config\n";
static const char git_from_history[] = "echo $commit >.git/refs/heads/main; git reset -q\n";
/* With so low a threshold, all files go into one pack, which is much faster than one by one. */
static const char git_from_files[] =
    "git -c core.bigFileThreshold=0 -c core.compression=0 update-index --add -z --stdin "
    "<" SYNC_FILE_LIST "\nrm " SYNC_FILE_LIST "\n"
    "GIT_AUTHOR_DATE='946684800 +0000' GIT_COMMITTER_DATE='946684800 +0000' "
    "git commit-tree -m 'The project as the job found it' \"$(git write-tree)\" "
    ">.git/refs/heads/main\n";

static const char git_remove[] = "if [ -d .git ]; then for f in .git/*; do [ $f = " SYNC_FILE_LIST
                                 " ] || rm -rf \"$f\"; done; fi\n";
/* An image may hold commits that are newer than its files, such as the very fix that is asked for.
 */
static const char git_survey[] =
    "exec 2>/dev/null; [ -d .git ] && git rev-parse -q --verify HEAD || exit\n"
    "git ls-files -z >" SURVEY_LIST "\n"
    "newer=$(git for-each-ref --no-merged HEAD --format='delete %(refname)')\n"
    "[ -z \"$newer$(git rev-list -1 --reflog --not HEAD)\" ] || {\n"
    "  [ -z \"$newer\" ] || git update-ref --no-deref --stdin <<<\"$newer\"\n"
    "  rm -rf .git/{logs,ORIG_HEAD,FETCH_HEAD}; git repack -adq; git prune; } >/dev/null\n";

void preparation_configure(struct link *link, const cJSON *record, const cJSON *settings)
{
    struct list variables = {0}, excluded = {0};
    const cJSON *variable;
    json_strings(json_get(record, "env"), &variables);
    cJSON_ArrayForEach(variable, json_get(settings, "env"))
        list_take(&variables, xformat("%s=%s", variable->string, variable->valuestring));
    json_strings(json_get(record, "excluded"), &excluded);
    struct buf *out = link_frame(link, FRAME_CONFIGURE, 0);
    frame_put_list(out, &variables);
    frame_put_text(out, json_string(settings, "shell_init", ""));
    frame_put_list(out, &excluded);
    link_send(link);
    list_release(&variables);
    list_release(&excluded);
}

static bool is_restored(const struct machine *machine)
{
    return json_get(machine->record, "from");
}

static bool has_work(const struct preparation *p, const struct machine *machine)
{
    const cJSON *settings = json_get(machine->facts, "settings");
    if (p->stage == STAGE_SURVEY)
        return json_get(settings, "workdir");
    if (p->stage == STAGE_OFFER)
        return json_bool(machine->record, "has_cache", false) && !is_restored(machine) && !p->found;
    return p->stage != STAGE_SETUP ||
           (*json_string(settings, "setup", "") && !is_restored(machine));
}

void preparation_skip(struct preparation *p, const struct machine *machine)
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
    buf_puts(script, "commit=");
    buf_shell_word(script, json_string(machine->facts, "commit", ""));
    buf_putc(script, '\n');
    sync->lists_files = !sync->history.count;
    buf_printf(script, "%sprintf %%s '%s' >.git/info/exclude\n%s", git_start, ignore_defaults,
               sync->lists_files ? git_from_files : git_from_history);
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

bool preparation_begin(struct preparation *p, const struct machine *machine, struct sync *sync)
{
    const cJSON *settings = json_get(machine->facts, "settings");
    struct buf script = {0};
    p->call.id = UINT32_MAX - p->stage;
    p->call.flags = CALL_CLEAN_SHELL | CALL_NO_INIT;
    p->call.timeout_s = OWN_SCRIPT_S;
    if (p->stage == STAGE_SURVEY) {
        p->call.flags |= CALL_SURVEY;
        buf_puts(&script, git_survey);
    } else if (p->stage == STAGE_OFFER) {
        p->call.flags |= CALL_VERIFY | CALL_SETUP;
        buf_puts(&script, "[ ! -s \"$OFFERED\" ] || sha256sum -c \"$OFFERED\" &>/dev/null");
        plan_base(sync, machine, FILE_OFFERED);
    } else if (p->stage == STAGE_SEED) {
        plan_seed(p, machine, sync, &script);
    } else {
        p->call.flags = CALL_CLEAN_SHELL | CALL_SETUP;
        p->call.timeout_s = json_number(settings, "setup_s", 1800);
        buf_puts(&script, json_string(settings, "setup", ""));
    }
    free(p->call.script);
    p->call.script = buf_detach(&script);
    return p->stage != STAGE_SETUP;
}

static int judge_setup(const struct vm_call *call, struct error *err)
{
    if (!call->status && !(call->ending & DONE_TIMED_OUT))
        return 0;
    struct buf output = {0};
    vm_call_text(&output, call, 1200);
    buf_trim(&output);
    if (call->ending & DONE_TIMED_OUT)
        error_fill(err, ERR_FAILED, "Mend the script, or raise \"setup_s\".",
                   "setup did not end within %g s:\n%s\n", call->timeout_s, buf_text(&output));
    else
        error_fill(err, ERR_FAILED, "Mend the \"setup\" script.",
                   "setup failed with status %d:\n%s\n", call->status, buf_text(&output));
    buf_release(&output);
    return -1;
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

int preparation_conclude(struct preparation *p, struct machine *machine, const struct sync *sync,
                         struct tree **drift, struct error *err)
{
    struct vm_call *call = &p->call;
    if (p->stage == STAGE_SETUP && judge_setup(call, err) < 0)
        return -1;
    if (p->stage == STAGE_SURVEY)
        take_survey(p, sync);
    /* If any file in the cache is not what its name says, all are sent. */
    if (p->stage == STAGE_OFFER && !call->status)
        buf_add(&p->had, buf_text(&call->had), call->had.size);
    if (p->stage == STAGE_SEED) {
        history_release(&machine->history);
        tree_set(&p->found, NULL);
        buf_release(&p->had);
        if (is_restored(machine))
            tree_set(drift, tree_from_json(json_get(machine->record, "drift")));
    }
    if (p->stage == STAGE_SETUP) {
        tree_set(drift, tree_retain(sync->changes));
        machine->is_quiet = !(call->ending & DONE_BUSY);
    }
    vm_call_release(call);
    p->stage++;
    return 0;
}

void preparation_release(struct preparation *p)
{
    vm_call_release(&p->call);
    tree_drop(p->found);
    buf_release(&p->commit);
    buf_release(&p->had);
    *p = (struct preparation){0};
}
