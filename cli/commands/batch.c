#include "cli/batch/batch.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/job_flags.h"
#include "cli/ui/batch_progress.h"

static int run_jobs(struct batch *b, struct error *err)
{
    if (batch_submit(b, err) < 0) {
        if (err->kind == ERR_USAGE)
            batch_remove_unused_folder(b);
        return -1;
    }
    if (batch_load_statuses(b, err) < 0)
        return -1;
    b->began = clock_steady();
    if (client_attend_batch(b->client, b, err) == 0)
        return 0;
    struct error save_err;
    if (batch_save(b, &save_err) < 0)
        log_failure(LOG_WARN, &save_err, "cannot save the batch's results so far");
    return -1;
}

static int report(struct batch *b, struct error *err)
{
    const struct arguments *arguments = b->client->arguments;
    struct batch_tally tally = batch_tally(&b->file);
    if (batch_save(b, err) < 0)
        return -1;
    if (wants_json(arguments))
        batch_print_json(&b->file);
    else
        batch_print_table(b);
    if (tally.parked + tally.queued + tally.running)
        return EXIT_PARKED;
    return tally.done == tally.jobs && !b->has_unwritten ? EXIT_DONE : EXIT_FAILED;
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct batch b;
    int code = batch_open(&b, arguments->client, err);
    if (code == 0)
        code = run_jobs(&b, err);
    if (code == 0)
        code = report(&b, err);
    batch_close(&b);
    return code;
}

static const struct flag flags[] = {
    {"--out", "DIR", "where the results go; give the same folder again to resume"},
    {"-j", "N", "how many jobs run at once (default: 4)"},
    {"--agent", "NAME", "the agent for lines that name none"},
    {"--model", "NAME", "a model of the config; with none there, the vendor's name for one"},
    EFFORT_FLAG,
    {"--vm", "NAME", "a VM of the config, or local"},
    {"--only", "GLOB", "run only the ids that match; may be repeated"},
    {"--usd", "N", "the most that the whole batch may cost, over all its runs"},
    {"--retry", "[=STATUS,...]", "start the jobs with these statuses again (default: failed)"},
    {"--share", "GROUP", "let this group see the server's jobs"},
    {0}};

const struct command batch_command = {.name = "batch",
                                      .words = "FILE",
                                      .summary = "Run one job for each line of a file",
                                      .min = 1,
                                      .max = 1,
                                      .flags = flags,
                                      .run = run,
                                      .scope = USES_SERVICE};
