#include "cli/batch/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/schema.h"
#include "base/text.h"
#include "cli/batch/results.h"
#include "cli/job_flags.h"
#include "cli/ui/batch_progress.h"

#define NAME_FILE ".batch"
#define IGNORE_FILE ".gitignore"
#define DEFAULT_SLOTS 4
#define MAX_SLOTS 1000
#define MAX_USD 1e9
#define SAVE_INTERVAL_S 10
/* A save and a tick each visit every line, so a large batch spaces them out to stay linear. */
#define SAVED_LINES_PER_S 500.0
#define COUNTED_LINES_PER_S 20000.0

static int read_retry(struct batch *b, struct error *err)
{
    static const enum job_status allowed[] = {JOB_FAILED,    JOB_LIMIT, JOB_CHECK_FAILED,
                                              JOB_CANCELLED, JOB_DONE,  JOB_PARKED};
    const struct list *given = flag_list(b->client->arguments, "--retry");
    struct list known = {0};
    int result = 0;
    for (size_t i = 0; i < COUNT(allowed); i++)
        list_add(&known, job_status_name(allowed[i]));
    for (size_t i = 0; i < given->count; i++)
        list_split(&b->retry, *given->items[i] ? given->items[i] : job_status_name(JOB_FAILED),
                   ',');
    for (size_t i = 0; result == 0 && i < b->retry.count; i++)
        if (!list_has(&known, b->retry.items[i]))
            result = schema_unknown(err, "status", b->retry.items[i], &known);
    list_release(&known);
    return result;
}

static int read_flags(struct batch *b, struct error *err)
{
    const struct arguments *arguments = b->client->arguments;
    if (client_check_server_flag(b->client, "--share", err) < 0)
        return -1;
    if (!flag_text(arguments, "--out"))
        return error_set(err, ERR_USAGE, "Say where the results go.", "--out DIR is missing");
    if (flag_number(arguments, "-j", true, MAX_SLOTS, &b->slots, err) < 0 ||
        flag_number(arguments, "--usd", false, MAX_USD, &b->usd, err) < 0 ||
        job_flags_add_settings(b->defaults, arguments, err) < 0 ||
        job_flags_add_preferences(b->defaults, arguments, err) < 0)
        return -1;
    return read_retry(b, err);
}

/* The folder holds the batch's name, so a new folder is a new batch. */
static int lock_folder(struct batch *b, struct error *err)
{
    const char *folder = b->client->out;
    struct buf name = {0};
    char *path = path_join(folder, NAME_FILE);
    int result = 0;
    b->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(b->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        result = error_set(err, ERR_BUSY, "Wait for it, or choose another --out.",
                           "another batch is running in %s", folder);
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

int batch_init(struct batch *b, struct client *client, struct error *err)
{
    *b = (struct batch){
        .client = client, .lock = -1, .slots = DEFAULT_SLOTS, .defaults = cJSON_CreateObject()};
    return read_flags(b, err);
}

int batch_lock_folder(struct batch *b, struct error *err)
{
    struct client *client = b->client;
    const struct arguments *arguments = client->arguments;
    if (!batch_tally(&b->file).jobs)
        return error_set(err, ERR_USAGE, "Check the pattern, and put it in quotes.",
                         flag_text(arguments, "--except") ? "--except leaves no task"
                                                          : "no id matches --only");
    json_set_string(b->defaults, "relative_to", b->file.folder);
    b->made_folder = access(flag_text(arguments, "--out"), F_OK) < 0;
    if (client_make_out(client, err) < 0)
        return -1;
    return lock_folder(b, err);
}

void batch_close(struct batch *b)
{
    batch_file_release(&b->file);
    list_release(&b->retry);
    cJSON_Delete(b->defaults);
    close_fd(&b->lock);
}

static cJSON *get_batch(struct batch *b, bool only_active, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "name", b->name);
    json_set_bool(params, "active", only_active);
    return client_call(b->client, OP_GET_BATCH, params, err);
}

void batch_remove_unused_folder(struct batch *b)
{
    if (!b->made_folder)
        return;
    struct error err;
    cJSON *stored = get_batch(b, true, &err);
    if (!stored && b->client->refusal == ERR_NOT_FOUND && unlinkat(b->lock, NAME_FILE, 0) == 0)
        rmdir(b->client->out);
    cJSON_Delete(stored);
}

static cJSON *settings_params(const struct batch *b)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "name", b->name);
    json_set_number(params, "slots", b->slots);
    if (b->usd > 0)
        json_set_number(params, "usd", b->usd);
    return params;
}

