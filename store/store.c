#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "store/audit.h"
#include "store/blob_table.h"
#include "store/sign_ins.h"

EMBED(embedded_first_schema, "store/db/schema.sql");
EMBED(embedded_second_schema, "store/db/schema_2.sql");
EMBED(embedded_third_schema, "store/db/schema_3.sql");
EMBED(embedded_fourth_schema, "store/db/schema_4.sql");
EMBED(embedded_postgres_schema, "store/db/schema_postgres.sql");
EMBED(embedded_second_sqlite_schema, "store/db/schema_2_sqlite.sql");
EMBED(embedded_second_postgres_schema, "store/db/schema_2_postgres.sql");

/* A released migration must never change. To change the schema, add a new one. */
static const struct migration {
    const char *common, *sqlite, *postgres; /* an engine's own part runs after the common one */
} migrations[] = {
    {embedded_first_schema, "", embedded_postgres_schema},
    {embedded_second_schema, embedded_second_sqlite_schema, embedded_second_postgres_schema},
    {embedded_third_schema, "", ""},
    {embedded_fourth_schema, "", ""},
};

static struct database *open_database(const char *location, struct schema schema, struct error *err)
{
    struct list steps = {0};
    for (const struct migration *at = migrations; at < migrations + COUNT(migrations); at++)
        list_take(&steps, xformat("%s;\n%s", at->common,
                                  database_is_url(location) ? at->postgres : at->sqlite));
    schema.migrations = (const char *const *)steps.items;
    schema.count = steps.count;
    struct database *database = database_open(location, &schema, err);
    list_release(&steps);
    return database;
}

static void make_private(int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || S_ISLNK(status.st_mode) ||
        !(status.st_mode & 077))
        return;
    if (fchmodat(folder, name, status.st_mode & 0700, 0) < 0)
        log_warn("cannot make %s in the state folder private: %s", name, strerror(errno));
}

/* Makes an empty state folder private. One that already has files may be shared with other
 * programs, so there only the store's own files and folders are made private. */
static void restrict_permissions(const char *path)
{
    static const char *const files[] = {"store.db", "store.db-wal", "store.db-shm", "locks"};
    static const char *const folders[] = {"out", "downloads", "containers"};
    struct list names = {0};
    struct stat status;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_public = folder >= 0 && fstat(folder, &status) == 0 && (status.st_mode & 077);
    if (is_public && !(status.st_mode & S_ISVTX) && folder_list(folder, &names) == 0 &&
        !names.count)
        is_public = fchmod(folder, 0700) < 0;
    for (size_t i = 0; i < COUNT(files); i++)
        make_private(folder, files[i]);
    for (size_t i = 0; is_public && i < COUNT(folders); i++)
        if (mkdirat(folder, folders[i], 0700) < 0)
            make_private(folder, folders[i]);
    list_release(&names);
    close_fd(&folder);
}

static int open_sqlite(struct store *store, const char *locks, const char *file,
                       struct schema schema, struct error *err)
{
    /* The database holds code and conversations, so it is created private whatever the folder's
     * mode. */
    int created = open(file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    close_fd(&created);
    store->locks = open(locks, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->locks >= 0)
        store->probe = open(locks, O_RDWR | O_CLOEXEC);
    if (store->probe < 0)
        return error_errno(err, "cannot open %s", locks);
    /* The lock keeps processes that start together from migrating the schema at the same time. */
    store_await_lock(store, "");
    schema.is_in_use = store_has_other_locks(store);
    store->database = open_database(file, schema, err);
    store_unlock(store, "");
    return store->database ? 0 : -1;
}

static int open_postgres(struct store *store, const char *url, struct schema schema,
                         struct error *err)
{
    schema.users_sql = "SELECT 1 FROM leases WHERE lease_lives(holder)";
    store->database = open_database(url, schema, err);
    store->lease = store->database ? lease_new(store->database) : NULL;
    return store->database ? 0 : -1;
}

static struct store *open_store(const char *folder, const char *url, struct schema schema,
                                struct error *err)
{
    struct store *store = NEW(struct store);
    *store = (struct store){
        .blobs = store_blob_functions,
        .folder = xstrdup(folder),
        .locks = -1,
        .probe = -1,
        .bulk_writers = FIFO_SEMAPHORE(1),
        .held_lock = PTHREAD_MUTEX_INITIALIZER,
        .encryption = {.lock = PTHREAD_MUTEX_INITIALIZER},
        .sign_ins = {.lock = PTHREAD_MUTEX_INITIALIZER},
        .recent = {.lock = PTHREAD_MUTEX_INITIALIZER},
        .audit = {.adding = PTHREAD_MUTEX_INITIALIZER, .sealing = PTHREAD_MUTEX_INITIALIZER}};
    for (size_t i = 0; i < LOCK_OVERFLOW_FILES; i++)
        store->overflow[i] = -1;
    char *locks = path_join(folder, "locks"), *file = path_join(folder, "store.db");
    int result = folder_make(folder, 0700, err);
    if (result == 0) {
        restrict_permissions(folder);
        result = url ? open_postgres(store, url, schema, err)
                     : open_sqlite(store, locks, file, schema, err);
    }
    free(locks);
    free(file);
    if (result == 0)
        return store;
    store_close(store);
    return NULL;
}

struct store *store_open(const char *folder, const char *url, struct error *err)
{
    return open_store(folder, url, (struct schema){0}, err);
}

struct store *store_open_existing(const char *folder, const char *url, struct error *err)
{
    char *file = path_join(folder, "store.db");
    bool is_missing = !url && access(file, F_OK) < 0 && errno != EACCES;
    free(file);
    if (!is_missing)
        return open_store(folder, url, (struct schema){.must_exist = true}, err);
    error_fill(err, ERR_NOT_FOUND,
               "Name the state folder with --state. `reins user add` or a job begins a new store.",
               "there is no store in %s", folder);
    return NULL;
}

int store_find_age(const char *folder, const char *url, enum store_age *age, struct error *err)
{
    size_t version = 0;
    *age = STORE_MISSING;
    if (!url && !store_is_in(folder))
        return 0;
    char *location = url ? xstrdup(url) : path_join(folder, "store.db");
    struct database *database =
        open_database(location, (struct schema){.only_checks = true, .version = &version}, err);
    if (version)
        *age = version < COUNT(migrations) ? STORE_OLDER : STORE_CURRENT;
    int result = database ? 0 : -1;
    database_close(database);
    free(location);
    return result;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    sign_ins_close(store);
    size_t lost = audit_close(store);
    if (lost)
        fprintf(stderr, "reins: the store failed, and %zu entries of the audit are lost\n", lost);
    lease_free(store->lease);
    database_close(store->database);
    store_close_locks(store);
    for (size_t i = 0; i < RECENT_BLOBS; i++)
        buf_release(&store->recent.slots[i].content);
    cJSON_Delete(store->encryption.source);
    free(store->folder);
    free(store);
}

bool store_is_in(const char *folder)
{
    char *file = path_join(folder, "store.db");
    bool exists = access(file, F_OK) == 0;
    free(file);
    return exists;
}

bool store_is_shared(const struct store *store)
{
    return store->lease;
}

void store_announce(struct store *store, struct connection *writing, const char *text)
{
    if (store->lease)
        lease_announce(store->lease, writing, text);
}

void store_announce_soon(struct store *store, const char *text)
{
    if (store->lease)
        lease_announce_soon(store->lease, text);
}

void store_listen(struct store *store, notify_callback *callback, void *context)
{
    if (store->lease)
        lease_listen(store->lease, callback, context);
}
