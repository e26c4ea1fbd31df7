/* `approve` and `deny`. */
#include <stdio.h>

#include "cli/remote/job.h"
#include "cli/ui/approval_prompt.h"
#include "cli/ui/follow_job.h"
#include "store/job/approval.h"
#include "store/job/export.h"

static struct answer answer_of(const struct arguments *arguments, const cJSON *approval)
{
    const char *id = flag_text(arguments, "--call");
    return (struct answer){.id = id ? id : json_string(approval, "id", NULL),
                           .reason = arguments->words.count > 1 ? arguments->words.items[1] : NULL,
                           .approved = arguments->command == &approve_command};
}

static int tell(const struct arguments *arguments, const char *key, const cJSON *approval,
                bool goes_on)
{
    bool approved = arguments->command == &approve_command;
    struct buf out = {0};
    if (wants_json(arguments)) {
        cJSON *result = cJSON_CreateObject();
        json_set(result, approved ? "approved" : "denied", cJSON_Duplicate(approval, true));
        print_json(result);
        cJSON_Delete(result);
        return EXIT_DONE;
    }
    question_show(&out, approval);
    buf_printf(&out, "It is %s.\n%s", approved ? "approved" : "denied",
               goes_on ? "To wait:      " : "To go on:     ");
    foreground_add_command(&out, arguments, goes_on ? "wait" : "resume", key);
    print_buf(&out);
    return EXIT_DONE;
}

static int as_usage(struct error *err)
{
    err->kind = err->kind == ERR_CONFLICT ? ERR_USAGE : err->kind;
    return -1;
}

static int answer_job(struct session *session, const char *key, struct error *err)
{
    struct export export = {.store = session->services.store, .key = xstrdup(key)};
    int code = export_job(&export, NULL, err);
    const cJSON *approval = json_get(export.result, "approval");
    struct answer answer = answer_of(session->arguments, approval);
    if (code == 0)
        code = approval_answer(export.store, key, &answer, err) < 0
                   ? as_usage(err)
                   : tell(session->arguments, key, approval, *key == '@' && strchr(key, '/'));
    export_release(&export);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, answer_job, err);
}

static int answer_remotely(struct remote_job *job, struct error *err)
{
    cJSON *approval = cJSON_Duplicate(json_get(job->now, "approval"), true);
    struct answer answer = answer_of(job->arguments, approval);
    int code = remote_job_answer(job, answer.id, answer.approved, answer.reason, err) < 0
                   ? as_usage(err)
                   : tell(job->arguments, job->name, approval, true);
    cJSON_Delete(approval);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, answer_remotely, err);
}

static const struct flag flags[] = {
    {"--call", "ID", "only if this is the call that waits, as `reins show` names it"}, {0}};

const struct command approve_command = {
    "approve",  "JOB",           "Let the call that a job waits on run", 1, 1, flags,
    .run = run, .remote = remote};
const struct command deny_command = {
    "deny",     "JOB [REASON]",  "Refuse the call that a job waits on", 1, 2, flags,
    .run = run, .remote = remote};
