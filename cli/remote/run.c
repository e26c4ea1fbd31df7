#include "cli/remote/run.h"

#include <stdio.h>

#include "cli/job_flags.h"
#include "cli/remote/attend.h"
#include "cli/remote/submit.h"

static int check_flags(const struct arguments *arguments, struct error *err)
{
    if (flag_text(arguments, "--detach") &&
        (flag_text(arguments, "--out") || flag_text(arguments, "--apply")))
        return error_set(err, ERR_USAGE, "Give them to `reins wait`, which collects the job.",
                         "--out and --apply cannot be used with --detach");
    return spec_check_project_flags(arguments, err);
}

static int set_earlier_job(struct client *client, cJSON *spec, struct error *err)
{
    char *name = remote_job_find(client, json_string(spec, "after", ""), err);
    json_set_string(spec, "after", name);
    free(name);
    return json_get(spec, "after") ? 0 : -1;
}

static int set_project(cJSON *spec, const struct arguments *arguments, const cJSON *me,
                       char **clone_url, struct error *err)
{
    const char *folder = flag_text(arguments, "-C"), *repo = flag_text(arguments, "--repo");
    const char *name = flag_text(arguments, "--project");
    json_set_string(spec, "ref", flag_text(arguments, "--ref"));
    json_set_string(spec, "named", name);
    json_set_string(spec, "after", flag_text(arguments, "--after"));
    if (json_get(spec, "after"))
        return 0;
    if (name)
        return submit_check_name(me, "projects", "project", name, err);
    if (!repo && !folder && !json_get(spec, "ref") && !submit_needs_project(me, spec))
        return 0;
    if (!repo)
        return spec_take_folder(spec, arguments, err);
    spec_set_repository(spec, repo, NULL, clone_url);
    return 0;
}

/* All that can be wrong is found before the upload. */
static cJSON *make_request(struct remote_job *job, cJSON *spec, char **out, struct error *err)
{
    const struct arguments *arguments = job->arguments;
    struct map uploads = {0};
    char *clone_url = NULL, *task = spec_read_text(arguments->words.items[0], "task", err);
    cJSON *me = task ? client_json(job->client, "GET", "/v1/me", NULL, err) : NULL;
    cJSON *request = NULL;
    json_set_string(spec, "task", task);
    if (me && spec_take_tries(spec, arguments, err) == 0 &&
        spec_take_usd(spec, arguments, err) == 0 &&
        spec_take_preferences(spec, arguments, err) == 0 &&
        submit_take_flags(spec, arguments, me, err) == 0 &&
        set_project(spec, arguments, me, &clone_url, err) == 0 &&
        spec_check_home(spec, arguments, err) == 0 &&
        spec_take_include(spec, arguments, err) == 0 &&
        (!json_get(spec, "after") || set_earlier_job(job->client, spec, err) == 0) &&
        spec_check_apply(spec, arguments, err) == 0 && spec_take_out(arguments, out, err) == 0 &&
        (request = submit_prepare(job->client, arguments, spec, clone_url, &uploads, err)))
        json_set_string(request, "id", job->name);
    submit_forget(&uploads);
    cJSON_Delete(me);
    free(clone_url);
    free(task);
    return request;
}

static int detach(const struct remote_job *job)
{
    cJSON *result = remote_job_result(job);
    if (wants_json(job->arguments))
        print_json(result);
    else
        puts(job->name);
    cJSON_Delete(result);
    return EXIT_DONE;
}

static int submit(struct remote_job *job, const cJSON *spec, const cJSON *request, const char *out,
                  struct error *err)
{
    if (remote_job_take(job, client_json(job->client, "POST", "/v1/jobs", request, err), err) < 0)
        return -1;
    if (job->client->status == 201)
        remote_job_save_include(job, json_get(spec, "include"));
    if (flag_text(job->arguments, "--detach"))
        return detach(job);
    return remote_attend(job, 0, job->client->status == 201 || remote_job_is_active(job), out, err);
}

int remote_run(struct client *client, const struct arguments *arguments, struct error *err)
{
    const char *given = flag_text(arguments, "--id");
    struct remote_job job = {client, arguments, given ? xstrdup(given) : spec_new_id(), NULL};
    char *out = NULL;
    cJSON *spec = cJSON_CreateObject();
    cJSON *request = check_flags(arguments, err) < 0 || spec_check_id(job.name, err) < 0
                         ? NULL
                         : make_request(&job, spec, &out, err);
    int code = request ? submit(&job, spec, request, out, err) : -1;
    remote_job_release(&job);
    cJSON_Delete(request);
    cJSON_Delete(spec);
    free(out);
    return code;
}
