#include "store/db/postgres_lease.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "store/db/postgres_connection.h"
#include "store/db/postgres_values.h"

#define RENEW_S 2
#define RECONNECT_MS 500
#define NUMBER_DIGITS 15
#define MAX_PENDING 10000
/* A notification's payload must be shorter than 8,000 bytes. */
#define ANNOUNCE "SELECT pg_notify('reins', $1) WHERE octet_length($1) < 8000"

struct lease {
    char name[NUMBER_DIGITS + 1]; /* `number` in hex; it prefixes our own notifications */
    int64_t number;
    pthread_mutex_t connection_lock; /* guards the next four fields */
    struct postgres_connection pg;
    struct error err;
    double renewed;
    bool is_failing;
    pthread_mutex_t queue_lock; /* guards the two lists, and the start of the thread */
    struct list pending_unlocks, pending_notifications;
    pthread_t thread;
    atomic_bool has_thread;
    int wake;
    atomic_bool is_stopping, wants_notifications;
    bool is_listening;
    pthread_mutex_t callback_lock;
    notify_callback *callback;
    void *context;
};

struct lease *lease_new(struct database *database)
{
    struct lease *lease = NEW(struct lease);
    *lease = (struct lease){.connection_lock = PTHREAD_MUTEX_INITIALIZER,
                            .queue_lock = PTHREAD_MUTEX_INITIALIZER,
                            .callback_lock = PTHREAD_MUTEX_INITIALIZER,
                            .pg = {.address = postgres_address_of(database)},
                            .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    random_hex(lease->name, NUMBER_DIGITS);
    lease->number = strtoll(lease->name, NULL, 16);
    return lease;
}

static struct list take_list(struct lease *lease, struct list *list)
{
    pthread_mutex_lock(&lease->queue_lock);
    struct list taken = *list;
    *list = (struct list){0};
    pthread_mutex_unlock(&lease->queue_lock);
    return taken;
}

static void enqueue(struct lease *lease, struct list *list, const char *text, size_t max)
{
    pthread_mutex_lock(&lease->queue_lock);
    if (list->count < max)
        list_add(list, text);
    pthread_mutex_unlock(&lease->queue_lock);
}

static void send_pending(struct lease *lease)
{
    struct list keys = take_list(lease, &lease->pending_unlocks);
    struct list texts = take_list(lease, &lease->pending_notifications);
    for (size_t i = 0; i < keys.count; i++)
        postgres_send(&lease->pg, "DELETE FROM locks WHERE key = $1 AND holder = $2",
                      VALUES(TEXT(keys.items[i]), INTEGER(lease->number)));
    /* PostgreSQL drops a repeated payload within one transaction, so each gets a number. */
    for (size_t i = 0; i < texts.count; i++) {
        char *text = xformat("%s%zu %s", lease->name, i, texts.items[i]);
        postgres_send(&lease->pg, ANNOUNCE, VALUES(TEXT(text)));
        free(text);
    }
    if (keys.count || texts.count)
        postgres_run(&lease->pg, "SELECT", NULL, NULL, NULL);
    for (size_t i = 0; lease->pg.failed && i < keys.count; i++)
        enqueue(lease, &lease->pending_unlocks, keys.items[i], SIZE_MAX);
    list_release(&keys);
    list_release(&texts);
}

/* Locks the connection, and does whatever is due: reconnect, listen, renew and send. */
static void lock_connection(struct lease *lease)
{
    struct postgres_connection *pg = &lease->pg;
    pthread_mutex_lock(&lease->connection_lock);
    if (postgres_begin(pg, &lease->err)) {
        lease->renewed = -RENEW_S;
        lease->is_listening = false;
    }
    if (lease->wants_notifications && !lease->is_listening)
        postgres_run(pg, "LISTEN reins", NULL, NULL, NULL);
    lease->is_listening = lease->wants_notifications;
    if (lease->has_thread && clock_steady() >= lease->renewed + RENEW_S &&
        postgres_run(pg,
                     "INSERT INTO leases SELECT $1, now() WHERE pg_try_advisory_lock($1)"
                     " ON CONFLICT (holder) DO UPDATE SET renewed = now()",
                     VALUES(INTEGER(lease->number)), NULL, NULL))
        lease->renewed = clock_steady();
    send_pending(lease);
}

/* The connection is retried twice a second, so only the start and the end of an outage are logged.
 */
static void log_change_of_health(struct lease *lease)
{
    if (lease->pg.failed && !lease->is_failing)
        log_failure(LOG_WARN, &lease->err, "cannot renew this process's lease on its jobs");
    else if (!lease->pg.failed && lease->is_failing)
        log_info("the lease's connection to PostgreSQL works again");
    lease->is_failing = lease->pg.failed;
}

/* Returns false if something failed. */
static bool unlock_connection(struct lease *lease)
{
    bool succeeded = !lease->pg.failed;
    log_change_of_health(lease);
    pthread_mutex_unlock(&lease->connection_lock);
    eventfd_write(lease->wake, 1); /* a notification may have arrived meanwhile */
    return succeeded;
}

static void read_notifications(struct lease *lease, struct list *texts)
{
    PGnotify *notice;
    if (lease->pg.handle && !PQconsumeInput(lease->pg.handle))
        postgres_close(&lease->pg);
    while (lease->pg.handle && (notice = PQnotifies(lease->pg.handle))) {
        const char *text = strchr(notice->extra, ' ');
        struct buf restored = {0};
        if (text && !starts_with(notice->extra, lease->name)) {
            postgres_restore_text(&restored, text + 1, strlen(text + 1));
            list_add(texts, buf_text(&restored));
        }
        buf_release(&restored);
        PQfreemem(notice);
    }
}

static void *run_thread(void *context)
{
    struct lease *lease = context;
    while (!lease->is_stopping) {
        struct list texts = {0};
        eventfd_t wakeups;
        eventfd_read(lease->wake, &wakeups);
        lock_connection(lease);
        log_change_of_health(lease);
        read_notifications(lease, &texts);
        struct pollfd watched[] = {{.fd = lease->wake, .events = POLLIN},
                                   {.fd = PQsocket(lease->pg.handle), .events = POLLIN}};
        pthread_mutex_unlock(&lease->connection_lock);
        pthread_mutex_lock(&lease->callback_lock);
        for (size_t i = 0; lease->callback && i < texts.count; i++)
            lease->callback(lease->context, texts.items[i]);
        pthread_mutex_unlock(&lease->callback_lock);
        list_release(&texts);
        if (!lease->is_stopping)
            poll(watched, COUNT(watched), RECONNECT_MS);
    }
    return NULL;
}

/* Starts the thread on first use, because Landlock applies only to threads that start after it. */
static void wake_thread(struct lease *lease)
{
    sigset_t all, before;
    pthread_mutex_lock(&lease->queue_lock);
    if (!lease->has_thread) {
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        lease->has_thread = true;
        if (pthread_create(&lease->thread, NULL, run_thread, lease) != 0) {
            lease->has_thread = false;
            log_error("cannot start the thread that renews the lease on PostgreSQL");
        }
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    pthread_mutex_unlock(&lease->queue_lock);
    eventfd_write(lease->wake, 1);
}

bool lease_lock(struct lease *lease, const char *key)
{
    wake_thread(lease);
    lock_connection(lease);
    int64_t taken = postgres_run(&lease->pg,
                                 "INSERT INTO locks VALUES ($1, $2) ON CONFLICT (key) DO UPDATE"
                                 " SET holder = $2 WHERE NOT lease_lives(locks.holder)",
                                 VALUES(TEXT(key), INTEGER(lease->number)), NULL, NULL);
    if (lease->pg.failed) /* the lock may have been granted anyway */
        enqueue(lease, &lease->pending_unlocks, key, SIZE_MAX);
    return unlock_connection(lease) && taken;
}

static bool lock_exists(struct lease *lease, const char *sql, const char *key)
{
    lock_connection(lease);
    int64_t found =
        postgres_run(&lease->pg, sql, VALUES(TEXT(key), INTEGER(lease->number)), NULL, NULL);
    return !unlock_connection(lease) || found;
}

bool lease_is_locked(struct lease *lease, const char *key)
{
    return lock_exists(lease, "SELECT 1 FROM locks WHERE key = $1 AND lease_lives(holder)", key);
}

void lease_share(struct lease *lease, const char *key)
{
    char *own = xformat("%s/%s", key, lease->name);
    lease_lock(lease, own);
    free(own);
}

bool lease_is_shared(struct lease *lease, const char *key)
{
    return lock_exists(lease,
                       "SELECT 1 FROM locks WHERE key > $1 || '/' AND key < $1 || '0'"
                       " AND (holder = $2 OR lease_lives(holder))",
                       key);
}

void lease_flush(struct lease *lease)
{
    lock_connection(lease);
    unlock_connection(lease);
}

void lease_unlock(struct lease *lease, const char *key)
{
    enqueue(lease, &lease->pending_unlocks, key, SIZE_MAX);
    eventfd_write(lease->wake, 1);
}

void lease_announce(struct lease *lease, struct connection *writing, const char *text)
{
    char *tagged = xformat("%s %s", lease->name, text);
    database_send(writing, ANNOUNCE, VALUES(TEXT(tagged)));
    free(tagged);
}

void lease_announce_soon(struct lease *lease, const char *text)
{
    enqueue(lease, &lease->pending_notifications, text, MAX_PENDING);
    wake_thread(lease);
}

void lease_listen(struct lease *lease, notify_callback *callback, void *context)
{
    pthread_mutex_lock(&lease->callback_lock);
    lease->callback = callback;
    lease->context = context;
    pthread_mutex_unlock(&lease->callback_lock);
    lease->wants_notifications = true;
    wake_thread(lease);
}

void lease_free(struct lease *lease)
{
    if (!lease)
        return;
    lease->is_stopping = true;
    if (lease->has_thread) {
        eventfd_write(lease->wake, 1);
        pthread_join(lease->thread, NULL);
        lock_connection(lease);
        postgres_run(&lease->pg,
                     "DELETE FROM leases WHERE holder = $1 OR renewed < now() - interval '1 day'",
                     VALUES(INTEGER(lease->number)), NULL, NULL);
        unlock_connection(lease);
    }
    postgres_close(&lease->pg);
    close_fd(&lease->wake);
    list_release(&lease->pending_unlocks);
    list_release(&lease->pending_notifications);
    free(lease);
}

int64_t lease_number(const struct lease *lease)
{
    return lease->number;
}
