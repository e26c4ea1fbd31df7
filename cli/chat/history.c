#include "cli/chat/history.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/path.h"

#define MAX_FILE (256 * MIB)
#define MAX_LINE (4 * KIB)

static void add_line(struct buf *out, const char *line)
{
    json_quote(out, line);
    buf_putc(out, '\n');
}

static void rewrite(const char *path, const struct list *lines)
{
    struct buf text = {0};
    struct error err;
    for (size_t i = 0; i < lines->count; i++)
        add_line(&text, lines->items[i]);
    if (file_replace(path, 0600, buf_text(&text), text.size, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot shorten the chat history");
    buf_release(&text);
}

void chat_history_load(const char *path, struct list *lines)
{
    struct buf text = {0};
    struct list all = {0};
    if (file_read_at(AT_FDCWD, path, 0, MAX_FILE, &text) == 0)
        list_split(&all, buf_text(&text), '\n');
    for (size_t i = all.count - MIN(all.count, MAX_HISTORY_LINES); i < all.count; i++) {
        cJSON *line = json_parse_text(all.items[i]);
        if (cJSON_IsString(line))
            list_add(lines, line->valuestring);
        cJSON_Delete(line);
    }
    if (all.count > 2 * (size_t)MAX_HISTORY_LINES)
        rewrite(path, lines);
    list_release(&all);
    buf_release(&text);
}

void chat_history_append(const char *path, const char *line)
{
    struct buf text = {0};
    struct error err;
    if (strlen(line) > MAX_LINE)
        return;
    char *folder = path_parent(path);
    folder_make(folder, 0700, &err); /* if this fails, so does opening the file */
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    add_line(&text, line);
    if (fd < 0 || file_write_all(fd, text.data, text.size) < 0) {
        error_fill_errno(&err, "cannot write %s", path);
        log_failure(LOG_WARN, &err, "the line is not in the chat history");
    }
    close_fd(&fd);
    buf_release(&text);
    free(folder);
}
