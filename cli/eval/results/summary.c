#include "cli/eval/results/summary.h"

#include <math.h>

#include "cli/eval/results/statistics.h"

/* Means that differ by less than this share differ only by rounding. */
#define TIE 1e-12
#define MAX_CAUSES 20

/* The samples of one task in one run. */
struct cell {
    size_t trials, graded, passes;
    double sum;
};

struct run {
    const char *name;
    const struct outcome *trials;
    size_t trial_count;
    struct cell *cells; /* one for each task */
    size_t task_count;
    size_t samples;      /* the most that a task has */
    struct range bounds; /* 0 to 1, widened to hold every reward */
};

static void set_finite(cJSON *object, const char *key, double number)
{
    json_set(object, key, isfinite(number) ? cJSON_CreateNumber(number) : NULL);
}

static void set_interval(cJSON *object, const struct moments *moments, struct range bounds,
                         bool bounds_are_known)
{
    struct range range = {NAN, NAN};
    if (moments->count)
        range = mean_interval(moments, bounds, bounds_are_known);
    double ends[] = {range.low, range.high};
    bool is_finite = isfinite(range.low) && isfinite(range.high);
    json_set(object, "interval", is_finite ? cJSON_CreateDoubleArray(ends, 2) : NULL);
}

static bool is_from_0_to_1(const struct run *run)
{
    return run->bounds.low == 0 && run->bounds.high == 1;
}

static double cell_mean(const struct cell *cell)
{
    return cell->sum / (double)cell->graded;
}

static void fill_cells(struct run *run)
{
    run->cells = xcalloc(run->task_count + 1, sizeof *run->cells);
    run->bounds = (struct range){0, 1};
    for (size_t i = 0; i < run->trial_count; i++) {
        double reward = run->trials[i].reward;
        struct cell *cell = &run->cells[run->trials[i].task];
        cell->trials++;
        run->samples = MAX(run->samples, cell->trials);
        if (isnan(reward))
            continue;
        cell->graded++;
        cell->passes += reward >= 1;
        cell->sum += reward;
        run->bounds = (struct range){MIN(run->bounds.low, reward), MAX(run->bounds.high, reward)};
    }
}

static void add_rewards(cJSON *entry, const struct run *run)
{
    struct moments means = {0};
    size_t tasks = 0, graded = 0, passes = 0;
    for (const struct cell *cell = run->cells; cell < run->cells + run->task_count; cell++) {
        tasks += cell->trials > 0;
        graded += cell->graded;
        passes += cell->passes;
        if (cell->graded)
            moments_add(&means, cell_mean(cell));
    }
    json_set_number(entry, "tasks", (double)tasks);
    json_set_number(entry, "trials", (double)run->trial_count);
    json_set_number(entry, "samples", (double)run->samples);
    json_set_number(entry, "graded_tasks", (double)means.count);
    json_set_number(entry, "graded_trials", (double)graded);
    json_set_number(entry, "null_trials", (double)(run->trial_count - graded));
    json_set_number(entry, "passed_trials", (double)passes);
    set_finite(entry, "mean_reward", moments_mean(&means));
    set_interval(entry, &means, run->bounds, is_from_0_to_1(run));
}

static bool is_useful_k(size_t k, size_t samples)
{
    bool is_power_of_2 = (k & (k - 1)) == 0;
    return k <= 10 || k == 20 || k == 25 || k == 50 || k % 100 == 0 || is_power_of_2 ||
           k == samples;
}

static void add_pass_at(cJSON *entry, const struct run *run)
{
    cJSON *rates = json_set(entry, "pass_at", cJSON_CreateObject());
    cJSON *counts = json_set(entry, "pass_at_tasks", cJSON_CreateObject());
    for (size_t k = 1; k <= run->samples; k++) {
        if (!is_useful_k(k, run->samples))
            continue;
        char key[24];
        snprintf(key, sizeof key, "%zu", k);
        struct moments chances = {0};
        for (const struct cell *cell = run->cells; cell < run->cells + run->task_count; cell++)
            if (cell->graded >= k)
                moments_add(&chances, pass_at_k(cell->graded, cell->passes, k));
        set_finite(rates, key, moments_mean(&chances));
        json_set_number(counts, key, (double)chances.count);
    }
}

