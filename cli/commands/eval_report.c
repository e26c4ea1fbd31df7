/* eval report. */
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/eval/results/results.h"

/* Only the last summary has the runs' order and agents. Without it, the results give the order. */
static cJSON *read_summary(const char *out)
{
    struct buf text = {0};
    char *path = path_join(out, "summary.json");
    file_read_at(AT_FDCWD, path, O_NONBLOCK, 64 * MIB, &text);
    cJSON *summary = json_parse(buf_text(&text), text.size);
    buf_release(&text);
    free(path);
    return summary;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *out = arguments->words.items[0];
    cJSON *summary = read_summary(out);
    int result = eval_results_write(out, json_get(summary, "runs"), wants_json(arguments), err);
    cJSON_Delete(summary);
    return result;
}

const struct command eval_report_command = {
    .name = "eval report",
    .words = "DIR",
    .summary = "Show an evaluation's results, and write its summary and report again",
    .min = 1,
    .max = 1,
    .run = run,
    .scope = WORKS_ON_FILES,
};
