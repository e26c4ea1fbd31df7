#include "overlay/receipt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "overlay/archive.h"

#define PREPARED_SUFFIX ".new"

char *receipts_folder(const char *state, const char *folder)
{
    struct hash hash = hash_of(folder, strlen(folder));
    return xformat("%s/" RECEIPTS_FOLDER "/%.32s", state, hash_hex(&hash).text);
}

static void list_files(const char *folder, struct list *paths)
{
    struct list names = {0};
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        folder_list(fd, &names);
    close_fd(&fd);
    for (size_t i = 0; i < names.count; i++)
        list_take(paths, path_join(folder, names.items[i]));
    list_release(&names);
}

/* A damaged receipt is skipped. The apply then relies on the files' contents alone. */
static bool load(struct receipt *receipt, const char *file, struct memory_blobs *pool)
{
    struct error err;
    if (archive_read(file, &receipt->applied, pool, &err) < 0) {
        log_failure(LOG_WARN, &err, "skipping a damaged receipt");
        return false;
    }
    const cJSON *notes = receipt->applied.notes;
    receipt->reverted = tree_from_json(json_get(notes, "reverted"));
    receipt->is_partial = json_bool(notes, "partial", false);
    receipt->job = xstrdup(json_string(notes, "job", NULL));
    receipt->file = xstrdup(file);
    return true;
}

/* Scores how well a receipt matches an overlay's rounds. The score is 0 unless one list of rounds
 * is a prefix of the other, because two jobs that only started alike are unrelated. */
static size_t match_score(const struct receipt *receipt, const struct list *rounds_so_far,
                          const char *job)
{
    const struct list *rounds = &receipt->applied.rounds;
    size_t shared = MIN(rounds->count, rounds_so_far->count);
    if (job && receipt->job && !streq(job, receipt->job))
        return 0;
    for (size_t i = 0; i < shared; i++)
        if (!streq(rounds->items[i], rounds_so_far->items[i]))
            return 0;
    return 2 * shared - (rounds->count > shared);
}

void receipt_find(struct receipt *receipt, const char *receipts, const struct overlay *overlay,
                  const char *job, struct memory_blobs *pool)
{
    struct list rounds_so_far = overlay_history(overlay), files = {0};
    char *stem = xformat("%s/%.16s-", receipts, rounds_so_far.items[0]), random[9];
    size_t best = 0;
    random_hex(random, sizeof random - 1);
    *receipt = (struct receipt){.file = xformat("%s%s.zip", stem, random)};
    list_files(receipts, &files);
    for (size_t i = 0; i < files.count; i++) {
        struct receipt found = {0};
        if (starts_with(files.items[i], stem) && ends_with(files.items[i], ".zip") &&
            load(&found, files.items[i], pool) && match_score(&found, &rounds_so_far, job) > best) {
            best = match_score(&found, &rounds_so_far, job);
            receipt_release(receipt);
            *receipt = found;
        } else {
            receipt_release(&found);
        }
    }
    list_release(&rounds_so_far);
    list_release(&files);
    free(stem);
}

/* Returns a shallow copy of the receipt's overlay with new notes. The caller frees only the
 * notes. */
static struct overlay with_notes(const struct receipt *receipt)
{
    struct overlay overlay = receipt->applied;
    overlay.notes = cJSON_CreateObject();
    json_set_string(overlay.notes, "job", receipt->job);
    json_set_bool(overlay.notes, "partial", receipt->is_partial);
    json_set(overlay.notes, "reverted", tree_to_json(receipt->reverted));
    return overlay;
}

static char *text_of(const struct receipt *receipt)
{
    struct overlay overlay = with_notes(receipt);
    cJSON *manifest = overlay_manifest(&overlay);
    char *text = json_text(manifest);
    cJSON_Delete(manifest);
    cJSON_Delete(overlay.notes);
    return text;
}

bool receipt_same(const struct receipt *a, const struct receipt *b)
{
    char *first = text_of(a), *second = text_of(b);
    bool is_same = streq(first, second);
    free(first);
    free(second);
    return is_same;
}

int receipt_prepare(const struct receipt *receipt, struct blobs *blobs, struct error *err)
{
    struct overlay overlay = with_notes(receipt);
    char *folder = path_parent(receipt->file), *path = xformat("%s" PREPARED_SUFFIX, receipt->file);
    int result = folder_make(folder, 0700, err);
    if (result == 0)
        result = archive_write(path, &overlay, blobs, err);
    cJSON_Delete(overlay.notes);
    free(folder);
    free(path);
    return result;
}

void receipts_finish(const char *receipts, bool is_applied)
{
    struct list files = {0};
    list_files(receipts, &files);
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.items[i];
        if (!ends_with(file, PREPARED_SUFFIX))
            continue;
        char *final = xmemdup(file, strlen(file) - strlen(PREPARED_SUFFIX));
        if (!is_applied) {
            unlink(file);
        } else if (rename(file, final) < 0) {
            log_warn("cannot save the receipt %s: %s", final, strerror(errno));
            unlink(file);
        }
        int folder = open(receipts, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        fsync(folder);
        close_fd(&folder);
        free(final);
    }
    list_release(&files);
}

void receipts_expire(const char *state, double age_s)
{
    struct list folders = {0}, files = {0};
    struct stat status;
    char *all = path_join(state, RECEIPTS_FOLDER);
    list_files(all, &folders);
    for (size_t i = 0; i < folders.count; i++)
        list_files(folders.items[i], &files);
    for (size_t i = 0; i < files.count; i++)
        if (stat(files.items[i], &status) == 0 && (double)status.st_mtime < clock_wall() - age_s)
            unlink(files.items[i]);
    for (size_t i = 0; i < folders.count; i++)
        rmdir(folders.items[i]);
    list_release(&folders);
    list_release(&files);
    free(all);
}

void receipt_release(struct receipt *receipt)
{
    overlay_release(&receipt->applied);
    tree_drop(receipt->reverted);
    free(receipt->job);
    free(receipt->file);
    *receipt = (struct receipt){0};
}
