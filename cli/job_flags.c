#include "cli/job_flags.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "actors/model/request.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/client/job.h"
#include "cli/user_instructions.h"
#include "config/hosts.h"
#include "config/model_family.h"
#include "store/job/spec.h"

#define MAX_USD 1e9

char *job_flags_read_text(const char *word, const char *what, struct error *err)
{
    struct buf text = {0}, quoted = {0};
    int result = 0;
    if (!streq(word, "-"))
        buf_puts(&text, word);
    else if (file_read_fd(STDIN_FILENO, MAX_TASK, &text) < 0)
        result = error_set(err, ERR_USAGE, "It may have up to 16 MiB.",
                           "cannot read the %s from stdin: %s", what, strerror(errno));
    text_from_saved(&text);
    if (result == 0 && strlen(buf_text(&text)) < text.size)
        result = error_set(err, ERR_USAGE, "Give it as text.", "the %s has a NUL byte", what);
    if (result == 0)
        result = spec_check_text(buf_text(&text), what, err);
    /* A round trip through JSON replaces bytes that are not UTF-8, just as the log will. */
    json_quote(&quoted, buf_text(&text));
    cJSON *value = result == 0 ? json_parse(quoted.data, quoted.size) : NULL;
    char *clean = xstrdup(cJSON_GetStringValue(value));
    cJSON_Delete(value);
    buf_release(&text);
    buf_release(&quoted);
    return clean;
}

char *job_flags_id(const struct arguments *arguments, struct error *err)
{
    const char *given = flag_text(arguments, "--id");
    if (!given)
        return spec_new_id();
    return spec_check_id(given, err) < 0 ? NULL : xstrdup(given);
}

int job_flags_add_usd(cJSON *params, const struct arguments *arguments, struct error *err)
{
    double usd = 0;
    int result = flag_number(arguments, "--usd", false, MAX_USD, &usd, err);
    if (usd > 0)
        json_set_number(params, "usd", usd);
    return result;
}

int job_flags_add_preferences(cJSON *params, const struct arguments *arguments, struct error *err)
{
    const char *effort = flag_text(arguments, "--effort");
    if (effort && effort_parse(effort) == EFFORT_DEFAULT)
        return error_set(err, ERR_USAGE, "Give off, minimal, low, medium, high, xhigh or max.",
                         "--effort cannot be \"%.100s\"", effort);
    if (effort)
        json_set_string(params, "effort", effort);
    return user_instructions_add(params, err);
}

int job_flags_add_settings(cJSON *params, const struct arguments *arguments, struct error *err)
{
    static const char *const flags[] = {"--agent", "--model", "--vm", "--setup", "--check"};
    const struct list *given = flag_list(arguments, "--mount");
    struct list mounts = {0};
    int result = 0;
    for (size_t i = 0; i < COUNT(flags); i++)
        if (!json_get(params, flags[i] + strlen("--")))
            flag_to_param(arguments, flags[i], params);
    for (size_t i = 0; result == 0 && i < given->count; i++) {
        list_take(&mounts, path_absolute(NULL, given->items[i]));
        if (access(mounts.items[i], F_OK) < 0)
            result = error_set(err, ERR_USAGE, "Check the path.", "cannot mount %s: %s",
                               mounts.items[i], strerror(errno));
    }
    if (mounts.count)
        json_set_strings(params, "mounts", &mounts);
    if (flag_list(arguments, "--allow")->count)
        json_set_strings(params, "allow", flag_list(arguments, "--allow"));
    if (result == 0 && host_rules_check(json_get(params, "allow"), false, err) < 0) {
        error_context(err, "--allow");
        result = -1;
    }

    list_release(&mounts);
    return result;
}

int job_flags_check_project(const struct arguments *arguments, struct error *err)
{
    static const char *const project_flags[] = {"-C", "--repo", "--project", "--after"};
    size_t projects = 0;
    for (size_t i = 0; i < COUNT(project_flags); i++)
        projects += flag_text(arguments, project_flags[i]) != NULL;
    if (projects > 1 || (flag_text(arguments, "--after") && flag_text(arguments, "--ref")))
        return error_set(err, ERR_USAGE, "Give one of -C, --repo, --project and --after.",
                         "the project is named twice");
    return 0;
}

static int add_project(cJSON *params, const struct arguments *arguments, struct error *err)
{
    const char *folder = flag_text(arguments, "-C"), *after = flag_text(arguments, "--after");
    if (folder)
        json_set_string(params, "folder", folder);
    json_set_string(params, "default_folder", ".");
    flag_to_param(arguments, "--repo", params);
    flag_to_param(arguments, "--ref", params);
    flag_to_param(arguments, "--project", params);
    if (flag_text(arguments, "--include"))
        json_set_strings(params, "include", flag_list(arguments, "--include"));
    json_set_bool(params, "needs_folder", flag_text(arguments, "--apply"));
    if (!after)
        return 0;
    char *name = client_find_job(arguments->client, after, err);
    json_set_string(params, "after", name);
    free(name);
    return json_get(params, "after") ? 0 : -1;
}

void job_flags_add_mode(cJSON *params, const char *mode)
{
    json_set_string(json_set(params, "settings", cJSON_CreateObject()), "mode", mode);
}

int job_flags_add_new_job(cJSON *params, const struct arguments *arguments, struct error *err)
{
    double tries = 1;
    if (flag_number(arguments, "--tries", true, MAX_TRIES, &tries, err) < 0)
        return -1;
    if (tries > 1)
        json_set_number(params, "tries", tries);
    if (flag_text(arguments, "--plan"))
        job_flags_add_mode(params, "plan");
    flag_to_param(arguments, "--share", params);
    if (job_flags_add_settings(params, arguments, err) < 0 ||
        job_flags_add_usd(params, arguments, err) < 0 ||
        job_flags_add_preferences(params, arguments, err) < 0)
        return -1;
    return add_project(params, arguments, err);
}

char *job_flags_make_out(const char *given, struct error *err)
{
    char *absolute = path_absolute(NULL, given), *real = NULL;
    if (folder_make(absolute, 0777, err) == 0) {
        if (access(absolute, W_OK | X_OK) == 0)
            real = realpath(absolute, NULL);
        if (!real)
            error_fill_errno(err, "cannot write to %s", absolute);
    }
    if (!real)
        error_fill(err, ERR_USAGE, "Give --out a folder that you can write to.", "%s", err->cause);
    free(absolute);
    return real;
}
