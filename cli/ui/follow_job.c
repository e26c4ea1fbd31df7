#include "cli/ui/follow_job.h"

#include <stdio.h>
#include <unistd.h>

#include "actors/events/subscription.h"
#include "base/ignore.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/changes/apply_overlay.h"
#include "cli/changes/destination.h"
#include "cli/confine/confinement.h"
#include "cli/job_flags.h"
#include "cli/ui/approval_prompt.h"
#include "cli/ui/progress.h"
#include "cli/ui/transcript.h"
#include "config/resolved_agent.h"
#include "overlay/archive.h"
#include "store/job/approval.h"
#include "store/job/export.h"

#define FILES_SHOWN 40
#define LEFT_OUT_SHOWN 5

static void stop(struct session *session, actor_id scheduler)
{
    struct job_stop *stop = NEW(struct job_stop);
    stop->cancels = session->signal == SIGINT;
    snprintf(stop->reason, sizeof stop->reason, "%s by SIG%s",
             stop->cancels ? "cancelled" : "stopped", sigabbrev_np(session->signal));
    actor_tell(session->self, scheduler, &job_stop, stop);
}

static void introduce(struct session *session, const struct job_request *order)
{
    struct buf line = {0};
    const cJSON *model =
        config_entry(&session->config, "models", json_string(order->spec, "model", NULL));
    buf_printf(&line, "job %s", order->key);
    if (streq(json_string(model, "api", ""), "replay"))
        buf_printf(&line, ", with the model's side replayed from %s",
                   path_name(json_string(model, "file", "")));
    else if (model)
        buf_printf(&line, ", with %s", json_string(model, "model", ""));
    progress_introduce(&session->console, line.data);
    buf_release(&line);
}

void foreground_free(struct job_request *order)
{
    if (order)
        job_run.release(order);
    free(order);
}

static bool is_settled(const struct asking *asking)
{
    const struct export *job = asking->context;
    const char *id = json_string(asking->approval, "id", "");
    struct error ignored;
    cJSON *summary = NULL;
    bool settled = approval_is_answered(job->store, job->key, id, &ignored) > 0 ||
                   (store_summary(job->store, job->key, &summary, &ignored) == 0 &&
                    !streq(json_string(json_get(summary, "approval"), "id", ""), id));
    cJSON_Delete(summary);
    return settled;
}

/* Whether the call that the job waits on has got its answer. */
static bool ask_person(struct session *session, const struct job_request *order)
{
    const cJSON *approval = json_get(order->result, "approval");
    if (!approval || session->signal || !question_can_be_asked())
        return false;
    struct export job = {.store = session->services.store, .key = order->key};
    struct asking *asking = NEW(struct asking);
    struct error err;
    *asking = (struct asking){cJSON_Duplicate(approval, true), is_settled, .context = &job};
    struct message *reply = session_await_reply(
        session, actor_work(session->self, LANE_SLOW, &question_topic, asking, question_ask));
    struct answer answer = {.id = json_string(approval, "id", ""),
                            .reason = asking->reason,
                            .approved = asking->outcome == ASKED_YES};
    bool answered = asking->outcome != ASKED_IN_VAIN && !session->signal;
    if (asking->outcome >= ASKED_YES && approval_answer(job.store, job.key, &answer, &err) < 0) {
        print_error(&err);
        answered = false;
    }
    message_free(reply);
    return answered;
}

/* Returns whether more pages will follow. */
static bool show_page(struct progress *progress, const struct message *reply)
{
    const struct event_page *page = reply->body;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "cannot show the job's progress");
    for (size_t i = 0; i < page->count; i++) {
        cJSON *data = json_parse_text(page->events[i].event.data);
        progress_add(progress, page->events[i].event.type, data);
        cJSON_Delete(data);
    }
    return !reply->err && !page->is_last;
}