static cJSON *submit_params(const struct batch *b)
{
    cJSON *params = settings_params(b);
    json_set_strings(params, "retry", &b->retry);
    if (b->regrades)
        json_set_bool(params, "regrade", true);
    flag_to_param(b->client->arguments, "--share", params);
    json_set(params, "defaults", cJSON_Duplicate(b->defaults, true));
    cJSON *lines = json_set(params, "lines", cJSON_CreateArray());
    for (size_t i = 0; i < b->file.count; i++)
        if (b->file.lines[i].stage == LINE_TO_SUBMIT)
            cJSON_AddItemToArray(lines, json_parse_text(b->file.lines[i].params));
    return params;
}

static void take_refusal(struct batch *b, const cJSON *refusal)
{
    struct batch_line *line = batch_file_find(&b->file, json_string(refusal, "id", ""));
    const char *reason = json_string(refusal, "reason", NULL);
    if (!line || line->stage != LINE_SUBMITTED)
        return;
    bool may_fit_later = job_status_get(refusal) == JOB_QUEUED;
    line->stage = may_fit_later ? LINE_TO_SUBMIT : LINE_FINISHED;
    batch_line_set_status(line, may_fit_later ? JOB_QUEUED : JOB_FAILED, reason);
    if (!may_fit_later)
        batch_say(b, line, job_status_name(JOB_FAILED), reason);
}

int batch_submit(struct batch *b, struct error *err)
{
    cJSON *reply = client_call(b->client, OP_SUBMIT_BATCH, submit_params(b), err);
    if (!reply && starts_with(err->cause, "line "))
        error_context(err, "%s", b->client->arguments->words.items[0]);
    if (!reply)
        return -1;
    for (size_t i = 0; i < b->file.count; i++)
        if (b->file.lines[i].stage == LINE_TO_SUBMIT)
            b->file.lines[i].stage = LINE_SUBMITTED;
    const cJSON *refusal;
    cJSON_ArrayForEach(refusal, json_get(reply, "refused"))
        take_refusal(b, refusal);
    for (size_t i = 0; i < b->file.count; i++)
        if (b->file.lines[i].stage != LINE_TO_SUBMIT)
            string_set(&b->file.lines[i].params, NULL);
    cJSON_Delete(reply);
    return 0;
}

cJSON *batch_fetch(struct batch *b, bool only_active, struct error *err)
{
    cJSON *reply = get_batch(b, only_active, err);
    /* The batch is not stored while it has no job, as when all its lines were refused. */
    if (!reply && b->client->refusal == ERR_NOT_FOUND)
        reply = cJSON_CreateObject();
    b->file.usd = json_number(reply, "spent", b->file.usd);
    return reply;
}

static bool has_reward_of(const struct batch_line *line, const cJSON *job)
{
    return line->has_reward == (json_get(job, "reward") != NULL) &&
           line->reward == json_number(job, "reward", 0);
}

static void load_status(struct batch *b, struct batch_line *line, const cJSON *job)
{
    enum job_status status = job_status_get(job);
    bool has_stopped = !job_status_is_active(status);
    string_set(&line->model, json_string(job, "model", ""));
    line->has_job = true;
    line->is_priced = json_get(job, "usd") != NULL;
    bool starts_again =
        line->is_chosen && (b->regrades || list_has(&b->retry, job_status_name(status)));
    if (has_stopped && !starts_again && line->stage != LINE_TO_SUBMIT)
        batch_line_read_result(line, b->client->out);
    if (line->result && line->status == status && has_reward_of(line, job))
        return;
    if (!line->is_chosen)
        batch_line_set_status(line, status,
                              has_stopped ? "its result has not been collected" : NULL);
    else if (line->result) /* it is from before the job last ran */
        batch_line_set_status(line, JOB_QUEUED, NULL);
}

/* The service removes only those that have still not started. */
static int remove_deleted_lines(struct batch *b, const struct list *ids, struct error *err)
{
    cJSON *params = settings_params(b);
    json_set(params, "lines", cJSON_CreateArray());
    json_set_strings(params, "remove", ids);
    cJSON *reply = client_call(b->client, OP_SUBMIT_BATCH, params, err);
    if (!reply)
        return -1;
    const cJSON *id;
    cJSON_ArrayForEach(id, json_get(reply, "removed"))
        fprintf(stderr, "%s: removed: it had not started, and is no longer in the file\n",
                or_empty(cJSON_GetStringValue(id)));
    cJSON_Delete(reply);
    return 0;
}

