#include "cli/eval/results/outcomes.h"

#include <errno.h>
#include <math.h>

#include "base/path.h"

#define REMEDY "Name the --out of a `reins eval`. Running that again rewrites the file."

struct reader {
    struct outcomes *outcomes;
    struct map runs, tasks; /* from a name to its index */
};

/* Returns the index of `name`. A new name gets the next one. */
static size_t index_of(struct map *names, const char *name)
{
    size_t *index = map_get(names, name);
    if (!index) {
        index = NEW(size_t);
        *index = names->count;
        map_put(names, name, index);
    }
    return *index;
}

static size_t find_run(struct reader *reader, const cJSON *described)
{
    const char *name = json_string(described, "run", "");
    if (!map_get(&reader->runs, name)) {
        cJSON *run = json_push(reader->outcomes->runs);
        json_set_string(run, "run", name);
        json_set_string(run, "model", json_string(described, "model", NULL));
        json_set_string(run, "agent", json_string(described, "agent", NULL));
    }
    return index_of(&reader->runs, name);
}

static size_t find_task(struct reader *reader, const char *name)
{
    if (!map_get(&reader->tasks, name))
        list_add(&reader->outcomes->tasks, name);
    return index_of(&reader->tasks, name);
}

static void add_line(struct reader *reader, const cJSON *line, off_t offset, size_t size)
{
    struct outcomes *outcomes = reader->outcomes;
    const cJSON *usage = json_get(line, "usage");
    double reward = json_number(line, "reward", NAN);
    struct outcome outcome = {
        .id = xstrdup(json_string(line, "id", "")),
        .run = find_run(reader, line),
        .task = find_task(reader, json_string(line, "task_id", "")),
        .sample = json_count(line, "sample", 1),
        .reward = isfinite(reward) ? reward : NAN,
        .input = (double)json_count(usage, "input", 0),
        .cached = (double)json_count(usage, "cached", 0),
        .output = (double)json_count(usage, "output", 0),
        .seconds = json_number(line, "seconds", 0),
        .grader_seconds = json_number(json_get(line, "grade"), "seconds", 0),
        .is_estimated = json_bool(usage, "estimated", false),
        .offset = offset,
        .line_size = size,
    };
    /* A trial that never reached a model cost nothing, whatever the price. */
    bool used_model = outcome.input + outcome.output > 0 || json_count(line, "turns", 0) > 0;
    outcome.usd = json_number(usage, "usd", used_model ? NAN : 0);
    outcome.cause = causes_find(&outcomes->causes, line, outcome.reward);
    *PUSH(outcomes->items, outcomes->count) = outcome;
}

static int read_lines(struct reader *reader, const char *path, struct error *err)
{
    FILE *file = reader->outcomes->file;
    char *text = NULL;
    size_t capacity = 0, number = 0;
    off_t offset = 0;
    int result = 0;
    for (ssize_t size; result == 0 && (size = getline(&text, &capacity, file)) > 0;) {
        cJSON *line = json_parse(text, (size_t)size);
        number++;
        if (json_string(line, "task_id", NULL))
            add_line(reader, line, offset, (size_t)size);
        else if (text[strspn(text, " \t\r\n")])
            result = error_set(err, ERR_USAGE, REMEDY, "%s:%zu: this is not a trial's result", path,
                               number);
        offset += size;
        cJSON_Delete(line);
    }
    if (result == 0 && ferror(file))
        result = error_errno(err, "cannot read %s", path);
    free(text);
    return result;
}

static int compare_outcomes(const void *left, const void *right)
{
    const struct outcome *a = left, *b = right;
    if (a->run != b->run)
        return a->run < b->run ? -1 : 1;
    if (a->task != b->task)
        return a->task < b->task ? -1 : 1;
    return (a->sample > b->sample) - (a->sample < b->sample);
}

int outcomes_read(struct outcomes *outcomes, const char *out, const cJSON *runs, struct error *err)
{
    struct reader reader = {.outcomes = outcomes};
    char *path = path_join(out, "results.jsonl");
    *outcomes = (struct outcomes){.runs = cJSON_CreateArray()};
    const cJSON *run;
    cJSON_ArrayForEach(run, runs)
        find_run(&reader, run);
    outcomes->file = fopen(path, "re");
    int result = outcomes->file ? read_lines(&reader, path, err)
                                : error_set(err, ERR_USAGE, REMEDY, "cannot read %s: %s", path,
                                            strerror(errno));
    if (outcomes->count)
        qsort(outcomes->items, outcomes->count, sizeof *outcomes->items, compare_outcomes);
    map_release(&reader.runs, free);
    map_release(&reader.tasks, free);
    free(path);
    return result;
}

cJSON *outcomes_line(const struct outcomes *outcomes, const struct outcome *outcome)
{
    if (fseeko(outcomes->file, outcome->offset, SEEK_SET) < 0)
        return NULL;
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = getline(&text, &capacity, outcomes->file);
    cJSON *line = size > 0 ? json_parse(text, (size_t)size) : NULL;
    free(text);
    return line;
}

void outcomes_release(struct outcomes *outcomes)
{
    for (size_t i = 0; i < outcomes->count; i++)
        free(outcomes->items[i].id);
    free(outcomes->items);
    cJSON_Delete(outcomes->runs);
    list_release(&outcomes->tasks);
    causes_release(&outcomes->causes);
    if (outcomes->file)
        fclose(outcomes->file);
}
