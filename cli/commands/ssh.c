/* The process that owns the job lends its VM. If there is none, this one becomes the owner. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/confine/confinement.h"
#include "cli/remote/job.h"
#include "cli/remote/tunnel.h"
#include "cli/ui/follow_job.h"
#include "cli/ui/terminal.h"
#include "store/audit.h"
#include "store/inbox.h"

#define TIMEOUT_S 120
#define POLL_MS 20

static void release_terminal(void *body)
{
    struct terminal *terminal = body;
    close_fd(&terminal->socket);
    free(terminal->command);
}

static const struct topic talking = {"terminal", release_terminal};

static struct terminal new_terminal(const struct arguments *arguments, int socket)
{
    return (struct terminal){.socket = socket,
                             .command = arguments_shell_command(arguments, 1),
                             .forces_terminal = flag_text(arguments, "-t")};
}

static uint64_t start_terminal(struct session *session, int socket)
{
    struct terminal *terminal = NEW(struct terminal);
    *terminal = new_terminal(session->arguments, socket);
    return actor_work(session->self, LANE_SLOW, &talking, terminal, terminal_run);
}

static int outcome_of(struct message *reply, struct error *err)
{
    int code = reply->err ? (*err = *reply->err, -1) : ((struct terminal *)reply->body)->status;
    message_free(reply);
    return code;
}

static int await_owner(struct store *store, const char *key, int listener, struct error *err)
{
    for (double deadline = clock_steady() + TIMEOUT_S; clock_steady() < deadline;) {
        if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, POLL_MS) > 0)
            return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (!store_is_locked(store, key))
            return error_set(err, ERR_BUSY, NULL, "the job's process has left");
    }
    return error_set(err, ERR_UNAVAILABLE, "Another `reins ssh` may hold it; try again later.",
                     "the process that has the job has not answered in %d s", TIMEOUT_S);
}

/* Gives the socket. */
static int call_on_owner(struct session *session, const char *key, struct error *err)
{
    struct store *store = session->services.store;
    char name[17], *path = path_join(store->folder, VISIT_FOLDER);
    cJSON *request = cJSON_CreateObject();
    int64_t id;
    random_hex(name, sizeof name - 1);
    json_set_string(request, "socket", name);
    json_set_string(request, "vm", flag_text(session->arguments, "--vm"));
    char *text = json_text(request);
    folder_make(path, 0700, err);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), socket = -1;
    int listener = socket_in_folder(folder, name, true);
    if (listener < 0 || listen(listener, 1) < 0)
        error_fill_errno(err, "cannot listen in %s", path);
    else if (store_inbox_put(store, key, INBOX_ATTACH, text, &id, err) == 0)
        socket = await_owner(store, key, listener, err);
    unlinkat(folder, name, 0);
    close_fd(&listener);
    close_fd(&folder);
    cJSON_Delete(request);
    free(text);
    free(path);
    return socket;
}

static int join(struct session *session, const char *key, struct error *err)
{
    int socket = call_on_owner(session, key, err);
    if (socket < 0 || session_start(session, err) < 0) {
        close_fd(&socket);
        return -1;
    }
    return outcome_of(session_await_reply(session, start_terminal(session, socket)), err);
}

static int judge_visit(struct message *left, struct message *talked, struct error *err)
{
    const struct job_request *order = left->body;
    int code = outcome_of(talked, err);
    if (left->err)
        code = (*err = *left->err, -1);
    else if (order->unwritten)
        code = error_set(err, ERR_FAILED, "Get them with `reins export`.",
                         "the changes are in the store, but the job's files were not written: %s",
                         order->unwritten);
    message_free(left);
    return code;
}

static int visit(struct session *session, const char *key, struct error *err)
{
    cJSON *summary = foreground_prepare(session, key, false, err);
    actor_id scheduler = summary && confinement_add_job(session, key, err) == 0
                             ? session_serve_jobs(session, 1, err)
                             : 0;
    int ends[2];
    cJSON_Delete(summary);
    if (!scheduler)
        return -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket");
    struct job_request *order = NEW(struct job_request);
    *order = (struct job_request){.key = xstrdup(key),
                                  .options = {.files = JOB_FILES_WRITE},
                                  .visitor = ends[0],
                                  .visited_vm = xstrdup(flag_text(session->arguments, "--vm"))};
    actor_ask(session->self, scheduler, &job_run, order);
    uint64_t terminal = start_terminal(session, ends[1]);
    struct message *left = NULL, *talked = NULL;
    while (!left || !talked) {
        struct message *message = session_await(session);
        if (message->topic == &session_signal || (message->topic == &job_run && message->err))
            actor_cancel(terminal);
        if (message->topic == &job_run || message->topic == &talking)
            *(message->topic == &job_run ? &left : &talked) = message;
        else
            message_free(message);
    }
    return judge_visit(left, talked, err);
}

static int open_shell(struct session *session, const char *key, struct error *err)
{
    int code;
    if (audit_record(session->services.store, key, NULL, "terminal", NULL, err) < 0)
        return -1;
    do
        code = (store_is_locked(session->services.store, key) ? join : visit)(session, key, err);
    while (code < 0 && err->kind == ERR_BUSY && !session->signal);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, open_shell, err);
}

static int open_remote_shell(struct remote_job *job, struct error *err)
{
    struct terminal terminal = new_terminal(job->arguments, -1);
    struct buf path = remote_job_path(job, "/terminal");
    client_add_query(&path, "vm", flag_text(job->arguments, "--vm"));
    int code = tunnel_run(job->client, path.data, &terminal, err) < 0 ? -1 : terminal.status;
    release_terminal(&terminal);
    buf_release(&path);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, open_remote_shell, err);
}

static const struct flag flags[] = {
    {"--vm", "NAME", "which of the job's VMs (default: the agent's)"},
    {"-t", NULL, "give the command a terminal"},
    {0}};

const struct command ssh_command = {
    "ssh",      "JOB [-- CMD...]", "Open a shell in a job's workspace; changes reach its overlay",
    1,          SIZE_MAX,          flags,
    .run = run, .remote = remote};
