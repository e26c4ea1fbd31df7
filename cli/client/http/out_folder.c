/* A job's files go to the --out that it was started with, also in later commands. A server takes no
 * paths, so this machine remembers that folder. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/client/http/internal.h"

#define OUT_FILE ".out.json"

int http_make_state_folder(const struct client *client, struct error *err)
{
    char *folder = context_state_folder(client->arguments);
    int result = folder_make(folder, 0700, err);
    if (result == 0 && access(folder, W_OK | X_OK) < 0)
        result = error_errno(err, "cannot write to %s", folder);
    if (result < 0)
        error_fill(err, ERR_USAGE, "Give --state or --out a folder that you can write to.", "%s",
                   err->cause);
    free(folder);
    return result;
}

void http_save_out(const struct client *client, const cJSON *state)
{
    if (!client->out)
        return;
    struct error err;
    cJSON *saved = cJSON_CreateObject();
    json_set_string(saved, "out", client->out);
    json_set_number(saved, "created", json_number(state, "created", 0));
    char *folder = http_job_folder(client, state), *path = path_join(folder, OUT_FILE);
    char *text = json_text(saved);
    if (folder_make(folder, 0700, &err) < 0 ||
        file_replace(path, 0600, text, strlen(text), &err) < 0)
        log_failure(LOG_WARN, &err, "cannot keep the job's --out");
    cJSON_Delete(saved);
    free(text);
    free(path);
    free(folder);
}

char *http_load_out(const struct client_job *job)
{
    struct buf text = {0};
    char *folder = http_job_folder(job->client, job->state), *path = path_join(folder, OUT_FILE);
    file_read_at(AT_FDCWD, path, 0, MIB, &text);
    cJSON *saved = json_parse(buf_text(&text), text.size);
    /* The job may have been removed elsewhere, and its id used again. */
    bool is_same_job = json_number(saved, "created", -1) == json_number(job->state, "created", 0);
    char *out = is_same_job ? xstrdup(json_string(saved, "out", NULL)) : NULL;
    cJSON_Delete(saved);
    buf_release(&text);
    free(path);
    free(folder);
    return out;
}

void http_refresh_out(struct client_job *job)
{
    struct error err;
    char *out = http_load_out(job);
    if (out && http_export(job, out, &err) < 0)
        print_text(stderr, "reins: warning: the files in %s are out of date: %s\n", out, err.cause);
    free(out);
}
