#include "cli/eval/make/verdicts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "cli/eval/make/checking.h"

#define VERDICTS_FILE "make.json"

static struct hash_text hash_text_of(const struct buf *text)
{
    struct hash hash = hash_of(buf_text(text), text->size);
    return hash_hex(&hash);
}

static int write_in_folder(const struct verdicts *verdicts, const char *name,
                           const struct buf *text, struct error *err)
{
    char *path = path_join(verdicts->out, name);
    int result = file_replace(path, 0666, buf_text(text), text->size, err);
    free(path);
    return result;
}

static int write_verdicts(const struct verdicts *verdicts, struct error *err)
{
    struct buf text = {0};
    json_print_pretty(&text, verdicts->json);
    int result = write_in_folder(verdicts, VERDICTS_FILE, &text, err);
    buf_release(&text);
    return result;
}

static int check_empty(const struct verdicts *verdicts, struct error *err)
{
    struct list names = {0};
    int result = 0;
    folder_list(verdicts->lock, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        if (*names.items[i] != '.')
            result =
                error_set(err, ERR_USAGE, "Choose a new or empty folder for --out.",
                          "%s has files of its own, such as %s", verdicts->out, names.items[i]);
    list_release(&names);
    return result;
}

/* After a crash between the two writes, the task file is still the one before. */
static int check_unedited(struct verdicts *verdicts, struct error *err)
{
    struct buf text = {0};
    bool exists = file_read_at(verdicts->lock, MAKE_TASKS_FILE, O_NONBLOCK, GIB, &text) == 0;
    struct hash_text hash = hash_text_of(&text);
    buf_release(&text);
    if (exists && !streq(hash.text, json_string(verdicts->json, "written", "")) &&
        !streq(hash.text, json_string(verdicts->json, "written_before", "")))
        return error_set(err, ERR_USAGE, "Move it away, or choose another --out.",
                         "%s/" MAKE_TASKS_FILE " has been edited, and would be overwritten",
                         verdicts->out);
    json_set_string(verdicts->json, "written", hash.text);
    return 0;
}

static int read_verdicts(struct verdicts *verdicts, struct error *err)
{
    struct buf text = {0};
    file_read_at(verdicts->lock, VERDICTS_FILE, O_NONBLOCK, GIB, &text);
    verdicts->json = json_parse(buf_text(&text), text.size);
    buf_release(&text);
    if (cJSON_IsObject(json_get(verdicts->json, "verdicts")))
        return check_unedited(verdicts, err);
    cJSON_Delete(verdicts->json);
    verdicts->json = cJSON_CreateObject();
    return check_empty(verdicts, err);
}

int verdicts_open(struct verdicts *verdicts, const char *out, const cJSON *settings, bool forgets,
                  struct error *err)
{
    *verdicts =
        (struct verdicts){.out = out, .lock = open(out, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (verdicts->lock < 0)
        return error_errno(err, "cannot open %s", out);
    if (flock(verdicts->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err, ERR_BUSY, "Wait for it, or choose another --out.",
                         "another command is working in %s", out);
    if (read_verdicts(verdicts, err) < 0)
        return -1;
    if (!forgets && json_equal(json_get(verdicts->json, "settings"), settings))
        return 0;
    if (folder_remove_at(verdicts->lock, CHECKING_FOLDER) < 0)
        return error_errno(err, "cannot remove %s/" CHECKING_FOLDER, out);
    json_set(verdicts->json, "settings", cJSON_Duplicate(settings, true));
    json_set(verdicts->json, "verdicts", cJSON_CreateObject());
    return write_verdicts(verdicts, err);
}

void verdicts_close(struct verdicts *verdicts)
{
    cJSON_Delete(verdicts->json);
    close_fd(&verdicts->lock);
}

void verdicts_recall(const struct verdicts *verdicts, struct candidate *candidate)
{
    const cJSON *verdict = json_get(json_get(verdicts->json, "verdicts"), candidate->commit->id);
    if (json_get(verdict, "later_copy"))
        candidate_set_later_copy(candidate, xstrdup(json_string(verdict, "later_copy", "")));
    else if (json_get(verdict, "reason"))
        candidate_leave_out(candidate, "%s", json_string(verdict, "reason", ""));
    candidate->is_kept = verdict && !candidate->reason;
}

void verdicts_add(struct verdicts *verdicts, const struct candidate *candidate)
{
    cJSON *all = json_get(verdicts->json, "verdicts");
    cJSON *verdict = json_set(all, candidate->commit->id, cJSON_CreateObject());
    json_set_string(verdict, "reason", candidate->reason);
    json_set_string(verdict, "later_copy", candidate->later_copy);
}

int verdicts_save(struct verdicts *verdicts, const struct buf *tasks, struct error *err)
{
    json_set_string(verdicts->json, "written_before", json_string(verdicts->json, "written", ""));
    json_set_string(verdicts->json, "written", hash_text_of(tasks).text);
    if (write_verdicts(verdicts, err) < 0)
        return -1;
    return write_in_folder(verdicts, MAKE_TASKS_FILE, tasks, err);
}
