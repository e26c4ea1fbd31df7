#include "actors/vm/preparation.h"

#include <fcntl.h>

#include "base/ignore.h"

#define SEED_ID (UINT32_MAX - 1)
#define SETUP_ID UINT32_MAX

/* The repository is written by hand, since each run of git costs milliseconds. */
static const char git_start[] =
    "command -v git >/dev/null || { rm -rf .git; exit; }\n"
    "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1\n"
    "mkdir -p .git/{objects,refs/heads,refs/tags,info}\n"
    "echo 'ref: refs/heads/main' >.git/HEAD\n"
    "printf '%s\\n' '[core]' repositoryformatversion=0 filemode=true bare=false fsync=none "
    "logallrefupdates=true '[user]' name=reins email=reins@example.invalid '[gc]' auto=0 "
    "'[maintenance]' auto=false >.git/config\n";
static const char git_from_history[] = "git reset -q\n";
/* With so low a threshold, all files go into one pack, which is much faster than one by one. */
static const char git_from_files[] =
    "git -c core.bigFileThreshold=0 -c core.compression=0 update-index --add -z --stdin "
    "<" SYNC_FILE_LIST "\nrm " SYNC_FILE_LIST "\n"
    "GIT_AUTHOR_DATE='946684800 +0000' GIT_COMMITTER_DATE='946684800 +0000' "
    "git commit-tree -m 'The project as the job found it' \"$(git write-tree)\" "
    ">.git/refs/heads/main\n";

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

void preparation_seed(struct vm_call *call, struct sync *sync, const struct history *history)
{
    struct buf script = {0};
    buf_printf(&script, "%sprintf %%s '%s' >.git/info/exclude\n%s", git_start, ignore_defaults,
               history->count ? git_from_history : git_from_files);
    free(call->script);
    call->script = buf_detach(&script);
    call->id = SEED_ID;
    call->flags = CALL_CLEAN_SHELL | CALL_NO_INIT | CALL_SETUP;
    call->timeout_s = 1800;
    sync->puts = tree_retain(sync->wanted.base);
    sync->put_flags = FILE_BASE;
    sync->lists_files = !history->count;
    for (size_t i = 0; i < history->count; i++)
        *PUSH(sync->history.files, sync->history.count) = (struct history_file){
            xstrdup(history->files[i].name), fcntl(history->files[i].fd, F_DUPFD_CLOEXEC, 0)};
}

bool preparation_setup(struct vm_call *call, const cJSON *settings)
{
    string_set(&call->script, json_string(settings, "setup", ""));
    call->id = SETUP_ID;
    call->flags = CALL_CLEAN_SHELL | CALL_SETUP;
    call->timeout_s = json_number(settings, "setup_s", 1800);
    return *call->script;
}

int preparation_judge_setup(const struct vm_call *call, struct error *err)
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
