#include "cli/eval/results/results.h"

#include "base/file.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/eval/results/report.h"
#include "cli/eval/results/summary.h"
#include "cli/eval/results/summary_table.h"

static int write_summary(const char *out, const cJSON *summary, struct error *err)
{
    struct buf text = {0};
    char *path = path_join(out, "summary.json");
    json_print_pretty(&text, summary);
    int result = file_replace(path, 0666, text.data, text.size, err);
    buf_release(&text);
    free(path);
    return result;
}

static int write_all(const char *out, const struct outcomes *outcomes, bool as_json,
                     struct error *err)
{
    cJSON *summary = summary_make(outcomes);
    int result = write_summary(out, summary, err);
    /* The table does not wait for the report, and is worth showing even if the disk is full. */
    if (!as_json)
        summary_table_print(summary);
    fflush(stdout);
    if (result == 0)
        result = report_write(out, outcomes, summary, err);
    if (result == 0 && as_json)
        print_json(summary);
    else if (result == 0)
        print_text(stdout, "\nReport: %s%sreport.html\n", out, ends_with(out, "/") ? "" : "/");
    cJSON_Delete(summary);
    return result;
}

int eval_results_write(const char *out, const cJSON *runs, bool as_json, struct error *err)
{
    struct outcomes outcomes;
    int result = outcomes_read(&outcomes, out, runs, err);
    if (result == 0)
        result = write_all(out, &outcomes, as_json, err);
    outcomes_release(&outcomes);
    return result;
}
