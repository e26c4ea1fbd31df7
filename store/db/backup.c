#include "store/db/backup.h"

#include <errno.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

char *backup_source(const char *folder, struct error *err)
{
    char *file = path_join(folder, "store.db");
    if (access(file, R_OK) == 0)
        return file;
    error_fill(err, ERR_USAGE, "Check --state.", "cannot read the store %s: %s", file,
               strerror(errno));
    free(file);
    return NULL;
}

/* Copies everything in one step, which is one read transaction. Smaller steps would restart after
 * each write by another process. Copying pages keeps the WAL mode, which VACUUM INTO would drop. */
static int copy_pages(const char *source, const char *target)
{
    sqlite3 *from = NULL, *to = NULL;
    int code = sqlite3_open_v2(source, &from, SQLITE_OPEN_READWRITE, NULL);
    /* A draft has its own lock, and needs no journal. */
    if (code == SQLITE_OK)
        code = sqlite3_open_v2(target, &to, SQLITE_OPEN_READWRITE, "unix-none");
    if (code == SQLITE_OK)
        code = sqlite3_exec(to, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);
    if (code == SQLITE_OK) {
        sqlite3_busy_timeout(from, 60000);
        sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");
        code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(to);
        sqlite3_backup_finish(backup);
    }
    sqlite3_close(to);
    sqlite3_close(from);
    return code;
}

static int write_draft(struct draft *draft, const char *source, int64_t *bytes, struct error *err)
{
    struct stat status;
    if (fchmod(draft->fd, 0600) < 0)
        return error_errno(err, "cannot make %s private", draft->path);
    int code = copy_pages(source, draft->temporary);
    if (code != SQLITE_DONE)
        return error_set(err, ERR_FAILED,
                         "Check that the store opens, and that the disk has space.",
                         "cannot copy %s to %s: %s", source, draft->path, sqlite3_errstr(code));
    *bytes = fstat(draft->fd, &status) == 0 ? status.st_size : 0;
    return draft_commit(draft, err);
}

int backup_write(const char *folder, const char *path, int64_t *bytes, struct error *err)
{
    struct stat status;
    struct draft draft;
    if (lstat(path, &status) == 0)
        return error_set(err, ERR_USAGE, "Name a new file.", "%s exists already", path);
    char *source = backup_source(folder, err);
    int result = source ? draft_open(&draft, path, 0600, err) : -1;
    if (result == 0) {
        result = write_draft(&draft, source, bytes, err);
        draft_discard(&draft);
    }
    free(source);
    return result;
}
