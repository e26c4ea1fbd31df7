#include "cli/commands/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "actors/budget/budget.h"
#include "actors/events/subscription.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/schema.h"
#include "base/text.h"
#include "cli/batch/on_server.h"
#include "cli/batch/results.h"
#include "cli/client/client.h"
#include "cli/confine/confinement.h"
#include "cli/job_flags.h"
#include "cli/ui/batch_progress.h"
#include "cli/ui/follow_job.h"
#include "store/job/summary.h"

#define NAME_FILE ".batch"
#define TICK_S 0.25

static const struct topic tick = {"tick", NULL};

static int read_retry(struct batch *b, struct error *err)
{
    const struct list *given = flag_list(b->context.arguments, "--retry");
    struct list known = {0};
    int result = 0;
    list_add_all(&known, "failed", "limit", "check_failed", "cancelled", "done", "parked", NULL);
    for (size_t i = 0; i < given->count; i++)
        list_split(&b->retry, *given->items[i] ? given->items[i] : "failed", ',');
    for (size_t i = 0; result == 0 && i < b->retry.count; i++)
        if (!list_has(&known, b->retry.items[i]))
            result = schema_unknown(err, "status", b->retry.items[i], &known);
    list_release(&known);
    return result;
}

/* The folder carries the batch's name, so a new folder is a new batch. */
static int claim_folder(struct batch *b, struct error *err)
{
    struct buf name = {0};
    char *path = path_join(b->out, NAME_FILE);
    int result = 0;
    b->lock = open(b->out, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(b->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        result = error_set(err, ERR_BUSY, "Wait for it, or choose another --out.",
                           "another batch is running in %s", b->out);
    } else if (file_read_at(AT_FDCWD, path, 0, KIB, &name) == 0 &&
               strspn(buf_text(&name), "0123456789abcdef") == BATCH_NAME_DIGITS) {
        memcpy(b->name, name.data, BATCH_NAME_DIGITS);
    } else {
        random_hex(b->name, BATCH_NAME_DIGITS);
        result = file_replace(path, 0666, b->name, BATCH_NAME_DIGITS, err);
    }
    buf_release(&name);
    free(path);
    return result;
}

int batch_refuse_line(const struct batch_line *line, struct error *err)
{
    return error_set(err, ERR_USAGE, "Give the line a new id, or choose a new --out.",
                     "line %zu: the id \"%s\" ran here with another task, project, agent, model, "
                     "check or effort",
                     line->number, line->id);
}

static int meet_earlier_job(struct batch *b, struct batch_line *line, const cJSON *summary,
                            struct error *err)
{
    if (summary && line->chosen && !job_is_same(line->spec, summary))
        return batch_refuse_line(line, err);
    line->usd = json_number(summary, "usd_of_all_attempts", 0);
    const char *status = json_string(summary, "status", "");
    if (summary && !streq(status, "running") && !(line->chosen && list_has(&b->retry, status)))
        batch_line_recall(line, b->out);
    if (line->chosen && !line->result)
        batch_line_settle(line, NULL, "queued", NULL);
    return 0;
}

static void add_own_usd(void *spent, const struct event *event)
{
    cJSON *data = json_parse_text(event->data);
    if (!json_get(data, "of_subagents"))
        *(double *)spent += json_number(json_get(data, "usage"), "usd", 0);
    cJSON_Delete(data);
}

/* A summary lacks the subagents that have not answered yet, so then the logs are summed. */
static int add_spent(struct store *store, const cJSON *job, double *spent, struct error *err)
{
    struct list family = {0};
    const char *key = json_string(job, "key", "");
    int result = job_status_is_final(job_status_get(job))
                     ? 0
                     : store_list_subagents(store, key, &family, err);
    if (family.count)
        list_add(&family, key);
    else
        *spent += json_number(job, "usd_of_all_attempts", 0);
    for (size_t i = 0; result == 0 && i < family.count; i++)
        result = store_events(store, family.items[i], 0, add_own_usd, spent, err);
    list_release(&family);
    return result;
}

/* Gives what the batch has spent so far, lines that have left the file included. */
static int meet_earlier_jobs(struct batch *b, double *spent, struct error *err)
{
    cJSON *jobs = cJSON_CreateArray(), *job;
    struct map by_id = {0};
    char *prefix = xformat("%s/", b->name);
    int result = store_list(b->context.services.store, prefix, jobs, err);
    cJSON_ArrayForEach(job, jobs) {
        map_put(&by_id, json_string(job, "id", ""), job);
        result = result < 0 ? -1 : add_spent(b->context.services.store, job, spent, err);
    }
    for (size_t i = 0; result == 0 && i < b->file.count; i++)
        result = meet_earlier_job(b, &b->file.lines[i], map_get(&by_id, b->file.lines[i].id), err);
    map_release(&by_id, NULL);
    cJSON_Delete(jobs);
    free(prefix);
    return result;
}

int batch_open(struct batch *b, const struct arguments *arguments, const cJSON *me,
               struct error *err)
{
    struct context *context = &b->context;
    *b = (struct batch){.context = {.arguments = arguments}, .lock = -1, .slots = 4};
    if (!flag_text(arguments, "--out"))
        return error_set(err, ERR_USAGE, "Say where the results go.", "--out DIR is missing");
    if (flag_number(arguments, "-j", true, 1000, &b->slots, err) < 0 ||
        flag_number(arguments, "--usd", false, 1e9, &b->usd, err) < 0 || read_retry(b, err) < 0 ||
        (!me && context_load_config(context, NULL, err) < 0) ||
        batch_file_read(&b->file, context, me, err) < 0)
        return -1;
    if (!batch_tally(&b->file).jobs)
        return error_set(err, ERR_USAGE, "Check the pattern, and put it in quotes.",
                         "no id matches --only");
    b->out = job_flags_make_out(flag_text(arguments, "--out"), err);
    return b->out ? claim_folder(b, err) : -1;
}

void batch_close(struct batch *b)
{
    context_close(&b->context);
    batch_file_release(&b->file);
    list_release(&b->retry);
    map_release(&b->asked_for, NULL);
    close_fd(&b->lock);
    free(b->out);
}

static int prepare(struct batch *b, struct error *err)
{
    struct context *context = &b->context;
    double spent = 0;
    if (context_open_store(context, err) < 0 || meet_earlier_jobs(b, &spent, err) < 0)
        return -1;
    for (size_t i = 0; i < b->file.count; i++)
        confinement_add_spec(context, b->file.lines[i].spec);
    if (b->usd)
        b->budget =
            budget_spawn(context->self, (struct budget_terms){.limit = b->usd, .spent = spent});
    return (b->scheduler = context_serve_jobs(context, (size_t)b->slots, err)) ? 0 : -1;
}

/* A few more than can run, so that the scheduler always has the next. */
static void submit(struct batch *b)
{
    for (; !b->stopped && b->next < b->file.count && b->asked < 2 * (size_t)b->slots; b->next++) {
        struct batch_line *line = &b->file.lines[b->next];
        if (!line->chosen)
            continue;
        struct job_request *order = NEW(struct job_request);
        *order = (struct job_request){
            .key = xformat("%s/%s", b->name, line->id),
            .spec = line->spec,
            .clone_url = xstrdup(line->clone_url),
            .out = path_join(b->out, line->id),
            .skip = xstrdup(b->out),
            .options = {.files = JOB_FILES_REFRESH, .resumes_after_budget = true},
            .budget = b->budget};
        map_put(&b->asked_for, order->key, line);
        line->spec = NULL;
        json_set_string(order->spec, "out", order->out);
        json_set_bool(order->spec, "batch", true);
        list_extend(&order->retry, &b->retry);
        actor_ask(b->context.self, b->scheduler, &job_run, order);
        b->asked++;
    }
}

void batch_say(struct batch *b, const char *id, const char *what, const char *detail)
{
    struct buf text = {0};
    buf_printf(&text, "%s: %s%s", id, what, detail ? ": " : "");
    text_one_line(&text, detail ? detail : "", 300);
    buf_putc(&text, '\n');
    console_write(&b->context.console, &text);
}

static void note_event(struct batch *b, const struct job_event *event)
{
    char *root = store_root_key(event->key);
    struct batch_line *line = map_get(&b->asked_for, root);
    free(root);
    if (!line)
        return;
    line->usd += event->event.spent.usd;
    if (!streq(line->status, "running"))
        batch_line_settle(line, NULL, "running", NULL);
    if (event->event.type == EVENT_TROUBLE) {
        cJSON *data = json_parse_text(event->event.data);
        batch_say(b, line->id, "warning", json_string(data, "text", ""));
        cJSON_Delete(data);
    }
}

static void note_ending(struct batch *b, const struct job_request *order, const struct error *err)
{
    struct batch_line *line = map_remove(&b->asked_for, order->key);
    char *why = err ? error_text(err) : NULL;
    bool waits = err && (err->kind == ERR_CANCELLED || err->kind == ERR_UNAVAILABLE ||
                         err->kind == ERR_BUSY);
    b->asked--;
    b->worked += order->did_work;
    b->unwritten |= order->unwritten != NULL;
    if (!waits || streq(line->status, "queued") || streq(line->status, "running"))
        batch_line_settle(line, err ? NULL : order->result, waits ? "queued" : "failed", why);
    if (order->unwritten)
        batch_say(b, line->id, "its files were not written", order->unwritten);
    if (order->did_work || (err && !waits))
        batch_say(b, line->id, line->status,
                  err ? why : json_string(order->result, "reason", NULL));
    free(why);
}

static void stop(struct batch *b)
{
    struct job_stop *stop = NEW(struct job_stop);
    snprintf(stop->reason, sizeof stop->reason, "the batch was stopped by SIG%s",
             sigabbrev_np(b->context.signal));
    actor_tell(b->context.self, b->scheduler, &job_stop, stop);
    b->stopped = true;
}

static void save(struct batch *b)
{
    b->saving = true;
    actor_work(b->context.self, LANE_SLOW, &batch_results_writing,
               batch_results_gather(&b->file, b->out), batch_results_write);
}

void batch_show_progress(struct batch *b, bool is_due)
{
    struct console *console = &b->context.console;
    struct batch_tally tally = batch_tally(&b->file);
    struct buf line = {0};
    batch_progress_line(&line, &tally, b->worked, clock_steady() - b->began);
    console_status(console, line.data);
    buf_putc(&line, '\n');
    buf_resize(&line, is_due && !console->is_terminal ? line.size : 0);
    console_write(console, &line);
}

static void on_tick(struct batch *b)
{
    bool is_due = !b->saving && clock_steady() > b->saved + BATCH_SAVE_EVERY_S;
    batch_show_progress(b, is_due);
    if (is_due)
        save(b);
    actor_timer(b->context.self, &tick, TICK_S);
}

static void drive(struct batch *b)
{
    b->began = clock_steady();
    b->subscription = subscription_open(
        b->context.self, b->context.services.bus,
        &(struct subscription_options){
            .key = ALL_JOBS,
            .types = EVENT_BIT(EVENT_START) | EVENT_BIT(EVENT_RESUME) | EVENT_BIT(EVENT_REPLY) |
                     EVENT_BIT(EVENT_SPEND) | EVENT_BIT(EVENT_COMPACT) | EVENT_BIT(EVENT_TROUBLE)});
    subscription_next(b->context.self, b->subscription);
    on_tick(b);
    for (submit(b); b->asked || b->saving; submit(b)) {
        struct message *message = context_await(&b->context);
        if (message->topic == &subscription_page) {
            const struct event_page *page = message->body;
            for (size_t i = 0; i < page->count; i++)
                note_event(b, &page->events[i]);
            if (!message->err)
                subscription_next(b->context.self, b->subscription);
        } else if (message->topic == &job_run) {
            note_ending(b, message->body, message->err);
        } else if (message->topic == &context_signal) {
            stop(b);
        } else if (message->topic == &tick) {
            on_tick(b);
        } else {
            b->saving = false;
            b->saved = clock_steady();
        }
        message_free(message);
    }
    actor_timer(b->context.self, &tick, -1);
    context_settle(&b->context);
}

int batch_save(struct batch *b, struct error *err)
{
    struct batch_results *results = batch_results_gather(&b->file, b->out);
    int result = batch_results_write(results, NULL, err);
    batch_results_writing.release(results);
    free(results);
    return result;
}

int batch_conclude(struct batch *b, struct error *err)
{
    struct batch_tally tally = batch_tally(&b->file);
    if (batch_save(b, err) < 0)
        return -1;
    if (wants_json(b->context.arguments))
        batch_print_json(&b->file);
    else
        batch_print_table(&b->file, flag_text(b->context.arguments, "--out"));
    if (tally.parked + tally.queued + tally.running)
        return EXIT_PARKED;
    return tally.done == tally.jobs && !b->unwritten ? EXIT_DONE : EXIT_FAILED;
}

static int run(const struct arguments *arguments, struct error *err)
{
    if (arguments->client->server)
        return remote_batch(arguments->client, arguments, err);
    if (flag_text(arguments, "--share"))
        return error_set(err, ERR_USAGE, "Name one with --server or REINS_SERVER.",
                         "--share needs a server");
    struct batch b;
    int code = batch_open(&b, arguments, NULL, err) < 0 ? -1 : prepare(&b, err);
    if (code == 0) {
        drive(&b);
        code = batch_conclude(&b, err);
    }
    batch_close(&b);
    return code;
}

static const struct flag flags[] = {
    {"--out", "DIR", "where the results go; the same folder again goes on where it stopped"},
    {"-j", "N", "how many jobs run at once (default: 4)"},
    {"--agent", "NAME", "the agent for lines that name none"},
    {"--model", "NAME", "a model of the config; with none there, the vendor's name for one"},
    EFFORT_FLAG,
    {"--vm", "NAME", "a VM of the config, or local"},
    {"--only", "GLOB", "run only the ids that match; may be repeated"},
    {"--usd", "N", "the most that the whole batch may cost, over all its runs"},
    {"--retry", "[=STATUS,...]", "start the jobs with these statuses again (default: failed)"},
    {"--share", "GROUP", "let this group see the server's jobs"},
    {0}};

const struct command batch_command = {"batch",
                                      "FILE",
                                      "Run one job for each line of a file",
                                      1,
                                      1,
                                      flags,
                                      .run = run,
                                      .scope = USES_SERVICE};
