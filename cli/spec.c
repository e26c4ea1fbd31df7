#include "cli/spec.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "actors/model/request.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/preset.h"
#include "overlay/repository.h"

int spec_check_id(const char *id, struct error *err)
{
    size_t size = strlen(id);
    bool safe = size && size <= 200 && !strchr(".- ", *id) && id[size - 1] != ' ' &&
                !strpbrk(id, "/\\") && utf8_valid(id, size) && !same(id, "results.jsonl") &&
                !same(id, "predictions.jsonl");
    for (size_t i = 0; i < size; i++)
        safe &= (uint8_t)id[i] >= ' ' && id[i] != 0x7f;
    if (safe)
        return 0;
    return error_set(
        err, ERR_USAGE,
        "Use up to 200 bytes, with no slash or control character, and no dot or dash at the start.",
        "the id \"%.220s\" is not a safe name for a folder", id);
}

char *spec_new_id(void)
{
    char stamp[32], random[8];
    struct tm parts;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%m%d-%H%M", gmtime_r(&now, &parts));
    random_hex(random, 6);
    return xformat("%s-%s", stamp, random);
}

int spec_check_text(const char *text, const char *what, struct error *err)
{
    if (text_is_blank(text))
        return error_set(err, ERR_USAGE, "Say what is to be done.", "the %s is empty", what);
    if (strlen(text) > TASK_MOST)
        return error_set(err, ERR_USAGE, "Put the long part in a file of the project.",
                         "the %s is longer than 16 MiB", what);
    return 0;
}

char *spec_read_text(const char *word, const char *what, struct error *err)
{
    struct buf text = {0}, quoted = {0};
    int result = 0;
    if (!same(word, "-"))
        buf_puts(&text, word);
    else if (file_read_fd(STDIN_FILENO, TASK_MOST, &text) < 0)
        result = error_set(err, ERR_USAGE, "It may have up to 16 MiB.",
                           "cannot read the %s from stdin: %s", what, strerror(errno));
    json_from_utf16(&text);
    buf_drop_front(&text, starts_with(buf_text(&text), "\xef\xbb\xbf") ? 3 : 0);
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

int spec_set_folder(cJSON *spec, const char *path, const char *folder, struct error *err)
{
    struct stat status;
    char *absolute = path_absolute(folder, path), *real = realpath(absolute, NULL);
    int result = 0;
    if (!real || stat(real, &status) < 0 || (!S_ISDIR(status.st_mode) && (errno = ENOTDIR)) ||
        access(real, R_OK | X_OK) < 0)
        result = error_set(err, ERR_USAGE, "Give the path of the project's folder.",
                           "cannot open the project %s: %s", absolute, strerror(errno));
    else if (!utf8_valid(real, strlen(real)))
        result = error_set(err, ERR_USAGE, "Rename it.", "the path of the project %s is not UTF-8",
                           real);
    else
        json_set_string(spec, "project", real);
    free(absolute);
    free(real);
    return result;
}

void spec_set_repository(cJSON *spec, const char *given, const char *folder, char **clone_url)
{
    char *url = repository_url(given, folder), *plain = repository_without_credentials(url);
    json_set_string(spec, "repo", plain);
    string_set(clone_url, same(url, plain) ? NULL : url);
    free(url);
    free(plain);
}

int spec_set_project(cJSON *spec, const struct config *config, const char *name, const char *folder,
                     char **clone_url, struct error *err)
{
    static const char *const settings[] = {"setup", "check", "ref", "image"};
    const cJSON *project = config_entry(config, "projects", name);
    if (!project)
        return spec_set_folder(spec, name, folder, err);
    for (size_t i = 0; i < COUNT(settings); i++)
        if (!json_get(spec, settings[i]) && json_get(project, settings[i]))
            json_set_string(spec, settings[i], json_string(project, settings[i], ""));
    cJSON *env = cJSON_CreateObject();
    json_merge(env, json_get(project, "env"));
    json_merge(env, json_get(spec, "env"));
    json_set(spec, "env", env);
    if (json_get(project, "path"))
        return spec_set_folder(spec, json_string(project, "path", ""), NULL, err);
    spec_set_repository(spec, json_string(project, "repo", ""), NULL, clone_url);
    return 0;
}

int spec_check_project_flags(const struct arguments *arguments, struct error *err)
{
    if (!!flag_text(arguments, "-C") + !!flag_text(arguments, "--repo") +
            !!flag_text(arguments, "--project") >
        1)
        return error_set(err, ERR_USAGE, "Give one of -C, --repo and --project.",
                         "the project is named twice");
    return 0;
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
    json_set_bool(spec, "personal", true);
    list_release(&mounts);
    return result;
}

int spec_complete(cJSON *spec, struct session *session, bool priced, struct error *err)
{
    /* A ref in a folder's repository means that commit, not the files as they lie there. */
    if (json_get(spec, "ref") && json_get(spec, "project")) {
        json_set_string(spec, "repo", json_string(spec, "project", ""));
        cJSON_DeleteItemFromObjectCaseSensitive(spec, "project");
    }
    const char *model = preset_choose_model(&session->config, spec, err);
    cJSON *preset = model ? preset_make(&session->config, spec, err) : NULL;
    if (!preset)
        return -1;
    json_set_string(spec, "model", model);
    json_set_string(spec, "agent", json_string(preset, "name", ""));
    json_set_string(spec, "config", session->config.path);
    priced |= json_get(json_get(preset, "limits"), "usd") != NULL;
    cJSON_Delete(preset);
    return session_add_model(session, model, priced, err);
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