/* Takes ownership of the order. */
static struct job_request *run_once(struct session *session, actor_id scheduler,
                                    struct job_request *order, bool quietly, struct error *err)
{
    struct progress progress;
    progress_open(&progress, &session->console);
    actor_id subscription = subscription_open(
        session->self, session->services.bus,
        &(struct subscription_options){
            .key = order->key, .after = FROM_NOW, .types = quietly ? 0 : ALL_EVENTS});
    subscription_next(session->self, subscription);
    actor_ask(session->self, scheduler, &job_run, order);
    struct message *message = NULL;
    for (bool follows = true; follows || !message;) {
        struct message *next = session_await(session);
        if (next->topic == &job_run) {
            message = next;
            subscription_finish(session->self, subscription);
            continue;
        }
        if (next->topic == &session_signal)
            stop(session, scheduler);
        if (next->topic == &subscription_page) {
            follows = show_page(&progress, next);
            if (follows)
                subscription_next(session->self, subscription);
        }
        message_free(next);
    }
    actor_stop(subscription);
    session_settle(session);
    progress_release(&progress);
    order = message->err ? NULL : message->body;
    if (message->err)
        *err = *message->err;
    else
        message->body = NULL;
    message_free(message);
    return order;
}

struct job_request *foreground_run(struct session *session, struct job_request *order, bool quietly,
                                   struct error *err)
{
    confinement_add_spec(session, order->spec);
    bool is_known =
        session_open_store(session, err) == 0 && confinement_add_job(session, order->key, err) == 0;
    actor_id scheduler = is_known ? session_serve_jobs(session, 1, err) : 0;
    if (!scheduler) {
        foreground_free(order);
        return NULL;
    }
    order->options = (struct job_options){
        .files = JOB_FILES_WRITE, .lists_host_tools = !quietly, .discards_bad_project = true};
    if (!quietly)
        introduce(session, order);
    while ((order = run_once(session, scheduler, order, quietly, err)) && !quietly &&
           ask_person(session, order)) {
        cJSON_Delete(order->result);
        cJSON_Delete(order->stats);
        order->result = order->stats = NULL;
        string_set(&order->unwritten, NULL);
        list_release(&order->webhooks);
        console_open(&session->console, session->self);
    }
    if (order && flag_text(session->arguments, "--apply"))
        applying_learn_secrets(session, NULL);
    return order;
}

void foreground_add_flag(struct buf *out, const char *name, const char *value)
{
    buf_printf(out, " %s ", name);
    transcript_word(out, value);
}

void foreground_add_command(struct buf *out, const struct arguments *arguments, const char *verb,
                            const char *key)
{
    static const char *const places[] = {"--state", "--server"};
    buf_printf(out, "reins %s ", verb);
    transcript_word(out, key);
    for (size_t i = 0; i < COUNT(places); i++)
        if (flag_text(arguments, places[i]))
            foreground_add_flag(out, places[i], flag_text(arguments, places[i]));
    buf_putc(out, '\n');
}

static void add_review(struct buf *out, const struct arguments *arguments, const char *key,
                       const char *project)
{
    const char *given = flag_text(arguments, "--ref") ? NULL : flag_text(arguments, "-C");
    buf_puts(out, "To review:    ");
    foreground_add_command(out, arguments, "diff", key);
    buf_puts(out, "To apply:     ");
    foreground_add_command(out, arguments, "apply", key);
    buf_trim(out);
    if (given || !project || access(project, F_OK) < 0)
        foreground_add_flag(out, "-C", given ? given : "YOUR_CHECKOUT");
    buf_putc(out, '\n');
}

