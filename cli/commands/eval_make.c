/* eval make. */
#include <errno.h>

#include "cli/eval/make/make.h"
#include "overlay/git/worktree.h"

#define MAX_COMMITS 100000
#define MAX_TIMEOUT_S 86400

/* Returns the real path of -C, or else of the repository that holds the current folder. */
static char *find_project(const struct arguments *arguments, struct error *err)
{
    const char *given = flag_text(arguments, "-C");
    char *folder = realpath(given ? given : ".", NULL);
    if (!folder) {
        error_fill(err, ERR_USAGE, "Name a git repository on this machine with -C.",
                   "cannot open %s: %s", given ? given : ".", strerror(errno));
        return NULL;
    }
    char *top = given ? NULL : worktree_find_top(folder);
    if (top)
        string_set(&folder, top);
    free(top);
    return folder;
}

static int read_flags(const struct arguments *arguments, struct make_options *options,
                      struct error *err)
{
    if (!options->check || !options->check[strspn(options->check, " \t\n")])
        return error_set(err, ERR_USAGE,
                         "Give the command that runs the tests, such as --check 'pytest {tests}'.",
                         "--check CMD is missing");
    if (!flag_text(arguments, "--out"))
        return error_set(err, ERR_USAGE, "Say where the tasks go.", "--out DIR is missing");
    if (arguments->client->server && (options->setup || flag_text(arguments, "--vm")))
        return error_set(err, ERR_USAGE,
                         "A server's VMs are set in its config; choose among them with --agent.",
                         "%s cannot be used with a server", options->setup ? "--setup" : "--vm");
    if (flag_number(arguments, "--commits", true, MAX_COMMITS, &options->max_commits, err) < 0 ||
        flag_number(arguments, "--tasks", true, MAX_COMMITS, &options->max_tasks, err) < 0)
        return -1;
    return flag_number(arguments, "--timeout", false, MAX_TIMEOUT_S, &options->timeout_s, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *ref = flag_text(arguments, "--ref");
    struct make_options options = {.ref = ref ? ref : "HEAD",
                                   .check = flag_text(arguments, "--check"),
                                   .setup = flag_text(arguments, "--setup"),
                                   .tests = flag_list(arguments, "--tests"),
                                   .fixtures = flag_list(arguments, "--fixtures"),
                                   .max_commits = 200,
                                   .max_tasks = 20,
                                   .rechecks = flag_text(arguments, "--recheck")};
    if (read_flags(arguments, &options, err) < 0)
        return -1;
    char *folder = find_project(arguments, err);
    options.folder = folder;
    int code = folder ? eval_make(arguments->client, &options, err) : -1;
    free(folder);
    return code;
}

static const struct flag flags[] = {
    {"-C", "DIR", "the repository, or a folder in it (default: the one that you are in)"},
    {"--check", "CMD", "runs the tests; {tests} and {test_dirs} stand for the commit's own"},
    {"--out", "DIR", "where the tasks go; give the same folder again to resume"},
    {"--ref", "REF", "the newest commit to look at (default: HEAD)"},
    {"--commits", "N", "how many commits to look at (default: 200)"},
    {"--tasks", "N", "stop once there are this many tasks (default: 20)"},
    {"--tests", "GLOB", "the files that are tests, in place of the usual names; may be repeated"},
    {"--fixtures", "GLOB", "the files that tests use, which are hidden too; may be repeated"},
    {"--setup", "CMD", "run this on each new VM first"},
    {"--timeout", "SECONDS", "how long the check may take"},
    {"--recheck", NULL, "forget the verdicts in DIR, as after a change to the sandbox"},
    {"-j", "N", "how many trials run at once (default: 4)"},
    {"--vm", "NAME", "a VM of the config, or local"},
    {"--agent", "NAME", "an agent of the config, for its VM"},
    {0}};

const struct command eval_make_command = {.name = "eval make",
                                          .summary = "Make tasks from a repository's commits",
                                          .flags = flags,
                                          .run = run,
                                          .scope = USES_SERVICE};
