#include "cli/eval/make/checking.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/eval/eval.h"
#include "cli/eval/step_files.h"

#define SEARCH_ID "later-copies"
#define SEARCH_TIMEOUT_S 1800

/* The trials of one task file. */
struct trials {
    char *folder;
    cJSON *results; /* by the trial's id */
};

static int try_files(struct step_files *files, const struct checking *c, const cJSON *step,
                     struct error *err)
{
    if (!json_get(step, "files"))
        return 0;
    cJSON *copy = cJSON_CreateObject();
    char *folder = path_absolute(c->rules->out, json_string(step, "files", ""));
    json_set_string(copy, "folder", folder);
    int result = step_files_add(files, copy, err);
    cJSON_Delete(copy);
    free(folder);
    return result;
}

int checking_add(struct checking *c, struct candidate *candidate, struct error *err)
{
    struct step_files files;
    cJSON *line = candidate_line(candidate, c->rules);
    step_files_open(&files, c->client);
    bool is_usable = try_files(&files, c, json_get(line, "grade"), err) == 0 &&
                     try_files(&files, c, json_get(line, "solution"), err) == 0 &&
                     step_files_finish(&files, err) == 0;
    step_files_release(&files);
    cJSON_Delete(line);
    if (is_usable)
        c->candidates[c->count++] = candidate;
    else if (err->kind == ERR_USAGE && c->client->refusal == ERR_NONE)
        candidate_leave_out(candidate, "%s", err->cause);
    else
        return -1;
    return 0;
}

/* The runner would take --check and --setup for defaults of its jobs, and --out for its folder. */
static int run_in_folder(struct client *client, const char *folder, struct eval_tasks *tasks,
                         struct eval_plan *plan, struct error *err)
{
    const struct arguments *given = client->arguments;
    struct arguments arguments = {.command = given->command, .client = client};
    MAP_EACH(item, &given->flags)
        if (!streq(item->key, "--check") && !streq(item->key, "--setup"))
            map_put(&arguments.flags, item->key, item->value);
    string_set(&client->out, folder);
    client->arguments = &arguments;
    int code = folder_make(folder, 0777, err) < 0 ? -1 : eval_run(client, tasks, plan, err);
    client->arguments = given;
    map_release(&arguments.flags, NULL);
    return code;
}

static int read_results(struct trials *trials, struct error *err)
{
    struct buf text = {0};
    char *path = path_join(trials->folder, "results.jsonl");
    int result = file_read(path, GIB, &text, err);
    trials->results = cJSON_CreateObject();
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        cJSON *trial = json_parse_text(line);
        char *id =
            xformat("%s.%s.1", json_string(trial, "task_id", ""), json_string(trial, "run", ""));
        json_set(trials->results, id, trial);
        free(id);
    }
    buf_release(&text);
    free(path);
    return result;
}

static int make_plan(const struct checking *c, bool with_oracle, struct eval_plan *plan,
                     struct error *err)
{
    const char *agent = flag_text(c->client->arguments, "--agent");
    cJSON *run;
    if (eval_plan_add_run(plan, "nop", NULL, agent, err) < 0 ||
        (with_oracle && eval_plan_add_run(plan, "oracle", NULL, agent, err) < 0))
        return -1;
    cJSON_ArrayForEach(run, plan->runs)
        json_set_string(run, "run", json_string(run, "solver", ""));
    return 0;
}

/* The folder is named after the lines, so the same lines resume their batch. */
static int run_lines(const struct checking *c, const struct buf *lines, bool with_oracle,
                     struct trials *trials, struct error *err)
{
    struct eval_plan plan = {.runs = cJSON_CreateArray(), .samples = 1};
    struct eval_tasks tasks = {0};
    struct hash hash = hash_of(lines->data, lines->size);
    char *source = path_join(c->rules->out, ".candidates.jsonl");
    int code = -1;
    trials->folder = xformat("%s/" CHECKING_FOLDER "/%.8s", c->rules->out, hash_hex(&hash).text);
    if (file_replace(source, 0666, lines->data, lines->size, err) == 0 &&
        eval_tasks_read(&tasks, c->client->arguments, source, err) == 0 &&
        make_plan(c, with_oracle, &plan, err) == 0)
        code = run_in_folder(c->client, trials->folder, &tasks, &plan, err);
    unlink(source);
    eval_tasks_release(&tasks);
    cJSON_Delete(plan.runs);
    free(source);
    return code < 0 || code == EXIT_PARKED ? code : read_results(trials, err);
}

static const cJSON *find_trial(const struct trials *trials, const char *task, const char *run)
{
    char *id = xformat("%s.%s.1", task, run);
    const cJSON *trial = json_get(trials->results, id);
    free(id);
    return trial;
}

static const char *output_of(const cJSON *trial)
{
    return json_string(json_get(trial, "grade"), "output", "");
}