static void add_next(struct buf *out, const struct arguments *arguments,
                     const struct job_request *order, const char *project, bool applied)
{
    const char *status = json_string(order->result, "status", "");
    if (json_get(order->result, "approval")) {
        question_show(out, json_get(order->result, "approval"));
        buf_puts(out, "To allow it:  ");
        foreground_add_command(out, arguments, "approve", order->key);
        buf_puts(out, "To refuse it: ");
        foreground_add_command(out, arguments, "deny", order->key);
    }
    if (streq(status, "parked")) {
        buf_puts(out, "To go on:     ");
        foreground_add_command(out, arguments, "resume", order->key);
        return;
    }
    if (!streq(status, "done")) {
        buf_puts(out, "To see why:   ");
        foreground_add_command(out, arguments, "logs", order->key);
    }
    const char *url = json_string(order->result, "pr_url", NULL);
    if (url) {
        buf_puts(out, "Pull request: ");
        text_one_line(out, url, 2000);
        buf_putc(out, '\n');
    }
    if (!applied && !order->unwritten && cJSON_GetArraySize(order->stats))
        add_review(out, arguments, order->key, project);
}

static void add_saved(struct buf *out, const cJSON *result, const char *folder)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(result, "saved")) {
        char *path = path_join(folder, cJSON_IsString(name) ? name->valuestring : "");
        buf_puts(out, "Saved as a patch: ");
        transcript_word(out, path);
        buf_putc(out, '\n');
        free(path);
    }
}

/* Caches are nobody's work, so they would only hide the paths that matter. */
static void add_left_out(struct buf *out, const cJSON *result)
{
    struct ignore caches = {0};
    struct list all = {0}, paths = {0};
    struct buf names = {0};
    ignore_add(&caches, "", ignore_defaults);
    json_strings(json_get(result, "left_out"), &all);
    for (size_t i = 0; i < all.count; i++)
        if (!ignore_covers(&caches, all.items[i]) && !(i && streq(all.items[i], all.items[i - 1])))
            list_add(&paths, all.items[i]);
    list_join(&names, &paths, LEFT_OUT_SHOWN);
    if (paths.count) {
        buf_puts(out, "Left out of the overlay: ");
        text_one_line(out, names.data, 1000);
        buf_putc(out, '\n');
    }
    ignore_release(&caches);
    list_release(&all);
    list_release(&paths);
    buf_release(&names);
}

static void print_result(const struct arguments *arguments, const struct job_request *order,
                         const char *project, bool applied)
{
    const cJSON *result = order->result;
    const char *status = json_string(result, "status", ""),
               *answer = json_string(result, "answer", "");
    struct usage usage = usage_from_json(json_get(result, "usage"));
    struct buf out = {0};
    bool colour = wants_colour(STDOUT_FILENO);
    /* On one terminal, the answer has just been seen as it streamed. */
    if (!isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO) || !order->did_work)
        text_escape(&out, answer, strlen(answer));
    buf_end_line(&out);
    buf_putc(&out, '\n');
    transcript_diffstat(&out, colour, order->stats, FILES_SHOWN);
    add_left_out(&out, result);
    if (!order->unwritten)
        add_saved(&out, result, order->out);
    transcript_styled(&out, colour, streq(status, "done") ? "1;32" : "1;31", status);
    buf_printf(&out, " after %.1f s: ", json_number(result, "seconds", 0));
    transcript_tally(&out, (size_t)json_count(result, "turns", 0), &usage);
    buf_putc(&out, '\n');
    add_next(&out, arguments, order, project, applied);
    print_buf(&out);
}

static void print_trouble(const char *label, const char *text)
{
    print_text(stderr, "reins: %s: %s\n", label, text);
}

int foreground_report(const struct arguments *arguments, struct job_request *order,
                      const char *project, bool applied)
{
    const cJSON *result = order->result, *warning;
    int code = exit_code_of_status(json_string(result, "status", ""));
    cJSON_ArrayForEach(warning, json_get(result, "warnings"))
        print_trouble("warning", cJSON_IsString(warning) ? warning->valuestring : "");
    if (json_get(result, "reason"))
        print_trouble(json_string(result, "status", ""), json_string(result, "reason", ""));
    if (!order->did_work && arguments->command != &wait_command &&
        (code == EXIT_FAILED || code == EXIT_LIMIT))
        fputs("This is the result of a job that had ended already; nothing ran now. "
              "`reins send` goes on with it.\n",
              stderr);
    if (order->unwritten) {
        print_trouble("the job is in the store, but its files were not written", order->unwritten);
        print_text(stderr, "Get them with: reins export %s --out DIR\n", order->key);
        code = code ? code : EXIT_FAILED;
    }
    if (wants_json(arguments))
        print_json(result);
    else
        print_result(arguments, order, project, applied);
    foreground_free(order);
    return code;
}

