#include "cli/eval/make/make.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/eval/make/checking.h"
#include "cli/eval/make/verdicts.h"

struct maker {
    struct client *client;
    const struct make_options *options;
    struct commits commits;
    struct candidate_rules rules;
    struct verdicts verdicts;
    struct candidate *candidates; /* one for each commit that has been examined */
    size_t examined;
};

static size_t count_kept(const struct maker *m)
{
    size_t kept = 0;
    for (size_t i = 0; i < m->examined; i++)
        kept += m->candidates[i].is_kept;
    return kept;
}

static void inherit_later_copies(const struct maker *m, struct candidate *candidate)
{
    for (const struct candidate *newer = m->candidates; newer < candidate; newer++)
        candidate_inherit_later_copy(candidate, newer, &m->commits);
}

static int add_next_commit(struct maker *m, struct checking *round, struct error *err)
{
    struct candidate *candidate = &m->candidates[m->examined];
    if (candidate_examine(candidate, &m->commits.items[m->examined++], &m->rules, err) < 0)
        return -1;
    if (!candidate->reason)
        verdicts_recall(&m->verdicts, candidate);
    inherit_later_copies(m, candidate);
    if (candidate->reason)
        return 0;
    /* The user may have edited the files of a task that was kept. */
    if (candidate->is_kept && candidate_has_files(candidate, &m->rules))
        return 0;
    int result = candidate_write_files(candidate, &m->rules, err);
    if (result == 0 && !candidate->reason && !candidate->is_kept)
        result = checking_add(round, candidate, err);
    if (candidate->reason) {
        candidate->is_kept = false;
        candidate_remove_files(candidate, &m->rules);
    }
    return result;
}

static bool wants_more(const struct maker *m, size_t pending)
{
    return m->examined < m->commits.count &&
           count_kept(m) + pending < (size_t)m->options->max_tasks;
}

static int save(struct maker *m, struct error *err)
{
    struct buf lines = {0};
    for (size_t i = 0; i < m->examined; i++)
        if (m->candidates[i].is_kept)
            candidate_add_line(&lines, candidate_line(&m->candidates[i], &m->rules));
    int result = verdicts_save(&m->verdicts, &lines, err);
    buf_release(&lines);
    return result;
}

static int run_round(struct maker *m, struct error *err)
{
    struct checking round = {.client = m->client, .rules = &m->rules};
    while (round.count < COUNT(round.candidates) && wants_more(m, round.count))
        if (add_next_commit(m, &round, err) < 0)
            return -1;
    if (round.count)
        fprintf(stderr, "Checking %zu of the first %zu commits; tasks so far: %zu\n", round.count,
                m->examined, count_kept(m));
    int code = round.count ? checking_run(&round, err) : EXIT_DONE;
    if (code != EXIT_DONE)
        return code;
    for (size_t i = 0; i < round.count; i++) {
        inherit_later_copies(m, round.candidates[i]);
        verdicts_add(&m->verdicts, round.candidates[i]);
        if (!round.candidates[i]->is_kept)
            candidate_remove_files(round.candidates[i], &m->rules);
    }
    return save(m, err);
}

static char *subject_of(const struct candidate *candidate, size_t max)
{
    struct buf subject = {0};
    const char *message = candidate->commit->message;
    char *line = xmemdup(message, strcspn(message, "\r\n"));
    text_one_line(&subject, line, max);
    free(line);
    return buf_detach(&subject);
}

static void print_as_json(const struct maker *m)
{
    cJSON *root = cJSON_CreateObject();
    char *file = path_join(m->rules.out, MAKE_TASKS_FILE);
    json_set_string(root, "file", file);
    json_set_number(root, "tasks", (double)count_kept(m));
    cJSON *commits = json_set(root, "commits", cJSON_CreateArray());
    for (size_t i = 0; i < m->examined; i++) {
        const struct candidate *candidate = &m->candidates[i];
        cJSON *item = json_push(commits);
        char *subject = subject_of(candidate, 1000);
        json_set_string(item, "commit", candidate->commit->id);
        json_set_string(item, "subject", subject);
        json_set_string(item, "task_id", candidate->is_kept ? candidate->id : NULL);
        json_set_string(item, "reason", candidate->reason);
        free(subject);
    }
    print_json(root);
    cJSON_Delete(root);
    free(file);
}