static void add_last_line(struct buf *out, const char *text)
{
    struct buf trimmed = {0};
    buf_puts(&trimmed, text);
    buf_trim(&trimmed);
    const char *last = strrchr(buf_text(&trimmed), '\n');
    buf_puts(out, trimmed.size ? ": " : "");
    text_one_line(out, last ? last + 1 : buf_text(&trimmed), 200);
    buf_release(&trimmed);
}

static void leave_out_for(struct candidate *candidate, const char *what,
                          const struct trials *trials, const char *task, const char *run)
{
    const cJSON *trial = find_trial(trials, task, run), *grade = json_get(trial, "grade");
    const char *error = json_string(grade, "error", json_string(trial, "reason", NULL));
    struct buf text = {0};
    buf_puts(&text, what);
    if (!json_get(trial, "reward") && error) {
        buf_puts(&text, ": ");
        text_one_line(&text, error, 300);
    }
    if (json_bool(grade, "timed_out", false))
        buf_puts(&text, ": it timed out");
    else
        add_last_line(&text, output_of(trial));
    candidate_leave_out(candidate, "%s (" CHECKING_FOLDER "/%s/%s.%s.1)", text.data,
                        path_name(trials->folder), task, run);
    buf_release(&text);
}

static bool has_run(const struct trials *trials, const struct candidate *candidate, const char *run)
{
    return json_get(find_trial(trials, candidate->id, run), "reward");
}

static double reward_of(const struct trials *trials, const struct candidate *candidate,
                        const char *run)
{
    return json_number(find_trial(trials, candidate->id, run), "reward", 0);
}

/* A later copy comes first, since tests that import it pass for the wrong reason. */
static void judge(struct candidate *candidate, const struct trials *trials,
                  const struct trials *search)
{
    const cJSON *searched = find_trial(search, SEARCH_ID, "nop");
    char *copy = later_copies_found(output_of(searched), candidate->id);
    if (copy)
        candidate_set_later_copy(candidate, copy);
    else if (!has_run(trials, candidate, "nop"))
        leave_out_for(candidate, "the check cannot run before it", trials, candidate->id, "nop");
    else if (!has_run(trials, candidate, "oracle"))
        leave_out_for(candidate, "the check cannot run after it", trials, candidate->id, "oracle");
    else if (reward_of(trials, candidate, "oracle") != 1)
        leave_out_for(candidate, "the check fails after it", trials, candidate->id, "oracle");
    else if (reward_of(trials, candidate, "nop") != 0)
        leave_out_for(candidate, "the check passes before it", trials, candidate->id, "nop");
    else if (json_number(searched, "reward", 0) != 1)
        leave_out_for(candidate, "the search for later copies failed", search, SEARCH_ID, "nop");
    candidate->is_kept = !candidate->reason;
}

/* It runs on the oldest base that works, because `setup` may install a copy of the base. */
static int run_search(const struct checking *c, const struct trials *trials, struct trials *search,
                      struct error *err)
{
    const struct candidate *oldest = NULL;
    struct buf searches = {0}, lines = {0};
    for (size_t i = 0; i < c->count; i++) {
        if (!has_run(trials, c->candidates[i], "nop"))
            continue;
        oldest = c->candidates[i];
        buf_puts(&searches, buf_text(&oldest->later_copies.script));
    }
    if (!oldest)
        return EXIT_DONE;
    char *script = later_copies_script(buf_text(&searches), c->rules->commits->git_dir);
    cJSON *line = candidate_line(oldest, c->rules);
    cJSON *grade = json_set(line, "grade", cJSON_CreateObject());
    json_set_string(line, "id", SEARCH_ID);
    json_set_string(grade, "run", script);
    json_set_number(grade, "timeout_s", SEARCH_TIMEOUT_S);
    cJSON_DeleteItemFromObjectCaseSensitive(line, "solution");
    candidate_add_line(&lines, line);
    int code = run_lines(c, &lines, false, search, err);
    buf_release(&searches);
    buf_release(&lines);
    free(script);
    return code;
}

static void trials_release(struct trials *trials)
{
    free(trials->folder);
    cJSON_Delete(trials->results);
}

int checking_run(const struct checking *c, struct error *err)
{
    struct trials trials = {0}, search = {0};
    struct buf lines = {0};
    for (size_t i = 0; i < c->count; i++)
        candidate_add_line(&lines, candidate_line(c->candidates[i], c->rules));
    int code = run_lines(c, &lines, true, &trials, err);
    if (code == EXIT_DONE && c->client->context.signal)
        code = EXIT_PARKED;
    if (code == EXIT_DONE)
        code = run_search(c, &trials, &search, err);
    for (size_t i = 0; code == EXIT_DONE && i < c->count; i++)
        judge(c->candidates[i], &trials, &search);
    trials_release(&trials);
    trials_release(&search);
    buf_release(&lines);
    return code;
}
