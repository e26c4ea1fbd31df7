#include "cli/batch/batch.h"

#include "cli/job_flags.h"
#include "cli/ui/batch_progress.h"

static int report(const struct batch *b)
{
    const struct arguments *arguments = b->client->arguments;
    struct batch_tally tally = batch_tally(&b->file);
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
    bool has_run = batch_init(&b, arguments->client, err) == 0 &&
                   batch_file_read(&b.file, arguments->words.items[0],
                                   flag_list(arguments, "--only"), NULL, err) == 0 &&
                   batch_lock_folder(&b, err) == 0 && batch_run(&b, err) == 0;
    int code = has_run ? report(&b) : -1;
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