static void print_commit(const struct candidate *candidate)
{
    struct buf reason = {0};
    char *subject = subject_of(candidate, 72);
    text_one_line(&reason, or_empty(candidate->reason), 1000);
    if (candidate->is_kept)
        print_text(stdout, "%s  kept      %s\n", candidate->id, subject);
    else if (candidate->reason)
        print_text(stdout, "%s  left out  %s: %s\n", candidate->id, subject, buf_text(&reason));
    buf_release(&reason);
    free(subject);
}

static bool has_later_copies(const struct maker *m)
{
    for (size_t i = 0; i < m->examined; i++)
        if (m->candidates[i].later_copy)
            return true;
    return false;
}

static void print_as_text(const struct maker *m, int code)
{
    size_t kept = count_kept(m);
    for (size_t i = 0; i < m->examined; i++)
        print_commit(&m->candidates[i]);
    if (code == EXIT_PARKED) {
        puts("\nSome commits are not checked yet. Run the same command again to continue.");
        return;
    }
    print_text(stdout, "\n%zu of %zu commits became tasks, in %s/" MAKE_TASKS_FILE "\n", kept,
               m->examined, flag_text(m->client->arguments, "--out"));
    if (kept < (size_t)m->options->max_tasks && m->examined == (size_t)m->options->max_commits)
        puts("To look further back, raise --commits.");
    if (has_later_copies(m))
        puts(
            "The sandbox shows a later copy of the project. Uninstall it, or use a --vm that lacks "
            "it, and add --recheck.");
    else if (!kept)
        puts("If the check cannot run, use --setup, or install what it needs and add --recheck.");
}

/* All that a verdict depends on, as far as the command knows. */
static cJSON *describe_settings(const struct maker *m)
{
    static const char *const flags[] = {"--check", "--setup", "--timeout", "--vm", "--agent"};
    cJSON *settings = cJSON_CreateObject();
    json_set_string(settings, "repo", m->options->folder);
    json_set_string(settings, "server", m->client->server);
    json_set_strings(settings, "tests", m->options->tests);
    json_set_strings(settings, "fixtures", m->options->fixtures);
    for (size_t i = 0; i < COUNT(flags); i++)
        flag_to_param(m->client->arguments, flags[i], settings);
    return settings;
}

static int run_rounds(struct maker *m, struct error *err)
{
    cJSON *settings = describe_settings(m);
    int code = verdicts_open(&m->verdicts, m->rules.out, settings, m->options->rechecks, err);
    while (code == EXIT_DONE && wants_more(m, 0))
        code = m->client->context.signal ? EXIT_PARKED : run_round(m, err);
    verdicts_close(&m->verdicts);
    cJSON_Delete(settings);
    if (code < 0)
        return -1;
    if (wants_json(m->client->arguments))
        print_as_json(m);
    else
        print_as_text(m, code);
    return code == EXIT_DONE && !count_kept(m) ? EXIT_FAILED : code;
}

int eval_make(struct client *client, const struct make_options *options, struct error *err)
{
    struct maker m = {.client = client, .options = options};
    size_t max_commits = (size_t)options->max_commits;
    if (commits_read(&m.commits, options->folder, options->ref, max_commits, err) < 0 ||
        client_make_out(client, err) < 0) {
        commits_release(&m.commits);
        return -1;
    }
    char *out = xstrdup(client->out);
    m.rules = (struct candidate_rules){.commits = &m.commits,
                                       .check = options->check,
                                       .setup = options->setup,
                                       .timeout_s = options->timeout_s,
                                       .out = out};
    file_kinds_init(&m.rules.kinds, options->tests, options->fixtures);
    m.candidates = xcalloc(m.commits.count + 1, sizeof *m.candidates);
    int code = run_rounds(&m, err);
    for (size_t i = 0; i < m.examined; i++)
        candidate_release(&m.candidates[i]);
    free(m.candidates);
    map_release(&m.rules.merged_by, NULL);
    file_kinds_release(&m.rules.kinds);
    commits_release(&m.commits);
    free(out);
    return code;
}