/* Returns the exit code, with `err` filled unless that is 0. */
static int apply_result(const struct arguments *arguments, const struct job_request *order,
                        const char *project, struct error *err)
{
    struct overlay overlay;
    struct memory_blobs pool;
    char *zip = path_join(order->out, "overlay.zip"), *folder = NULL;
    memory_blobs_init(&pool);
    /* `run` and `send` have just given the job its folder. `wait` may be typed anywhere. */
    bool is_own = project && arguments->command != &wait_command && !flag_text(arguments, "-C");
    if (archive_read(zip, &overlay, &pool, err) == 0)
        folder = is_own
                     ? xstrdup(project)
                     : destination_of_job(
                           arguments,
                           &(struct job_origin){.prefix = overlay.prefix, .project = project}, err);
    struct applying applying = {.arguments = arguments,
                                .overlay = &overlay,
                                .pool = &pool,
                                .folder = folder,
                                .job_id = json_string(order->result, "id", NULL),
                                .job_name = order->key};
    int code = folder ? applying_after_job(&applying, err) : EXIT_FAILED;
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    free(folder);
    free(zip);
    return code;
}

int foreground_conclude(const struct arguments *arguments, struct job_request *order,
                        const char *project)
{
    bool applies = flag_text(arguments, "--apply") && !order->unwritten &&
                   job_status_get(order->result) == JOB_DONE;
    struct error err;
    int failure = applies ? apply_result(arguments, order, project, &err) : 0;
    int code = foreground_report(arguments, order, project, applies && !failure);
    if (failure)
        print_error(&err);
    return failure ? failure : code;
}

bool summary_has_ended(const cJSON *summary)
{
    const char *status = json_string(summary, "status", "");
    return !streq(status, "queued") && !streq(status, "running") && !streq(status, "parked");
}

static int start_model(struct session *session, const cJSON *summary, struct error *err)
{
    cJSON *spec = cJSON_CreateObject();
    json_set_string(spec, "agent", json_string(summary, "agent", NULL));
    json_set_string(spec, "model", json_string(summary, "model_entry", NULL));
    const char *model = preset_choose_model(&session->config, spec, err);
    const cJSON *agent =
        config_entry(&session->config, "agents", json_string(spec, "agent", "default"));
    cJSON_Delete(spec);
    return model && session_add_kin_models(session, json_string(summary, "agent", "default"),
                                           err) == 0
               ? session_add_model(session, model, json_get(json_get(agent, "limits"), "usd"), err)
               : -1;
}

cJSON *foreground_prepare(struct session *session, const char *key, bool for_model,
                          struct error *err)
{
    cJSON *summary = NULL;
    if (store_summary(session->services.store, key, &summary, err) == 0 &&
        session_load_config(session, json_string(summary, "config", NULL), err) == 0 &&
        (!for_model || start_model(session, summary, err) == 0))
        return summary ? summary : cJSON_CreateObject();
    cJSON_Delete(summary);
    return NULL;
}

struct job_request *foreground_order(const struct session *session, const char *key,
                                     struct error *err)
{
    char *out;
    if (spec_take_out(session->arguments, &out, err) < 0)
        return NULL;
    struct job_request *order = NEW(struct job_request);
    *order = (struct job_request){.key = xstrdup(key), .out = out, .skip = xstrdup(out)};
    return order;
}
