/* Connects a terminal to one of a server's jobs. A job that runs here is handed the socket. A job
 * that runs nowhere is taken from the queue and opened just for the terminal. A job that runs on
 * another server is reached through a tunnel. While a job is starting, stopping or moving, none of
 * these works, and the terminal tries again. */
#include "actors/scheduler/internal.h"
#include "actors/scheduler/tunnel.h"
#include "actors/vm/vm.h"
#include "base/log.h"
#include "store/queue.h"

#define RETRY_S 0.05
#define MAX_TRIES 60
/* A tunnel waits seconds for an answer, so it counts as several tries. */
#define TRIES_PER_TUNNEL 8

struct job_take {
    struct store *store;
    char *holder;
    struct terminal_request terminal;
};

static void release_take(void *body)
{
    struct job_take *take = body;
    free(take->holder);
    terminal_request_release(&take->terminal);
}

const struct topic terminals_take_topic = {"take a job for a terminal", release_take};
const struct topic terminals_retry_timer = {"retry terminals", NULL};

static struct terminal_request move(struct terminal_request *from)
{
    struct terminal_request terminal = *from;
    *from = (struct terminal_request){0};
    return terminal;
}

static struct terminal_request *move_to_heap(struct terminal_request *from)
{
    struct terminal_request *terminal = NEW(struct terminal_request);
    *terminal = move(from);
    return terminal;
}

static int take_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct job_take *take = body;
    return queue_take_key(take->store, take->holder, take->terminal.key, err);
}

static void attach(struct scheduler *s, struct terminal_request *terminal)
{
    const struct running_job *job = map_get(&s->by_key, terminal->key);
    if (job) {
        actor_ask(&s->actor, job->actor, &job_attach, move_to_heap(terminal));
        return;
    }
    struct job_take *take = NEW(struct job_take);
    *take = (struct job_take){.store = s->services->store,
                              .holder = xstrdup(s->store_queue.holder),
                              .terminal = move(terminal)};
    s->store_queue.transfers++;
    actor_work(&s->actor, LANE_STORE, &terminals_take_topic, take, take_job);
}

static void retry_or_refuse(struct scheduler *s, struct terminal_request *terminal,
                            const struct error *err)
{
    terminal->tries++;
    if ((err->kind == ERR_BUSY || err->kind == ERR_GONE) && terminal->tries <= MAX_TRIES) {
        *PUSH(s->retried_terminals, s->retried_terminal_count) = move(terminal);
        if (s->retried_terminal_count == 1)
            actor_timer(&s->actor, &terminals_retry_timer, RETRY_S);
        return;
    }
    log_failure(LOG_WARN, err, "cannot open a terminal in %s", terminal->key);
    vm_refuse_terminal(terminal->socket, err);
    terminal->socket = -1;
}

void terminals_on_attach(void *self, struct message *note)
{
    attach(self, note->body);
}

void terminals_on_retry(void *self, struct message *tick)
{
    (void)tick;
    struct scheduler *s = self;
    while (s->retried_terminal_count && !s->queue.is_stopping)
        attach(s, &s->retried_terminals[--s->retried_terminal_count]);
}

void terminals_on_attached(void *self, struct message *reply)
{
    if (reply->err)
        retry_or_refuse(self, reply->body, reply->err);
}

static void open_for_terminal(struct scheduler *s, struct terminal_request *terminal)
{
    struct job_request *request = NEW(struct job_request);
    *request = (struct job_request){.key = xstrdup(terminal->key),
                                    .terminal_socket = terminal->socket,
                                    .terminal_vm = xstrdup(terminal->vm)};
    terminal->socket = -1;
    struct running_job *job = store_queue_start_job(s, request, true);
    if (s->queue.is_stopping)
        scheduler_park_job(s, job, "the server was stopped");
}

void terminals_on_taken(void *self, struct message *reply)
{
    struct scheduler *s = self;
    struct terminal_request *terminal = &((struct job_take *)reply->body)->terminal;
    s->store_queue.transfers--;
    if (!reply->err) {
        open_for_terminal(s, terminal);
    } else if (reply->err->kind == ERR_CONFLICT && s->cluster) {
        terminal->tries += TRIES_PER_TUNNEL;
        actor_ask(&s->actor, s->cluster, &tunnel_open, move_to_heap(terminal));
    } else {
        /* On SQLite, the other holder is a dead server, whose jobs the next upkeep frees. */
        if (reply->err->kind == ERR_CONFLICT)
            reply->err->kind = ERR_BUSY;
        retry_or_refuse(s, terminal, reply->err);
    }
    scheduler_advance(s);
}

void terminals_release(struct scheduler *s)
{
    for (size_t i = 0; i < s->retried_terminal_count; i++)
        terminal_request_release(&s->retried_terminals[i]);
    free(s->retried_terminals);
}
