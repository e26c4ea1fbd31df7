#include "cli/eval/eval.h"

#include "cli/client/client.h"
#include "cli/eval/harbor/harbor.h"
#include "cli/eval/results/results.h"
#include "cli/job_flags.h"

#define MAX_SAMPLES 10000

static int check_flags(const struct arguments *arguments, struct error *err)
{
    bool is_oracle = flag_text(arguments, "--oracle"), is_nop = flag_text(arguments, "--nop");
    if (is_oracle && is_nop)
        return error_set(err, ERR_USAGE, "Run one after the other.",
                         "--oracle cannot be used with --nop");
    if ((is_oracle || is_nop) && flag_text(arguments, "--model"))
        return error_set(err, ERR_USAGE, "Leave out --model.", "--oracle and --nop use no model");
    if (flag_text(arguments, "--regrade") && flag_text(arguments, "--retry"))
        return error_set(err, ERR_USAGE, "Run one after the other.",
                         "--retry asks the model again, so it cannot be used with --regrade");
    return 0;
}

static const char *item_or_null(const struct list *list, size_t index)
{
    return list->count ? list->items[index] : NULL;
}

static int make_plan(const struct arguments *arguments, struct eval_plan *plan, struct error *err)
{
    const struct list *models = flag_list(arguments, "--model");
    const struct list *agents = flag_list(arguments, "--agent");
    const char *solver = flag_text(arguments, "--nop") ? "nop" : NULL;
    double samples = 1;
    if (flag_text(arguments, "--oracle"))
        solver = "oracle";
    if (flag_number(arguments, "--samples", true, MAX_SAMPLES, &samples, err) < 0)
        return -1;
    plan->samples = (size_t)samples;
    for (size_t m = 0; m < MAX(models->count, 1); m++)
        for (size_t a = 0; a < MAX(agents->count, 1); a++)
            if (eval_plan_add_run(plan, solver, item_or_null(models, m), item_or_null(agents, a),
                                  err) < 0)
                return -1;
    return 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct client *client = arguments->client;
    struct eval_plan plan = {.runs = cJSON_CreateArray()};
    struct eval_tasks tasks = {0};
    int code = -1;
    if (check_flags(arguments, err) == 0 && make_plan(arguments, &plan, err) == 0 &&
        eval_tasks_read(&tasks, arguments, arguments->words.items[0], err) == 0)
        code = eval_run(client, &tasks, &plan, err);
    if (code >= 0 && eval_results_write(client->out, plan.runs, wants_json(arguments), err) < 0)
        code = -1;
    if (code >= 0)
        harbor_print_not_applied(client->out);
    eval_tasks_release(&tasks);
    cJSON_Delete(plan.runs);
    return code;
}

static const struct flag flags[] = {
    EVAL_FLAGS,
    {"--samples", "N", "how many trials each task gets in each run (default: 1)"},
    {"--model", "NAME", "a model to run; may be repeated"},
    {"--agent", "NAME", "an agent to run with each model; may be repeated"},
    {"--oracle", NULL, "use each task's own solution in place of a model"},
    {"--nop", NULL, "grade each task with no work done"},
    {"--regrade", NULL, "run the graders again on the finished trials, and ask no model"},
    EFFORT_FLAG,
    {"--only", "GLOB", "run only the tasks whose ids match; may be repeated"},
    {"--except", "GLOB", "leave out the tasks whose ids match; may be repeated"},
    {"--pass-env", "NAME", "let Harbor tasks read this variable of yours; may be repeated"},
    {"--usd", "N", "the most that all the trials may cost, also over several commands"},
    {"--retry", "[=STATUS,...]", "start the trials with these statuses again (default: failed)"},
    {"--share", "GROUP", "let this group see the server's jobs"},
    {0}};

const struct command eval_command = {
    "eval", "SOURCE", "Grade models and agents on a set of tasks", 1, 1, flags, run, USES_SERVICE};
