#include "cli/state/server_note.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

void server_note_write(const char *folder, const struct config *config)
{
    struct error err;
    cJSON *note = cJSON_CreateObject();
    json_set_string(note, "config", config->path);
    json_set_bool(note, "postgres", json_get(config->root, "store"));
    char *path = path_join(folder, SERVER_NOTE), *text = json_text(note);
    if (file_replace(path, 0600, text, strlen(text), &err) < 0)
        log_failure(LOG_WARN, &err, "other commands will need --config");
    free(text);
    free(path);
    cJSON_Delete(note);
}

struct server_note server_note_read(const char *folder)
{
    char *path = path_join(folder, SERVER_NOTE);
    struct buf text = {0};
    cJSON *json = NULL;
    struct stat status;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0 && file_read_fd(fd, 64 * KIB, &text) == 0)
        json = json_parse(buf_text(&text), text.size);
    struct server_note note = {.config = xstrdup(json_string(json, "config", NULL)),
                               .is_own = json && status.st_uid == geteuid(),
                               .is_on_postgres = json_bool(json, "postgres", false)};
    close_fd(&fd);
    cJSON_Delete(json);
    buf_release(&text);
    free(path);
    return note;
}
