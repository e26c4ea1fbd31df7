#include "cli/remote/run.h"
#include "cli/job_flags.h"
#include "cli/ui/follow_job.h"
#include "config/resolved_agent.h"
#include "store/job/follow_up.h"

static int set_earlier_job(struct session *session, cJSON *spec, const char *name,
                           struct error *err)
{
    char *key = session_open_store(session, err) < 0
                    ? NULL
                    : store_find(session->services.store, name, err);
    int result = key ? follow_up_set_project(session->services.store, key, spec, err) : -1;
    free(key);
    return result;
}

static int set_project(struct session *session, cJSON *spec, char **clone_url, struct error *err)
{
    const struct arguments *arguments = session->arguments;
    const char *folder = flag_text(arguments, "-C"), *repo = flag_text(arguments, "--repo");
    const char *name = flag_text(arguments, "--project");
    if (spec_check_project_flags(arguments, err) < 0)
        return -1;
    if (flag_text(arguments, "--after"))
        return set_earlier_job(session, spec, flag_text(arguments, "--after"), err);
    if (flag_text(arguments, "--ref"))
        json_set_string(spec, "ref", flag_text(arguments, "--ref"));
    if (name && !config_entry(&session->config, "projects", name))
        return config_unknown(&session->config, "projects", "project", name, err);
    if (name)
        return spec_set_project(spec, &session->config, name, NULL, clone_url, err);
    if (!repo && !folder && !json_get(spec, "ref") &&
        !preset_needs_workspace(&session->config, spec))
        return 0;
    if (!repo)
        return spec_take_folder(spec, arguments, err);
    spec_set_repository(spec, repo, NULL, clone_url);
    return 0;
}

static int fill_spec(struct session *session, cJSON *spec, char **clone_url, struct error *err)
{
    const struct arguments *arguments = session->arguments;
    char *task = spec_read_text(arguments->words.items[0], "task", err);
    json_set_string(spec, "task", task);
    free(task);
    if (!json_get(spec, "task") || session_load_config(session, NULL, err) < 0 ||
        spec_take_flags(spec, arguments, err) < 0 || spec_take_tries(spec, arguments, err) < 0 ||
        spec_take_usd(spec, arguments, err) < 0 ||
        spec_take_preferences(spec, arguments, err) < 0 ||
        set_project(session, spec, clone_url, err) < 0 ||
        spec_take_include(spec, arguments, err) < 0 || spec_complete(spec, session, false, err) < 0)
        return -1;
    return spec_check_apply(spec, arguments, err);
}

static struct job_request *make_order(struct session *session, struct error *err)
{
    const char *given = flag_text(session->arguments, "--id");
    char *id = given ? xstrdup(given) : spec_new_id(), *clone_url = NULL;
    cJSON *spec = cJSON_CreateObject();
    bool filled = spec_check_id(id, err) == 0 && fill_spec(session, spec, &clone_url, err) == 0;
    struct job_request *order = filled ? foreground_order(session, id, err) : NULL;
    free(id);
    if (!order) {
        cJSON_Delete(spec);
        free(clone_url);
        return NULL;
    }
    json_set_string(spec, "out", order->out);
    order->spec = spec;
    order->clone_url = clone_url;
    if (spec_check_home(spec, session->arguments, err) < 0 ||
        (json_get(spec, "after") && follow_up_create(session->services.store, &session->config,
                                                     order->key, spec, NULL, err) < 0)) {
        foreground_free(order);
        return NULL;
    }
    return order;
}

static int run(const struct arguments *arguments, struct error *err)
{
    if (flag_text(arguments, "--detach") || flag_text(arguments, "--share"))
        return error_set(err, ERR_USAGE, "Name one with --server or REINS_SERVER.",
                         "%s needs a server",
                         flag_text(arguments, "--detach") ? "--detach" : "--share");
    struct session session = {.arguments = arguments};
    struct job_request *order = make_order(&session, err);
    order = order ? foreground_run(&session, order, false, err) : NULL;
    int code =
        order ? foreground_conclude(arguments, order, json_string(order->spec, "project", NULL))
              : -1;
    session_close(&session);
    return code;
}

static const struct flag flags[] = {
    {"-C", "DIR", "the project's folder (default: this repository, starting in this folder)"},
    {"--include", "GLOB", "give the job these ignored or withheld files; may be repeated"},
    {"--repo", "URL", "a repository in its place; owner/name means GitHub"},
    {"--ref", "REF", "its branch, tag or commit (default: its default branch)"},
    {"--project", "NAME", "a project of the config, or of the server, in its place"},
    {"--after", "JOB", "in its place, the base and the overlay of a job that has ended"},
    {"--tries", "N", "make N attempts side by side, and keep the first whose check passes"},
    {"--agent", "NAME", "an agent of the config"},
    {"--model", "NAME", "a model of the config; with none there, the vendor's name for one"},
    EFFORT_FLAG,
    {"--usd", "N", "the most that the job may cost (default: 20)"},
    {"--id", "ID", "the job's id; the same one again resumes it, or gives its result"},
    {"--out", "DIR", "where overlay.zip, changes.patch, result.json and trajectory.json go"},
    {"--apply", NULL, "apply the overlay to the project if the job is done"},
    {"--vm", "NAME", "a VM of the config, or local"},
    {"--mount", "DIR", "show a folder in the local box, read-only; may be repeated"},
    {"--allow", "HOST", "let the VM reach this host; may be repeated"},
    {"--setup", "CMD", "run this on each new VM first"},
    {"--check", "CMD", "this must pass on a clean copy before the job is done"},
    {"--detach", NULL, "leave the job to the server, and print its id"},
    {"--share", "GROUP", "let this group see the server's job"},
    {0}};

const struct command run_command = {"run",
                                    "TASK",
                                    "Run one job; a TASK of - is read from stdin",
                                    1,
                                    1,
                                    flags,
                                    .run = run,
                                    .remote = remote_run};
