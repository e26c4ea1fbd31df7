#include "cli/eval/results/summary_table.h"

#include <math.h>
#include <stdarg.h>

#include "cli/command.h"
#include "cli/ui/table.h"

#define MAX_CAUSES 3
/* With more runs than this, each is compared only with the first. */
#define MAX_RUNS_IN_PAIRS 4

struct cell {
    char text[64];
};

static PRINTF(1) struct cell cell(const char *format, ...)
{
    struct cell made;
    va_list values;
    va_start(values, format);
    vsnprintf(made.text, sizeof made.text, format, values);
    va_end(values);
    return made;
}

static struct cell count_cell(const cJSON *object, const char *key)
{
    return cell("%.0f", json_number(object, key, 0));
}

static struct cell reward_cell(const cJSON *number, bool with_sign)
{
    if (!cJSON_IsNumber(number))
        return cell("-");
    double value = number->valuedouble;
    const char *sign = with_sign && value > 0 ? "+" : "";
    return fabs(value) < 1e6 ? cell("%s%.3f", sign, value) : cell("%s%.3e", sign, value);
}

static struct cell interval_cell(const cJSON *object, bool with_sign)
{
    const cJSON *ends = json_get(object, "interval");
    if (!ends)
        return cell("-");
    return cell("%s to %s", reward_cell(ends->child, with_sign).text,
                reward_cell(ends->child->next, with_sign).text);
}

static struct cell pass_cell(const cJSON *run, const char *k)
{
    double rate = json_number(json_get(run, "pass_at"), k, NAN);
    if (isnan(rate))
        return cell("-");
    /* Rounding must not claim that all passed, or none. */
    return cell("%.1f%%", rate > 0 && rate < 1 ? MIN(MAX(100 * rate, 0.1), 99.9) : 100 * rate);
}

static struct cell cost_cell(const cJSON *run)
{
    double usd = json_number(run, "usd", NAN);
    if (isnan(usd))
        return cell("unknown");
    const char *mark = json_bool(run, "estimated", false) ? "~" : "";
    return cell("%s$%.*f", mark, usd > 0 && usd < 0.1 ? 4 : 2, usd);
}

static struct cell tokens_cell(const cJSON *run)
{
    const cJSON *tokens = json_get(run, "tokens");
    double count = json_number(tokens, "input", 0) + json_number(tokens, "output", 0);
    if (count >= 1e6)
        return cell("%.1fM", count / 1e6);
    return count >= 1e4 ? cell("%.0fk", count / 1e3) : cell("%.0f", count);
}

static struct cell time_cell(const cJSON *run)
{
    double seconds = json_number(run, "seconds", 0);
    if (seconds >= 2 * 3600)
        return cell("%.1f h", seconds / 3600);
    return seconds >= 120 ? cell("%.0f min", seconds / 60) : cell("%.1f s", seconds);
}

/* `k` is the most samples that a task has. */
static void print_runs(const cJSON *runs, const char *k)
{
    struct table table = {0};
    const cJSON *run;
    bool has_samples = !streq(k, "1");
    table_row(&table, "RUN", "GRADED", "REWARD", "95% INTERVAL",
              has_samples ? cell("PASS@1  PASS@%s", k).text : "PASS@1", "COST", "TOKENS", "TIME",
              NULL);
    cJSON_ArrayForEach(run, runs) {
        struct cell passes = pass_cell(run, "1");
        if (has_samples)
            passes = cell("%-6s  %s", passes.text, pass_cell(run, k).text);
        struct cell graded =
            cell("%s/%s", count_cell(run, "graded_trials").text, count_cell(run, "trials").text);
        table_row(&table, json_string(run, "run", ""), graded.text,
                  reward_cell(json_get(run, "mean_reward"), false).text,
                  interval_cell(run, false).text, passes.text, cost_cell(run).text,
                  tokens_cell(run).text, time_cell(run).text, NULL);
    }
    table_print(&table, "No trials.");
}

static const char *verdict(const cJSON *comparison)
{
    const cJSON *ends = json_get(comparison, "interval");
    if (!ends)
        return "-";
    if (ends->child->valuedouble > 0)
        return "better";
    return ends->child->next->valuedouble < 0 ? "worse" : "unclear";
}

static void print_comparisons(const cJSON *comparisons, int runs)
{
    struct table table = {0};
    table_row(&table, "RUN", "AGAINST", "DIFFERENCE", "95% INTERVAL", "WINS", "LOSSES", "TIES",
              "VERDICT", NULL);
    int left = runs > MAX_RUNS_IN_PAIRS ? runs - 1 : cJSON_GetArraySize(comparisons);
    for (const cJSON *pair = comparisons->child; pair && left-- > 0; pair = pair->next)
        table_row(&table, json_string(pair, "run", ""), json_string(pair, "baseline", ""),
                  reward_cell(json_get(pair, "difference"), true).text,
                  interval_cell(pair, true).text, count_cell(pair, "wins").text,
                  count_cell(pair, "losses").text, count_cell(pair, "ties").text, verdict(pair),
                  NULL);
    putchar('\n');
    table_print(&table, "");
    if (runs > MAX_RUNS_IN_PAIRS)
        puts("The report compares the other pairs.");
}

static void print_task_count(const cJSON *run, const char *figure, double count)
{
    double tasks = json_number(run, "tasks", 0);
    if (count > 0 && count < tasks)
        printf("  %s covers %.0f of %.0f tasks.\n", figure, count, tasks);
}

static void print_nulls(const cJSON *run, const char *k)
{
    double left = json_number(run, "null_trials", 0);
    if (left == 0)
        return;
    print_text(stdout, "\n%s: %.0f of %.0f trials %s no reward, and %s not scored:\n",
               json_string(run, "run", ""), left, json_number(run, "trials", 0),
               left == 1 ? "has" : "have", left == 1 ? "is" : "are");
    int width = (int)strlen(count_cell(run, "null_trials").text);
    const cJSON *cause = json_get(run, "null_causes")->child;
    for (int i = 0; cause && i < MAX_CAUSES; i++) {
        double trials = json_number(cause, "trials", 0);
        print_text(stdout, "  %*.0f  %s\n", width, trials, json_string(cause, "cause", ""));
        left -= trials;
        cause = cause->next;
    }
    if (left > 0)
        printf("  %*.0f  with other causes\n", width, left);
    print_task_count(run, "The reward", json_number(run, "graded_tasks", 0));
    if (!streq(k, "1"))
        print_task_count(run, cell("pass@%s", k).text,
                         json_number(json_get(run, "pass_at_tasks"), k, 0));
}

void summary_table_print(const cJSON *summary)
{
    const cJSON *runs = json_get(summary, "runs"), *run;
    int64_t samples = 1;
    cJSON_ArrayForEach(run, runs)
        samples = MAX(samples, json_count(run, "samples", 1));
    struct cell k = cell("%lld", (long long)samples);
    print_runs(runs, k.text);
    if (cJSON_GetArraySize(runs) > 1)
        print_comparisons(json_get(summary, "comparisons"), cJSON_GetArraySize(runs));
    cJSON_ArrayForEach(run, runs)
        print_nulls(run, k.text);
}