int batch_load_statuses(struct batch *b, struct error *err)
{
    cJSON *reply = batch_fetch(b, false, err);
    const cJSON *job;
    struct list deleted = {0};
    if (!reply)
        return -1;
    cJSON_ArrayForEach(job, json_get(reply, "jobs")) {
        const char *id = json_string(job, "id", "");
        struct batch_line *line = batch_file_find(&b->file, id);
        if (line && (!line->is_chosen || line->stage != LINE_FINISHED))
            load_status(b, line, job);
        else if (!line && job_status_get(job) == JOB_QUEUED)
            list_add(&deleted, id);
    }
    cJSON_Delete(reply);
    int result = 0;
    if (deleted.count && !b->regrades && !flag_list(b->client->arguments, "--only")->count)
        result = remove_deleted_lines(b, &deleted, err);
    list_release(&deleted);
    return result;
}

void batch_say(struct batch *b, const struct batch_line *line, const char *what, const char *detail)
{
    struct buf text = {0};
    buf_printf(&text, "%s: %s", line->id, what);
    if (detail) {
        buf_puts(&text, ": ");
        text_one_line(&text, detail, 300);
    }
    buf_putc(&text, '\n');
    console_write(&b->client->context.console, &text);
}

void batch_say_result(struct batch *b, const struct batch_line *line, const cJSON *result)
{
    const char *reason = json_string(result, "reason", NULL);
    const cJSON *grade = json_get(result, "grade");
    char *reward = line->has_reward ? xformat("reward %g", line->reward) : NULL;
    if (reward)
        batch_say(b, line, reward, json_bool(grade, "timed_out", false) ? "timed out" : reason);
    else if (grade)
        batch_say(b, line, "no reward", json_string(grade, "error", NULL));
    else
        batch_say(b, line, job_status_name(line->status), reason);
    free(reward);
}

/* A terminal has a status line that is redrawn. Elsewhere a line is printed at each save. */
static void show_progress(struct batch *b, bool saves)
{
    struct console *console = &b->client->context.console;
    struct batch_tally tally = batch_tally(&b->file);
    struct buf line = {0};
    batch_progress_line(&line, &tally, b->worked, clock_steady() - b->began);
    console_status(console, line.data);
    buf_putc(&line, '\n');
    if (!saves || console->is_terminal)
        buf_resize(&line, 0);
    console_write(console, &line);
}

void batch_on_saved(struct batch *b, const struct error *err)
{
    if (err)
        log_failure(LOG_WARN, err, "cannot save the batch's results so far");
    b->is_saving = false;
    b->next_save = clock_steady() + MAX(SAVE_INTERVAL_S, (double)b->file.count / SAVED_LINES_PER_S);
}

void batch_tick(struct batch *b)
{
    double now = clock_steady();
    if (now < b->next_tick)
        return;
    b->next_tick = now + MAX(BATCH_TICK_S / 2, (double)b->file.count / COUNTED_LINES_PER_S);
    bool saves = !b->is_saving && now > b->next_save;
    show_progress(b, saves);
    if (!saves)
        return;
    struct actor *self = b->client->context.self;
    struct error err;
    b->is_saving = true;
    if (self)
        actor_work(self, LANE_SLOW, &batch_results_topic,
                   batch_results_gather(&b->file, b->client->out), batch_results_write);
    else
        batch_on_saved(b, batch_save(b, &err) < 0 ? &err : NULL);
}

int batch_save(struct batch *b, struct error *err)
{
    struct batch_results *results = batch_results_gather(&b->file, b->client->out);
    int result = batch_results_write(results, NULL, err);
    batch_results_topic.release(results);
    free(results);
    return result;
}

/* The results of trials give their solutions away, so no later job may get them with its project.
 */
static void ignore_folder_of_trials(const struct batch *b)
{
    static const char rules[] = "# Keeps these results out of the projects of later jobs.\n*\n";
    struct list names = {0};
    if (b->file.lines->trial && folder_list(b->lock, &names) == 0 && names.count == 1 &&
        file_create_at(b->lock, IGNORE_FILE, 0666, rules, strlen(rules)) < 0)
        log_warn("cannot write %s/" IGNORE_FILE ": %s", b->client->out, strerror(errno));
    list_release(&names);
}

int batch_run(struct batch *b, struct error *err)
{
    if (batch_submit(b, err) < 0) {
        if (err->kind == ERR_USAGE)
            batch_remove_unused_folder(b);
        return -1;
    }
    ignore_folder_of_trials(b);
    if (batch_load_statuses(b, err) < 0)
        return -1;
    b->began = clock_steady();
    if (client_attend_batch(b->client, b, err) == 0)
        return batch_save(b, err);
    struct error save_err;
    if (batch_save(b, &save_err) < 0)
        log_failure(LOG_WARN, &save_err, "cannot save the batch's results so far");
    return -1;
}
