#include "cli/eval/results/trial_details.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/eval/results/excerpt.h"

#define MAX_FILE_MIB 32
#define TRAJECTORY "trajectory.json"
#define PATCH "changes.patch"

/* Returns NULL if the id would lead out of the folder. */
static char *file_path(const char *out, const struct outcome *trial, const char *name)
{
    return path_problem(trial->id) ? NULL : xformat("%s/%s/%s", out, trial->id, name);
}

static size_t file_size(const char *out, const struct outcome *trial, const char *name)
{
    struct stat status;
    char *path = file_path(out, trial, name);
    size_t size = path && stat(path, &status) == 0 ? (size_t)status.st_size : 0;
    free(path);
    return size;
}

size_t trial_details_size(const char *out, const struct outcome *trial)
{
    return trial->line_size + file_size(out, trial, TRAJECTORY) + file_size(out, trial, PATCH);
}

/* Returns NULL, or why the file is not shown, which the caller frees. */
static char *read_file(struct excerpt *excerpt, const char *out, const struct outcome *trial,
                       const char *name, struct buf *text)
{
    char *path = file_path(out, trial, name);
    int code = path ? 0 : ENOENT;
    if (path && file_read_at(AT_FDCWD, path, O_NONBLOCK | O_NOFOLLOW, MAX_FILE_MIB * MIB, text) < 0)
        code = errno;
    free(path);
    if (code == ENOENT)
        return xformat("This trial has no %s.", name);
    if (code == EFBIG) {
        excerpt->is_cut = true;
        return xformat("%s is left out, because it has over %d MiB.", name, MAX_FILE_MIB);
    }
    return code ? xformat("%s cannot be read: %s.", name, strerror(code)) : NULL;
}

static cJSON *read_trajectory(cJSON *details, struct excerpt *excerpt, const char *out,
                              const struct outcome *trial)
{
    struct buf text = {0};
    char *problem = read_file(excerpt, out, trial, TRAJECTORY, &text);
    cJSON *trajectory = problem ? NULL : json_parse(buf_text(&text), text.size);
    if (!cJSON_IsArray(json_get(trajectory, "steps")))
        json_set_string(details, "no_steps", or_default(problem, TRAJECTORY " is damaged."));
    buf_release(&text);
    free(problem);
    return trajectory;
}

static void add_patch(cJSON *details, struct excerpt *excerpt, const char *out,
                      const struct outcome *trial, size_t max)
{
    struct buf text = {0};
    char *problem = read_file(excerpt, out, trial, PATCH, &text);
    if (problem)
        json_set_string(details, "no_patch", problem);
    else
        json_set(details, "patch", excerpt_patch(excerpt, &text, max));
    buf_release(&text);
    free(problem);
}

static void add_text(cJSON *to, const cJSON *from, const char *key, struct excerpt *excerpt,
                     size_t max)
{
    const char *text = json_string(from, key, NULL);
    if (text)
        json_set(to, key, excerpt_text(excerpt, text, max));
}

static void add_grade(cJSON *details, struct excerpt *excerpt, const cJSON *grade, size_t max)
{
    cJSON *shown = json_set(details, "grade", cJSON_CreateObject());
    if (cJSON_IsNumber(json_get(grade, "status")))
        json_set_number(shown, "status", json_number(grade, "status", 0));
    json_set_bool(shown, "timed_out", json_bool(grade, "timed_out", false));
    json_set_number(shown, "seconds", json_number(grade, "seconds", 0));
    add_text(shown, grade, "error", excerpt, excerpt->budget / 8);
    if (json_get(grade, "rewards")) {
        char *rewards = json_text(json_get(grade, "rewards"));
        json_set(shown, "rewards", excerpt_text(excerpt, rewards, excerpt->budget / 8));
        free(rewards);
    }
    add_text(shown, grade, "output", excerpt, MIN(max, excerpt->budget));
}

cJSON *trial_details_make(const char *out, const struct outcomes *outcomes,
                          const struct outcome *trial, size_t budget)
{
    enum { OUTPUT, CHANGES, STEPS, PARTS };
    struct excerpt excerpt = {.budget = budget};
    cJSON *details = cJSON_CreateObject(), *line = outcomes_line(outcomes, trial);
    const cJSON *grade = json_get(line, "grade");
    json_set_string(details, "status", json_string(line, "status", "unknown"));
    add_text(details, line, "reason", &excerpt, budget / 8);
    size_t sizes[PARTS] = {[OUTPUT] = strlen(json_string(grade, "output", "")),
                           [CHANGES] = file_size(out, trial, PATCH),
                           [STEPS] = file_size(out, trial, TRAJECTORY)};
    size_t share = fair_limit(sizes, PARTS, excerpt.budget);
    if (grade)
        add_grade(details, &excerpt, grade, share);
    /* A report gets passed around more than the folder does. */
    if (cJSON_GetArraySize(json_get(line, "secrets")) > 0)
        json_set_string(details, "no_patch",
                        PATCH " is left out, because a changed file contains a known secret.");
    else
        add_patch(details, &excerpt, out, trial, MIN(share, excerpt.budget));
    cJSON *trajectory = read_trajectory(details, &excerpt, out, trial);
    json_set(details, "steps", excerpt_steps(&excerpt, trajectory));
    json_set_bool(details, "is_cut", excerpt.is_cut);
    cJSON_Delete(trajectory);
    cJSON_Delete(line);
    return details;
}
