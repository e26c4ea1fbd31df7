#include "store/db/postgres_lease.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "store/db/postgres_connection.h"
#include "store/db/postgres_values.h"

#define RENEW_S 2
#define RECONNECT_MS 500
#define NUMBER_DIGITS 15
#define MAX_WAITING 10000
/* PostgreSQL takes 8,000 bytes. */
#define ANNOUNCE "SELECT pg_notify('reins', $1) WHERE octet_length($1) < 8000"

struct lease {
    char name[NUMBER_DIGITS + 1];
    int64_t number;
    pthread_mutex_t talking; /* for the link and what follows it */
    struct postgres_connection link;
    struct error err;
    double renewed;
    pthread_mutex_t adding; /* for the lists and the thread */
    struct list unlocked, announced;
    pthread_t thread;
    atomic_bool has_thread;
    int wake;
    atomic_bool ends, listens;
    bool is_listening;
    pthread_mutex_t hearing;
    hearing_function *heard;
    void *context;
};

struct lease *lease_new(struct database *database)
{
    struct lease *lease = NEW(struct lease);
    *lease = (struct lease){.talking = PTHREAD_MUTEX_INITIALIZER,
                            .adding = PTHREAD_MUTEX_INITIALIZER,
                            .hearing = PTHREAD_MUTEX_INITIALIZER,
                            .link = {.address = postgres_address_of(database)},
                            .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    random_hex(lease->name, NUMBER_DIGITS);
    lease->number = strtoll(lease->name, NULL, 16);
    return lease;
}

static struct list take_list(struct lease *lease, struct list *list)
{
    pthread_mutex_lock(&lease->adding);
    struct list taken = *list;
    *list = (struct list){0};
    pthread_mutex_unlock(&lease->adding);
    return taken;
}

static void add_to(struct lease *lease, struct list *list, const char *text, size_t max)
{
    pthread_mutex_lock(&lease->adding);
    if (list->count < max)
        list_add(list, text);
    pthread_mutex_unlock(&lease->adding);
}

static void send_waiting(struct lease *lease)
{
    struct list keys = take_list(lease, &lease->unlocked);
    struct list texts = take_list(lease, &lease->announced);
    for (size_t i = 0; i < keys.count; i++)
        postgres_send(&lease->link, "DELETE FROM locks WHERE key = $1 AND holder = $2",
                      VALUES(TEXT(keys.items[i]), INTEGER(lease->number)));
    /* PostgreSQL would drop a repeat within one transaction, so each has a number. */
    for (size_t i = 0; i < texts.count; i++) {
        char *text = xformat("%s%zu %s", lease->name, i, texts.items[i]);
        postgres_send(&lease->link, ANNOUNCE, VALUES(TEXT(text)));
        free(text);
    }
    if (keys.count || texts.count)
        postgres_run(&lease->link, "SELECT", NULL, NULL, NULL);
    for (size_t i = 0; lease->link.failed && i < keys.count; i++)
        add_to(lease, &lease->unlocked, keys.items[i], SIZE_MAX);
    list_release(&keys);
    list_release(&texts);
}

/* Takes the link, and does all that is due on it. */
static void begin_talk(struct lease *lease)
{
    struct postgres_connection *link = &lease->link;
    pthread_mutex_lock(&lease->talking);
    if (postgres_begin(link, &lease->err)) {
        lease->renewed = -RENEW_S;
        lease->is_listening = false;
    }
    if (lease->listens && !lease->is_listening)
        postgres_run(link, "LISTEN reins", NULL, NULL, NULL);
    lease->is_listening = lease->listens;
    if (lease->has_thread && clock_steady() >= lease->renewed + RENEW_S &&
        postgres_run(link,
                     "INSERT INTO leases SELECT $1, now() WHERE pg_try_advisory_lock($1)"
                     " ON CONFLICT (holder) DO UPDATE SET renewed = now()",
                     VALUES(INTEGER(lease->number)), NULL, NULL))
        lease->renewed = clock_steady();
    send_waiting(lease);
}

/* False if something failed. */
static bool end_talk(struct lease *lease)
{
    bool went_well = !lease->link.failed;
    pthread_mutex_unlock(&lease->talking);
    eventfd_write(lease->wake, 1); /* something may have been heard meanwhile */
    return went_well;
}

static void take_heard(struct lease *lease, struct list *texts)
{
    PGnotify *notice;
    if (lease->link.handle && !PQconsumeInput(lease->link.handle))
        postgres_close(&lease->link);
    while (lease->link.handle && (notice = PQnotifies(lease->link.handle))) {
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

static void *keep(void *context)
{
    struct lease *lease = context;
    while (!lease->ends) {
        struct list texts = {0};
        eventfd_t ignored;
        eventfd_read(lease->wake, &ignored);
        begin_talk(lease);
        take_heard(lease, &texts);
        struct pollfd watched[] = {{.fd = lease->wake, .events = POLLIN},
                                   {.fd = PQsocket(lease->link.handle), .events = POLLIN}};
        pthread_mutex_unlock(&lease->talking);
        pthread_mutex_lock(&lease->hearing);
        for (size_t i = 0; lease->heard && i < texts.count; i++)
            lease->heard(lease->context, texts.items[i]);
        pthread_mutex_unlock(&lease->hearing);
        list_release(&texts);
        if (!lease->ends)
            poll(watched, COUNT(watched), RECONNECT_MS);
    }
    return NULL;
}

/* Not before it is needed, since Landlock holds only for threads that start after it. */
static void wake_thread(struct lease *lease)
{
    sigset_t all, before;
    pthread_mutex_lock(&lease->adding);
    if (!lease->has_thread) {
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        lease->has_thread = true;
        if (pthread_create(&lease->thread, NULL, keep, lease) != 0)
            lease->has_thread = false;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    pthread_mutex_unlock(&lease->adding);
    eventfd_write(lease->wake, 1);
}

bool lease_lock(struct lease *lease, const char *key)
{
    wake_thread(lease);
    begin_talk(lease);
    int64_t taken = postgres_run(&lease->link,
                                 "INSERT INTO locks VALUES ($1, $2) ON CONFLICT (key) DO UPDATE"
                                 " SET holder = $2 WHERE NOT lease_lives(locks.holder)",
                                 VALUES(TEXT(key), INTEGER(lease->number)), NULL, NULL);
    if (lease->link.failed) /* it may have been taken all the same */
        add_to(lease, &lease->unlocked, key, SIZE_MAX);
    return end_talk(lease) && taken;
}

static bool finds(struct lease *lease, const char *sql, const char *key)
{
    begin_talk(lease);
    int64_t found =
        postgres_run(&lease->link, sql, VALUES(TEXT(key), INTEGER(lease->number)), NULL, NULL);
    return !end_talk(lease) || found;
}

bool lease_is_locked(struct lease *lease, const char *key)
{
    return finds(lease, "SELECT 1 FROM locks WHERE key = $1 AND lease_lives(holder)", key);
}

void lease_share(struct lease *lease, const char *key)
{
    char *own = xformat("%s/%s", key, lease->name);
    lease_lock(lease, own);
    free(own);
}

bool lease_is_shared(struct lease *lease, const char *key)
{
    return finds(lease,
                 "SELECT 1 FROM locks WHERE key > $1 || '/' AND key < $1 || '0'"
                 " AND (holder = $2 OR lease_lives(holder))",
                 key);
}

void lease_settle(struct lease *lease)
{
    begin_talk(lease);
    end_talk(lease);
}

void lease_unlock(struct lease *lease, const char *key)
{
    add_to(lease, &lease->unlocked, key, SIZE_MAX);
    eventfd_write(lease->wake, 1);
}

void lease_announce(struct lease *lease, struct connection *writing, const char *text)
{
    char *signed_text = xformat("%s %s", lease->name, text);
    database_send(writing, ANNOUNCE, VALUES(TEXT(signed_text)));
    free(signed_text);
}

void lease_announce_soon(struct lease *lease, const char *text)
{
    add_to(lease, &lease->announced, text, MAX_WAITING);
    wake_thread(lease);
}

void lease_listen(struct lease *lease, hearing_function *heard, void *context)
{
    pthread_mutex_lock(&lease->hearing);
    lease->heard = heard;
    lease->context = context;
    pthread_mutex_unlock(&lease->hearing);
    lease->listens = true;
    wake_thread(lease);
}

void lease_free(struct lease *lease)
{
    if (!lease)
        return;
    lease->ends = true;
    if (lease->has_thread) {
        eventfd_write(lease->wake, 1);
        pthread_join(lease->thread, NULL);
        begin_talk(lease);
        postgres_run(&lease->link,
                     "DELETE FROM leases WHERE holder = $1 OR renewed < now() - interval '1 day'",
                     VALUES(INTEGER(lease->number)), NULL, NULL);
        end_talk(lease);
    }
    postgres_close(&lease->link);
    close_fd(&lease->wake);
    list_release(&lease->unlocked);
    list_release(&lease->announced);
    free(lease);
}
