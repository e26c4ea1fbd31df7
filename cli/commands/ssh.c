#include "cli/client/job.h"
#include "cli/ui/forwarding.h"

static int open_shell(struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    struct terminal terminal = {.socket = -1,
                                .forwarding = forwarding_open(flag_list(arguments, "-L"), err),
                                .forces_terminal = flag_text(arguments, "-t")};
    if (!terminal.forwarding)
        return -1;
    if (!flag_text(arguments, "-L") || arguments_word(arguments, 1) || terminal.forces_terminal)
        terminal.command = arguments_shell_command(arguments, 1);
    int result = client_job_open_terminal(job, flag_text(arguments, "--vm"), &terminal, err);
    forwarding_close(terminal.forwarding);
    free(terminal.command);
    return result < 0 ? -1 : terminal.status;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, open_shell, err);
}

static const struct flag flags[] = {
    {"--vm", "NAME", "which of the job's VMs (default: the agent's)"},
    {"-t", NULL, "give the command a terminal"},
    {"-L", "PORT[:PORT]",
     "forward a local port to the sandbox's (repeatable); with no CMD or -t, until Ctrl-C"},
    {0}};

const struct command ssh_command = {
    "ssh", "JOB [-- CMD...]", "Open a shell in a job's workspace; changes reach its overlay",
    1,     SIZE_MAX,          flags,
    run,   USES_SERVICE};