static void add_usage(cJSON *entry, const struct run *run)
{
    struct outcome sum = {0};
    for (const struct outcome *trial = run->trials; trial < run->trials + run->trial_count;
         trial++) {
        sum.usd += trial->usd;
        sum.input += trial->input;
        sum.cached += trial->cached;
        sum.output += trial->output;
        sum.seconds += trial->seconds;
        sum.grader_seconds += trial->grader_seconds;
        sum.is_estimated |= trial->is_estimated;
    }
    set_finite(entry, "usd", round(sum.usd * 1e9) / 1e9);
    cJSON *tokens = json_set(entry, "tokens", cJSON_CreateObject());
    json_set_number(tokens, "input", sum.input);
    json_set_number(tokens, "cached", sum.cached);
    json_set_number(tokens, "output", sum.output);
    json_set_bool(entry, "estimated", sum.is_estimated);
    set_finite(entry, "seconds", round(sum.seconds * 1e3) / 1e3);
    set_finite(entry, "grader_seconds", round(sum.grader_seconds * 1e3) / 1e3);
}

static void add_causes(cJSON *entry, const struct run *run, const struct causes *causes,
                       bool of_nulls)
{
    size_t *counts = xcalloc(causes->count + 1, sizeof *counts);
    for (size_t i = 0; i < run->trial_count; i++) {
        const struct cause *cause = run->trials[i].cause;
        if (cause && cause->is_null == of_nulls)
            counts[cause->index]++;
    }
    cJSON *list = json_set(entry, of_nulls ? "null_causes" : "failure_causes", cJSON_CreateArray());
    for (int listed = 0; listed < MAX_CAUSES; listed++) {
        size_t most = 0;
        for (size_t i = 1; i < causes->count; i++)
            most = counts[i] > counts[most] ? i : most;
        if (!counts[most])
            break;
        cJSON *item = json_push(list);
        char *text = cause_text(causes->items[most]);
        json_set_string(item, "cause", text);
        json_set_number(item, "trials", (double)counts[most]);
        counts[most] = 0;
        free(text);
    }
    free(counts);
}

static void add_comparison(cJSON *entry, const struct run *run, const struct run *baseline)
{
    struct moments differences = {0};
    size_t wins = 0, losses = 0;
    for (size_t task = 0; task < run->task_count; task++) {
        if (!run->cells[task].graded || !baseline->cells[task].graded)
            continue;
        double ours = cell_mean(&run->cells[task]), theirs = cell_mean(&baseline->cells[task]);
        double difference = fabs(ours - theirs) <= TIE * fabs(ours) ? 0 : ours - theirs;
        moments_add(&differences, difference);
        wins += difference > 0;
        losses += difference < 0;
    }
    struct range bounds = {run->bounds.low - baseline->bounds.high,
                           run->bounds.high - baseline->bounds.low};
    json_set_string(entry, "run", run->name);
    json_set_string(entry, "baseline", baseline->name);
    json_set_number(entry, "tasks", (double)differences.count);
    set_finite(entry, "difference", moments_mean(&differences));
    set_interval(entry, &differences, bounds, is_from_0_to_1(run) && is_from_0_to_1(baseline));
    json_set_number(entry, "wins", (double)wins);
    json_set_number(entry, "losses", (double)losses);
    json_set_number(entry, "ties", (double)(differences.count - wins - losses));
}

cJSON *summary_make(const struct outcomes *outcomes)
{
    cJSON *summary = cJSON_CreateObject(), *entry;
    cJSON *entries = json_set(summary, "runs", cJSON_Duplicate(outcomes->runs, true));
    struct run *runs = NULL;
    size_t count = 0, next = 0;
    cJSON_ArrayForEach(entry, entries) {
        struct run run = {.name = json_string(entry, "run", ""),
                          .trials = outcomes->items + next,
                          .task_count = outcomes->tasks.count};
        for (; next < outcomes->count && outcomes->items[next].run == count; next++)
            run.trial_count++;
        fill_cells(&run);
        add_rewards(entry, &run);
        add_pass_at(entry, &run);
        add_usage(entry, &run);
        add_causes(entry, &run, &outcomes->causes, true);
        add_causes(entry, &run, &outcomes->causes, false);
        *PUSH(runs, count) = run;
    }
    cJSON *comparisons = json_set(summary, "comparisons", cJSON_CreateArray());
    for (size_t baseline = 0; baseline < count; baseline++) {
        for (size_t run = baseline + 1; run < count; run++)
            add_comparison(json_push(comparisons), &runs[run], &runs[baseline]);
        free(runs[baseline].cells);
    }
    free(runs);
    return summary;
}
