#include "cli/job_flags.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "actors/model/request.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/user_instructions.h"
#include "config/hosts.h"
#include "config/model_family.h"
#include "config/resolved_agent.h"
#include "overlay/git/worktree.h"

#define MAX_USD 1e9

char *spec_read_text(const char *word, const char *what, struct error *err)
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
    /* As the log will give it back: bytes that are not UTF-8 are replaced. */
    json_quote(&quoted, buf_text(&text));
    cJSON *value = result == 0 ? json_parse(quoted.data, quoted.size) : NULL;
    char *clean = xstrdup(cJSON_GetStringValue(value));
    cJSON_Delete(value);
    buf_release(&text);
    buf_release(&quoted);
    return clean;
}

int spec_check_project_flags(const struct arguments *arguments, struct error *err)
{
    if (!!flag_text(arguments, "-C") + !!flag_text(arguments, "--repo") +
                !!flag_text(arguments, "--project") + !!flag_text(arguments, "--after") >
            1 ||
        (flag_text(arguments, "--after") && flag_text(arguments, "--ref")))
        return error_set(err, ERR_USAGE, "Give one of -C, --repo, --project and --after.",
                         "the project is named twice");
    return 0;
}

/* A pattern with a slash is a path, and starts where the user is. */
static char *include_from_project(const char *pattern, const char *project, const char *start)
{
    const char *inside = *pattern == '/' ? path_inside(pattern, project) : NULL;
    if (inside)
        return xformat("/%s", inside);
    if (!*start || *pattern == '/' || !memchr(pattern, '/', strlen(pattern) - 1))
        return xstrdup(pattern);
    char *folder = xstrdup(start);
    for (pattern += starts_with(pattern, "./") ? 2 : 0; starts_with(pattern, "../"); pattern += 3) {
        char *above = path_parent(folder);
        free(folder);
        folder = above;
    }
    char *path = xformat("%s%s/%s", *folder ? "/" : "", folder, pattern);
    free(folder);
    return path;
}

int spec_take_include(cJSON *spec, const struct arguments *arguments, struct error *err)
{
    const struct list *given = flag_list(arguments, "--include");
    const char *project = json_string(spec, "project", NULL);
    struct list patterns = {0};
    if (!given->count)
        return 0;
    if (!project || flag_text(arguments, "--after"))
        return error_set(err, ERR_USAGE, "Run in the folder that has them, or name it with -C.",
                         "--include takes ignored files from a folder on this machine");
    json_strings(json_get(spec, "include"), &patterns);
    for (size_t i = 0; i < given->count; i++)
        list_take(&patterns,
                  include_from_project(given->items[i], project, json_string(spec, "start", "")));
    json_set_strings(spec, "include", &patterns);
    list_release(&patterns);
    return 0;
}

int spec_take_folder(cJSON *spec, const struct arguments *arguments, struct error *err)
{
    const char *given = flag_text(arguments, "-C");
    if (spec_set_folder(spec, given ? given : ".", NULL, err) < 0)
        return -1;
    if (given)
        return 0;
    const char *here = json_string(spec, "project", "");
    char *project = worktree_default_project(here);
    if (!streq(project, here))
        json_set_string(spec, "start", path_inside(here, project));
    json_set_string(spec, "project", project);
    free(project);
    return 0;
}

int spec_check_home(const cJSON *spec, const struct arguments *arguments, struct error *err)
{
    bool is_chosen = flag_text(arguments, "-C") || flag_text(arguments, "--after");
    return is_chosen ? 0 : spec_refuse_home(spec, err);
}

int spec_take_tries(cJSON *spec, const struct arguments *arguments, struct error *err)
{
    double tries = 1;
    int result = flag_number(arguments, "--tries", true, MAX_TRIES, &tries, err);
    if (tries > 1)
        json_set_number(spec, "tries", tries);
    return result;
}

int spec_take_usd(cJSON *spec, const struct arguments *arguments, struct error *err)
{
    double usd = 0;
    int result = flag_number(arguments, "--usd", false, MAX_USD, &usd, err);
    if (usd > 0)
        json_set_number(spec, "usd", usd);
    return result;
}

int spec_take_preferences(cJSON *spec, const struct arguments *arguments, struct error *err)
{
    const char *effort = flag_text(arguments, "--effort");
    if (effort && effort_parse(effort) == EFFORT_DEFAULT)
        return error_set(err, ERR_USAGE, "Give off, minimal, low, medium, high, xhigh or max.",
                         "--effort cannot be \"%.100s\"", effort);
    if (effort)
        json_set_string(spec, "effort", effort);
    return user_instructions_add(spec, err);
}

int spec_check_apply(const cJSON *spec, const struct arguments *arguments, struct error *err)
{
    if (flag_text(arguments, "--apply") && (!json_get(spec, "project") || json_get(spec, "ref")))
        return error_set(err, ERR_USAGE, "Use -C with a checkout, or apply the overlay afterwards.",
                         "--apply needs a folder to apply to");
    return 0;
}

int spec_take_flags(cJSON *spec, const struct arguments *arguments, struct error *err)
{
    static const char *const flags[] = {"--agent", "--model", "--vm", "--setup", "--check"};
    const struct list *given = flag_list(arguments, "--mount");
    struct list mounts = {0};
    int result = 0;
    for (size_t i = 0; i < COUNT(flags); i++)
        if (flag_text(arguments, flags[i]) && !json_get(spec, flags[i] + 2))
            json_set_string(spec, flags[i] + 2, flag_text(arguments, flags[i]));
    for (size_t i = 0; result == 0 && i < given->count; i++) {
        list_take(&mounts, path_absolute(NULL, given->items[i]));
        if (access(mounts.items[i], F_OK) < 0)
            result = error_set(err, ERR_USAGE, "Check the path.", "cannot mount %s: %s",
                               mounts.items[i], strerror(errno));
    }
    if (mounts.count)
        json_set_strings(spec, "mounts", &mounts);
    if (flag_list(arguments, "--allow")->count)
        json_set_strings(spec, "allow", flag_list(arguments, "--allow"));
    if (result == 0 && (result = host_rules_check(json_get(spec, "allow"), false, err)) < 0)
        error_context(err, "--allow");
    json_set_bool(spec, "personal", true);
    list_release(&mounts);
    return result;
}

int spec_complete(cJSON *spec, struct session *session, bool priced, struct error *err)
{
    const char *model = preset_choose_model(&session->config, spec, err);
    cJSON *preset = model ? spec_settle(spec, &session->config, model, err) : NULL;
    if (!preset)
        return -1;
    priced |= json_get(json_get(preset, "limits"), "usd") != NULL;
    cJSON_Delete(preset);
    return session_add_model(session, model, priced, err) < 0
               ? -1
               : session_add_kin_models(session, json_string(spec, "agent", "default"), err);
}

char *spec_make_out(const char *given, struct error *err)
{
    char *absolute = path_absolute(NULL, given), *real = NULL;
    if (folder_make(absolute, 0777, err) == 0 &&
        (access(absolute, W_OK | X_OK) < 0 || !(real = realpath(absolute, NULL))))
        error_fill_errno(err, "cannot write to %s", absolute);
    if (!real)
        error_fill(err, ERR_USAGE, "Give --out a folder that you can write to.", "%s", err->cause);
    free(absolute);
    return real;
}

int spec_take_out(const struct arguments *arguments, char **out, struct error *err)
{
    const char *given = flag_text(arguments, "--out");
    *out = given ? spec_make_out(given, err) : NULL;
    return given && !*out ? -1 : 0;
}
