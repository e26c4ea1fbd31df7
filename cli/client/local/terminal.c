/* Opens a shell in a job. The process that holds the job lends its VM, and if there is none, this
 * one takes the job for as long as the shell is open. */
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/client/local/internal.h"
#include "store/inbox.h"

#define TIMEOUT_S 120
#define POLL_MS 20

static void release_terminal(void *body)
{
    close_fd(&((struct terminal *)body)->socket);
}

static const struct topic terminal_work = {"terminal", release_terminal};

/* Takes ownership of the socket. */
static uint64_t start_terminal(struct context *context, const struct terminal *settings, int socket)
{
    struct terminal *terminal = NEW(struct terminal);
    *terminal = *settings;
    terminal->socket = socket;
    return actor_work(context->self, LANE_SLOW, &terminal_work, terminal, terminal_run);
}

/* Frees the worker's reply. */
static int finish_terminal(struct terminal *terminal, struct message *reply, struct error *err)
{
    int result = reply->err ? -1 : 0;
    if (reply->err)
        *err = *reply->err;
    else
        terminal->status = ((struct terminal *)reply->body)->status;
    message_free(reply);
    return result;
}

static int accept_holder(struct store *store, const char *key, int listener, struct error *err)
{
    for (double deadline = clock_steady() + TIMEOUT_S; clock_steady() < deadline;) {
        if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, POLL_MS) > 0) {
            int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
            return socket < 0 ? error_errno(err, "cannot accept the job's connection") : socket;
        }
        if (!store_is_locked(store, key))
            return error_set(err, ERR_BUSY, NULL, "the job's process has exited");
    }
    return error_set(err, ERR_UNAVAILABLE, "Try again later.",
                     "the process that has the job has not answered in %d s", TIMEOUT_S);
}

/* Asks the job's process to connect to a socket in the state folder. Returns that connection. */
static int connect_to_holder(struct store *store, const char *key, const char *vm,
                             struct error *err)
{
    char name[17], *path = path_join(store->folder, TERMINAL_SOCKET_FOLDER);
    cJSON *request = cJSON_CreateObject();
    int64_t id;
    random_hex(name, sizeof name - 1);
    json_set_string(request, "socket", name);
    json_set_string(request, "vm", vm);
    char *text = json_text(request);
    folder_make(path, 0700, err); /* if this fails, so does listening */
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), socket = -1;
    int listener = socket_in_folder(folder, name, true);
    if (listener < 0 || listen(listener, 1) < 0)
        error_fill_errno(err, "cannot listen in %s", path);
    else if (store_inbox_put(store, key, INBOX_ATTACH, text, &id, err) == 0)
        socket = accept_holder(store, key, listener, err);
    unlinkat(folder, name, 0);
    close_fd(&listener);
    close_fd(&folder);
    cJSON_Delete(request);
    free(text);
    free(path);
    return socket;
}

static int join_holder(struct client_job *job, const char *vm, struct terminal *terminal,
                       struct error *err)
{
    struct context *context = &job->client->context;
    int socket = connect_to_holder(context->services.store, job->name, vm, err);
    if (socket < 0 || context_start(context, err) < 0) {
        close_fd(&socket);
        return -1;
    }
    uint64_t work = start_terminal(context, terminal, socket);
    return finish_terminal(terminal, context_await_reply(context, work), err);
}

/* Frees the scheduler's reply. */
static int finish_job(struct message *reply, struct error *err)
{
    const struct job_request *request = reply->body;
    int result = 0;
    if (reply->err) {
        *err = *reply->err;
        result = -1;
    } else if (request->unwritten) {
        result = error_set(err, ERR_FAILED, "Get them with `reins export`.",
                           "the changes are in the store, but the job's files were not written: %s",
                           request->unwritten);
    }
    message_free(reply);
    return result;
}

static int hold_job(struct client_job *job, const char *vm, struct terminal *terminal,
                    struct error *err)
{
    struct context *context = &job->client->context;
    actor_id scheduler = local_start_scheduler(job, err);
    int ends[2];
    if (!scheduler)
        return -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket");
    struct job_request *request = NEW(struct job_request);
    *request = (struct job_request){.key = xstrdup(job->name),
                                    .options = {.files = JOB_FILES_WRITE},
                                    .terminal_socket = ends[0],
                                    .terminal_vm = xstrdup(vm)};
    actor_ask(context->self, scheduler, &job_run, request);
    uint64_t work = start_terminal(context, terminal, ends[1]);
    struct message *job_reply = NULL, *terminal_reply = NULL;
    while (!job_reply || !terminal_reply) {
        struct message *message = context_await(context);
        if (message->topic == &context_signal || (message->topic == &job_run && message->err))
            actor_cancel(work);
        /* Without a signal, this process stays until the terminals that have joined it close. */
        if (message->topic == &context_signal)
            actor_tell(context->self, scheduler, &job_stop, NEW(struct job_stop));
        if (message->topic == &job_run)
            job_reply = message;
        else if (message->topic == &terminal_work)
            terminal_reply = message;
        else
            message_free(message);
    }
    /* The job's error comes second, because it explains the terminal's. */
    int result = finish_terminal(terminal, terminal_reply, err);
    return finish_job(job_reply, err) < 0 ? -1 : result;
}

int local_open_terminal(struct client_job *job, const char *vm, struct terminal *terminal,
                        struct error *err)
{
    struct context *context = &job->client->context;
    struct client_request request = {.operation = OP_OPEN_TERMINAL, .job = job};
    cJSON *reply = client_request(job->client, &request, err);
    if (!reply)
        return -1;
    cJSON_Delete(reply);
    int result;
    do {
        if (store_is_locked(context->services.store, job->name))
            result = join_holder(job, vm, terminal, err);
        else
            result = hold_job(job, vm, terminal, err);
    } while (result < 0 && err->kind == ERR_BUSY && !context->signal);
    return result;
}
